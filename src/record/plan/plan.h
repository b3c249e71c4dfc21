/* Turns what the user asked for into the events to open and the rings to map. It opens nothing,
 * so every refusal and warning that can be foreseen comes from here. */
#ifndef RECORD_PLAN_PLAN_H
#define RECORD_PLAN_PLAN_H

#include "record/plan/advice.h"
#include "record/plan/event.h"

/* An -e, or a --filter for the -e before it. */
struct event_option {
	const char *text;
	bool is_filter;
};

enum { DEFAULT_KEEP = 10, MOST_KEEP = 10000 };

/* Zero or NULL asks for the default. Sizes are in bytes. */
struct record_request {
	const struct event_option *events; /* the first is no filter */
	size_t event_count;

	char *const *command; /* ends with NULL, and may be empty */
	const char *pids, *tids, *cpus;
	bool all_cpus, per_thread, no_inherit;

	uint64_t period, frequency; /* UINT64_MAX is the highest frequency */
	uint64_t branch_filter;
	enum call_graph call_graph;
	struct call_graph_limits call_graph_limits;
	bool data_addresses, weights, sample_cpu;
	bool switch_events, no_switch_events;
	bool has_clock;
	int32_t clock;

	uint64_t data_ring_size, aux_ring_size;
	bool snapshot;
	uint64_t snapshot_size, aux_sample_size;
	const char *trigger; /* implies `snapshot` */
	/* If not 0, the trigger is the return of each call that took longer, and the snapshots of
	 * the `keep` slowest are kept. */
	uint64_t slower_than_ns, keep;
	bool kcore;
	unsigned compression_level; /* 0 for none */
};

enum aux_mode { AUX_MODE_NONE, AUX_MODE_FULL, AUX_MODE_SNAPSHOT, AUX_MODE_SAMPLE };

/* As AUXTRACE_INFO states it. */
enum switch_records { SWITCHES_NONE, SWITCHES_OF_TASKS = 2, SWITCHES_OF_CPUS };

enum target_kind { TARGET_COMMAND, TARGET_TASKS, TARGET_CPUS };

struct plan {
	const struct record_request *request; /* these two are borrowed */
	const struct host *host;
	adviser *adviser;

	enum target_kind target;
	bool per_cpu;	   /* a ring for each CPU, not for each thread */
	id_list cpus;	   /* if `per_cpu` */
	id_list processes; /* these two are for TARGET_TASKS */
	id_list threads;

	struct event_list events; /* the groups of AUX events come first */
	enum aux_mode aux_mode;
	enum switch_records switches;
	bool timeless; /* records have no times, because the trace has none */
	uint64_t data_ring_size, aux_ring_size, snapshot_size;
};

/* Call plan_free() after a failure too. */
int plan_make(const struct record_request *request, const struct host *host, adviser *listener,
	      struct hind_error *err, struct plan *out);
void plan_free(struct plan *plan);

/* NULL if there is none. Where each type of core has its own, the first. */
struct event *plan_aux_event(const struct plan *plan);
bool plan_sees_kernel(const struct plan *plan);
bool plan_uses_lbr(const struct plan *plan);
/* What its rings lock in memory. */
uint64_t plan_locked_bytes(const struct plan *plan);

/* Each perf_event_attr as perf record -vv prints it, and the sizes of the rings. */
void plan_print(const struct plan *plan, struct text *text);

#endif
