/* Workers scan each queue's records, this thread merges them into batches, and workers turn those
 * into text. */
#include "script/spe.h"

#include "script/printer_pool.h"
#include "script/record_list.h"
#include "script/spe_lines.h"

/* A batch's weight is in bytes. */
enum { FIRST_BATCH_BYTES = 16 << 10, MOST_BATCH_BYTES = 256 << 10 };

/* The start of some lines of a batch. */
struct who {
	size_t start, size; /* in its `who_texts` */
	struct space space;
};

/* An operation that has lines, and the other records that come before it. */
struct spe_entry {
	uint64_t pc, time;
	uint32_t records_end;
	uint16_t who, events; /* damage has no events */
};

_Static_assert(MOST_BATCH_BYTES / sizeof(struct who) < UINT16_MAX, "each who has a number");

struct spe_batch {
	struct batch batch;
	VEC(struct spe_entry) entries;
	size_t entries_done;
	VEC(struct who) whos;
	struct text who_texts;
	struct record_list records;

	/* One for each entry if the layout `needs_records`, with their bytes if those are shown. */
	VEC(struct spe_operation) operations;
	struct text operation_bytes;
	size_t operation_bytes_done;
};

/* Who last ran on a queue. */
struct queue_who {
	uint64_t generation, batch_number;
	bool passes; /* the filter */
	uint16_t who;
};

struct spe_script {
	const struct filter *filter;
	bool shows_errors;
	struct spe_layout layout;
	struct printer_pool workers;
	struct spe_writer writers[MOST_BATCHES]; /* by worker */

	struct spe_reader *reader;
	struct queue_who *queues;
	uint64_t batch_number; /* from 1 */
};

/* Takes the end of `who_texts`, from @start on. False when out of memory. */
static bool add_who(struct spe_batch *batch, size_t start, struct space space)
{
	struct who who = { .start = start, .size = batch->who_texts.size - start, .space = space };

	batch->batch.weight += sizeof(who) + who.size;
	return text_reserve(&batch->who_texts, USUAL_PIECE) && !batch->who_texts.failed &&
	       vec_push(&batch->whos, who);
}

static NEVER_INLINE bool change_who(struct spe_script *script, struct spe_batch *batch,
				    const struct spe_origin *origin)
{
	struct script_who who = { .comm = origin->context.comm,
				  .pid = origin->pid,
				  .tid = origin->tid,
				  .cpu = origin->cpu };
	struct queue_who *queue = &script->queues[origin->queue];
	size_t start = batch->who_texts.size;

	*queue = (struct queue_who){
		.generation = origin->generation,
		.batch_number = script->batch_number,
		.passes = filter_accepts_cpu(script->filter, who.cpu) &&
			  filter_accepts_thread(script->filter, who.pid, who.tid, who.comm),
		.who = batch->whos.count,
	};
	if (!queue->passes)
		return true;
	script_head_who(&script->layout.rest, &who, &batch->who_texts);
	return add_who(batch, start, origin->context.space);
}

static ALWAYS_INLINE bool add_entry(const struct spe_script *script, struct spe_batch *batch,
				    const struct spe_operation *operation, unsigned who,
				    unsigned events)
{
	const struct spe_record *record = &operation->payload.record;

	if (script->layout.needs_records) {
		size_t size = events && record->bytes ? record->size : 0;
		text_bytes(&batch->operation_bytes, record->bytes, size);
		batch->batch.weight += sizeof(*operation) + size;
		if (batch->operation_bytes.failed || !vec_push(&batch->operations, *operation))
			return false;
	}
	batch->batch.weight += sizeof(struct spe_entry);
	return vec_push(&batch->entries,
			(struct spe_entry){ .pc = record->addresses[SPE_PC],
					    .time = operation->time,
					    .records_end = record_list_end(&batch->records),
					    .who = who,
					    .events = events });
}

/* These two give false when out of memory. */

static bool add_operation(struct spe_script *script, struct spe_batch *batch,
			  const struct spe_operation *operation)
{
	const struct queue_who *queue = &script->queues[operation->origin.queue];
	unsigned events = spe_sampler_events_of(script->layout.sampler, operation);
	if (!events || (script->filter->times.ranges.count &&
			!filter_accepts_time(script->filter, operation->time)))
		return true;

	if (UNLIKELY(queue->generation != operation->origin.generation ||
		     queue->batch_number != script->batch_number) &&
	    !change_who(script, batch, &operation->origin))
		return false;
	return !queue->passes || add_entry(script, batch, operation, queue->who, events);
}

/* The whole line takes the place of a who. */
static bool add_damage(const struct spe_script *script, struct spe_batch *batch,
		       const struct spe_operation *operation)
{
	struct perf_auxtrace_error error = spe_damage_error(operation);
	size_t start = batch->who_texts.size;

	script_error_line(&error, &batch->who_texts);
	return add_who(batch, start, (struct space){ 0 }) &&
	       add_entry(script, batch, operation, batch->whos.count - 1, 0);
}

