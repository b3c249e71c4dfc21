#include "decode/spe_reader.h"

#include <stdio.h>

#include "decode/queue_heap.h"
#include "decode/spe_ahead.h"
#include "perfdata/cursor.h"

enum { WINDOW_BUDGET = 16 << 20, LARGEST_WINDOW = 128 << 10, PROGRESS_STEP = 1 << 14 };

/* In records. Smaller blocks than these are not worth a task. */
enum { AHEAD_BUDGET = 64 << 10, LARGEST_BLOCK = 2048, SMALLEST_BLOCK = 64 };

struct spe_queue {
	struct spe_scanner scanner;
	struct spe_ahead ahead; /* if it has a scanner, that is not ours to touch */
	struct spe_place place; /* of `operation` */
	struct spe_operation operation;
	uint64_t bytes_read;

	bool has_context;
	int32_t context_id; /* from the last CONTEXT packet */
	const struct stream *identified_stream;
	uint64_t identified_at; /* the reader's `records_given`; 0 if `origin` is stale */
	char unknown_name[16];
};

struct spe_reader {
	const struct recording *recording;
	struct spe_reader_options options;
	struct spe_queue *queues;
	size_t queue_count;
	min_heap waiting;
	struct spe_queue *running; /* its operation has been given */
	uint64_t running_limit;

	struct perf_cursor *cursor;	  /* NULL after the last record */
	const struct perf_record *record; /* read, but not given yet */
	uint64_t record_limit;		  /* the trace before this tick comes before it */
	uint64_t records_given;		  /* from 1 */
	uint64_t sequence, time;	  /* that the records given have reached */

	uint64_t operations_given, bytes_read, steps;
	struct spe_operation unpacked;
};

static ALWAYS_INLINE int advance(struct spe_reader *reader, struct spe_queue *queue,
				 struct hind_error *err)
{
	struct spe_record *record = &queue->operation.payload.record;
	uint64_t read_before = queue->bytes_read;

	if (queue->ahead.scanner) {
		const struct spe_scanned *scanned;
		TRY(spe_ahead_next(&queue->ahead, err, &scanned));
		*record = scanned->record;
		queue->place = scanned->place;
		queue->bytes_read = queue->ahead.bytes_read;
	} else {
		TRY(spe_scanner_next(&queue->scanner, err, &queue->place, record));
		queue->bytes_read = queue->scanner.bytes_read;
	}
	reader->bytes_read += queue->bytes_read - read_before;
	return 0;
}

static void scan_ahead(const struct spe_reader *reader, struct spe_queue *queue)
{
	size_t block_records = min_u64(AHEAD_BUDGET / 2 / reader->queue_count, LARGEST_BLOCK);

	if (reader->options.pool && block_records >= SMALLEST_BLOCK)
		queue->ahead = (struct spe_ahead){ .scanner = &queue->scanner,
						   .pool = reader->options.pool,
						   .block_records = block_records,
						   .keeps_bytes = !reader->options.drops_bytes };
}

static int start_queues(struct spe_reader *reader, struct hind_error *err)
{
	const struct streams *streams = &reader->recording->streams;
	size_t count = streams->queue_count;

	reader->queues = calloc(count + 1, sizeof(*reader->queues));
	if (!reader->queues || !vec_reserve(&reader->waiting, count + 1))
		return fail_memory(err);
	reader->queue_count = count;

	size_t share = min_u64(WINDOW_BUDGET / (count + 1), LARGEST_WINDOW);
	share = max_u64(share, SPE_SMALLEST_WINDOW);
	vec_for_each(stream, &streams->list) {
		struct spe_scanner *scanner = &reader->queues[stream->queue].scanner;
		if (!scanner->stream)
			*scanner = (struct spe_scanner){ .streams = streams, .stream = stream };
		scanner->end = stream + 1;
		scanner->window_size = max_u64(scanner->window_size, min_u64(stream->size, share));
	}
	for (struct spe_queue *queue = reader->queues; queue < reader->queues + count; queue++) {
		const struct filter *filter = reader->options.filter;
		const struct stream *first = queue->scanner.stream;
		if (!first || (filter && !filter_accepts_cpu(filter, first->cpu)))
			continue;
		queue->operation.origin.queue = queue - reader->queues;
		scan_ahead(reader, queue);
		TRY(advance(reader, queue, err));
		if (queue->place.found != SPE_SCAN_END)
			queue_heap_add(&reader->waiting, queue->place.ticks, queue);
	}
	return 0;
}

