/* The kernel's system-call tracepoints, for a software recorder. */
#ifndef RECORD_SOFTWARE_SYSCALLS_H
#define RECORD_SOFTWARE_SYSCALLS_H

#include "base/arena.h"
#include "perfdata/writer.h"
#include "system/syscall_names.h"

enum { SYSCALL_ARGUMENTS = 6 };

enum syscall_side { SYSCALL_ENTRY, SYSCALL_EXIT, SYSCALL_SIDES };

struct guest_syscall {
	int64_t number, result;
	uint64_t arguments[SYSCALL_ARGUMENTS];
	uint64_t ip;	  /* after the instruction */
	uint64_t detail;  /* see syscall_detail() */
	bool has_blocked; /* only the emulator says */
};

/* A recording's events, to which tracepoints are added. All zero is an empty list. */
struct software_events {
	VEC(struct perf_event) list;
	/* One more than the place in `list`, or 0. The last are those of raw_syscalls. */
	uint16_t tracepoints[SYSCALL_LIMIT + 1][SYSCALL_SIDES];
	struct arena arena;
};

/* Whether @text, as given to -e, asks for nothing but these tracepoints and the event @trace. */
bool syscalls_can_emulate(const char *text, const char *trace);

/* Adds those that @text names or matches. An event's id is one more than its place. */
int syscalls_add_events(struct software_events *events, const char *text, struct hind_error *err);
void software_events_free(struct software_events *events);

/* Writes their formats, if there are any. */
int syscalls_describe(const struct software_events *events, struct perf_writer *writer,
		      struct hind_error *err);
bool syscalls_have_tracepoint(const struct software_events *events, int64_t number,
			      enum syscall_side side);
/* Writes a sample for each tracepoint that fires, and gives their number. */
unsigned syscalls_write(const struct software_events *events, struct perf_writer *writer,
			const struct perf_sample_id *who, const struct guest_syscall *call,
			enum syscall_side side);

#endif
