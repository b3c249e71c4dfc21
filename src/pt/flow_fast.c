/* The tuned path: one table look-up for a TNT or a TIP, however many instructions it stands for.
 * It never reports anything. Whatever it does not expect, it leaves untouched for the plain path.
 *
 * Each look-up needs the answer to the one before, and in large code many miss the cache. There,
 * several flows take turns, a step each, and a step ends by prefetching its flow's next memo. */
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
	PREFETCHED_BYTES = 128,
	MOST_TURNS_TO_SEARCH = 8,
	MOST_SILENT_STEPS = 64,
};

/* What the first byte of a packet gives to look up: a short TNT's outcomes, none for a TIP, and 0
 * for any other. */
#define OUTCOMES_1(b) ((b)&1 ? ((b)&TIP_MASK) == TIP_BITS : (b) > BYTE_EXTENDED ? (b) >> 1 : 0)
#define OUTCOMES_4(b) OUTCOMES_1(b), OUTCOMES_1((b) + 1), OUTCOMES_1((b) + 2), OUTCOMES_1((b) + 3)
#define OUTCOMES_16(b) OUTCOMES_4(b), OUTCOMES_4((b) + 4), OUTCOMES_4((b) + 8), OUTCOMES_4((b) + 12)
#define OUTCOMES_64(b) \
	OUTCOMES_16(b), OUTCOMES_16((b) + 16), OUTCOMES_16((b) + 32), OUTCOMES_16((b) + 48)
static const uint8_t outcomes_of_byte[256] = { OUTCOMES_64(0), OUTCOMES_64(64), OUTCOMES_64(128),
					       OUTCOMES_64(192) };

/* Each has its own copy of the loop, so that none tests for what it keeps. */
enum kept { KEEPS_COUNTS, KEEPS_VISITS, KEEPS_RUNS };

/* The parts of a flow that change all the time. */
struct fast_state {
	uint32_t key;  /* of `block` and `outcomes`; these two only while flows take turns */
	uint32_t line; /* in the table of memos: the offset of two that are being prefetched */
	uint32_t block;
	unsigned outcomes;	   /* NO_OUTCOMES if a TIP is next */
	const uint8_t *at, *limit; /* the second is passed while `more_outcomes` has any */
	uint32_t *top, *top_limit; /* of the return stack */
	union {
		struct run_visit *visit;
		const struct run **run;
	};
	const void *visit_limit;
	uint64_t instructions, branches;
	struct pt_flow *flow;
	/* Where it was when it last used a packet or an outcome, if it has gone on
	 * without since. */
	struct {
		const uint8_t *at;
		unsigned outcomes, steps;
		uint32_t block, *top;
		void *visit;
		uint64_t more_outcomes, instructions, branches;
	} silent;
	uint64_t more_outcomes; /* the rest of a long TNT */
	const uint8_t *true_limit;
	uint64_t start;	     /* the offset at which the tuned path took over */
	size_t first_change; /* of the trail's time changes, since then */
};

static ALWAYS_INLINE uint64_t offset_of(const struct fast_state *fast)
{
	return fast->flow->window.offset + (fast->at - fast->flow->window.bytes);
}

/* The time change that waits for the next visit with a packet's time, or NULL. */
static ALWAYS_INLINE struct time_change *waiting_change(const struct fast_state *fast)
{
	struct trail *trail = fast->flow->trail;
	bool waits = trail->time_changes.count > fast->first_change &&
		     trail->runs.items + vec_last(&trail->time_changes)->visit == fast->run;

	return waits ? vec_last(&trail->time_changes) : NULL;
}

static ALWAYS_INLINE void list_time(const struct fast_state *fast)
{
	struct trail *trail = fast->flow->trail;

	trail->time_changes.count += !waiting_change(fast);
	*vec_last(&trail->time_changes) =
		(struct time_change){ .visit = fast->run - trail->runs.items,
				      .instructions = fast->instructions,
				      .time = fast->flow->clock.now,
				      .cycles = fast->flow->clock.cycles };
}