int spe_reader_open(const struct recording *recording, struct spe_reader_options options,
		    struct hind_error *err, struct spe_reader **out)
{
	TRY(recording_refuse_several(recording, err));
	AUTO_SPE_READER struct spe_reader *reader = calloc(1, sizeof(*reader));
	if (!reader)
		return fail_memory(err);
	*reader = (struct spe_reader){ .recording = recording,
				       .options = options,
				       .records_given = 1 };
	reader->options.unpacks &= !recording->has_spe;

	if (recording->has_spe) {
		TRY(start_queues(reader, err));
		tally_add_recording(options.tally, recording);
	}
	if (recording->file)
		TRY(perf_cursor_open(recording->file, PERF_TIME_ORDER, err, &reader->cursor));
	else
		reader->record_limit = END_OF_TIME;
	*out = reader;
	reader = NULL;
	return 0;
}

void spe_reader_close(struct spe_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->queue_count; i++) {
		spe_ahead_free(&reader->queues[i].ahead);
		spe_scanner_free(&reader->queues[i].scanner);
	}
	perf_cursor_close(reader->cursor);
	free(reader->queues);
	vec_free(&reader->waiting);
	free(reader);
}

static int32_t running_tid(const struct spe_reader *reader, const struct spe_queue *queue,
			   const struct stream *stream)
{
	if (queue->has_context)
		return queue->context_id;
	if (!reader->recording->file)
		return -1;
	if (!queue->place.is_timed || reader->recording->spe.timeless)
		return stream->tid;

	uint64_t until;
	const struct thread *thread =
		system_thread_on_cpu(reader->recording->system, stream->cpu, reader->time, &until);
	return thread->tid != -1 ? thread->tid : stream->tid;
}

static NEVER_INLINE void identify(struct spe_reader *reader, struct spe_queue *queue,
				  const struct stream *stream)
{
	const struct recording *recording = reader->recording;
	struct spe_origin *origin = &queue->operation.origin;

	origin->cpu = stream->cpu;
	origin->tid = running_tid(reader, queue, stream);
	/* All threads of a raw buffer run the programs that the user named. */
	origin->context = system_context(recording->system, recording->file ? origin->tid : 0,
					 reader->sequence);
	origin->pid = recording->file ? origin->context.thread->pid : -1;
	if (recording->file && origin->context.thread->tid != origin->tid) {
		(void)snprintf(queue->unknown_name, sizeof(queue->unknown_name), ":%d",
			       origin->tid);
		origin->context.comm = queue->unknown_name;
	}
	origin->generation++;
	queue->operation.payload.midr = spe_setup_midr(&recording->spe, stream->cpu);
	queue->identified_at = reader->records_given;
	queue->identified_stream = stream;
}

/* Under a hypervisor the host's thread id is in the register of EL2, and a guest's in EL1's. */
static void note_context(struct spe_queue *queue, const struct spe_record *record)
{
	bool has_el2 = record->has & SPE_HAS_CONTEXT << 1;
	int32_t id = (int32_t)record->contexts[has_el2];

	if (!has_el2 && !(record->has & SPE_HAS_CONTEXT))
		return;
	if (!queue->has_context || id != queue->context_id)
		queue->identified_at = 0;
	queue->has_context = true;
	queue->context_id = id;
}

static void give_operation(struct spe_reader *reader, struct spe_queue *queue, struct spe_item *out)
{
	struct spe_operation *operation = &queue->operation;
	const struct spe_record *record = &operation->payload.record;

	if (queue->place.found == SPE_SCAN_RECORD)
		note_context(queue, record);
	if (queue->identified_at != reader->records_given ||
	    queue->identified_stream != queue->place.stream)
		identify(reader, queue, queue->place.stream);

	if (UNLIKELY(queue->place.found == SPE_SCAN_DAMAGE)) {
		reader->options.tally->gaps[GAP_BAD_PACKET]++;
		reader->options.tally->lost_bytes += queue->place.skipped;
		*out = (struct spe_item){ .kind = SPE_ITEM_DAMAGE, .operation = operation };
		return;
	}
	operation->time =
		record->has & SPE_HAS_TIMESTAMP
			? perf_time_of_ticks(&reader->recording->spe.conversion, record->timestamp)
			: 0;
	operation->count++;
	operation->payload.number = reader->operations_given++;
	*out = (struct spe_item){ .kind = SPE_ITEM_OPERATION, .operation = operation };
}

