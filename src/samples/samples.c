#include "samples/samples.h"

bool sample_passes(const struct filter *filter, const struct item *item)
{
	const struct perf_sample *sample = &item->sample;
	return filter_accepts_time(filter, sample->time) &&
	       filter_accepts_cpu(filter, sample->cpu) &&
	       filter_accepts_thread(filter, item->context.thread->pid, sample->tid,
				     item->context.comm);
}

static int offer(const struct sample_filter *sample_filter, const struct item *item,
		 struct hind_error *err)
{
	return sample_passes(sample_filter->filter, item)
		       ? sample_filter->visit(sample_filter->context, item, err)
		       : 0;
}

static int offer_counters(struct sample_filter *sample_filter, const struct item *leader,
			  struct hind_error *err)
{
	struct item member = *leader;

	for (size_t at = 0; at < leader->sample.read.count; at++) {
		struct perf_read_value counter = perf_sample_read_value(&leader->sample, at);
		const struct perf_event *event =
			perf_file_event_by_id(sample_filter->file, counter.id);
		if (!event || counter.value == UINT64_MAX)
			continue;

		struct table_entry *last = table_insert(&sample_filter->counters, counter.id, 0);
		if (!last)
			return fail_memory(err);
		member.sample.event = &sample_filter->events->list[event->index];
		member.sample.period = counter.value - (last->number ? last->number - 1 : 0);
		last->number = counter.value + 1;
		if (member.sample.period)
			TRY(offer(sample_filter, &member, err));
	}
	return 0;
}

int sample_filter_add(struct sample_filter *sample_filter, const struct item *item,
		      struct hind_error *err)
{
	if (item->record && reads_counters(&item->sample.event->attr))
		return offer_counters(sample_filter, item, err);
	return offer(sample_filter, item, err);
}

void sample_filter_free(struct sample_filter *sample_filter)
{
	table_free(&sample_filter->counters);
}

int samples_visit_all(const struct recording *recording, const struct source_options *options,
		      sample_visitor *visit, void *context, struct hind_error *err,
		      struct tally *tally)
{
	AUTO_SAMPLE_SOURCE struct sample_source *source = NULL;
	TRY(sample_source_open(recording, options, err, &source));

	const struct filter everything = { 0 };
	AUTO(sample_filter_free)
	struct sample_filter sample_filter = { .file = recording->file,
					       .events = &source->events,
					       .filter = options->filter ? options->filter
									 : &everything,
					       .visit = visit,
					       .context = context };
	const struct item *item;
	int status;
	while ((status = source->next(source, err, &item)) > 0)
		if (item->kind == ITEM_SAMPLE)
			TRY(sample_filter_add(&sample_filter, item, err));
	TRY(status);
	return sample_source_finish(source, recording, err, tally);
}
