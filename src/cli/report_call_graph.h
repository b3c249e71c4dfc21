/* report --tree, and -g and -G in perf's words. */
#ifndef CLI_REPORT_CALL_GRAPH_H
#define CLI_REPORT_CALL_GRAPH_H

#include "base/options.h"
#include "report/graph_report.h"

enum graph_order { ORDER_UNSAID, ORDER_CALLER, ORDER_CALLEE };

/* All zero is none of them. */
struct call_graph_spec {
	bool is_given, is_none;
	enum graph_order order;
	bool has_lines, has_min_percent;
	struct graph_style style;
};

/* The field of each is a struct call_graph_spec. */
option_setter option_tree;
option_setter option_call_graph;
option_setter option_inverted;

#endif