static ALWAYS_INLINE bool has_room(const struct fast_state *fast, enum kept kept)
{
	return LIKELY(fast->top < fast->top_limit) &&
	       (kept == KEEPS_COUNTS || LIKELY((const void *)fast->visit < fast->visit_limit));
}

/* Passes over the memo's run. With @timed, it has the time of the current packet. */
static ALWAYS_INLINE void take_run(struct fast_state *fast, const struct memo *memo, uint32_t next,
				   bool timed, enum kept kept)
{
	if (kept == KEEPS_VISITS) {
		struct pt_flow *flow = fast->flow;
		if (timed)
			flow_take_time(flow);
		*fast->visit++ = (struct run_visit){ .run = memo->run,
						     .time = flow->time,
						     .cycles = flow->cycles };
	} else if (kept == KEEPS_RUNS) {
		struct time_change *change = timed ? NULL : waiting_change(fast);
		if (change) {
			change->visit++;
			change->instructions += memo->instructions;
		}
		*fast->run++ = memo->run;
	}
	uint32_t *top = fast->top;
	fast->top = top + memo->depth_change;
	fast->instructions += memo->instructions;
	fast->branches += memo->branches;
	/* Copying all the sites, whatever their number, saves a branch that is hard to predict. */
	memcpy(top + 1, memo->return_sites, 4 * sizeof(uint32_t));
	fast->block = next;
}

/* Takes the memo's run, whose last branch the TIP at @tip is for. */
static ALWAYS_INLINE bool take_tip(struct fast_state *fast, const struct memo *memo,
				   const uint8_t *tip, bool deferred, enum kept kept)
{
	/* By enum pt_ip_form. A size of 0 is for the plain path. */
	static const struct {
		uint64_t masks[8];
		uint8_t sizes[8];
	} forms = { { 0, 0xffff, 0xffffffff, 0xffffffffffff, 0xffffffffffff, 0, ~0ULL },
		    { 0, 3, 5, 7, 7, 0, 9, 0 } };
	struct pt_flow *flow = fast->flow;

	size_t form = *tip >> 5;
	uint64_t ip = flow->last_ip ^ ((flow->last_ip ^ load_u64(tip + 1)) & forms.masks[form]);
	uint64_t extended = (uint64_t)((int64_t)(ip << 16) >> 16);
	ip = form == PT_IP_SIGNED_48 ? extended : ip;
	if (UNLIKELY(!forms.sizes[form] || !ip))
		return false;
	uint32_t target = pt_graph_handle(flow->graph, &flow->view, ip);
	if (UNLIKELY(!target))
		return false;

	take_run(fast, memo, target, !deferred, kept);
	if (UNLIKELY(memo->exit == MEMO_RETURN))
		fast->top -= fast->top != flow->returns.blocks;
	flow->last_ip = ip;
	fast->at = tip + forms.sizes[form];
	return true;
}

static ALWAYS_INLINE bool take_deferred_tip(struct fast_state *fast, const struct memo *memo,
					    enum kept kept)
{
	const struct pt_window *window = &fast->flow->window;
	const uint8_t *tip = fast->at, *last = window->bytes + window->size - PT_LONGEST_PACKET;

	while (tip < last && *tip == BYTE_PAD)
		tip++;
	return tip < last && (*tip & TIP_MASK) == TIP_BITS && take_tip(fast, memo, tip, true, kept);
}

/* Undoes the steps since a packet or an outcome was last used. */
static ALWAYS_INLINE void undo_silent_steps(struct fast_state *fast, enum kept kept)
{
	struct time_change *change = kept == KEEPS_RUNS ? waiting_change(fast) : NULL;

	fast->block = fast->silent.block;
	fast->top = fast->silent.top;
	fast->visit = fast->silent.visit;
	fast->instructions = fast->silent.instructions;
	fast->branches = fast->silent.branches;
	if (change) {
		change->visit = fast->run - fast->flow->trail->runs.items;
		change->instructions = fast->instructions;
	}
}

