#include "decode/merge.h"

#include "decode/queue.h"
#include "decode/queue_heap.h"
#include "perfdata/cursor.h"

struct merge {
	const struct recording *recording;
	struct merge_options options;
	struct queue *queues;
	uint8_t *gaps_told;
	struct table queues_by_thread; /* for a timeless trace */
	struct table chunks_by_sample; /* for one too: the last that a record's AUX data gave */

	min_heap waiting;
	struct queue *running;
	uint64_t running_limit;

	struct perf_cursor *cursor;	  /* NULL after the last record */
	const struct perf_record *record; /* read, but not given yet */
	uint64_t record_limit;		  /* the trace before this tick comes before it */
	size_t next_timeless;
};

static int index_sampled_chunk(struct merge *merge, const struct chunk *chunk,
			       struct hind_error *err)
{
	const struct aux_buffer *buffer =
		stream_first_buffer(&merge->recording->streams, chunk->stream);
	struct table_entry *entry =
		table_insert(&merge->chunks_by_sample, buffer->record_offset, buffer->part);
	if (!entry)
		return fail_memory(err);
	entry->pointer = (void *)chunk;
	return 0;
}

static int start_queues(struct merge *merge, struct feed *feed, struct hind_error *err)
{
	const struct recording *recording = merge->recording;
	size_t count = recording->streams.queue_count;

	merge->queues = calloc(count + 1, sizeof(*merge->queues));
	merge->gaps_told = calloc(image_set_count(recording->images) + 1, 1);
	if (!merge->queues || !vec_reserve(&merge->waiting, count + 1) || !merge->gaps_told)
		return fail_memory(err);

	vec_for_each(chunk, &recording->chunks) {
		struct queue *queue = &merge->queues[chunk->stream->queue];
		if (!queue->chunk)
			*queue = (struct queue){ .feed = feed,
						 .system = recording->system,
						 .options = merge->options,
						 .gaps_told = merge->gaps_told,
						 .chunk = chunk };
		queue->end = chunk + 1;
		if (recording->trace.timeless && chunk->part.is_sampled) {
			TRY(index_sampled_chunk(merge, chunk, err));
			queue->end = queue->chunk;
		}
	}
	for (struct queue *queue = merge->queues; queue < merge->queues + count; queue++) {
		if (!queue_start(queue))
			continue;
		if (!recording->trace.timeless) {
			queue_heap_add(&merge->waiting, queue->wake_time, queue);
		} else if (queue->chunk->part.cpu < 0) {
			struct table_entry *entry =
				table_insert(&merge->queues_by_thread, queue->chunk->part.tid, 0);
			if (!entry)
				return fail_memory(err);
			entry->pointer = queue;
		}
	}
	return recording->file && !merge->options.skips_records
		       ? perf_cursor_open(recording->file, PERF_TIME_ORDER, err, &merge->cursor)
		       : 0;
}

int merge_open(const struct recording *recording, struct feed *feed, struct merge_options options,
	       struct hind_error *err, struct merge **out)
{
	struct merge *merge = calloc(1, sizeof(*merge));
	if (!merge)
		return fail_memory(err);
	merge->recording = recording;
	merge->options = options;

	int status = start_queues(merge, feed, err);
	if (status < 0)
		merge_close(merge);
	else
		*out = merge;
	return status;
}

void merge_close(struct merge *merge)
{
	if (!merge)
		return;
	perf_cursor_close(merge->cursor);
	table_free(&merge->queues_by_thread);
	table_free(&merge->chunks_by_sample);
	free(merge->queues);
	vec_free(&merge->waiting);
	free(merge->gaps_told);
	free(merge);
}

uint64_t slice_samples(const struct trail_slice *slice, bool every_instruction)
{
	return (slice_stop(slice) - slice->first) *
	       samples_per_visit(slice->next, every_instruction);
}

/* A trace without times is given with the sample that holds it, or whole when its thread exits. */
static struct queue *queue_due_at(struct merge *merge, const struct perf_record *record)
{
	if (record->type == RECORD_EXIT)
		return table_pointer(&merge->queues_by_thread, perf_record_task(record).tid, 0);

	const struct chunk *chunk =
		table_pointer(&merge->chunks_by_sample, record->offset, record->part);
	struct queue *queue = chunk ? &merge->queues[chunk->stream->queue] : NULL;
	if (queue && queue->end <= chunk)
		queue->end = chunk + 1;
	return queue;
}

static int read_record(struct merge *merge, struct hind_error *err)
{
	const struct trace_traits *traits = &merge->recording->trace;
	int status = merge->cursor ? perf_cursor_next(merge->cursor, err, &merge->record) : 0;

	merge->running_limit = END_OF_TIME;
	if (status <= 0) {
		perf_cursor_close(merge->cursor);
		merge->cursor = NULL;
		merge->record = NULL;
		merge->record_limit = END_OF_TIME;
		return status;
	}

	const struct perf_record *record = merge->record;
	merge->record_limit =
		perf_record_has_time(record) ? trace_ticks(traits, record->id.time) : 0;
	if (traits->timeless)
		merge->running = queue_due_at(merge, record);
	return 0;
}

/* Picks the queue that comes before the next record, if any. */
static void choose_queue(struct merge *merge)
{
	uint64_t limit = merge->record_limit;

	merge->running = queue_heap_take(&merge->waiting, &limit);
	if (merge->running) {
		merge->running_limit = limit;
	} else if (!merge->record && merge->recording->trace.timeless &&
		   merge->next_timeless < merge->recording->streams.queue_count) {
		merge->running = &merge->queues[merge->next_timeless++];
	}
}

int merge_next(struct merge *merge, struct hind_error *err, struct merged *out)
{
	for (;;) {
		if (!merge->record && merge->record_limit != END_OF_TIME)
			TRY(read_record(merge, err));
		if (!merge->running)
			choose_queue(merge);
		if (!merge->running)
			break;

		int result = queue_next(merge->running, merge->running_limit, err, out);
		if (result < 0 || result == QUEUE_GAVE)
			return result;
		if (result == QUEUE_WAITS)
			queue_heap_add(&merge->waiting, merge->running->wake_time, merge->running);
		merge->running = NULL;
	}

	*out = (struct merged){ .kind = MERGED_RECORD, .record = merge->record };
	merge->record = NULL;
	merge->record_limit = out->record ? 0 : END_OF_TIME;
	return out->record != NULL;
}
