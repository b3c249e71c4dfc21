#include "samples/spe/source.h"

#include "samples/spe/samples.h"

struct spe_source {
	struct sample_source source;
	const struct recording *recording;
	bool gives_errors;
	struct spe_sampler sampler;
	struct spe_reader *reader;
	struct tally tally;

	const struct spe_operation *operation;
	unsigned events_left; /* of `operation` */
	uint8_t raw[SPE_LONGEST_PAYLOAD];
	size_t raw_size;
	struct perf_branch branches[SPE_MOST_BRANCHES];
	struct item item;
};

static void give_sample(struct spe_source *spe)
{
	struct item *item = &spe->item;
	size_t event = __builtin_ctz(spe->events_left);

	item->kind = ITEM_SAMPLE;
	item->record = NULL;
	item->context = spe->operation->origin.context;
	spe_sampler_make(&spe->sampler, spe->operation, event, &item->sample);
	item->detail.flags = spe_sampler_add_branch(&spe->sampler, spe->operation, event,
						    spe->branches, &item->sample);
	item->sample.raw = spe->raw;
	item->sample.raw_size = spe->raw_size;
	spe->events_left &= spe->events_left - 1;
}

static int next_item(struct sample_source *source, struct hind_error *err, const struct item **out)
{
	struct spe_source *spe = (struct spe_source *)source;

	*out = &spe->item;
	while (!spe->events_left) {
		struct spe_item next;
		int status = spe_reader_next(spe->reader, err, &next);
		if (status <= 0)
			return status;

		if (next.kind == SPE_ITEM_RECORD) {
			item_from_record(spe->recording, &source->events, next.record, &spe->item);
			return 1;
		}
		if (next.kind == SPE_ITEM_OPERATION) {
			spe->operation = next.operation;
			spe->events_left = spe_sampler_events_of(&spe->sampler, next.operation);
			spe->raw_size = spe_payload_encode(&next.operation->payload, spe->raw);
		} else if (spe->gives_errors) {
			spe->item = (struct item){ .kind = ITEM_ERROR,
						   .error = spe_damage_error(next.operation) };
			return 1;
		}
	}
	give_sample(spe);
	return 1;
}

static int add_tally(struct sample_source *source, struct hind_error *err, struct tally *tally)
{
	return tally_absorb(tally, &((struct spe_source *)source)->tally, err);
}

static void close_source(struct sample_source *source)
{
	spe_reader_close(((struct spe_source *)source)->reader);
}

/* perf script refuses a field that any event lacks, even one with no samples, as the traced event
 * is once its trace has been replaced. */
static void add_spe_fields(const struct spe_setup *setup, struct sample_events *events)
{
	if (setup->event)
		events->list[setup->event->index].attr.sample_type |=
			SAMPLE_ADDR | SAMPLE_WEIGHT | SAMPLE_DATA_SRC;
}

int spe_source_open(const struct recording *recording, const struct source_options *options,
		    struct hind_error *err, struct sample_source **out)
{
	struct spe_source *spe = calloc(1, sizeof(*spe));
	if (!spe)
		return fail_memory(err);
	spe->source = (struct sample_source){ .next = next_item,
					      .tally = add_tally,
					      .close = close_source };
	spe->recording = recording;
	spe->gives_errors = options->itrace.errors;

	*out = &spe->source;
	TRY(sample_events_init(&spe->source.events, recording, err));
	add_spe_fields(&recording->spe, &spe->source.events);
	TRY(spe_sampler_init(&spe->sampler, recording, &options->itrace, &spe->source.events, err));
	struct spe_reader_options reading = { .progress = options->progress,
					      .tally = &spe->tally,
					      .filter = options->filter };
	return spe_reader_open(recording, reading, err, &spe->reader);
}
