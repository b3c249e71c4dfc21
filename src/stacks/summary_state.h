/* The making of a summary, shared by the files that do it:
 *   summary.c      spans, and the events that end them
 *   summary_ops.c  the calls, returns and jumps between two events */
#ifndef STACKS_SUMMARY_STATE_H
#define STACKS_SUMMARY_STATE_H

#include "stacks/summary.h"

struct summary_state {
	struct summary_worker *worker;
	struct trail_summary *summary;
	const struct trail *trail;
	const struct chunk *chunk;
	bool watches_time;		 /* the filter's answer may change within the trail */
	bool gives_calls, gives_lengths; /* of the calls in this span */
	bool failed;

	struct balanced_span span;
	struct span_node *nodes;	/* the summary's */
	struct frame *top, *last_frame; /* of the worker's: the one that is running, and its last */
	uint32_t root, leaf;		/* the second is the node that instructions go to */
	uint32_t numbering;		/* added to a node, its running number */
	size_t slot_count; /* of the worker's: as few as the span needs, to stay in the cache */
	struct counters now;
	uint64_t order;
	struct short_calls short_calls; /* the latest, which are not in the summary yet */
	size_t length_count;		/* of those that wait to be added to the latencies */
	struct call_length lengths[LENGTHS_AT_ONCE];
};

static ALWAYS_INLINE struct span_node *node_at(const struct summary_state *state, uint32_t path)
{
	return &state->nodes[path];
}

/* Gives all up to here to the current node. */
static ALWAYS_INLINE void summary_advance(struct summary_state *state, uint64_t instructions,
					  uint64_t branches)
{
	struct counters *now = &state->now;
	uint64_t time, cycles;

	interpolator_read(&state->worker->times, instructions, &time, &cycles);
	weight_add(&node_at(state, state->leaf)->self,
		   (struct weight){ .count = instructions - now->instructions,
				    .amount = time - now->time });
	now->time = time;
	now->instructions = instructions;
	now->branches = branches;
	now->cycles = cycles;
}

/* In a list, a function's total is that of its outermost calls. */
static ALWAYS_INLINE void summary_close_call(const struct summary_state *state,
					     const struct frame *frame, struct span_node *node)
{
	struct counters spent = counters_since(frame->start, state->now);
	uint64_t is_outermost = -(uint64_t) !--node->open_calls;

	weight_add(&node->total, (struct weight){ .count = spent.instructions & is_outermost,
						  .amount = latency_of(&spent) & is_outermost });
}

static inline void summary_add_lengths(struct summary_state *state)
{
	if (state->length_count)
		latencies_add_all(&state->worker->latencies, state->lengths, state->length_count);
	state->length_count = 0;
}

/* summary.c */

/* Whether the filter accepts @thread at @time. */
bool summary_counts(const struct summary_state *state, const struct thread *thread, uint64_t time);
/* Ends the span, and begins the next at the ending's `to`. */
void summary_cut_span(struct summary_state *state, const struct span_end *ending);
/* Where @op, which is in the last visit between @before and the next event, led. */
const struct code_addr *summary_last_target(struct summary_state *state,
					    const struct trail_event *before,
					    const struct stack_op *op, bool is_last);

/* call_filter.c */

/* For a sink that has a `call_filter`, as the call of the top frame ends. False if the sink does
 * not get it. */
bool summary_call_passes(struct summary_state *state, uint32_t function);
void summary_keep_short_calls(struct summary_state *state);

/* summary_ops.c */

/* The visits between @before and the next event. */
void summarize_row(struct summary_state *state, const struct trail_event *before);

#endif