/* For a prelude or a change of mapping. A loop of these would never end, so too many in a row are
 * left to the plain path. */
static ALWAYS_INLINE bool take_silent_step(struct fast_state *fast, const struct memo *memo,
					   enum kept kept)
{
	if (fast->at != fast->silent.at || fast->outcomes != fast->silent.outcomes ||
	    fast->more_outcomes != fast->silent.more_outcomes)
		fast->silent = (__typeof__(fast->silent)){ .at = fast->at,
							   .outcomes = fast->outcomes,
							   .more_outcomes = fast->more_outcomes,
							   .block = fast->block,
							   .top = fast->top,
							   .visit = fast->visit,
							   .instructions = fast->instructions,
							   .branches = fast->branches };

	uint32_t next = memo->exit == MEMO_PRELUDE
				? memo->next
				: pt_graph_handle(fast->flow->graph, &fast->flow->view, memo->ip);
	if (!next || ++fast->silent.steps > MOST_SILENT_STEPS || !has_room(fast, kept)) {
		undo_silent_steps(fast, kept);
		return false;
	}
	if (memo->exit == MEMO_PRELUDE)
		take_run(fast, memo, next, false, kept);
	fast->block = next;
	return true;
}

/* For a memo that uses no outcomes. False if it is for the plain path. */
static ALWAYS_INLINE bool take_undecided(struct fast_state *fast, const struct memo *memo,
					 enum kept kept)
{
	if (UNLIKELY(memo->exit != MEMO_INDIRECT && memo->exit != MEMO_RETURN))
		return (memo->exit == MEMO_PRELUDE || memo->exit == MEMO_ELSEWHERE) &&
		       take_silent_step(fast, memo, kept);
	if (UNLIKELY(!has_room(fast, kept)))
		return false;
	return fast->outcomes == NO_OUTCOMES ? take_tip(fast, memo, fast->at, false, kept)
					     : take_deferred_tip(fast, memo, kept);
}

static ALWAYS_INLINE void take_timing(const struct fast_state *fast, enum kept kept)
{
	flow_timed_at(fast->flow, fast->instructions);
	if (kept == KEEPS_RUNS)
		list_time(fast);
}

static ALWAYS_INLINE bool take_cyc(struct fast_state *fast, enum kept kept)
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
	take_timing(fast, kept);
	return true;
}

/* False once the context may have changed. */
static ALWAYS_INLINE bool take_mtc(struct fast_state *fast, enum kept kept)
{
	struct pt_flow *flow = fast->flow;
	bool after_cyc = flow->after_cyc == offset_of(fast);

	fast->at += 2;
	if (pt_clock_mtc(&flow->clock, fast->at[-1], after_cyc, fast->at,
			 flow->window.bytes + flow->window.size - fast->at))
		take_timing(fast, kept);
	return flow->clock.coarse < flow->context_until;
}

/* Feeds a long TNT in as short ones, so that both kinds share their runs. */
static ALWAYS_INLINE unsigned take_more_outcomes(struct fast_state *fast)
{
	uint64_t outcomes = fast->more_outcomes;
	int count = 63 - __builtin_clzll(outcomes);
	int left = count > MOST_OUTCOMES ? count - MOST_OUTCOMES : 0;

	fast->more_outcomes = (outcomes & ((1ULL << left) - 1)) | 1ULL << left;
	fast->limit = left ? fast->at : fast->true_limit;
	return outcomes >> left;
}

