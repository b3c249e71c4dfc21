/* A record, and the contents of each kind. Cursors give only records that are long enough for
 * their kind, so these parsers cannot fail. Strings and bytes are borrowed from the record. */
#ifndef PERFDATA_RECORD_H
#define PERFDATA_RECORD_H

#include "perfdata/sample.h"

struct perf_record {
	uint32_t type; /* enum record_type, or one that we do not know */
	uint16_t misc;
	uint16_t size;	      /* of `bytes` */
	const uint8_t *bytes; /* from the header on, aligned to 8 bytes */
	bool swapped;	      /* `bytes` is big-endian; never so for a sample */
	bool compressed;      /* `offset` is that of the compressed record in which it ends */
	uint32_t part;	      /* which file of a directory: 0 is `data` */
	uint64_t offset;      /* in that file */
	uint64_t sequence;    /* how many records this cursor gave before it */
	const struct perf_event *event; /* never NULL below RECORD_FIRST_USER_TYPE */
	struct perf_sample_id id;
};

/* As perf spells it, without PERF_RECORD_: "MMAP2". "UNKNOWN" if we do not know it. */
const char *perf_record_name(uint32_t type);
/* The size below which a record of this type is damaged. */
size_t perf_record_min_size(uint32_t type);

/* Whether it has a place in the order of time. */
static inline bool perf_record_has_time(const struct perf_record *record)
{
	return record->type < RECORD_FIRST_USER_TYPE && record->id.time &&
	       record->id.time != UINT64_MAX;
}

/* What follows the header. */
static inline struct span perf_record_body(const struct perf_record *record)
{
	return span_of(record->bytes + RECORD_HEADER_SIZE, record->size - RECORD_HEADER_SIZE,
		       record->swapped);
}

void perf_record_sample(const struct perf_record *record, struct perf_sample *out);

/* MMAP and MMAP2. For MMAP, `prot` is made up from MISC_MMAP_DATA. */
struct perf_mmap {
	int32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	struct build_id build_id; /* instead of the four above */
	uint32_t prot, flags;
	bool executable;
	const char *path;
};
struct perf_mmap perf_record_mmap(const struct perf_record *record);

struct perf_comm {
	int32_t pid, tid;
	bool exec;
	const char *name;
};
struct perf_comm perf_record_comm(const struct perf_record *record);

/* FORK and EXIT. */
struct perf_task {
	int32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
};
struct perf_task perf_record_task(const struct perf_record *record);

/* SWITCH and SWITCH_CPU_WIDE. The record's `id` names the thread that goes out or comes in. */
struct perf_switch {
	bool out, preempted;
	int32_t other_pid, other_tid; /* the next if `out`, else the previous; -1 for SWITCH */
};
struct perf_switch perf_record_switch(const struct perf_record *record);

struct perf_itrace_start {
	int32_t pid, tid;
};
struct perf_itrace_start perf_record_itrace_start(const struct perf_record *record);

struct perf_aux {
	uint64_t offset, size, flags;
};
struct perf_aux perf_record_aux(const struct perf_record *record);

/* LOST, and LOST_SAMPLES, whose id is that of its trailer. */
struct perf_lost {
	uint64_t id, count;
};
struct perf_lost perf_record_lost(const struct perf_record *record);

/* THROTTLE and UNTHROTTLE. */
struct perf_throttle {
	uint64_t time, id, stream_id;
};
struct perf_throttle perf_record_throttle(const struct perf_record *record);

struct perf_ksymbol {
	uint64_t address;
	uint32_t length;
	uint16_t type, flags; /* flag 1: the symbol goes away */
	const char *name;
};
struct perf_ksymbol perf_record_ksymbol(const struct perf_record *record);

/* Both lengths are 0 if the bytes overrun the record. */
struct perf_text_poke {
	uint64_t address;
	uint16_t old_length, new_length;
	const uint8_t *old_bytes, *new_bytes;
};
struct perf_text_poke perf_record_text_poke(const struct perf_record *record);

struct perf_namespaces {
	int32_t pid, tid;
	size_t count;
	struct {
		uint64_t device, inode;
	} links[16]; /* net, uts, ipc, pid, user, mnt, cgroup */
};
struct perf_namespaces perf_record_namespaces(const struct perf_record *record);

struct perf_cgroup {
	uint64_t id;
	const char *path;
};
struct perf_cgroup perf_record_cgroup(const struct perf_record *record);

/* CALLCHAIN_DEFERRED. `frames` has overrun if there are fewer than it says. */
struct perf_deferred_chain {
	uint64_t cookie;
	struct span frames;
};
struct perf_deferred_chain perf_record_deferred_chain(const struct perf_record *record);

struct perf_auxtrace_info {
	uint32_t type; /* enum auxtrace_type */
	struct span words;
};
struct perf_auxtrace_info perf_record_auxtrace_info(const struct perf_record *record);

/* `size` bytes of trace follow the record. Cursors step over them: see perfdata/aux.h. */
struct perf_auxtrace {
	uint64_t size, offset, reference;
	int32_t idx, tid, cpu;
};
struct perf_auxtrace perf_record_auxtrace(const struct perf_record *record);

struct perf_auxtrace_error {
	uint32_t type, code;
	int32_t cpu, pid, tid;
	uint64_t ip, time;
	const char *message;
};
struct perf_auxtrace_error perf_record_auxtrace_error(const struct perf_record *record);

struct perf_time_conv perf_record_time_conv(const struct perf_record *record);

#endif
