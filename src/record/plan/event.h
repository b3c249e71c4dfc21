/* Events to record, from perf's syntax. */
#ifndef RECORD_PLAN_EVENT_H
#define RECORD_PLAN_EVENT_H

#include "base/arena.h"
#include "record/plan/pmu.h"

enum call_graph {
	CALL_GRAPH_UNSET,
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_LBR,
	CALL_GRAPH_DEFERRED,
	CALL_GRAPH_DWARF
};

/* What may follow the kind in --call-graph. 0 asks for the default. */
struct call_graph_limits {
	uint32_t stack_size; /* that is copied for DWARF */
	uint16_t depth;	     /* to which frame pointers are followed */
};

struct trace_unit;

struct event {
	struct perf_attr attr;
	const char *name;
	struct pmu pmu;
	const struct trace_unit *unit; /* if it writes to an AUX ring */
	const char *tracepoint;	       /* "sched/sched_switch", or NULL */
	const char *filter;	       /* as the kernel takes it, or NULL */
	bool is_member;		       /* of the group of the event before it */

	/* What its terms and modifiers chose, which options then leave alone. */
	uint64_t chosen_config;
	enum call_graph call_graph;
	struct call_graph_limits call_graph_limits;
	bool chose_period, chose_levels, chose_machines, chose_branches;
	bool no_inherit, most_precise, reads_counts;

	bool tracks;	 /* it reports threads and mappings */
	bool everywhere; /* it watches every task on every CPU, whatever the target */

	id_list cpus; /* that its PMU covers */
	bool is_open; /* on any CPU or thread */
};

struct event_list {
	const struct host *host;
	const id_list *cpus; /* that are recorded; NULL if the rings are those of threads */
	VEC(struct event) all;
	struct arena strings;
};

/* Appends the events of one -e option. */
int event_list_parse(struct event_list *list, const char *text, struct hind_error *err);
void event_list_free(struct event_list *list);

/* Whether the kernel makes it up, so that no hardware is there to give it a branch stack. */
static inline bool event_is_software(const struct event *event)
{
	return event->attr.type == EVENT_SOFTWARE || event->attr.type == EVENT_TRACEPOINT ||
	       event->attr.type == EVENT_BREAKPOINT;
}

enum { SOFTWARE_EVENT_DUMMY = 9, BREAK_ON_READ = 1, BREAK_ON_WRITE = 2, BREAK_ON_EXECUTION = 4 };

static inline bool event_is_dummy(const struct event *event)
{
	return event->attr.type == EVENT_SOFTWARE && event->attr.config == SOFTWARE_EVENT_DUMMY;
}

/* The values of -j and --call-graph, which terms take too. */
int parse_branch_filter(const char *text, struct hind_error *err, uint64_t *out);
int parse_call_graph(const char *text, struct hind_error *err, enum call_graph *out,
		     struct call_graph_limits *limits);

#endif
