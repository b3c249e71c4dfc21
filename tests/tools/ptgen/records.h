/* The records that `perf record -e intel_pt//u` would write. Each is stamped with its unit's time
 * and CPU, and kept until all are written in the order of time. */
#ifndef PTGEN_RECORDS_H
#define PTGEN_RECORDS_H

#include "flow.h"
#include "packets.h"

enum { PT_EVENT, TRACKING_EVENT, SWITCH_EVENT };
enum { PT_PMU_TYPE = 8 };
enum {
	CONFIG_PT = 1 << 0,
	CONFIG_CYC = 1 << 1,
	CONFIG_MTC = 1 << 9,
	CONFIG_TSC = 1 << 10,
	CONFIG_NORETCOMP = 1 << 11,
	CONFIG_BRANCH = 1 << 13,
	CONFIG_MTC_PERIOD_SHIFT = 14,
	CONFIG_PSB_PERIOD_SHIFT = 24,
};

/* SWITCH_EVENT is there only if switches are recorded for whole CPUs. */
int event_count(void);
uint64_t event_id(int event, int unit_index);

void record_exec(const struct trace_unit *unit, int tid, const char *name);
void record_mmap(const struct trace_unit *unit, int tid, uint64_t address,
		 const struct logged_map *map);
void record_fork(const struct trace_unit *unit, int tid, int parent);
void record_exit(const struct trace_unit *unit, int tid, int parent);
/* Thread 0 is the idle task. */
void record_switch(const struct trace_unit *unit, int from, int to);
void record_itrace_start(const struct trace_unit *unit, int tid);
/* These two tell of the unit's output from the offset @from to its present end. */
void record_aux(const struct trace_unit *unit, int tid, uint64_t from);
void record_auxtrace(const struct trace_unit *unit, uint64_t from);

/* Writes the data section, and adds the offset and size of each AUXTRACE record to @index. */
void write_records(FILE *file, struct trace_unit *const *units, int count,
		   struct byte_buffer *index);

#endif