/* Reads on to the next outcomes or TIP. 0 if the plain path must go on. */
static ALWAYS_INLINE unsigned take_other_packets(struct fast_state *fast, enum kept kept)
{
	while (LIKELY(fast->at < fast->limit)) {
		unsigned byte = *fast->at, outcomes = outcomes_of_byte[byte];
		if (LIKELY(outcomes > NO_OUTCOMES)) {
			fast->at++;
			return outcomes;
		}
		if (LIKELY(outcomes))
			return NO_OUTCOMES;
		if ((byte & 3) == 3) {
			if (!take_cyc(fast, kept))
				return 0;
		} else if (byte == BYTE_PAD) {
			fast->flow->after_cyc += fast->flow->after_cyc == offset_of(fast);
			fast->at++;
		} else if (byte == BYTE_MTC) {
			if (!take_mtc(fast, kept))
				return 0;
		} else if (byte == BYTE_EXTENDED && fast->at[1] == BYTE_LONG_TNT &&
			   load_u64(fast->at) >> 16) {
			fast->more_outcomes = load_u64(fast->at) >> 16;
			fast->at += LONG_TNT_SIZE;
			if (fast->more_outcomes > NO_OUTCOMES)
				break;
		} else {
			return 0;
		}
	}
	return fast->more_outcomes > NO_OUTCOMES ? take_more_outcomes(fast) : 0;
}

/* Sets the outcomes to look up next: @left, or else the next packet's. False if there are none. */
static ALWAYS_INLINE bool go_on_with(struct fast_state *fast, unsigned left, enum kept kept)
{
	fast->outcomes = UNLIKELY(left > NO_OUTCOMES) ? left : take_other_packets(fast, kept);
	if (LIKELY(fast->outcomes))
		return true;
	fast->outcomes = NO_OUTCOMES;
	return false;
}

/* The same. Turns hide from the processor whether a packet is needed, so no branch depends
 * on it. */
static ALWAYS_INLINE bool go_on_in_turn(struct fast_state *fast, unsigned left, enum kept kept)
{
	const uint8_t *at = fast->at;
	unsigned outcomes = outcomes_of_byte[*at];

	outcomes ^= (outcomes ^ left) & -(left != NO_OUTCOMES);
	if (UNLIKELY(!outcomes || at >= fast->limit))
		return go_on_with(fast, left, kept);
	fast->outcomes = outcomes;
	fast->at = at + (outcomes != left);
	/* The processor's own prefetcher cannot follow so many streams. */
	__builtin_prefetch(at + PREFETCHED_BYTES);
	if (kept != KEEPS_COUNTS)
		__builtin_prefetch((const uint8_t *)fast->run + 2 * PREFETCHED_BYTES, true);
	return true;
}

/* False when out of memory. */
static ALWAYS_INLINE bool reserve_visits(struct fast_state *fast, enum kept kept)
{
	struct trail *trail = fast->flow->trail;

	if (kept == KEEPS_VISITS) {
		if (!vec_reserve(&trail->visits, MOST_VISITS_AT_ONCE))
			return false;
		fast->visit = trail->visits.items + trail->visits.count;
		fast->visit_limit = fast->visit + MOST_VISITS_AT_ONCE;
	} else if (kept == KEEPS_RUNS) {
		if (!vec_reserve(&trail->runs, MOST_VISITS_AT_ONCE) ||
		    !vec_reserve(&trail->time_changes, MOST_VISITS_AT_ONCE + 1))
			return false;
		fast->run = trail->runs.items + trail->runs.count;
		fast->visit_limit = fast->run + MOST_VISITS_AT_ONCE;
		fast->first_change = trail->time_changes.count;
		list_time(fast);
	}
	return true;
}

