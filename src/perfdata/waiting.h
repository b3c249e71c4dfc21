/* Keeps records that wait for their time: as copies, and past a budget as places in the file, from
 * which they are read again. For this folder only. */
#ifndef PERFDATA_WAITING_H
#define PERFDATA_WAITING_H

#include "base/sort.h"
#include "perfdata/reader.h"

/* Set the first two members and leave the rest zero. */
struct waiting_room {
	const struct perf_file *file;
	bool cuts_samples; /* as PERF_SIDEBAND_ORDER allows */

	/* A record waits through at most one end of a round, so rounds take the two in turn. */
	struct arena copies[2];
	unsigned round;
	VEC(struct perf_reader) readers; /* by part */
};

void waiting_room_free(struct waiting_room *room);

/* Gives a ticket for @record, whose key is its time. False when out of memory. */
MUST_USE bool waiting_room_add(struct waiting_room *room, const struct perf_record *record,
			       struct keyed *ticket);
/* Once for each ticket. The record is valid until the next call on @room. */
int waiting_room_take(struct waiting_room *room, struct keyed ticket, struct hind_error *err,
		      struct perf_record **out);
/* Ends the tickets from before the previous call. */
void waiting_room_next_round(struct waiting_room *room);

#endif
