/* Where a file has samples in a row and in order, a batch only says where they are, and its worker
 * reads them. Any other record is read here and copied. */
#include "script/records.h"

#include "perfdata/cursor.h"
#include "script/printer_pool.h"
#include "script/record_list.h"

enum { FIRST_BATCH_BYTES = 32 << 10, MOST_BATCH_BYTES = 512 << 10 };

/* A stretch, and the copied records that come before it. */
struct batch_part {
	size_t records_end;
	struct perf_stretch stretch;
};

struct record_batch {
	struct batch batch;
	struct record_list records;
	VEC(struct batch_part) parts;
	size_t parts_done;
};

struct record_script {
	const struct perf_file *file;
	struct progress progress;
	struct perf_cursor *cursor;
	uint64_t records_read;
	struct printer_pool workers;
	struct stretch_reader *readers[MOST_BATCHES]; /* by worker */
};

static bool add_stretch(struct record_batch *batch, struct perf_stretch stretch)
{
	struct batch_part part = { record_list_end(&batch->records), stretch };

	batch->batch.weight += stretch.size;
	if (batch->parts.count && stretch_join(&vec_last(&batch->parts)->stretch, &stretch))
		return true;
	return vec_push(&batch->parts, part);
}

static int fill_batch(void *context, struct batch *base, struct hind_error *err)
{
	enum { MOST_RECORDS = 1 << 14 }; /* so that progress is told even if none has a line */
	struct record_script *script = context;
	struct record_batch *batch = (struct record_batch *)base;
	uint64_t first = script->records_read;

	TRY(progress_report(script->progress, first, perf_file_record_total(script->file), err));
	while (base->weight < base->wanted_weight && script->records_read - first < MOST_RECORDS) {
		struct perf_stretch stretch;
		if (perf_cursor_take_stretch(script->cursor, 2 * base->wanted_weight, &stretch)) {
			if (!add_stretch(batch, stretch))
				return fail_memory(err);
			script->records_read += stretch.records;
			continue;
		}

		const struct perf_record *record;
		int status = perf_cursor_next(script->cursor, err, &record);
		if (status <= 0)
			return status;
		script->records_read++;
		TRY(record_list_add(&batch->records, script->workers.printers, record,
				    &base->weight, err));
	}
	return 1;
}

/* 1 if @batch overflows first. */
static int print_stretch(struct record_script *script, unsigned worker,
			 struct perf_stretch *stretch, struct batch *batch, struct hind_error *err)
{
	if (!script->readers[worker])
		TRY(stretch_reader_create(script->file, err, &script->readers[worker]));

	while (stretch->records) {
		if (batch_overflows(batch))
			return 1;
		const struct perf_record *record;
		TRY(stretch_take_record(script->readers[worker], stretch, err, &record));
		TRY(script_print_record(&script->workers.printers[worker], record, &batch->lines,
					err));
	}
	return 0;
}

static int format_batch(void *context, struct batch *base, unsigned worker, struct hind_error *err)
{
	struct record_script *script = context;
	struct record_batch *batch = (struct record_batch *)base;
	struct script_printer *printer = &script->workers.printers[worker];

	for (; batch->parts_done < batch->parts.count; batch->parts_done++) {
		struct batch_part *part = &batch->parts.items[batch->parts_done];
		int status =
			record_list_print(&batch->records, part->records_end, printer, base, err);
		if (!status)
			status = print_stretch(script, worker, &part->stretch, base, err);
		if (status)
			return status;
	}
	return record_list_print(&batch->records, record_list_end(&batch->records), printer, base,
				 err);
}

static void empty_batch(struct batch *base)
{
	struct record_batch *batch = (struct record_batch *)base;

	record_list_clear(&batch->records);
	batch->parts.count = batch->parts_done = 0;
}

static void free_batch(struct batch *base)
{
	struct record_batch *batch = (struct record_batch *)base;

	record_list_free(&batch->records);
	vec_free(&batch->parts);
}

static const struct batch_kind record_batches = {
	.size = sizeof(struct record_batch),
	.first_weight = FIRST_BATCH_BYTES,
	.most_weight = MOST_BATCH_BYTES,
	.fill = fill_batch,
	.format = format_batch,
	.empty = empty_batch,
	.free = free_batch,
};

static void record_script_free(struct record_script *script)
{
	printer_pool_free(&script->workers);
	for (size_t i = 0; i < COUNT_OF(script->readers); i++)
		stretch_reader_destroy(script->readers[i]);
	perf_cursor_close(script->cursor);
}

int script_write_records(const struct recording *recording, const struct script_options *options,
			 const struct filter *filter, struct output *output, struct hind_error *err)
{
	AUTO(sample_events_free) struct sample_events events = { 0 };
	AUTO(record_script_free)
	struct record_script script = { .file = recording->file, .progress = options->progress };
	bool in_file_order = script_in_file_order(recording, options);

	TRY(sample_events_init(&events, recording, err));
	TRY(printer_pool_init(&script.workers, recording, options, &events, filter, err));
	for (unsigned i = 0; i < script.workers.count; i++)
		TRY(chains_open(recording, &options->chains, options->progress, err,
				&script.workers.printers[i].chains));
	TRY(perf_cursor_open(recording->file, in_file_order ? PERF_FILE_ORDER : PERF_TIME_ORDER,
			     err, &script.cursor));
	TRY(printer_pool_write(&script.workers, &record_batches, &script, output, err));
	return image_set_check(recording->images, err);
}
