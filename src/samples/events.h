/* The events of a source of samples: the recording's own, and those that are made from a trace. */
#ifndef SAMPLES_EVENTS_H
#define SAMPLES_EVENTS_H

#include "recording/recording.h"

enum { MOST_SYNTHESIZED_EVENTS = 16 };

/* The recorded events, with what --itrace=GL adds to them, and then the synthesized ones. */
struct sample_events {
	struct perf_event *list; /* by index; they never move */
	size_t count, recorded_count;
	bool only_derived_chains; /* no recorded event has any but those that the trace gives */
	struct synthesized_names *names;
	perf_changes changes;
};

/* Copies the recorded events. Release @events even if this fails. */
int sample_events_init(struct sample_events *events, const struct recording *recording,
		       struct hind_error *err);
void sample_events_free(struct sample_events *events);
/* What every event made from a trace starts as. Its samples have the @inherited fields if those of
 * @traced do, which may be NULL. */
struct perf_attr synthesized_attr(const struct perf_event *traced, uint64_t inherited,
				  bool timeless);
/* Appends an event, with an id that follows from those of the @traced one as in perf. With a NULL
 * @name it is named after @attr. NULL when out of memory. */
const struct perf_event *sample_events_add(struct sample_events *events,
					   const struct perf_event *traced,
					   const struct perf_attr *attr, const char *name);

#endif
