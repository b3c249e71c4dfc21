#include "samples/synth/synth.h"

/* Nothing is gained by cutting slices short when one thread walks them all. */
enum { SLICE_SAMPLES = 1 << 30 };

struct trace_source {
	struct sample_source source;
	struct synth *synth;
	const struct merged *current;
};

static int next_item(struct sample_source *source, struct hind_error *err, const struct item **out)
{
	struct trace_source *trace = (struct trace_source *)source;

	for (;;) {
		int status = trace->current ? synth_next(trace->synth, err, out) : 0;
		if (status)
			return status;
		trace->current = NULL;
		status = synth_advance(trace->synth, err, &trace->current);
		if (status <= 0)
			return status;
	}
}

static int add_to_tally(struct sample_source *source, struct hind_error *err, struct tally *tally)
{
	return feed_tally(synth_feed(((struct trace_source *)source)->synth), err, tally);
}

static void close_trace(struct sample_source *source)
{
	synth_destroy(((struct trace_source *)source)->synth);
}

int synth_source_open(const struct recording *recording, const struct source_options *options,
		      struct hind_error *err, struct sample_source **out)
{
	struct trace_source *trace = calloc(1, sizeof(*trace));
	if (!trace)
		return fail_memory(err);
	trace->source = (struct sample_source){ .next = next_item,
						.tally = add_to_tally,
						.close = close_trace };

	*out = &trace->source;
	TRY(sample_events_init(&trace->source.events, recording, err));
	TRY(synth_create(recording, options, &trace->source.events, err, &trace->synth));
	return synth_start(trace->synth, SLICE_SAMPLES, err);
}
