/* The samples of a source that pass a filter. */
#ifndef SAMPLES_SAMPLES_H
#define SAMPLES_SAMPLES_H

#include "base/table.h"
#include "samples/source.h"

bool sample_passes(const struct filter *filter, const struct item *item);

/* Whether its samples stand for those of the counters that they read. */
static inline bool reads_counters(const struct perf_attr *attr)
{
	return (attr->sample_type & SAMPLE_READ) && (attr->read_format & READ_ID);
}

/* @item is a sample. */
typedef int sample_visitor(void *context, const struct item *item, struct hind_error *err);

/* The caller sets the first five and leaves the rest zero. */
struct sample_filter {
	const struct perf_file *file;
	const struct sample_events *events;
	const struct filter *filter;
	sample_visitor *visit;
	void *context;

	struct table counters; /* by id: one more than the last value */
};

/* Visits @item if it passes. A sample that reads counters stands for a sample of each counter that
 * has moved, so give it every sample, in order. */
int sample_filter_add(struct sample_filter *sample_filter, const struct item *item,
		      struct hind_error *err);
void sample_filter_free(struct sample_filter *sample_filter);

/* Does that for every sample of the source that @options describe. Adds what was decoded to @tally.
 * The samples' events last only until it returns. */
int samples_visit_all(const struct recording *recording, const struct source_options *options,
		      sample_visitor *visit, void *context, struct hind_error *err,
		      struct tally *tally);

#endif
