/* Follows a PT stream through the code that it ran, and gives trails.
 *
 * A stream is decoded in chunks that start at a PSB, each with a flow of its own. A chunk ends
 * after the PSB+ that starts the next one: only the earlier chunk knows how the flow got there. */
#ifndef PT_FLOW_H
#define PT_FLOW_H

#include "pt/graph.h"
#include "pt/setup.h"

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
			       struct trail_wants wants, const struct stream_part *chunk);
void pt_flow_destroy(struct pt_flow *flow);

/* The next window must start at @from, and need not go beyond @to. */
void pt_flow_next_window(const struct pt_flow *flow, uint64_t *from, uint64_t *to);

/* Makes ready to decode on into the empty @trail. Each trail may be made by another thread, with
 * another graph. */
int pt_flow_start_trail(struct pt_flow *flow, struct pt_graph *graph,
			const struct pt_window *window, struct hind_error *err,
			struct trail *trail);

enum { PT_MOST_INTERLEAVED = 12 };

/* Decodes each until its chunk or its window ends, or its trail is long. They have one graph and
 * want the same. If that is large they take turns, so that one's cache misses pass while the others
 * run. */
int pt_flows_decode(struct pt_flow *const *flows, size_t count, struct hind_error *err);
bool pt_flow_finished(const struct pt_flow *flow);

#endif
