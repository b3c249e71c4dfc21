/* Defines uprobes in tracefs, which makes tracepoints of them. Those of the uprobe PMU will not
 * do: one that is inherited reads its path again, from the memory of the program that forks, so the
 * fork fails; and one that is opened for a whole CPU traps every process that maps the file. */
#ifndef RECORD_LIVE_UPROBE_EVENTS_H
#define RECORD_LIVE_UPROBE_EVENTS_H

#include "record/host.h"
#include "record/live/probe_points.h"

/* The raw data of a sample. */
struct uprobe_data {
	uint64_t common, ip;
	uint32_t roles, number; /* of its point and of its event */
	uint64_t frame;		/* the stack pointer, or Go's goroutine */
	uint64_t top, below;	/* the words at the stack pointer and before it */
};

/* All zero is closed. */
struct uprobe_events {
	bool is_open;
	int tracefs, definitions;
	uint32_t count;
};

/* Fails without the privilege. */
int uprobe_events_open(const struct host *host, struct hind_error *err, struct uprobe_events *out);
/* Defines one more event, with a probe on each of @points in the open @file. *@id is its
 * tracepoint. The program's code changes only while that is open. */
int uprobe_events_define(struct uprobe_events *events, int file, const probe_point_list *points,
			 struct hind_error *err, uint64_t *id);
/* Removes the definitions, whose tracepoints must have been closed. */
void uprobe_events_close(struct uprobe_events *events);

#endif
