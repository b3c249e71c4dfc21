/* The formats of a recording's tracepoints, from its tracing data. For one thread at a time. */
#ifndef SYSTEM_TRACEPOINTS_H
#define SYSTEM_TRACEPOINTS_H

#include "base/error.h"
#include "base/text.h"
#include "perfdata/sample.h"
#include "system/system.h"

struct tep_event;
struct tracepoints;

/* Formats that are missing or damaged are no failure: their samples just have no fields. */
int tracepoints_load(const struct perf_header *header, struct hind_error *err,
		     struct tracepoints **out);
void tracepoints_destroy(struct tracepoints *tracepoints);

/* libtraceevent's format of a sample. NULL if it has none, or no data. */
struct tep_event *tracepoints_format(const struct tracepoints *tracepoints,
				     const struct perf_sample *sample);

/* The integer field @name of a sample, which may be a common one. False if it has none. */
bool tracepoints_number(struct tracepoints *tracepoints, const struct perf_sample *sample,
			const char *name, uint64_t *out);

/* Appends the names of an event's fields, but for the common ones, with commas between. False if it
 * has none. */
bool tracepoints_list_fields(const struct tracepoints *tracepoints, const struct perf_event *event,
			     struct text *text);

typedef VEC(struct hind_field) field_list;

/* Appends the fields that lie within a sample, but for the common ones. They borrow from it, so a
 * string may have no NUL after it. False when out of memory. */
MUST_USE bool tracepoints_fields(const struct tracepoints *tracepoints,
				 const struct perf_sample *sample, field_list *out);

/* Appends a sample's fields as its format prints them. Nothing if there is no format. Addresses of
 * functions are named from @kernel. */
void tracepoints_print(struct tracepoints *tracepoints, const struct perf_sample *sample,
		       const struct layout *kernel, struct text *text);

#endif
