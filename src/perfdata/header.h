/* What a recording says about itself: the same whether it came from a file's header or from the
 * records of a pipe. Everything here lives as long as the struct perf_file. */
#ifndef PERFDATA_HEADER_H
#define PERFDATA_HEADER_H

#include "base/build_id.h"
#include "base/span.h"
#include "base/text.h"
#include "base/vec.h"
#include "perfdata/format.h"
#include "perfdata/perf_changes.h"

struct perf_event {
	struct perf_attr attr;
	const char *name; /* never NULL */
	const uint64_t *ids;
	size_t id_count;
	uint32_t index;		    /* in perf_header.events */
	bool group_counts_branches; /* an event of its group has BRANCH_SAMPLE_COUNTERS */
};

/* Appends the name that perf gives to an event that has none, such as "branches:u". */
void perf_attr_name(const struct perf_attr *attr, perf_changes changes, struct text *name);

/* Whether each sample is one branch. perf tells that by these settings, whoever made the file. */
static inline bool perf_attr_traces_branches(const struct perf_attr *attr)
{
	const uint32_t hardware_branches = 4;
	return attr->type == EVENT_HARDWARE && (uint32_t)attr->config == hardware_branches &&
	       attr->sample_period == 1;
}

static inline bool perf_attr_counts_page_faults(const struct perf_attr *attr)
{
	const uint64_t all = 2, minor = 5, major = 6;
	return attr->type == EVENT_SOFTWARE &&
	       (attr->config == all || attr->config == minor || attr->config == major);
}

struct perf_file_build_id {
	const char *path;
	struct build_id id; /* an old writer pads a shorter id with zeros to 20 bytes */
	int32_t pid;	    /* of the machine: -1 is the host */
	uint8_t cpumode;    /* MISC_KERNEL, MISC_USER... */
};

struct perf_pmu {
	const char *name;
	uint32_t type;
};

struct perf_group {
	const char *name;
	uint32_t leader, member_count; /* as written: they may be out of range */
};

/* Where the event with this id was opened. */
struct perf_id_place {
	uint64_t id;
	int32_t idx, cpu, tid;
};

/* How the hardware's counter becomes perf time. */
struct perf_time_conv {
	bool present;
	bool cap_user_time_zero, cap_user_time_short;
	uint64_t shift, mult, zero, cycles, mask; /* as written: `shift` may be over 63 */
};

/* These two need a `mult` and a `shift` that make sense. Without a conversion, a tick counts as a
 * nanosecond. */
static inline uint64_t perf_time_of_ticks(const struct perf_time_conv *conversion, uint64_t ticks)
{
	if (!conversion->present)
		return ticks;
	/* Arm's counter may have as few as 56 bits, and wrap. */
	if (conversion->cap_user_time_short)
		ticks = conversion->cycles + ((ticks - conversion->cycles) & conversion->mask);
	return conversion->zero +
	       (uint64_t)((__uint128_t)ticks * conversion->mult >> conversion->shift);
}

static inline uint64_t perf_ticks_of_time(const struct perf_time_conv *conversion, uint64_t time)
{
	if (!conversion->present)
		return time;
	int64_t elapsed = (int64_t)(time - conversion->zero);
	if (elapsed < 0)
		return 0;
	return (uint64_t)(((__uint128_t)elapsed << conversion->shift) / conversion->mult);
}

struct perf_header {
	bool pipe, directory;
	bool swapped; /* written by a big-endian machine */
	uint64_t data_offset, data_size;

	VEC(struct perf_event *) events;

	/* NULL, 0 or empty if the recording does not say. */
	const char *hostname, *os_release, *perf_version, *arch, *cpu_description, *cpuid;
	uint32_t cpus_available, cpus_online;
	uint64_t total_memory_kb;
	uint64_t first_sample_time, last_sample_time;
	VEC(const char *) command_line;
	VEC(struct perf_pmu) pmus;
	VEC(struct perf_group) groups;
	VEC(struct perf_file_build_id) build_ids;
	VEC(struct perf_id_place) id_index;
	struct perf_time_conv time_conv;
	struct {
		bool present;
		uint32_t clockid;
		uint64_t wall_ns, clock_ns; /* one moment on both clocks */
	} clock;
	struct {
		uint32_t type, level, ratio; /* type 1 is zstd */
	} compression;

	/* The bytes of each feature, such as FEATURE_TRACING_DATA. `at` is NULL if it is absent. */
	struct span features[FEATURE_BITS];
};

#endif
