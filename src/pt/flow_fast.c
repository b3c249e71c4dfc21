/* The tuned path: one table look-up for a TNT or a TIP, however many instructions it stands for.
 * It never reports anything. Whatever it does not expect, it leaves untouched for the plain path.
 */
#include "pt/flow_state.h"
#include "pt/memo.h"

enum {
	BYTE_PAD = 0x00,
	BYTE_EXTENDED = 0x02,
	BYTE_MTC = 0x59,
	BYTE_LONG_TNT = 0xa3, /* after BYTE_EXTENDED */
	TIP_MASK = 0x1f,
	TIP_BITS = 0x0d,
	LONG_TNT_SIZE = 8,
	MOST_VISITS_AT_ONCE = 4096,
};

/* The parts of the flow that change all the time, so that they can live in registers. */
struct lane {
	struct pt_flow *flow;
	const uint8_t *at;
	const struct memo *memos;
	unsigned memo_shift;
	uint32_t block;
	uint32_t *top; /* of the return stack */
	struct run_visit *visit, *visit_limit;
	uint64_t instructions, branches;
	bool keeps_visits;
};

static ALWAYS_INLINE const struct memo *look_up(struct lane *lane, unsigned outcomes)
{
	uint32_t key = memo_key(lane->block, outcomes);
	const struct memo *memo = &lane->memos[memo_home(key, lane->memo_shift)];

	if (UNLIKELY(memo->key != key))
		memo = &lane->memos[memo_home(key, lane->memo_shift) ^ 1];
	if (UNLIKELY(memo->key != key)) {
		struct pt_graph *graph = lane->flow->graph;
		memo = memo_find(graph, key);
		lane->memos = graph->memos;
		lane->memo_shift = graph->memo_shift;
	}
	return memo;
}

static ALWAYS_INLINE bool has_room(const struct lane *lane)
{
	return lane->top < &lane->flow->returns.blocks[RETURN_STACK_SIZE] &&
	       (!lane->keeps_visits || lane->visit < lane->visit_limit);
}

/* Passes over the memo's run. With @timed, it has the time of the current packet. */
static ALWAYS_INLINE void take_run(struct lane *lane, const struct memo *memo, uint32_t next,
				   bool timed)
{
	/* Copying all the sites, whatever their number, saves a branch that is hard to predict. */
	memcpy(lane->top + 1, memo->return_sites, 4 * sizeof(uint32_t));
	lane->top += memo->depth_change;
	lane->instructions += memo->instructions;
	lane->branches += memo->branches;
	lane->block = next;
	if (lane->keeps_visits) {
		struct pt_flow *flow = lane->flow;
		if (timed)
			flow_take_time(flow);
		*lane->visit++ = (struct run_visit){ .run = memo->run,
						     .time = flow->time,
						     .cycles = flow->cycles };
	}
}

/* Follows the code to the branch that the TIP at @tip is for, and takes it. */
static ALWAYS_INLINE bool take_tip(struct lane *lane, const uint8_t *tip, bool deferred)
{
	/* By enum pt_ip_form. A size of 0 is for the plain path. */
	static const uint8_t sizes[8] = { 0, 3, 5, 7, 7, 0, 9, 0 };
	static const uint64_t masks[8] = { 0, 0xffff, 0xffffffff, 0xffffffffffff, 0xffffffffffff,
					   0, ~0ULL };
	struct pt_flow *flow = lane->flow;

	unsigned form = *tip >> 5;
	uint64_t ip = flow->last_ip ^ ((flow->last_ip ^ load_u64(tip + 1)) & masks[form]);
	ip = form == PT_IP_SIGNED_48 ? (uint64_t)((int64_t)(ip << 16) >> 16) : ip;
	if (UNLIKELY(!sizes[form] || !ip))
		return false;
	uint32_t target = pt_graph_handle(flow->graph, ip);

	const struct memo *memo;
	while (UNLIKELY((memo = look_up(lane, NO_OUTCOMES))->exit == MEMO_PRELUDE) &&
	       has_room(lane))
		take_run(lane, memo, memo->next, false);
	if (UNLIKELY(memo->exit == MEMO_UNUSUAL || !target || !has_room(lane)))
		return false;

	take_run(lane, memo, target, !deferred);
	lane->top -= (memo->exit == MEMO_RETURN) & (lane->top != flow->returns.blocks);
	flow->last_ip = ip;
	lane->at = tip + sizes[form];
	return true;
}

static ALWAYS_INLINE bool take_deferred_tip(struct lane *lane)
{
	const struct pt_window *window = &lane->flow->window;
	const uint8_t *tip = lane->at, *last = window->bytes + window->size - PT_LONGEST_PACKET;

	while (tip < last && *tip == BYTE_PAD)
		tip++;
	return tip < last && (*tip & TIP_MASK) == TIP_BITS && take_tip(lane, tip, true);
}

/* Returns the outcomes that it could not use. */
static ALWAYS_INLINE unsigned take_outcomes(struct lane *lane, unsigned outcomes)
{
	do {
		const struct memo *memo = look_up(lane, outcomes);
		uint32_t next = memo->next;
		if (UNLIKELY(!next))
			next = *lane->top; /* 0 if the return stack is empty */

		if (UNLIKELY(!has_room(lane)))
			break;
		if (LIKELY(memo->exit == MEMO_DECIDED && next)) {
			take_run(lane, memo, next, true);
			outcomes = memo->outcomes_left;
		} else if (memo->exit == MEMO_PRELUDE) {
			take_run(lane, memo, next, false);
		} else if (memo->exit != MEMO_INDIRECT || !take_deferred_tip(lane)) {
			break;
		}
	} while (outcomes != NO_OUTCOMES);
	return outcomes;
}

