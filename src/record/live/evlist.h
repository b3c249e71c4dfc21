/* A plan's events, open in the kernel, and the rings that they write to. */
#ifndef RECORD_LIVE_EVLIST_H
#define RECORD_LIVE_EVLIST_H

#include "record/kernel.h"
#include "record/plan/plan.h"
#include "record/ring.h"

/* One event, opened for one CPU and one thread. */
struct descriptor {
	int fd;
	const struct event *event;
	struct perf_id_place place; /* `idx` is that of its outlet */
};

/* Where all the events of a CPU, or of a thread, come out. */
struct outlet {
	struct ring_pair ring;
	int fd; /* of the event that owns the rings */
	int32_t cpu, tid;
	VEC(int) aux_fds;
	bool stalled;	    /* the kernel may have disabled its AUX events for lack of room */
	uint64_t last_loss; /* where in the trace the last record of a loss put it */
};

struct evlist {
	const struct kernel *kernel;
	struct plan *plan;
	VEC(struct descriptor) descriptors;
	VEC(struct outlet) outlets; /* some may not be mapped */
	bool refused;		    /* the kernel would not open an event */
};

/* As @kernel opens it, but raises the limit on descriptors if that is in the way. */
int open_with_room(const struct kernel *kernel, const struct perf_attr *attr, int32_t tid,
		   int32_t cpu, int leader);

/* @threads holds -1 for a target of CPUs. The events start disabled. What an older kernel cannot
 * do and the recording can do without is taken out of the plan. Call evlist_close() after a failure
 * too. */
int evlist_open(const struct kernel *kernel, struct plan *plan, const id_list *threads,
		struct hind_error *err, struct evlist *out);
void evlist_close(struct evlist *evlist);

/* Enables the events that only report sideband, or the others. Those that wait for an exec are left
 * to it. */
int evlist_enable(const struct evlist *evlist, bool sideband, struct hind_error *err);
void evlist_disable(const struct evlist *evlist);
void evlist_set_tracing(const struct evlist *evlist, const struct outlet *outlet, bool enabled);

#endif
