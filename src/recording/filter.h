/* Which samples a command looks at: perf's --time, --cpu, --pid, --tid and --comms. A filter is
 * immutable once made. All zero is one that accepts everything. */
#ifndef RECORDING_FILTER_H
#define RECORDING_FILTER_H

#include "base/error.h"
#include "perfdata/header.h"

/* The options as typed, each NULL if it was not given. */
struct filter_spec {
	/* "START,STOP" in seconds, where either may be left out, with spaces between several; or
	 * shares of the recording, with commas between several: "10%/2" or "0%-10%". */
	const char *time;
	const char *cpus;	 /* "0,2-5" */
	const char *pids, *tids; /* "12,34" */
	const char *comms;	 /* "gzip,xz" */
};

/* Both ends are inside. */
struct range {
	uint64_t first, last;
};

/* In rising order, and apart. An empty one stands for everything. */
struct range_set {
	VEC(struct range) ranges;
};

struct filter {
	struct range_set times, cpus, pids, tids;
	const char *comms; /* borrowed from the spec */
};

/* Shares of time need the first and last sample times of @header, which may be NULL. */
int filter_init(const struct filter_spec *spec, const struct perf_header *header,
		struct hind_error *err, struct filter *out);
void filter_free(struct filter *filter);

static inline bool filter_is_empty(const struct filter *filter)
{
	return !filter->times.ranges.count && !filter->cpus.ranges.count &&
	       !filter->pids.ranges.count && !filter->tids.ranges.count && !filter->comms;
}

/* As in perf, a time of 0 or a CPU of -1 is one that was not recorded, and always passes. */
bool filter_accepts_time(const struct filter *filter, uint64_t time);
bool filter_accepts_cpu(const struct filter *filter, int32_t cpu);
bool filter_accepts_thread(const struct filter *filter, int32_t pid, int32_t tid, const char *comm);
/* Whether a range of its times begins or ends between these two. */
bool filter_changes_in(const struct filter *filter, uint64_t first, uint64_t last);

#endif