/* Feeds a long TNT in as short ones, so that both kinds share their runs. */
static ALWAYS_INLINE uint64_t take_many_outcomes(struct lane *lane, uint64_t outcomes)
{
	for (int left = 63 - __builtin_clzll(outcomes); left;) {
		int count = left < MOST_OUTCOMES ? left : MOST_OUTCOMES;
		left -= count;
		uint64_t unused =
			take_outcomes(lane, (outcomes >> left & ((1U << count) - 1)) | 1U << count);
		if (unused != NO_OUTCOMES)
			return unused << left | (outcomes & ((1ULL << left) - 1));
	}
	return NO_OUTCOMES;
}

static ALWAYS_INLINE uint64_t offset_of(const struct lane *lane)
{
	return lane->flow->window.offset + (lane->at - lane->flow->window.bytes);
}

static ALWAYS_INLINE bool take_cyc(struct lane *lane)
{
	struct pt_flow *flow = lane->flow;
	const uint8_t *at = lane->at;
	unsigned has_second = at[0] >> 2 & 1;

	/* What looks like an OVF may be one: see ERRATUM_SKD007. */
	if (UNLIKELY(has_second & (at[1] | (load_u16(at + 1) == PT_OVF_WORD))))
		return false;
	pt_clock_cyc(&flow->clock, at[0] >> 3 | ((at[1] >> 1 << 5) & -has_second));
	lane->at += 1 + has_second;
	flow->after_cyc = offset_of(lane);
	flow_timed_at(flow, lane->instructions);
	return true;
}

/* False once the context may have changed. */
static ALWAYS_INLINE bool take_mtc(struct lane *lane)
{
	struct pt_flow *flow = lane->flow;
	bool after_cyc = flow->after_cyc == offset_of(lane);

	lane->at += 2;
	if (pt_clock_mtc(&flow->clock, lane->at[-1], after_cyc, lane->at,
			 flow->window.bytes + flow->window.size - lane->at))
		flow_timed_at(flow, lane->instructions);
	return flow->clock.coarse < flow->context_until;
}

static ALWAYS_INLINE void take_padding(struct lane *lane)
{
	lane->flow->after_cyc += lane->flow->after_cyc == offset_of(lane);
	lane->at++;
}

/* Returns the outcomes that are left for the plain path. */
static ALWAYS_INLINE uint64_t take_packets(struct lane *lane, const uint8_t *limit)
{
	while (lane->at < limit) {
		unsigned byte = *lane->at;
		if (LIKELY(!(byte & 1) && byte > BYTE_EXTENDED)) {
			lane->at++;
			unsigned unused = take_outcomes(lane, byte >> 1);
			if (UNLIKELY(unused != NO_OUTCOMES))
				return unused;
		} else if ((byte & TIP_MASK) == TIP_BITS) {
			if (!take_tip(lane, lane->at, false))
				break;
		} else if ((byte & 3) == 3) {
			if (!take_cyc(lane))
				break;
		} else if (byte == BYTE_PAD) {
			take_padding(lane);
		} else if (byte == BYTE_MTC) {
			if (!take_mtc(lane))
				break;
		} else if (byte == BYTE_EXTENDED && lane->at[1] == BYTE_LONG_TNT &&
			   load_u64(lane->at) >> 16) {
			lane->at += LONG_TNT_SIZE;
			uint64_t unused =
				take_many_outcomes(lane, load_u64(lane->at - LONG_TNT_SIZE) >> 16);
			if (unused != NO_OUTCOMES)
				return unused;
		} else {
			break;
		}
	}
	return NO_OUTCOMES;
}

static ALWAYS_INLINE void run_lane(struct pt_flow *flow, uint64_t limit, bool keeps_visits)
{
	struct pt_graph *graph = flow->graph;
	struct trail *trail = flow->trail;

	return_stack_make_room(&flow->returns);
	struct lane lane = {
		.flow = flow,
		.at = flow_ahead(flow),
		.memos = graph->memos,
		.memo_shift = graph->memo_shift,
		.block = pt_graph_handle(graph, flow->ip),
		.top = &flow->returns.blocks[flow->returns.depth],
		.instructions = flow->instructions,
		.branches = flow->branches,
		.keeps_visits = keeps_visits,
	};
	if (!lane.block)
		return;
	if (keeps_visits) {
		flow->out_of_memory |= !vec_reserve(&trail->visits, MOST_VISITS_AT_ONCE);
		if (flow->out_of_memory)
			return;
		lane.visit = trail->visits.items + trail->visits.count;
		lane.visit_limit = lane.visit + MOST_VISITS_AT_ONCE;
	}

	flow->outcomes = take_packets(&lane, lane.at + (limit - flow->offset));

	flow->offset = offset_of(&lane);
	flow->ip = pt_graph_block_of(graph, lane.block)->ip;
	flow->returns.depth = lane.top - flow->returns.blocks;
	flow->instructions = lane.instructions;
	flow->branches = lane.branches;
	if (keeps_visits)
		trail->visits.count = lane.visit - trail->visits.items;
}

/* Two copies, so that neither tests in its loop for what it keeps. */
static NEVER_INLINE void run_keeping_visits(struct pt_flow *flow, uint64_t limit)
{
	run_lane(flow, limit, true);
}

static NEVER_INLINE void run_counting(struct pt_flow *flow, uint64_t limit)
{
	run_lane(flow, limit, false);
}

void flow_run_fast(struct pt_flow *flow, uint64_t limit)
{
	if (flow->wants.visits)
		run_keeping_visits(flow, limit);
	else
		run_counting(flow, limit);
}
