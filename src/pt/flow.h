/* Follows a PT stream through the code that it ran, and gives trails.
 *
 * A stream is decoded in chunks that start at a PSB, each with a flow of its own. A chunk ends
 * after the PSB+ that starts the next one: only the earlier chunk knows how the flow got there. */
#ifndef PT_FLOW_H
#define PT_FLOW_H

#include "pt/graph.h"
#include "pt/setup.h"

/* What the user of the trails needs. The less, the faster. */
struct pt_wants {
	bool visits;	      /* else only events, which have the totals */
	bool packed_branches; /* with visits: see flow/packed_branches.h */
	bool precise_time;
	bool timings;
	/* For stacks and edges, which are of whole blocks. In a translated recording, a pause
	 * within a block then moves to its start, and has the mappings of its end. With stamps at
	 * calls, `timings` has the stamps, each in the same trail as the code that follows it. */
	bool stacks;
	uint8_t quick; /* 1: follow no code, and give the packets' addresses; 2: only those of PSBs
			*/
	bool plain;    /* step one instruction at a time: the reference for the tuned path */
};

/* Offsets count from the start of the stream. */
struct pt_chunk {
	int32_t cpu, tid; /* of its buffer, or -1 */
	bool is_sampled;  /* it came with a sample of thread `tid` */
	bool follows_on;  /* the chunk before it ends where it starts */
	uint64_t reference_tsc;
	struct pt_time_bounds bounds;
	uint64_t warm_up; /* an earlier PSB from which to run the clock, or `start` */
	uint64_t start;
	uint64_t end;	      /* the next chunk's PSB, or the end of the stream */
	uint32_t queue_count; /* in the whole recording */
};

/* The part of the stream that is in memory. PT_WINDOW_SLACK more bytes must be readable. */
struct pt_window {
	const uint8_t *bytes;
	uint64_t offset;
	size_t size;
	bool is_last; /* nothing follows it that belongs to this stream */
};

enum { PT_WINDOW_SLACK = 16 };

struct pt_flow;

/* NULL when out of memory. @setup and @system must outlive the flow. */
struct pt_flow *pt_flow_create(const struct pt_setup *setup, const struct system *system,
			       struct pt_wants wants, const struct pt_chunk *chunk);
void pt_flow_destroy(struct pt_flow *flow);

/* The next window must start at @from, and need not go beyond @to. */
void pt_flow_next_window(const struct pt_flow *flow, uint64_t *from, uint64_t *to);

/* Decodes on into the empty @trail, until the chunk or the window ends or the trail is long. Each
 * call may come from another thread, with another graph. */
int pt_flow_decode(struct pt_flow *flow, struct pt_graph *graph, const struct pt_window *window,
		   struct hind_error *err, struct trail *trail);
bool pt_flow_finished(const struct pt_flow *flow);

#endif
