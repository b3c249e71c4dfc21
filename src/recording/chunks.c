#include "recording/chunks.h"

#include "pt/setup.h"

enum {
	LARGEST_CHUNK = 64 << 10,
	SMALLEST_CHUNK = 8 << 10,
	/* A merge holds a decoded chunk of every queue, so many queues get smaller ones. */
	BYTES_IN_ALL_QUEUES = 4 << 20,
	SEARCH_SIZE = 8 << 10,
	PSB_GROUP_SIZE = 128,
};

struct cutter {
	const struct streams *streams;
	const struct pt_setup *setup;
	const struct stream *stream;
	uint64_t chunk_size;
	struct hind_error *err;
};

struct sync_point {
	uint64_t offset; /* the size of the stream if there is none */
	uint64_t reference_tsc, time;
};

static int find_psb(const struct cutter *cutter, uint64_t from, struct sync_point *out)
{
	const struct stream *stream = cutter->stream;
	uint8_t bytes[SEARCH_SIZE + PSB_GROUP_SIZE];

	*out = (struct sync_point){ .offset = stream->size };
	for (; from < stream->size; from += SEARCH_SIZE) {
		size_t size = min_u64(sizeof(bytes), stream->size - from);
		TRY(stream_read(cutter->streams, stream, from, bytes, size, cutter->err));
		const uint8_t *psb = pt_find_psb(bytes, size);
		if (!psb || psb >= bytes + SEARCH_SIZE)
			continue;

		out->offset = from + (psb - bytes);
		const struct aux_buffer *buffer =
			stream_extent_at(cutter->streams, stream, out->offset)->buffer;
		out->reference_tsc = buffer->is_sample
					     ? trace_ticks(&cutter->setup->traits, buffer->time)
					     : buffer->reference;
		struct pt_clock clock = { .last_tsc = out->reference_tsc };
		bool restarted;
		out->time = pt_clock_peek(&clock, psb, bytes + size - psb, &restarted);
		break;
	}
	return 0;
}

static int cut_stream(const struct cutter *cutter, chunk_list *chunks)
{
	const struct stream *stream = cutter->stream;
	struct sync_point start, warm_up;

	TRY(find_psb(cutter, 0, &start));
	warm_up = start;
	for (bool first = true; start.offset < stream->size; first = false) {
		struct chunk chunk = {
			.part = { .cpu = stream->cpu,
				  .tid = stream->tid,
				  .is_sampled =
					  stream_first_buffer(cutter->streams, stream)->is_sample,
				  .follows_on = !first,
				  .reference_tsc = start.reference_tsc,
				  .warm_up = warm_up.offset,
				  .start = start.offset,
				  .queue_count = cutter->streams->queue_count },
			.stream = stream,
			.time = cutter->setup->traits.timeless ? 0 : start.time,
		};

		TRY(find_psb(cutter, start.offset + cutter->chunk_size, &warm_up));
		start = warm_up;
		if (cutter->setup->traits.counts_cycles)
			TRY(find_psb(cutter, warm_up.offset + PT_PSB_SIZE, &start));
		chunk.part.end = start.offset;
		if (!vec_push(chunks, chunk))
			return fail_memory(cutter->err);
	}
	return 0;
}

/* The bound is from the second chunk after it, whose start this one never sees, unless that is
 * damaged. Where the clock was set back, both are before @previous, and there is no bound. */
static struct time_bounds bounds_of(const struct chunk *chunk, const struct chunk *last,
				    uint64_t previous)
{
	if (chunk == last || chunk[1].stream != chunk->stream)
		return (struct time_bounds){ 0 };
	bool has_two = chunk + 1 < last && chunk[2].stream == chunk->stream;
	uint64_t earliest = previous ? previous : min_u64(chunk->time, chunk[1].time);
	uint64_t later = has_two && chunk[2].time > earliest ? chunk[2].time : chunk[1].time;

	if (!earliest || earliest > later)
		return (struct time_bounds){ 0 };
	return (struct time_bounds){ .earliest = earliest, .latest = later + (later - earliest) };
}

/* Makes the times of each queue rise. One that alone is ahead of the next is a damaged TSC, which
 * must not hold back all the chunks after it. */
static void order_times(chunk_list *chunks)
{
	vec_for_each(chunk, chunks) {
		bool has_previous =
			chunk > chunks->items && chunk[-1].stream->queue == chunk->stream->queue;
		bool has_next =
			chunk < vec_last(chunks) && chunk[1].stream->queue == chunk->stream->queue;
		uint64_t previous = has_previous ? chunk[-1].time : 0;

		chunk->part.bounds = bounds_of(chunk, vec_last(chunks), previous);
		if (has_next && chunk[1].time > previous)
			chunk->time = min_u64(chunk->time, chunk[1].time);
		chunk->time = max_u64(chunk->time, previous);
	}
}

int chunks_cut(const struct streams *streams, const struct pt_setup *setup, struct hind_error *err,
	       chunk_list *out)
{
	uint64_t share = BYTES_IN_ALL_QUEUES / max_u64(streams->queue_count, 1);
	struct cutter cutter = {
		.streams = streams,
		.setup = setup,
		.chunk_size = min_u64(max_u64(share, SMALLEST_CHUNK), LARGEST_CHUNK),
		.err = err,
	};

	vec_for_each(stream, &streams->list) {
		cutter.stream = stream;
		TRY(cut_stream(&cutter, out));
	}
	order_times(out);
	return 0;
}