static int fill_batch(void *context, struct batch *base, struct hind_error *err)
{
	struct spe_script *script = context;
	struct spe_batch *batch = (struct spe_batch *)base;

	script->batch_number++;
	while (base->weight < base->wanted_weight) {
		struct spe_item item;
		int status = spe_reader_next(script->reader, err, &item);
		if (status <= 0)
			return status;

		bool fits = true;
		if (item.kind == SPE_ITEM_OPERATION)
			fits = !script->layout.has_lines ||
			       add_operation(script, batch, item.operation);
		else if (item.kind == SPE_ITEM_DAMAGE)
			fits = !script->shows_errors || add_damage(script, batch, item.operation);
		else
			TRY(record_list_add(&batch->records, script->workers.printers, item.record,
					    &base->weight, err));
		if (!fits)
			return fail_memory(err);
	}
	return 1;
}

static void print_entry(struct spe_writer *writer, struct spe_batch *batch, size_t index)
{
	const struct spe_entry *entry = &batch->entries.items[index];
	const struct who *who = &batch->whos.items[entry->who];
	struct spe_lines lines = { .who = { batch->who_texts.bytes + who->start, who->size },
				   .space = &who->space,
				   .pc = entry->pc,
				   .time = entry->time,
				   .events = entry->events };

	if (UNLIKELY(!entry->events)) {
		text_bytes(&batch->batch.lines, lines.who.bytes, lines.who.size);
		return;
	}
	if (batch->operations.count) {
		struct spe_record *record = &batch->operations.items[index].payload.record;
		if (record->bytes) {
			record->bytes = (uint8_t *)batch->operation_bytes.bytes +
					batch->operation_bytes_done;
			batch->operation_bytes_done += record->size;
		}
		lines.operation = &batch->operations.items[index];
	}
	spe_writer_add(writer, &lines, &batch->batch.lines);
}

static int format_batch(void *context, struct batch *base, unsigned worker, struct hind_error *err)
{
	struct spe_script *script = context;
	struct spe_batch *batch = (struct spe_batch *)base;
	struct script_printer *printer = &script->workers.printers[worker];
	struct spe_writer *writer = &script->writers[worker];
	struct record_list *records = &batch->records;

	writer->layout = &script->layout;
	writer->memory = &printer->memory;
	writer->view = 0;
	for (; batch->entries_done < batch->entries.count; batch->entries_done++) {
		size_t records_end = batch->entries.items[batch->entries_done].records_end;
		int status = batch_overflows(base);
		if (UNLIKELY(records->printed < records_end))
			status = record_list_print(records, records_end, printer, base, err);
		if (status)
			return status;
		print_entry(writer, batch, batch->entries_done);
	}
	return record_list_print(records, record_list_end(records), printer, base, err);
}

static void empty_batch(struct batch *base)
{
	struct spe_batch *batch = (struct spe_batch *)base;

	batch->entries.count = batch->entries_done = 0;
	batch->whos.count = batch->who_texts.size = 0;
	batch->operations.count = batch->operation_bytes.size = batch->operation_bytes_done = 0;
	record_list_clear(&batch->records);
}

static void free_batch(struct batch *base)
{
	struct spe_batch *batch = (struct spe_batch *)base;

	vec_free(&batch->entries);
	vec_free(&batch->whos);
	text_free(&batch->who_texts);
	vec_free(&batch->operations);
	text_free(&batch->operation_bytes);
	record_list_free(&batch->records);
}

static const struct batch_kind spe_batches = {
	.size = sizeof(struct spe_batch),
	.first_weight = FIRST_BATCH_BYTES,
	.most_weight = MOST_BATCH_BYTES,
	.fill = fill_batch,
	.format = format_batch,
	.empty = empty_batch,
	.free = free_batch,
};

static void spe_script_free(struct spe_script *script)
{
	spe_reader_close(script->reader);
	printer_pool_free(&script->workers);
	for (size_t i = 0; i < COUNT_OF(script->writers); i++)
		spe_writer_free(&script->writers[i]);
	spe_layout_free(&script->layout);
	free(script->queues);
}

int script_write_spe(const struct recording *recording, const struct script_options *options,
		     const struct filter *filter, struct output *output, struct hind_error *err,
		     struct tally *tally)
{
	AUTO(sample_events_free) struct sample_events all_events = { 0 };
	struct spe_sampler sampler;
	TRY(sample_events_init(&all_events, recording, err));
	TRY(spe_sampler_init(&sampler, recording, &options->itrace, &all_events, err));

	AUTO(spe_script_free)
	struct spe_script script = { .filter = filter, .shows_errors = options->itrace.errors };
	TRY(printer_pool_init(&script.workers, recording, options, &all_events, filter, err));
	TRY(spe_layout_init(&script.layout, &sampler, script.workers.printers->format, err));
	script.queues = calloc(recording->streams.queue_count + 1, sizeof(*script.queues));
	if (!script.queues)
		return fail_memory(err);

	struct spe_reader_options reading = {
		.progress = options->progress,
		.tally = tally,
		.filter = filter,
		.pool = script.workers.count > 1 ? script.workers.pool : NULL,
		.drops_bytes = !(script.layout.rest.fields & FIELD_SPE),
	};
	TRY(spe_reader_open(recording, reading, err, &script.reader));
	TRY(printer_pool_write(&script.workers, &spe_batches, &script, output, err));
	return image_set_check(recording->images, err);
}