/* Hands the flow back to the plain path. */
static ALWAYS_INLINE void leave(const struct fast_state *fast, enum kept kept)
{
	struct pt_flow *flow = fast->flow;
	struct trail *trail = flow->trail;
	int more = 63 - __builtin_clzll(fast->more_outcomes);

	flow->outcomes = (uint64_t)fast->outcomes << more | (fast->more_outcomes ^ 1ULL << more);
	flow->offset = offset_of(fast);
	flow->ip = pt_graph_block_of(flow->graph, fast->block)->ip;
	flow->returns.depth = fast->top - flow->returns.blocks;
	flow->instructions = fast->instructions;
	flow->branches = fast->branches;
	if (kept == KEEPS_VISITS) {
		trail->visits.count = fast->visit - trail->visits.items;
	} else if (kept == KEEPS_RUNS) {
		trail->runs.count = fast->run - trail->runs.items;
		trail->time_changes.count -= !!waiting_change(fast);
		if (trail->time_changes.count > fast->first_change) {
			flow->listed_time = flow->time = vec_last(&trail->time_changes)->time;
			flow->cycles = vec_last(&trail->time_changes)->cycles;
		}
	}
	flow_finish_fast_path(flow, fast->start);
}

/* Takes the flow over as soon as it has a look-up to make. False at the end of its trail. */
static ALWAYS_INLINE bool enter(struct fast_state *fast, enum kept kept)
{
	struct pt_flow *flow = fast->flow;
	uint64_t limit;

	while (flow_reach_fast_path(flow, &limit)) {
		return_stack_make_room(&flow->returns);
		fast->at = flow_ahead(flow);
		fast->limit = fast->true_limit = fast->at + (limit - flow->offset);
		fast->block = pt_graph_handle(flow->graph, &flow->view, flow->ip);
		fast->top = &flow->returns.blocks[flow->returns.depth];
		fast->top_limit = &flow->returns.blocks[RETURN_STACK_SIZE];
		fast->instructions = flow->instructions;
		fast->branches = flow->branches;
		fast->more_outcomes = NO_OUTCOMES;
		fast->silent.at = NULL;
		fast->start = flow->offset;
		if (!fast->block || !reserve_visits(fast, kept)) {
			flow->out_of_memory = true;
			break;
		}
		if (go_on_with(fast, NO_OUTCOMES, kept))
			return true;
		leave(fast, kept);
	}
	return false;
}

/* The rare part, which would crowd the loop. False at the end of the flow's trail. */
static NEVER_INLINE bool take_plain_path(struct fast_state *fast, bool has_entered, enum kept kept)
{
	if (has_entered)
		leave(fast, kept);
	return enter(fast, kept);
}

/* Gives the outcomes that are left, or 0 if the plain path must go on. */
static ALWAYS_INLINE unsigned take_memo(struct fast_state *fast, const struct memo *memo,
					uint32_t next, enum kept kept)
{
	unsigned left = memo->exit;

	if (UNLIKELY(left >= MEMO_PRELUDE))
		return take_undecided(fast, memo, kept) ? fast->outcomes : 0;
	if (UNLIKELY(!next) || !has_room(fast, kept))
		return 0;
	take_run(fast, memo, next, true, kept);
	return left;
}

/* Until the plain path is needed. The copy can live in registers. */
static ALWAYS_INLINE void run_alone(struct fast_state *state, enum kept kept)
{
	struct fast_state fast = *state;
	const struct memo *memos = fast.flow->graph->memos->memos;
	uint32_t mask = fast.flow->graph->memos->mask;
	unsigned left;

	do {
		uint32_t key = memo_key(fast.block, fast.outcomes);
		const struct memo *memo = memo_at(memos, key & mask);
		if (UNLIKELY(memo->key != key) &&
		    UNLIKELY((memo = memo_at(memos, (key & mask) ^ sizeof(*memo)))->key != key)) {
			memo = memo_find(fast.flow->graph, key);
			memos = fast.flow->graph->memos->memos;
			mask = fast.flow->graph->memos->mask;
		}
		/* A return goes to the top of the stack, which is 0 if that is empty. */
		uint32_t next = memo->next;
		if (UNLIKELY(!next))
			next = *fast.top;
		left = take_memo(&fast, memo, next, kept);
	} while (LIKELY(left) && LIKELY(go_on_with(&fast, left, kept)));
	*state = fast;
}

enum { LINE_SIZE = 2 * sizeof(struct memo) };

