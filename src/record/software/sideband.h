/* A sideband record of a software recorder, in a form that can wait in memory. */
#ifndef RECORD_SOFTWARE_SIDEBAND_H
#define RECORD_SOFTWARE_SIDEBAND_H

#include "record/software/trace.h"

/* The places of a file's first events. */
enum { PT_EVENT, TRACKING_EVENT, SWITCH_EVENT };

struct sideband {
	enum record_type type; /* a sample is of a system call */
	int32_t pid, tid;
	uint64_t tsc;
	union {
		struct {
			int32_t pid, tid;
		} parent; /* of a fork or an exit */
		struct {
			char name[TASK_NAME_SIZE];
			bool exec;
		} comm;
		struct {
			struct perf_mmap map;
			struct page_copy *copy;
			bool is_marker;
		} mmap;
		struct {
			struct guest_syscall call;
			enum syscall_side side;
		} sample;
		struct {
			int32_t cpu;
			enum switch_kind kind;
		} change;
	};
};

struct perf_time_conv processor_clock(const struct software_processor *processor);
/* With the page that it maps, if any. */
void sideband_write(struct trace_file *file, const struct sideband *record);

#endif
