/* When the threads were off the processor, from the kernel's records of context switches. */
#ifndef TRANSLATE_SWITCHES_H
#define TRANSLATE_SWITCHES_H

#include <linux/perf_event.h>

#include "base/vec.h"
#include "record/id_list.h"
#include "record/ring.h"

struct tasks;

struct switch_ring {
	int fd;
	struct ring_pair ring;
};

struct switch_record {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t time;
	int32_t cpu, reserved;
};

/* A switch of a thread whose first message has not been read. */
struct early_switch {
	struct switch_record record;
	uint64_t tsc;
	unsigned tries_left;
};

/* All zero has none. */
struct switch_rings {
	id_list cpus;
	VEC(struct switch_ring) rings; /* in their order */
	VEC(int) other_events;	       /* that write to those */
	struct text records;
	VEC(struct early_switch) early;
};

/* Watches a thread and all that it starts. Gives 0 or an errno value. */
int watch_switches(struct switch_rings *switches, int32_t tid);
/* Hands each new record to its thread, and to the recording. */
void read_switches(struct tasks *tasks);
void switch_rings_close(struct switch_rings *switches);

#endif