static ALWAYS_INLINE uint32_t line_mask(const struct pt_graph *graph)
{
	return graph->memos->mask & -LINE_SIZE;
}

static ALWAYS_INLINE void prefetch_memo(struct fast_state *fast, const struct memo *memos,
					uint32_t mask)
{
	fast->key = memo_key(fast->block, fast->outcomes);
	fast->line = fast->key & mask;
	__builtin_prefetch(memo_at(memos, fast->line));
}

static ALWAYS_INLINE void run_in_turns(struct fast_state *states, struct fast_state *end,
				       enum kept kept)
{
	struct pt_graph *graph = states->flow->graph;
	const struct memo *memos = graph->memos->memos;
	uint32_t mask = line_mask(graph);

	for (struct fast_state *fast = states; fast < end; fast++)
		prefetch_memo(fast, memos, mask);
	for (struct fast_state *fast = states;; fast = fast + 1 < end ? fast + 1 : states) {
		uint32_t key = fast->key;
		const struct memo *pair = memo_at(memos, fast->line);
		const struct memo *memo = pair + (pair[1].key == key);
		if (UNLIKELY(memo->key != key)) {
			/* The next cache line to try is worth a turn too. */
			uint32_t home = key & mask, tried = (fast->line ^ home) + LINE_SIZE;
			if (pair[0].key && pair[1].key &&
			    tried < LINE_SIZE * MOST_TURNS_TO_SEARCH) {
				__builtin_prefetch(memo_at(memos, fast->line = home ^ tried));
				continue;
			}
			/* The table only grows, so the other flows' lines stay within it. */
			memo = memo_find(graph, key);
			memos = graph->memos->memos;
			mask = line_mask(graph);
		}

		uint32_t next = memo->next | (*fast->top & -!memo->next);
		unsigned left = take_memo(fast, memo, next, kept);
		if (LIKELY(left && go_on_in_turn(fast, left, kept)) ||
		    take_plain_path(fast, true, kept))
			prefetch_memo(fast, memos, mask);
		else if (--end > states)
			*fast = *end;
		else
			return;
	}
}

/* Each loop is a function of its own, so that it has all the registers. */
#define DEFINE_LOOPS(name, kept)                                            \
	static NEVER_INLINE void name##_alone(struct fast_state *state)     \
	{                                                                   \
		run_alone(state, kept);                                     \
	}                                                                   \
	static NEVER_INLINE void name##_in_turns(struct fast_state *states, \
						 struct fast_state *end)    \
	{                                                                   \
		run_in_turns(states, end, kept);                            \
	}
DEFINE_LOOPS(count, KEEPS_COUNTS)
DEFINE_LOOPS(keep_visits, KEEPS_VISITS)
DEFINE_LOOPS(keep_runs, KEEPS_RUNS)

void flows_run_fast(struct pt_flow *const *flows, size_t count)
{
	const struct trail_wants *wants = &flows[0]->wants;
	enum kept kept = !wants->visits	    ? KEEPS_COUNTS
			 : wants->bare_runs ? KEEPS_RUNS
					    : KEEPS_VISITS;
	void (*const alone[])(struct fast_state *) = { count_alone, keep_visits_alone,
						       keep_runs_alone };
	void (*const in_turns[])(struct fast_state *, struct fast_state *) = { count_in_turns,
									       keep_visits_in_turns,
									       keep_runs_in_turns };
	struct fast_state states[PT_MOST_INTERLEAVED], *end = states;

	for (size_t i = 0; i < count; i++) {
		bool is_alone =
			end == states && (i + 1 == count || !pt_graph_is_large(flows[i]->graph));
		*end = (struct fast_state){ .flow = flows[i] };
		bool goes_on = take_plain_path(end, false, kept);
		for (; goes_on && is_alone; goes_on = take_plain_path(end, true, kept))
			alone[kept](end);
		end += goes_on;
	}
	if (end > states)
		in_turns[kept](states, end);
}
