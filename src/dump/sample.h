#ifndef DUMP_SAMPLE_H
#define DUMP_SAMPLE_H

#include "base/text.h"
#include "perfdata/sample.h"

/* Appends each field that the sample's event records, and leaves the last line open. Of AUX data
 * it gives only the size. */
void dump_sample(struct text *text, const struct perf_sample *sample);

/* The fields of @id that @attr records. */
void dump_sample_id(struct text *text, const struct perf_attr *attr,
		    const struct perf_sample_id *id);

#endif
