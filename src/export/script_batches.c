#include "export/script_batches.h"

enum {
	BATCH_BYTES = 1 << 20,
	FIRST_BATCH_SAMPLES = 1024,
	MOST_BATCH_SAMPLES = 16 << 10, /* a batch keeps its trails in memory */
	PASSAGE_SAMPLES = 2048,
	MOST_BATCHES = 64,
};

/* An item of the trace, and the text of any records before it. */
struct entry {
	struct merged item;
	size_t records_end;
};

struct batch {
	struct task task;
	struct line_writer *writers;
	VEC(struct entry) entries;
	struct text records, lines;
	uint64_t samples;
};

struct batcher {
	const struct trace_script *script;
	struct script_printer *printer;
	struct output *output;
	struct feed *feed;
	struct merge *merge;
	struct line_writer *writers; /* by worker */

	struct batch *batches; /* a ring */
	size_t batch_count;
	uint64_t batch_samples; /* adapted so that a batch gives about BATCH_BYTES */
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
	crew_wait(feed_crew(batcher->feed), &batch->task);
	if (batch->samples) {
		uint64_t fitting = batch->samples * BATCH_BYTES / (batch->lines.size + 1) + 1;
		batcher->batch_samples = min_u64(fitting, MOST_BATCH_SAMPLES);
	}

	vec_for_each(entry, &batch->entries)
		piece_release(entry->item.piece);
	batch->entries.count = batch->records.size = batch->samples = 0;
	return output_flush(batcher->output, &batch->lines, err);
}

static int add_item(struct batcher *batcher, struct batch *batch, const struct merged *item,
		    struct hind_error *err)
{
	const struct trace_script *script = batcher->script;

	if (item->kind == MERGED_RECORD) {
		script_loss_line(script, item->record, &batch->records);
		return script_print_record(batcher->printer, item->record, &batch->records, err);
	}

	batch->samples +=
		item->kind == MERGED_EVENT ? 1 : merge_samples_in(batcher->merge, &item->passage);
	if (!vec_push(&batch->entries, (struct entry){ *item, batch->records.size }))
		return fail_memory(err);
	piece_hold(item->piece);
	return 0;
}

/* 1 if there is more. */
static int fill_batch(struct batcher *batcher, struct batch *batch, struct hind_error *err)
{
	while (batch->samples < batcher->batch_samples && batch->records.size < BATCH_BYTES) {
		struct merged item;
		int status = merge_next(batcher->merge, err, &item);
		if (status <= 0)
			return status;
		if (script_has_lines(batcher->script, &item))
			TRY(add_item(batcher, batch, &item, err));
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
		crew_submit(feed_crew(batcher->feed), &batch->task);
	}
	for (size_t i = 0; i < batcher->batch_count; i++)
		TRY(write_batch(batcher, &batcher->batches[next++ % batcher->batch_count], err));
	return 0;
}

static int start(struct batcher *batcher, struct progress progress, struct hind_error *err)
{
	const struct trace_script *script = batcher->script;
	const struct recording *recording = script->recording;
	size_t batch_count = min_u64(3 * recording->jobs - 2, MOST_BATCHES);

	batcher->writers = calloc(recording->jobs, sizeof(*batcher->writers));
	batcher->batches = calloc(batch_count, sizeof(*batcher->batches));
	if (!batcher->writers || !batcher->batches)
		return fail_memory(err);
	batcher->batch_count = batch_count;
	for (unsigned i = 0; i < recording->jobs; i++)
		batcher->writers[i].script = script;
	for (size_t i = 0; i < batch_count; i++)
		batcher->batches[i] = (struct batch){ { .run = format_batch }, batcher->writers };

	struct feed_options feeding = {
		.wants = { .strides = true, .precise_time = true },
		.filter = script->filter,
		.progress = progress,
	};
	TRY(feed_open(recording, &feeding, err, &batcher->feed));
	struct merge_options merging = { script->itrace.instructions, PASSAGE_SAMPLES };
	return merge_open(recording, batcher->feed, merging, err, &batcher->merge);
}

static void finish(struct batcher *batcher)
{
	for (size_t i = 0; i < batcher->batch_count; i++) {
		struct batch *batch = &batcher->batches[i];
		if (batcher->feed)
			crew_withdraw(feed_crew(batcher->feed), &batch->task);
		vec_free(&batch->entries);
		text_free(&batch->records);
		text_free(&batch->lines);
	}
	merge_close(batcher->merge);
	feed_close(batcher->feed);
	for (unsigned i = 0; batcher->writers && i < batcher->script->recording->jobs; i++)
		line_writer_free(&batcher->writers[i]);
	free(batcher->writers);
	free(batcher->batches);
}

int script_write_trace(const struct trace_script *script, struct script_printer *printer,
		       struct progress progress, struct output *output, struct hind_error *err,
		       struct tally *tally)
{
	AUTO(finish)
	struct batcher batcher = { script, printer, output, .batch_samples = FIRST_BATCH_SAMPLES };

	TRY(start(&batcher, progress, err));
	TRY(write_all(&batcher, err));
	return feed_tally(batcher.feed, err, tally);
}
