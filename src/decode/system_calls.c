#include "decode/system_calls.h"

#include "base/heap.h"
#include "pt/syscall_notes.h"

/* A recorder's chunks are far smaller. */
enum { LONGEST_SCANNED_CHUNK = 1 << 20 };

struct syscall_queue {
	const struct chunk *chunk, *end; /* those that are not yet scanned */
	int32_t tid;
	struct syscall_scanner scanner;
	system_call_list calls;
	size_t next;
	uint64_t real_lead; /* of the real clock over the thread's, at its latest call */
};

struct syscall_reader {
	const struct recording *recording;
	struct progress progress;
	uint64_t scanned_bytes;
	struct text bytes;
	struct syscall_queue *queues;
	min_heap waiting; /* the queues that have a call, by its `real_start` */
};

static int scan_chunk(const struct recording *recording, const struct chunk *chunk,
		      struct text *buffer, struct syscall_queue *queue, struct hind_error *err)
{
	size_t size = min_u64(chunk_size(chunk), LONGEST_SCANNED_CHUNK);
	uint8_t *bytes = (uint8_t *)text_reserve(buffer, size);
	if (!bytes)
		return fail_memory(err);
	TRY(stream_read(&recording->streams, chunk->stream, chunk->part.start, bytes, size, err));

	bool is_last = chunk + 1 == queue->end;
	bool goes_on = !is_last && chunk[1].part.follows_on && size == chunk_size(chunk);
	queue->calls.count = queue->next = 0;
	if (!syscall_scanner_read(&queue->scanner, bytes, size, chunk->time, &queue->calls) ||
	    (!goes_on && !syscall_scanner_end(&queue->scanner, !is_last, &queue->calls)))
		return fail_memory(err);

	vec_for_each(call, &queue->calls) {
		call->stopped = trace_time(&recording->trace, call->stopped);
		call->start = trace_time(&recording->trace, call->start);
		if (call->end != END_OF_TIME)
			call->end = max_u64(call->start, trace_time(&recording->trace, call->end));
		if (call->real_start)
			queue->real_lead = call->real_start - call->start;
		call->real_start = call->start + queue->real_lead;
	}
	return 0;
}

/* 1 if the queue has a call. */
static int fill(struct syscall_reader *reader, struct syscall_queue *queue, struct hind_error *err)
{
	for (; queue->next == queue->calls.count && queue->chunk != queue->end; queue->chunk++) {
		TRY(scan_chunk(reader->recording, queue->chunk, &reader->bytes, queue, err));
		reader->scanned_bytes += chunk_size(queue->chunk);
		TRY(progress_report(reader->progress, reader->scanned_bytes,
				    reader->recording->streams.size, err));
	}
	if (queue->next < queue->calls.count)
		return 1;
	vec_free(&queue->calls);
	return 0;
}

static int start_queues(struct syscall_reader *reader, struct hind_error *err)
{
	const struct recording *recording = reader->recording;
	size_t count = recording->streams.queue_count;
	reader->queues = calloc(count + 1, sizeof(*reader->queues));
	if (!reader->queues || !vec_reserve(&reader->waiting, count))
		return fail_memory(err);

	vec_for_each(chunk, &recording->chunks) {
		struct syscall_queue *queue = &reader->queues[chunk->stream->queue];
		queue->chunk = queue->chunk ? queue->chunk : chunk;
		queue->end = chunk + 1;
		queue->tid = chunk->part.tid;
	}
	for (size_t i = 0; i < count; i++) {
		struct syscall_queue *queue = &reader->queues[i];
		int has_call = fill(reader, queue, err);
		TRY(has_call);
		if (has_call)
			heap_add(&reader->waiting,
				 (struct heap_entry){ .key = queue->calls.items->real_start,
						      .subkey = i,
						      .pointer = queue });
	}
	return 0;
}

int system_calls_open(const struct recording *recording, struct progress progress,
		      struct hind_error *err, struct syscall_reader **out)
{
	struct syscall_reader *reader = calloc(1, sizeof(*reader));
	if (!reader)
		return fail_memory(err);
	reader->recording = recording;
	reader->progress = progress;

	const struct trace_traits *trace = &recording->trace;
	bool has_notes = recording->has_flow && !trace->timeless && !trace->per_cpu &&
			 (trace->is_translated || recording_is_emulated(recording));
	int status = has_notes ? start_queues(reader, err) : 0;
	if (status < 0)
		system_calls_close(reader);
	else
		*out = reader;
	return status;
}

void system_calls_close(struct syscall_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; reader->queues && i < reader->recording->streams.queue_count; i++)
		vec_free(&reader->queues[i].calls);
	free(reader->queues);
	vec_free(&reader->waiting);
	text_free(&reader->bytes);
	free(reader);
}

const struct system_call *system_calls_peek(const struct syscall_reader *reader,
					    const struct thread **thread)
{
	if (!reader->waiting.count)
		return NULL;
	const struct syscall_queue *queue = reader->waiting.items->pointer;
	const struct system_call *call = &queue->calls.items[queue->next];
	*thread = system_thread(reader->recording->system, queue->tid, call->start);
	return call;
}

int system_calls_advance(struct syscall_reader *reader, struct hind_error *err)
{
	struct syscall_queue *queue = reader->waiting.items->pointer;

	queue->next++;
	int has_call = fill(reader, queue, err);
	TRY(has_call);
	if (has_call)
		heap_rekey_least(&reader->waiting, queue->calls.items[queue->next].real_start);
	else
		heap_take(&reader->waiting);
	return 0;
}

/* A moment on both clocks. */
struct clock_point {
	uint64_t real, own;
};

/* Moves @before and @after as near to @real_time as the @calls allow. */
static void close_in(const system_call_list *calls, uint64_t real_time, struct clock_point *before,
		     struct clock_point *after)
{
	vec_for_each(call, calls) {
		const struct clock_point ends[] = { { call->real_start, call->start },
						    { system_call_real_end(call), call->end } };
		for (size_t i = 0; i < COUNT_OF(ends); i++) {
			if (ends[i].real <= real_time && ends[i].real > before->real)
				*before = ends[i];
			else if (ends[i].real > real_time && ends[i].real < after->real)
				*after = ends[i];
		}
	}
}

int emulated_time_at(const struct recording *recording, const struct thread *thread,
		     uint64_t real_time, uint64_t later, struct hind_error *err, uint64_t *out)
{
	AUTO_TEXT struct text bytes = { 0 };
	struct clock_point before = { 0 }, after = { .real = END_OF_TIME, .own = later };

	for (size_t i = recording->chunks.count; i-- && !before.real;) {
		const struct chunk *chunk = &recording->chunks.items[i];
		if (chunk->part.tid != thread->tid ||
		    trace_time(&recording->trace, chunk->time) > later)
			continue;
		struct syscall_queue queue = { .end = chunk + 1, .scanner.wants_marks = true };
		int status = scan_chunk(recording, chunk, &bytes, &queue, err);
		if (!status)
			close_in(&queue.calls, real_time, &before, &after);
		vec_free(&queue.calls);
		TRY(status);
		if (!before.real)
			before.own = trace_time(&recording->trace, chunk->time);
	}

	*out = min_u64(before.own, later);
	if (before.real && after.own > before.own) {
		double share =
			(double)(real_time - before.real) / (double)(after.real - before.real);
		*out = min_u64(before.own + (uint64_t)(share * (double)(after.own - before.own)),
			       later);
	}
	return 0;
}
