/* When the threads were off the processor, from the kernel's records of context switches. */
#ifndef TRANSLATE_SWITCHES_H
#define TRANSLATE_SWITCHES_H

#include "base/vec.h"
#include "record/id_list.h"
#include "record/ring.h"

struct tasks;

struct switch_ring {
	int fd;
	struct ring_pair ring;
};

/* All zero has none. */
struct switch_rings {
	id_list cpus;
	VEC(struct switch_ring) rings; /* in their order */
	VEC(int) other_events;	       /* that write to those */
	struct text records;
};

/* Watches a thread and all that it starts. Gives 0 or an errno value. */
int watch_switches(struct switch_rings *switches, int32_t tid);
/* Hands each new record to its thread, and to the recording. */
void read_switches(struct tasks *tasks);
void switch_rings_close(struct switch_rings *switches);

#endif
