/* Uprobes in the threads of a plan's target, and their hits in order of time. These have rings of
 * their own, and never go into the recording. */
#ifndef RECORD_LIVE_UPROBES_H
#define RECORD_LIVE_UPROBES_H

#include "record/live/evlist.h"
#include "record/live/uprobe_events.h"

struct uprobe_hit {
	uint64_t time;
	int32_t pid, tid;
	/* No roles say that hits were lost, from `time` until `data.frame`. */
	struct uprobe_data data;
	uint64_t order; /* of arrival */
};

struct uprobe_ring {
	struct ring_pair ring;
	int fd;
	int32_t cpu;
	struct uprobe_hit last;
	uint64_t last_id; /* of the event that wrote it */
};

/* The probes of one event. */
struct uprobe_set {
	uint64_t tracepoint;	 /* 0 if it could not be opened */
	uint64_t round;		 /* in which it was opened */
	uint64_t complete_since; /* from any later hit on, it was enabled everywhere */
};

struct process_event {
	int32_t pid;
	int fd;
};

/* All zero is closed. */
struct uprobes {
	const struct kernel *kernel;
	const struct plan *plan;
	struct uprobe_events events;
	struct perf_event layout; /* of the samples */
	VEC(struct uprobe_ring) rings;
	VEC(struct uprobe_set) sets;
	VEC(int) fds;
	VEC(struct process_event) process_events;
	id_list tasks; /* threads, or if new ones are followed, processes */
	uint64_t round, next_tidying;

	struct text buffer;
	VEC(struct uprobe_hit) hits;
	size_t ready; /* how many of them uprobes_read() has given */
	uint64_t latest, arrivals;
};

/* @program is the one that is about to run, if the target is that. Call uprobes_close() after a
 * failure too. */
int uprobes_open(const struct kernel *kernel, const struct plan *plan, int32_t program,
		 struct hind_error *err, struct uprobes *out);
void uprobes_close(struct uprobes *uprobes);

/* Puts probes into the open @file, for all the target's threads. The number in their hits
 * is their place in `sets`. */
int uprobes_add(struct uprobes *uprobes, int file, const probe_point_list *points,
		struct hind_error *err);
/* Says that the target could start no task while the probes so far were added. */
void uprobes_settle(struct uprobes *uprobes);
/* For each FORK record of the target. */
int uprobes_see_task(struct uprobes *uprobes, int32_t pid, int32_t tid, struct hind_error *err);

/* Replaces the first `ready` of `hits` with the next. */
int uprobes_read(struct uprobes *uprobes, struct hind_error *err);

#endif
