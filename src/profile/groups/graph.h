/* perf's call graphs: under each row of a report, the chains of its callers or of its callees. All
 * figures are exact. Light chains are never built, since a trace can have billions. */
#ifndef PROFILE_GROUPS_GRAPH_H
#define PROFILE_GROUPS_GRAPH_H

#include "profile/groups/paths.h"

/* A longer chain is cut. Following one takes time for every path that it is part of. */
enum { LONGEST_GRAPH_CHAIN = 1024 };

/* With no keys, a row is an outermost function, and the graph is the call tree. */
struct graph_options {
	struct grouping grouping;
	bool goes_outward;  /* each function is followed by its callers: perf's callee order */
	bool has_lines;	    /* a frame is a line of a function */
	double least_share; /* from 0 to 1. Lighter nodes may be there, but need not be */
};

struct graph_node {
	uint32_t parent; /* an earlier node; 0 for a row */
	uint32_t group;	 /* its number. That of a frame has its row's owner */
	struct weight total;
	struct weight ended; /* the part of that whose chains end here */
	/* Of the innermost function on the way from the row to this node, when it was called so. */
	struct weight self;
	uint64_t calls;
	struct pause_times paused;
};

/* All zero is an empty one. It must not outlive its recording. */
struct group_graph {
	struct graph_options options;
	struct path_source source;
	const char *event; /* the first that has samples; NULL for a trace */
	bool periods_vary;
	struct group_set groups;
	VEC(struct graph_node) nodes; /* the first has only the sums of the whole recording */
	bool row_is_first_frame;      /* of its chains, which then is no node of its own */
	bool leaves_out, has_cut_chains;
};

/* Of a sum, a frame must be a function. Fails if there are no samples, or more nodes than the
 * `max_paths` of @profile allow. */
int group_graph_build(const struct recording *recording, const struct profile_options *profile,
		      const struct graph_options *options, struct hind_error *err,
		      struct group_graph *out);
void group_graph_free(struct group_graph *graph);

/* As call_tree_share(). */
static inline double group_graph_share(const struct group_graph *graph, struct weight weight)
{
	return call_tree_share(&(struct call_tree){ .periods_vary = graph->periods_vary }, weight,
			       graph->nodes.items->total);
}

#endif
