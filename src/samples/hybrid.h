/* A processor with several kinds of core has a PMU for each kind, so one event is stored as
 * several: cpu_core/cycles/ and cpu_atom/cycles/ are the parts of cycles. */
#ifndef SAMPLES_HYBRID_H
#define SAMPLES_HYBRID_H

#include "base/text.h"
#include "perfdata/header.h"

/* The first part of the event that @event of @header is a part of, or NULL if it is whole. */
const struct perf_event *hybrid_first_part(const struct perf_header *header,
					   const struct perf_event *event);
/* Appends the name of the whole event, as in "cycles:u". */
void hybrid_whole_name(const struct perf_event *part, struct text *name);
/* With the parts of one event counted as one. */
bool has_several_events(const struct perf_header *header);

#endif
