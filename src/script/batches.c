#include "script/batches.h"

#include "samples/synth/synth.h"
#include "script/lines.h"
#include "script/printer.h"

enum {
	LARGEST_BATCH = 1 << 20,
	BYTES_IN_ALL_BATCHES = 16 << 20,
	FIRST_BATCH_SAMPLES = 1024,
	MOST_BATCH_SAMPLES = 16 << 10, /* a batch keeps its trails in memory */
	SLICE_SAMPLES = 2048,
	MOST_BATCHES = 64,
};

/* An item of the trace, and the text of all else that comes before it. */
struct batch_entry {
	struct merged item;
	size_t records_end;
};

struct batch {
	struct task task;
	struct line_writer *writers;
	VEC(struct batch_entry) entries;
	struct text records, lines;
	uint64_t samples;
};

struct batcher {
	struct trace_script script;
	struct script_printer *printer;
	struct output *output;
	struct synth *synth;
	struct feed *feed;	     /* the synthesizer's */
	struct line_writer *writers; /* by worker */

	struct batch *batches; /* a ring */
	size_t batch_count, batch_bytes;
	uint64_t batch_samples; /* adapted so that a batch gives that many bytes */
};

static void append_records(struct batch *batch, size_t *from, size_t to)
{
	if (to > *from)
		text_bytes(&batch->lines, batch->records.bytes + *from, to - *from);
	*from = to;
}

static void format_batch(struct task *task, unsigned worker)
{
	struct batch *batch = (struct batch *)task;
	size_t records_done = 0;

	vec_for_each(entry, &batch->entries) {
		append_records(batch, &records_done, entry->records_end);
		line_writer_add(&batch->writers[worker], &entry->item, &batch->lines);
	}
	append_records(batch, &records_done, batch->records.size);
	batch->lines.failed |= batch->records.failed;
}

static int write_batch(struct batcher *batcher, struct batch *batch, struct hind_error *err)
{
	pool_wait(feed_pool(batcher->feed), &batch->task);
	if (batch->samples) {
		uint64_t fitting =
			batch->samples * batcher->batch_bytes / (batch->lines.size + 1) + 1;
		batcher->batch_samples = min_u64(fitting, MOST_BATCH_SAMPLES);
	}

	vec_for_each(entry, &batch->entries)
		decoded_release(entry->item.decoded);
	batch->entries.count = batch->records.size = batch->samples = 0;
	return output_flush(batcher->output, &batch->lines, err);
}

/* All but branches and instructions is printed here and now. */
static int add_item(struct batcher *batcher, struct batch *batch, const struct merged *merged,
		    struct hind_error *err)
{
	const struct item *item;
	int status;

	while ((status = synth_next(batcher->synth, err, &item)) > 0)
		TRY(script_print_item(batcher->printer, item, &batch->records, err));
	if (status < 0 || !script_has_lines(&batcher->script, merged))
		return status;

	bool every_instruction = batcher->script.instructions;
	batch->samples +=
		merged->kind == MERGED_EVENT ? 1 : slice_samples(&merged->slice, every_instruction);
	if (!vec_push(&batch->entries,
		      (struct batch_entry){ .item = *merged, .records_end = batch->records.size }))
		return fail_memory(err);
	decoded_hold(merged->decoded);
	return 0;
}

/* 1 if there is more. */
static int fill_batch(struct batcher *batcher, struct batch *batch, struct hind_error *err)
{
	while (batch->samples < batcher->batch_samples &&
	       batch->records.size < batcher->batch_bytes) {
		const struct merged *merged;
		int status = synth_advance(batcher->synth, err, &merged);
		if (status <= 0)
			return status;
		TRY(add_item(batcher, batch, merged, err));
	}
	return 1;
}

static int write_all(struct batcher *batcher, struct hind_error *err)
{
	size_t next = 0;

	for (int more = 1; more;) {
		struct batch *batch = &batcher->batches[next++ % batcher->batch_count];
		TRY(write_batch(batcher, batch, err));
		TRY(more = fill_batch(batcher, batch, err));
		pool_submit(feed_pool(batcher->feed), &batch->task);
	}
	for (size_t i = 0; i < batcher->batch_count; i++)
		TRY(write_batch(batcher, &batcher->batches[next++ % batcher->batch_count], err));
	return 0;
}

static int start(struct batcher *batcher, struct hind_error *err)
{
	const struct trace_script *script = &batcher->script;
	const struct recording *recording = script->recording;
	size_t batch_count = min_u64(3 * recording->jobs - 2, MOST_BATCHES);

	batcher->writers = calloc(recording->jobs, sizeof(*batcher->writers));
	batcher->batches = calloc(batch_count, sizeof(*batcher->batches));
	if (!batcher->writers || !batcher->batches)
		return fail_memory(err);
	batcher->batch_count = batch_count;
	batcher->batch_bytes = min_u64(BYTES_IN_ALL_BATCHES / batch_count, LARGEST_BATCH);
	for (unsigned i = 0; i < recording->jobs; i++)
		batcher->writers[i].script = script;
	for (size_t i = 0; i < batch_count; i++)
		batcher->batches[i] = (struct batch){ .task = { .run = format_batch },
						      .writers = batcher->writers };

	TRY(synth_start(batcher->synth, SLICE_SAMPLES, err));
	batcher->feed = synth_feed(batcher->synth);
	return 0;
}

static void finish(struct batcher *batcher)
{
	for (size_t i = 0; i < batcher->batch_count; i++) {
		struct batch *batch = &batcher->batches[i];
		if (batcher->feed)
			pool_withdraw(feed_pool(batcher->feed), &batch->task);
		vec_free(&batch->entries);
		text_free(&batch->records);
		text_free(&batch->lines);
	}
	synth_destroy(batcher->synth);
	for (unsigned i = 0; batcher->writers && i < batcher->script.recording->jobs; i++)
		line_writer_free(&batcher->writers[i]);
	free(batcher->writers);
	free(batcher->batches);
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
	AUTO(finish)
	struct batcher batcher = { .printer = &printer,
				   output,
				   .batch_samples = FIRST_BATCH_SAMPLES };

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
	TRY(write_all(&batcher, err));
	return feed_tally(batcher.feed, err, tally);
}
