#include "samples/chains/unwinding_cursor.h"

#include "base/thread_pool.h"
#include "perfdata/cursor.h"
#include "perfdata/record_copies.h"
#include "unwind/unwinder.h"

enum { MOST_WORKERS = 32, BATCHES_PER_WORKER = 3, BATCH_BYTES = 1 << 20 };

/* Samples that are left in the file, and the copied records that come before them. */
struct unwinding_part {
	size_t copies_end;
	struct perf_stretch stretch;
};

/* Both texts hold copies of records. */
struct unwinding_batch {
	struct task task;
	struct unwinding_cursor *cursor;
	struct text copies;
	VEC(struct unwinding_part) parts;

	struct text results;
	int status;
	struct hind_error err;
};

struct unwinding_worker {
	struct unwinder *unwinder;
	struct stretch_reader *reader;
};

struct unwinding_cursor {
	const struct recording *recording;
	struct perf_cursor *records;
	bool has_read_all;
	struct thread_pool *pool;
	struct unwinding_worker workers[MOST_WORKERS];

	struct unwinding_batch batches[MOST_WORKERS * BATCHES_PER_WORKER]; /* a ring */
	size_t room, first, count;
	size_t given; /* of the first one's results */
};

static int add_result(struct unwinding_batch *batch, struct unwinder *unwinder,
		      const struct perf_record *record)
{
	struct text *results = &batch->results;
	if (record->type != RECORD_SAMPLE || !has_copied_stack(&record->event->attr))
		return record_copies_add(results, record, &batch->err);

	struct perf_sample sample;
	perf_record_sample(record, &sample);
	struct context context =
		system_context(batch->cursor->recording->system, sample.tid, record->sequence);
	char *end = text_reserve(results, sizeof(*record) + RECORD_MAX_SIZE + 1);
	if (!end || !unwinder_complete(unwinder, context.space.user, &sample))
		return fail_memory(&batch->err);

	struct perf_record unwound = *record;
	unwound.size = perf_sample_encode(&sample, end + sizeof(unwound), RECORD_MAX_SIZE);
	/* It is too large with its chain, and so is left to chains_complete(). */
	if (!unwound.size)
		return record_copies_add(results, record, &batch->err);
	memcpy(end, &unwound, sizeof(unwound));
	results->size += record_copy_size(&unwound);
	return 0;
}

static int unwind_batch(struct unwinding_batch *batch, struct unwinding_worker *worker)
{
	size_t at = 0;

	vec_for_each(part, &batch->parts) {
		while (at < part->copies_end)
			TRY(add_result(batch, worker->unwinder,
				       record_copies_take(&batch->copies, &at)));
		while (part->stretch.records) {
			const struct perf_record *record;
			TRY(stretch_take_record(worker->reader, &part->stretch, &batch->err,
						&record));
			TRY(add_result(batch, worker->unwinder, record));
		}
	}
	return 0;
}

static void run_batch(struct task *task, unsigned worker)
{
	struct unwinding_batch *batch = (struct unwinding_batch *)task;
	batch->status = unwind_batch(batch, &batch->cursor->workers[worker]);
}

static int add_part(struct unwinding_batch *batch, struct perf_stretch stretch,
		    struct hind_error *err)
{
	if (batch->parts.count && stretch_join(&vec_last(&batch->parts)->stretch, &stretch))
		return 0;
	return vec_push(&batch->parts, (struct unwinding_part){ batch->copies.size, stretch })
		       ? 0
		       : fail_memory(err);
}

static int fill_batch(struct unwinding_cursor *cursor, struct unwinding_batch *batch,
		      struct hind_error *err)
{
	batch->copies.size = batch->results.size = batch->parts.count = 0;
	for (uint64_t in_file = 0; in_file + batch->copies.size < BATCH_BYTES;) {
		struct perf_stretch stretch;
		if (!perf_cursor_take_stretch(cursor->records, BATCH_BYTES, &stretch)) {
			const struct perf_record *record;
			int status = perf_cursor_next(cursor->records, err, &record);
			TRY(status);
			if ((cursor->has_read_all = !status))
				break;
			if (!stretch_of_cut_sample(record, &stretch)) {
				TRY(record_copies_add(&batch->copies, record, err));
				continue;
			}
		}
		TRY(add_part(batch, stretch, err));
		in_file += stretch.size;
	}
	return add_part(batch, (struct perf_stretch){ 0 }, err);
}

static int start_batches(struct unwinding_cursor *cursor, struct hind_error *err)
{
	while (cursor->count < cursor->room && !cursor->has_read_all) {
		struct unwinding_batch *batch =
			&cursor->batches[(cursor->first + cursor->count) % cursor->room];
		TRY(fill_batch(cursor, batch, err));
		batch->task.run = run_batch;
		batch->cursor = cursor;
		pool_submit(cursor->pool, &batch->task);
		cursor->count++;
	}
	return 0;
}

int unwinding_cursor_next(struct unwinding_cursor *cursor, struct hind_error *err,
			  const struct perf_record **out)
{
	struct unwinding_batch *batch = &cursor->batches[cursor->first];

	if (cursor->given && cursor->given == batch->results.size) {
		cursor->first = (cursor->first + 1) % cursor->room;
		cursor->count--;
		cursor->given = 0;
		batch = &cursor->batches[cursor->first];
	}
	if (!cursor->given) {
		TRY(start_batches(cursor, err));
		if (!cursor->count)
			return 0;
		pool_wait(cursor->pool, &batch->task);
		if (batch->status < 0 && err)
			*err = batch->err;
		/* Only the last can be empty. */
		if (batch->status < 0 || !batch->results.size)
			return batch->status;
	}
	*out = record_copies_take(&batch->results, &cursor->given);
	return 1;
}

int unwinding_cursor_open(const struct recording *recording, struct hind_error *err,
			  struct unwinding_cursor **out)
{
	struct unwinding_cursor *cursor = *out = calloc(1, sizeof(*cursor));
	if (!cursor)
		return fail_memory(err);

	unsigned workers = min_u64(recording->jobs, MOST_WORKERS);
	cursor->recording = recording;
	cursor->room = (size_t)workers * BATCHES_PER_WORKER;
	for (unsigned i = 0; i < workers; i++) {
		TRY(unwinder_create(recording_header(recording), recording->changes, err,
				    &cursor->workers[i].unwinder));
		TRY(stretch_reader_create(recording->file, err, &cursor->workers[i].reader));
	}
	TRY(perf_cursor_open(recording->file, PERF_TIME_ORDER, err, &cursor->records));
	perf_cursor_cut_large_samples(cursor->records);
	return pool_create(workers, err, &cursor->pool);
}

void unwinding_cursor_close(struct unwinding_cursor *cursor)
{
	if (!cursor)
		return;
	pool_destroy(cursor->pool);
	perf_cursor_close(cursor->records);
	for (size_t i = 0; i < MOST_WORKERS; i++) {
		unwinder_destroy(cursor->workers[i].unwinder);
		stretch_reader_destroy(cursor->workers[i].reader);
	}
	for (size_t i = 0; i < cursor->room; i++) {
		text_free(&cursor->batches[i].copies);
		text_free(&cursor->batches[i].results);
		vec_free(&cursor->batches[i].parts);
	}
	free(cursor);
}

void unwinding_cursor_count(const struct unwinding_cursor *cursor, struct chain_counts *out)
{
	for (size_t i = 0; i < MOST_WORKERS && cursor->workers[i].unwinder; i++)
		unwinder_count(cursor->workers[i].unwinder, out);
}
