#include "script/printer_pool.h"

static bool needs_order(const struct script_format *format, const struct sample_events *events)
{
	/* A column keeps its width from line to line, a line of source is not repeated, a cgroup is
	 * named by an earlier record, and libtraceevent is for one thread. */
	uint64_t fields = FIELD_TRACE | FIELD_SRCCODE | FIELD_CGROUP |
			  (format->style.json ? 0 : FIELD_DATA_SRC | FIELD_CALLINDENT);

	for (size_t at = 0; at < events->count; at++)
		if ((format->events[at].fields & fields) ||
		    (at < events->recorded_count && reads_counters(&events->list[at].attr)))
			return true;
	return false;
}

int printer_pool_init(struct printer_pool *workers, const struct recording *recording,
		      const struct script_options *options, const struct sample_events *events,
		      const struct filter *filter, struct hind_error *err)
{
	unsigned most = min_u64(recording->jobs, MOST_BATCHES);

	*workers = (struct printer_pool){ .printers = calloc(most, sizeof(*workers->printers)) };
	if (!workers->printers)
		return fail_memory(err);
	workers->count = 1;
	TRY(script_printer_init(workers->printers, recording, options, events, filter, err));
	if (!needs_order(workers->printers->format, events))
		for (; workers->count < most; workers->count++)
			script_printer_share(&workers->printers[workers->count], workers->printers);
	return pool_create(workers->count, err, &workers->pool);
}

void printer_pool_free(struct printer_pool *workers)
{
	pool_destroy(workers->pool);
	for (unsigned i = 0; i < workers->count; i++)
		script_printer_free(&workers->printers[i]);
	free(workers->printers);
}

int printer_pool_write(const struct printer_pool *workers, const struct batch_kind *kind,
		       void *context, struct output *output, struct hind_error *err)
{
	return batch_ring_write(&(struct batch_ring){ .kind = kind,
						      .context = context,
						      .pool = workers->pool,
						      .workers = workers->count,
						      .texts = workers->printers->memory.texts,
						      .output = output },
				err);
}
