/* `report -g`: the rows of a report, each with the tree of its callers or its callees. */
#ifndef REPORT_GRAPH_REPORT_H
#define REPORT_GRAPH_REPORT_H

#include "profile/groups/graph.h"
#include "report/style.h"

/* Only a table differs by these. */
enum graph_layout {
	LAYOUT_TREE,
	LAYOUT_FRACTAL, /* with each node's share of its parent */
	LAYOUT_CHAINS,	/* a line for each whole chain */
};

struct graph_style {
	enum graph_layout layout;
	double min_percent;   /* of a chain; that of a row is the report's */
	uint64_t most_chains; /* under each row; 0 for all */
};

int report_graph(const struct group_graph *graph, const struct graph_style *graph_style,
		 const struct report_style *style, struct output *output, struct hind_error *err);

#endif
