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
struct fast_state {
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

static ALWAYS_INLINE const struct memo *look_up(struct fast_state *fast, unsigned outcomes)
{
	uint32_t key = memo_key(fast->block, outcomes);
	const struct memo *memo = &fast->memos[memo_home(key, fast->memo_shift)];

	if (UNLIKELY(memo->key != key))
		memo = &fast->memos[memo_home(key, fast->memo_shift) ^ 1];
	if (UNLIKELY(memo->key != key)) {
		struct pt_graph *graph = fast->flow->graph;
		memo = memo_find(graph, key);
		fast->memos = graph->memos;
		fast->memo_shift = graph->memo_shift;
	}
	return memo;
}

static ALWAYS_INLINE bool has_room(const struct fast_state *fast)
{
	return fast->top < &fast->flow->returns.blocks[RETURN_STACK_SIZE] &&
	       (!fast->keeps_visits || fast->visit < fast->visit_limit);
}

/* Passes over the memo's run. With @timed, it has the time of the current packet. */
static ALWAYS_INLINE void take_run(struct fast_state *fast, const struct memo *memo, uint32_t next,
				   bool timed)
{
	/* Copying all the sites, whatever their number, saves a branch that is hard to predict. */
	memcpy(fast->top + 1, memo->return_sites, 4 * sizeof(uint32_t));
	fast->top += memo->depth_change;
	fast->instructions += memo->instructions;
	fast->branches += memo->branches;
	fast->block = next;
	if (fast->keeps_visits) {
		struct pt_flow *flow = fast->flow;
		if (timed)
			flow_take_time(flow);
		*fast->visit++ = (struct run_visit){ .run = memo->run,
						     .time = flow->time,
						     .cycles = flow->cycles };
	}
}

/* Follows the code to the branch that the TIP at @tip is for, and takes it. */
static ALWAYS_INLINE bool take_tip(struct fast_state *fast, const uint8_t *tip, bool deferred)
{
	/* By enum pt_ip_form. A size of 0 is for the plain path. */
	static const uint8_t sizes[8] = { 0, 3, 5, 7, 7, 0, 9, 0 };
	static const uint64_t masks[8] = { 0, 0xffff, 0xffffffff, 0xffffffffffff, 0xffffffffffff,
					   0, ~0ULL };
	struct pt_flow *flow = fast->flow;

	unsigned form = *tip >> 5;
	uint64_t ip = flow->last_ip ^ ((flow->last_ip ^ load_u64(tip + 1)) & masks[form]);
	ip = form == PT_IP_SIGNED_48 ? (uint64_t)((int64_t)(ip << 16) >> 16) : ip;
	if (UNLIKELY(!sizes[form] || !ip))
		return false;
	uint32_t target = pt_graph_handle(flow->graph, ip);

	const struct memo *memo;
	while (UNLIKELY((memo = look_up(fast, NO_OUTCOMES))->exit == MEMO_PRELUDE) &&
	       has_room(fast))
		take_run(fast, memo, memo->next, false);
	if (UNLIKELY(memo->exit == MEMO_UNUSUAL || !target || !has_room(fast)))
		return false;

	take_run(fast, memo, target, !deferred);
	fast->top -= (memo->exit == MEMO_RETURN) & (fast->top != flow->returns.blocks);
	flow->last_ip = ip;
	fast->at = tip + sizes[form];
	return true;
}

static ALWAYS_INLINE bool take_deferred_tip(struct fast_state *fast)
{
	const struct pt_window *window = &fast->flow->window;
	const uint8_t *tip = fast->at, *last = window->bytes + window->size - PT_LONGEST_PACKET;

	while (tip < last && *tip == BYTE_PAD)
		tip++;
	return tip < last && (*tip & TIP_MASK) == TIP_BITS && take_tip(fast, tip, true);
}

/* Returns the outcomes that it could not use. */
static ALWAYS_INLINE unsigned take_outcomes(struct fast_state *fast, unsigned outcomes)
{
	do {
		const struct memo *memo = look_up(fast, outcomes);
		uint32_t next = memo->next;
		if (UNLIKELY(!next))
			next = *fast->top; /* 0 if the return stack is empty */

		if (UNLIKELY(!has_room(fast)))
			break;
		if (LIKELY(memo->exit == MEMO_DECIDED && next)) {
			take_run(fast, memo, next, true);
			outcomes = memo->outcomes_left;
		} else if (memo->exit == MEMO_PRELUDE) {
			take_run(fast, memo, next, false);
		} else if (memo->exit != MEMO_INDIRECT || !take_deferred_tip(fast)) {
			break;
		}
	} while (outcomes != NO_OUTCOMES);
	return outcomes;
}

/* Feeds a long TNT in as short ones, so that both kinds share their runs. */
static ALWAYS_INLINE uint64_t take_many_outcomes(struct fast_state *fast, uint64_t outcomes)
{
	for (int left = 63 - __builtin_clzll(outcomes); left;) {
		int count = left < MOST_OUTCOMES ? left : MOST_OUTCOMES;
		left -= count;
		uint64_t unused =
			take_outcomes(fast, (outcomes >> left & ((1U << count) - 1)) | 1U << count);
		if (unused != NO_OUTCOMES)
			return unused << left | (outcomes & ((1ULL << left) - 1));
	}
	return NO_OUTCOMES;
}

static ALWAYS_INLINE uint64_t offset_of(const struct fast_state *fast)
{
	return fast->flow->window.offset + (fast->at - fast->flow->window.bytes);
}

static ALWAYS_INLINE bool take_cyc(struct fast_state *fast)
{
	struct pt_flow *flow = fast->flow;
	const uint8_t *at = fast->at;
	unsigned has_second = at[0] >> 2 & 1;

	/* What looks like an OVF may be one: see ERRATUM_SKD007. */
	if (UNLIKELY(has_second & (at[1] | (load_u16(at + 1) == PT_OVF_WORD))))
		return false;
	pt_clock_cyc(&flow->clock, at[0] >> 3 | ((at[1] >> 1 << 5) & -has_second));
	fast->at += 1 + has_second;
	flow->after_cyc = offset_of(fast);
	flow_timed_at(flow, fast->instructions);
	return true;
}

/* False once the context may have changed. */
static ALWAYS_INLINE bool take_mtc(struct fast_state *fast)
{
	struct pt_flow *flow = fast->flow;
	bool after_cyc = flow->after_cyc == offset_of(fast);

	fast->at += 2;
	if (pt_clock_mtc(&flow->clock, fast->at[-1], after_cyc, fast->at,
			 flow->window.bytes + flow->window.size - fast->at))
		flow_timed_at(flow, fast->instructions);
	return flow->clock.coarse < flow->context_until;
}

static ALWAYS_INLINE void take_padding(struct fast_state *fast)
{
	fast->flow->after_cyc += fast->flow->after_cyc == offset_of(fast);
	fast->at++;
}

/* Returns the outcomes that are left for the plain path. */
static ALWAYS_INLINE uint64_t take_packets(struct fast_state *fast, const uint8_t *limit)
{
	while (fast->at < limit) {
		unsigned byte = *fast->at;
		if (LIKELY(!(byte & 1) && byte > BYTE_EXTENDED)) {
			fast->at++;
			unsigned unused = take_outcomes(fast, byte >> 1);
			if (UNLIKELY(unused != NO_OUTCOMES))
				return unused;
		} else if ((byte & TIP_MASK) == TIP_BITS) {
			if (!take_tip(fast, fast->at, false))
				break;
		} else if ((byte & 3) == 3) {
			if (!take_cyc(fast))
				break;
		} else if (byte == BYTE_PAD) {
			take_padding(fast);
		} else if (byte == BYTE_MTC) {
			if (!take_mtc(fast))
				break;
		} else if (byte == BYTE_EXTENDED && fast->at[1] == BYTE_LONG_TNT &&
			   load_u64(fast->at) >> 16) {
			fast->at += LONG_TNT_SIZE;
			uint64_t unused =
				take_many_outcomes(fast, load_u64(fast->at - LONG_TNT_SIZE) >> 16);
			if (unused != NO_OUTCOMES)
				return unused;
		} else {
			break;
		}
	}
	return NO_OUTCOMES;
}

static ALWAYS_INLINE void run_fast_path(struct pt_flow *flow, uint64_t limit, bool keeps_visits)
{
	struct pt_graph *graph = flow->graph;
	struct trail *trail = flow->trail;

	return_stack_make_room(&flow->returns);
	struct fast_state fast = {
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
	if (!fast.block)
		return;
	if (keeps_visits) {
		flow->out_of_memory |= !vec_reserve(&trail->visits, MOST_VISITS_AT_ONCE);
		if (flow->out_of_memory)
			return;
		fast.visit = trail->visits.items + trail->visits.count;
		fast.visit_limit = fast.visit + MOST_VISITS_AT_ONCE;
	}

	flow->outcomes = take_packets(&fast, fast.at + (limit - flow->offset));

	flow->offset = offset_of(&fast);
	flow->ip = pt_graph_block_of(graph, fast.block)->ip;
	flow->returns.depth = fast.top - flow->returns.blocks;
	flow->instructions = fast.instructions;
	flow->branches = fast.branches;
	if (keeps_visits)
		trail->visits.count = fast.visit - trail->visits.items;
}

/* Two copies, so that neither tests in its loop for what it keeps. */
static NEVER_INLINE void run_keeping_visits(struct pt_flow *flow, uint64_t limit)
{
	run_fast_path(flow, limit, true);
}

static NEVER_INLINE void run_counting(struct pt_flow *flow, uint64_t limit)
{
	run_fast_path(flow, limit, false);
}

void flow_run_fast(struct pt_flow *flow, uint64_t limit)
{
	if (flow->wants.visits)
		run_keeping_visits(flow, limit);
	else
		run_counting(flow, limit);
}
