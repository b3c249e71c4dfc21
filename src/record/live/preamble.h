/* What a recording on hardware says before its first event: about the events, the machine and the
 * clock. */
#ifndef RECORD_LIVE_PREAMBLE_H
#define RECORD_LIVE_PREAMBLE_H

#include "record/destination.h"
#include "record/live/evlist.h"

struct preamble {
	struct perf_writer *writer;
	struct perf_origin origin; /* for the records that the recorder makes up */
	struct arena memory;	   /* of the events */
};

/* @command_line ends with NULL. Call preamble_free() after a failure too. */
int preamble_write(const struct evlist *evlist, struct destination *destination,
		   const char *const *command_line, struct hind_error *err, struct preamble *out);
void preamble_free(struct preamble *preamble);

#endif
