#include "script/crew.h"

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

int crew_init(struct crew *crew, const struct recording *recording,
	      const struct script_options *options, const struct sample_events *events,
	      const struct filter *filter, struct hind_error *err)
{
	unsigned most = min_u64(recording->jobs, MOST_BATCHES);

	*crew = (struct crew){ .printers = calloc(most, sizeof(*crew->printers)) };
	if (!crew->printers)
		return fail_memory(err);
	crew->count = 1;
	TRY(script_printer_init(crew->printers, recording, options, events, filter, err));
	if (!needs_order(crew->printers->format, events))
		for (; crew->count < most; crew->count++)
			script_printer_share(&crew->printers[crew->count], crew->printers);
	return pool_create(crew->count, err, &crew->pool);
}

void crew_free(struct crew *crew)
{
	pool_destroy(crew->pool);
	for (unsigned i = 0; i < crew->count; i++)
		script_printer_free(&crew->printers[i]);
	free(crew->printers);
}

int crew_write(const struct crew *crew, const struct batch_kind *kind, void *context,
	       struct output *output, struct hind_error *err)
{
	return batch_ring_write(&(struct batch_ring){ .kind = kind,
						      .context = context,
						      .pool = crew->pool,
						      .workers = crew->count,
						      .texts = crew->printers->memory.texts,
						      .output = output },
				err);
}
