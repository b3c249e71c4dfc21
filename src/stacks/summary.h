/* The part of stack building that needs no order, and so runs on all workers.
 *
 * A trail is cut into balanced spans. Within one, every return matches a call made in it, so it can
 * be added up without knowing the stack under it. What is left for the stitcher is a small tree,
 * the calls still open, and what ended the span. Where no paths are wanted, a list of functions
 * takes the place of the tree. */
#ifndef STACKS_SUMMARY_H
#define STACKS_SUMMARY_H

#include "recording/recording.h"
#include "stacks/call_filter.h"
#include "stacks/frame.h"
#include "stacks/interpolator.h"
#include "stacks/latency.h"
#include "stacks/stack_ops.h"

enum span_end_kind {
	END_PLAIN,
	END_BY_RETURN,
	END_BY_JUMP,
	END_BY_INDIRECT_JUMP,
	END_BY_GENERATED_JUMP,
	END_BY_RUNTIME, /* `idiom` says why, or else the role of `to` */
	END_BY_EVENT,	/* `flags` say which */
	END_BY_GAP,
	END_BY_BREAK,
};

struct span_end {
	uint8_t kind;	/* enum span_end_kind */
	uint8_t cause;	/* enum gap_cause */
	uint16_t flags; /* enum branch_flag */
	bool at_psb;
	bool from_generated; /* the branch is in generated code */
	uint8_t idiom;	     /* enum runtime_idiom */
	uint64_t from,
		next_ip; /* of an event: its instruction; and of a branch too: what follows it */
	struct code_addr to;
	uint64_t ticks;		  /* of an event, a gap or a break */
	struct space space;	  /* before an event */
	struct pause_times pause; /* the notes of one that the event starts */
};

/* A call path within a span; or in a list, a function. */
struct span_node {
	const struct function *function; /* NULL for the span's first */
	uint32_t function_index;
	uint32_t parent;
	uint32_t calls;
	uint32_t open_calls; /* only while the list is made */
	bool is_wanted;	     /* by the sink */
	struct weight self;
	struct weight total; /* only in a list: with its callees, and recursion counted once */
};

/* A pause that a span goes on through. */
struct inner_pause {
	uint32_t path;
	struct pause_times times;
	uint64_t end_time;
};

/* Its nodes, frames, calls and pauses follow those of the span before. Its first node stands for
 * the top of the stack under it, and its ids count from 1. */
struct balanced_span {
	const struct thread *thread;
	uint64_t order; /* a time in ticks that is surely not after its start */
	bool counted;
	bool ran; /* else it is only its ending */
	struct code_addr entry;
	struct counters start, end; /* all but the time count from the start of the chunk */
	uint32_t nodes_end, frames_end, calls_end, pauses_end, short_calls_end;
	uint64_t ids;
	uint32_t long_calls; /* see `counts_from` in struct call_sink */
	/* Its `flags`, `tries` and `saved_ip`, and the next two, are news for the frame
	 * under it. */
	struct frame outer;
	struct height_change outer_height;
	struct stack_switch stack_switch; /* the last in it */
	struct span_end ending;
};

struct trail_summary {
	VEC(struct balanced_span) spans;
	VEC(struct span_node) nodes;
	VEC(struct frame) frames;
	VEC(struct call) calls;
	VEC(struct inner_pause) pauses;
	VEC(struct short_calls) short_calls;
};

void summary_destroy(void *summary);

/* What a worker knows of a function. */
struct function_slot {
	uint32_t node;				      /* in a list: its latest, by running number */
	enum { NOT_ASKED, WANTED, UNWANTED } verdict; /* of the sink */
};

/* Finds a span's node by its parent and function. Nodes have running numbers, so that what earlier
 * trails have left in it counts as unused. */
struct node_slot {
	uint32_t parent, function, node;
};

/* What one worker keeps between trails. The caller sets the first five, and `ops` as it says. */
struct summary_worker {
	const struct recording *recording;
	const struct filter *filter;
	const struct call_sink *sink; /* or NULL */
	bool skips_latencies;
	bool lists_functions;
	struct op_cache ops;

	struct interpolator times;
	struct latencies latencies;
	VEC(struct frame) frames; /* of the current span, after one for the frame under it */
	VEC(struct function_slot) functions;
	VEC(struct node_slot) node_slots; /* a hash table */
	uint32_t numbered_nodes;
};

void summary_worker_free(struct summary_worker *worker);

/* Leaves no span, and keeps the memory. */
void summary_clear(struct trail_summary *summary);
/* Adds the spans of @trail, which has bare runs with their ops, to @summary. */
int summarize_trail(struct summary_worker *worker, const struct trail *trail,
		    const struct chunk *chunk, struct hind_error *err,
		    struct trail_summary *summary);

static inline struct counters counters_since(struct counters start, struct counters end)
{
	return (struct counters){
		.time = end.time - start.time,
		.instructions = end.instructions - start.instructions,
		.branches = end.branches - start.branches,
		.cycles = end.cycles - start.cycles,
		.paused = { .recorder = end.paused.recorder - start.paused.recorder,
			    .off_cpu = end.paused.off_cpu - start.paused.off_cpu },
	};
}

/* As much of @times as fits into @length. */
static inline struct pause_times pause_times_within(struct pause_times times, uint64_t length)
{
	uint64_t recorder = min_u64(times.recorder, length);
	return (struct pause_times){ .recorder = recorder,
				     .off_cpu = min_u64(times.off_cpu, length - recorder) };
}

#endif