static int read_record(struct spe_reader *reader, struct hind_error *err)
{
	int status = perf_cursor_next(reader->cursor, err, &reader->record);

	if (status <= 0) {
		perf_cursor_close(reader->cursor);
		reader->cursor = NULL;
		reader->record = NULL;
		reader->record_limit = END_OF_TIME;
		return status;
	}
	reader->record_limit = 0;
	if (perf_record_has_time(reader->record))
		reader->record_limit =
			min_u64(perf_ticks_of_time(&reader->recording->spe.conversion,
						   reader->record->id.time),
				SPE_AFTER_ALL_RECORDS);
	return 0;
}

/* False for a sample that carries the same SPE record as the one before it. */
static bool unpack(struct spe_reader *reader, const struct perf_record *record,
		   struct spe_item *out)
{
	struct spe_operation *operation = &reader->unpacked;
	struct perf_sample sample;
	struct spe_payload payload;

	perf_record_sample(record, &sample);
	if (!spe_payload_parse(&sample, &payload))
		return true;
	if (operation->count && payload.number == operation->payload.number)
		return false;

	struct context context =
		system_context(reader->recording->system, sample.tid, record->sequence);
	uint64_t count = operation->count + 1;
	*operation = (struct spe_operation){
		.payload = payload,
		.origin = { .cpu = sample.cpu,
			    .pid = sample.pid,
			    .tid = sample.tid,
			    .context = context,
			    .generation = count },
		.time = payload.record.has & SPE_HAS_TIMESTAMP ? sample.time : 0,
		.count = count,
	};
	*out = (struct spe_item){ .kind = SPE_ITEM_OPERATION, .operation = operation };
	return true;
}

static bool give_record(struct spe_reader *reader, struct spe_item *out)
{
	const struct perf_record *record = reader->record;

	reader->record = NULL;
	reader->records_given++;
	reader->sequence = record->sequence;
	if (perf_record_has_time(record))
		reader->time = max_u64(reader->time, record->id.time);

	*out = (struct spe_item){ .kind = SPE_ITEM_RECORD, .record = record };
	return !reader->options.unpacks || record->type != RECORD_SAMPLE ||
	       unpack(reader, record, out);
}

static int report_progress(const struct spe_reader *reader, struct hind_error *err)
{
	const struct recording *recording = reader->recording;

	if (recording->has_spe || !recording->file)
		return progress_report(reader->options.progress, reader->bytes_read,
				       recording->streams.size, err);
	return progress_report(reader->options.progress, reader->sequence,
			       perf_file_record_total(recording->file), err);
}

/* Moves the running queue on, and puts it back if its next operation has to wait. */
static int advance_running(struct spe_reader *reader, struct hind_error *err)
{
	struct spe_queue *queue = reader->running;

	TRY(advance(reader, queue, err));
	if (queue->place.found != SPE_SCAN_END && queue->place.ticks < reader->running_limit)
		return 0;
	if (queue->place.found != SPE_SCAN_END)
		queue_heap_add(&reader->waiting, queue->place.ticks, queue);
	reader->running = NULL;
	return 0;
}

int spe_reader_next(struct spe_reader *reader, struct hind_error *err, struct spe_item *out)
{
	if (reader->steps++ % PROGRESS_STEP == 0)
		TRY(report_progress(reader, err));
	if (reader->running)
		TRY(advance_running(reader, err));

	while (!reader->running) {
		if (!reader->record && reader->cursor)
			TRY(read_record(reader, err));
		reader->running_limit = reader->record_limit;
		reader->running = queue_heap_take(&reader->waiting, &reader->running_limit);
		if (reader->running)
			break;
		if (!reader->record)
			return 0;
		if (give_record(reader, out))
			return 1;
	}
	give_operation(reader, reader->running, out);
	return 1;
}
