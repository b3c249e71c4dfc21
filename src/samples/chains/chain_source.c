#include "samples/chains/chain_source.h"

struct chain_source {
	struct sample_source source; /* its events are those of `inner` */
	struct sample_source *inner;
	struct chains *chains;
	struct item item;
};

static int next_with_chain(struct sample_source *source, struct hind_error *err,
			   const struct item **out)
{
	struct chain_source *outer = (struct chain_source *)source;
	int status = outer->inner->next(outer->inner, err, out);
	if (status <= 0 || (*out)->kind != ITEM_SAMPLE || !(*out)->record)
		return status;

	struct item *item = &outer->item;
	*item = **out;
	*out = item;
	TRY(chains_complete(outer->chains, item->record->sequence, item->context.thread,
			    &item->sample, err));
	return status;
}

static int tally_inner(struct sample_source *source, struct hind_error *err, struct tally *tally)
{
	struct sample_source *inner = ((struct chain_source *)source)->inner;
	chains_count(((struct chain_source *)source)->chains, &tally->chains);
	return inner->tally ? inner->tally(inner, err, tally) : 0;
}

static void close_chain_source(struct sample_source *source)
{
	chains_close(((struct chain_source *)source)->chains);
	sample_source_close(((struct chain_source *)source)->inner);
	source->events = (struct sample_events){ 0 };
}

int chain_source_wrap(const struct recording *recording, const struct source_options *options,
		      struct hind_error *err, struct sample_source **source)
{
	struct chains *chains;
	struct chain_options wanted = options->chains;
	wanted.only_joins = options->itrace.adds_call_chains;
	TRY(chains_open(recording, &wanted, options->progress, err, &chains));
	if (!chains)
		return 0;
	struct chain_source *outer = calloc(1, sizeof(*outer));
	if (!outer) {
		chains_close(chains);
		return fail_memory(err);
	}

	struct sample_events *events = &(*source)->events;
	events->only_derived_chains = true;
	for (size_t i = 0; i < events->recorded_count; i++) {
		events->only_derived_chains &=
			!(events->list[i].attr.sample_type & SAMPLE_CALLCHAIN);
		if (chains_cover(chains, &events->list[i]))
			events->list[i].attr.sample_type |= SAMPLE_CALLCHAIN;
	}
	*outer = (struct chain_source){ .source = { .events = *events,
						    .next = next_with_chain,
						    .tally = tally_inner,
						    .close = close_chain_source },
					.inner = *source,
					.chains = chains };
	*source = &outer->source;
	return 0;
}
