#include "script/trace.h"

#include "samples/synth/synth.h"
#include "script/batch_ring.h"
#include "script/printer.h"
#include "script/trace_lines.h"

enum {
	FIRST_BATCH_SAMPLES = 1024,
	MOST_BATCH_SAMPLES = 16 << 10, /* a batch keeps its trails in memory */
	SLICE_SAMPLES = 2048,
};

/* An item of the trace, and the text of all else that comes before it. */
struct batch_entry {
	struct merged item;
	size_t records_end;
};

/* Its weight is in samples. */
struct trace_batch {
	struct batch batch;
	VEC(struct batch_entry) entries;
	struct text records;
};

struct batcher {
	struct trace_script script;
	struct script_printer *printer;
	struct synth *synth;
	struct feed *feed;	     /* the synthesizer's */
	struct line_writer *writers; /* by worker */
};

static void append_records(struct trace_batch *batch, size_t *from, size_t to)
{
	if (to > *from)
		text_bytes(&batch->batch.lines, batch->records.bytes + *from, to - *from);
	*from = to;
}

static int format_batch(void *context, struct batch *base, unsigned worker, struct hind_error *err)
{
	struct batcher *batcher = context;
	struct trace_batch *batch = (struct trace_batch *)base;
	size_t records_done = 0;

	if (batch->records.failed)
		return fail_memory(err);
	vec_for_each(entry, &batch->entries) {
		append_records(batch, &records_done, entry->records_end);
		line_writer_add(&batcher->writers[worker], &entry->item, &base->lines);
	}
	append_records(batch, &records_done, batch->records.size);
	return 0;
}

static void empty_batch(struct batch *base)
{
	struct trace_batch *batch = (struct trace_batch *)base;

	vec_for_each(entry, &batch->entries)
		decoded_release(entry->item.decoded);
	batch->entries.count = batch->records.size = 0;
}

static void free_batch(struct batch *base)
{
	struct trace_batch *batch = (struct trace_batch *)base;

	vec_free(&batch->entries);
	text_free(&batch->records);
}

/* All but branches and instructions is printed here and now. */
static int add_item(struct batcher *batcher, struct trace_batch *batch, const struct merged *merged,
		    struct hind_error *err)
{
	const struct item *item;
	int status;

	while ((status = synth_next(batcher->synth, err, &item)) > 0)
		TRY(script_print_item(batcher->printer, item, &batch->records, err));
	if (status < 0 || !script_has_lines(&batcher->script, merged))
		return status;

	bool every_instruction = batcher->script.instructions;
	batch->batch.weight +=
		merged->kind == MERGED_EVENT ? 1 : slice_samples(&merged->slice, every_instruction);
	if (!vec_push(&batch->entries,
		      (struct batch_entry){ .item = *merged, .records_end = batch->records.size }))
		return fail_memory(err);
	decoded_hold(merged->decoded);
	return 0;
}

static int fill_batch(void *context, struct batch *base, struct hind_error *err)
{
	struct batcher *batcher = context;
	struct trace_batch *batch = (struct trace_batch *)base;

	while (base->weight < base->wanted_weight && batch->records.size < base->wanted_size) {
		const struct merged *merged;
		int status = synth_advance(batcher->synth, err, &merged);
		if (status <= 0)
			return status;
		TRY(add_item(batcher, batch, merged, err));
	}
	return 1;
}

static const struct batch_kind trace_batches = {
	.size = sizeof(struct trace_batch),
	.first_weight = FIRST_BATCH_SAMPLES,
	.most_weight = MOST_BATCH_SAMPLES,
	.fill = fill_batch,
	.format = format_batch,
	.empty = empty_batch,
	.free = free_batch,
};

static int start(struct batcher *batcher, struct hind_error *err)
{
	const struct trace_script *script = &batcher->script;
	const struct recording *recording = script->recording;

	batcher->writers = calloc(recording->jobs, sizeof(*batcher->writers));
	if (!batcher->writers)
		return fail_memory(err);
	for (unsigned i = 0; i < recording->jobs; i++)
		batcher->writers[i].script = script;

	TRY(synth_start(batcher->synth, SLICE_SAMPLES, err));
	batcher->feed = synth_feed(batcher->synth);
	return 0;
}

static void finish(struct batcher *batcher)
{
	synth_destroy(batcher->synth);
	for (unsigned i = 0; batcher->writers && i < batcher->script.recording->jobs; i++)
		line_writer_free(&batcher->writers[i]);
	free(batcher->writers);
}

static const struct script_event *format_of(const struct batcher *batcher, enum synth_kind kind)
{
	const struct perf_event *event = synth_event(batcher->synth, kind);
	return event ? &batcher->printer->format->events[event->index] : NULL;
}

int script_write_trace(const struct recording *recording, const struct script_options *options,
		       const struct source_options *sampling, struct output *output,
		       struct hind_error *err, struct tally *tally)
{
	AUTO(sample_events_free) struct sample_events events = { 0 };
	AUTO(script_printer_free) struct script_printer printer = { 0 };
	AUTO(finish) struct batcher batcher = { .printer = &printer };

	TRY(sample_events_init(&events, recording, err));
	TRY(synth_create(recording, sampling, &events, err, &batcher.synth));
	synth_delegate_flow(batcher.synth);
	TRY(script_printer_init(&printer, recording, options, &events, sampling->filter, err));
	batcher.script =
		(struct trace_script){ .recording = recording,
				       .itrace = options->itrace,
				       .filter = sampling->filter,
				       .branches = format_of(&batcher, SYNTH_BRANCH),
				       .instructions = format_of(&batcher, SYNTH_INSTRUCTION) };

	TRY(start(&batcher, err));
	struct batch_ring ring = { .kind = &trace_batches,
				   .context = &batcher,
				   .pool = feed_pool(batcher.feed),
				   .workers = recording->jobs,
				   .output = output };
	TRY(batch_ring_write(&ring, err));
	return feed_tally(batcher.feed, err, tally);
}
