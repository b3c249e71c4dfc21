#include "recording/streams.h"

#include "base/input.h"
#include "base/search.h"
#include "pt/overlap.h"

/* perf pads each buffer to a multiple of this. */
enum { BUFFER_ALIGNMENT = 8 };

struct stream_builder {
	struct streams *streams;
	bool snapshots;
	struct hind_error *err;
};

static bool start_stream(struct streams *streams, const struct aux_buffer *buffer, bool new_queue,
			 uint64_t lost)
{
	streams->queue_count += new_queue;
	streams->queue_size = new_queue ? 0 : streams->queue_size;
	return vec_push(&streams->list, (struct stream){
						.queue = streams->queue_count - 1,
						.cpu = buffer->cpu,
						.tid = buffer->tid,
						.lost_before = lost,
						.first_extent = streams->extents.count,
					});
}

static bool extend_stream(struct streams *streams, const struct aux_buffer *buffer, uint64_t from,
			  uint64_t to)
{
	struct stream *stream = vec_last(&streams->list);
	if (from == to)
		return true;
	if (!vec_push(&streams->extents,
		      (struct stream_extent){ .buffer = buffer,
					      .skip = from,
					      .size = to - from,
					      .offset = stream->size,
					      .queue_offset = streams->queue_size }))
		return false;
	stream->extent_count++;
	streams->queue_size += to - from;
	stream->size += to - from;
	streams->size += to - from;
	return true;
}

static void drop_padding(struct streams *streams, uint64_t padding)
{
	struct stream *stream = vec_last(&streams->list);

	while (padding && stream->extent_count) {
		struct stream_extent *extent = vec_last(&streams->extents);
		uint64_t dropped = min_u64(padding, extent->size);
		extent->size -= dropped;
		stream->size -= dropped;
		streams->size -= dropped;
		padding -= dropped;
		if (!extent->size) {
			streams->extents.count--;
			stream->extent_count--;
		}
	}
}

struct joint {
	bool continues;
	uint64_t lost;
	struct overlap overlap;
};

/* How @buffer relates to the one before it in its ring. */
static int find_joint(const struct stream_builder *builder, const struct aux_buffer *previous,
		      const struct aux_buffer *buffer, struct joint *out)
{
	*out = (struct joint){ 0 };
	if (previous->cpu != buffer->cpu || previous->tid != buffer->tid)
		return 0;
	if (builder->snapshots || buffer->is_sample) {
		TRY(find_overlap(builder->streams->file, previous, buffer, builder->err,
				 &out->overlap));
		out->continues = out->overlap.repeated;
		return 0;
	}

	uint64_t end = previous->offset + previous->size;
	out->lost = buffer->offset > end ? buffer->offset - end : 0;
	if (buffer->offset < end && end - buffer->offset < BUFFER_ALIGNMENT)
		out->overlap.padding = end - buffer->offset;
	/* SPE's metadata does not say that buffers are snapshots, but perf's then go back. */
	bool goes_back = buffer->offset < end && !out->overlap.padding &&
			 perf_file_aux(builder->streams->file)->type == AUXTRACE_ARM_SPE;
	out->continues = !out->lost && !goes_back;
	return 0;
}

/* What was taken for padding may have been PAD packets, which the next snapshot has too. */
static int count_shared_zeros_once(const struct stream_builder *builder,
				   const struct aux_buffer *buffer, struct overlap overlap)
{
	uint8_t bytes[BUFFER_ALIGNMENT];
	size_t size = min_u64(overlap.padding, buffer->size - overlap.repeated);

	TRY(perf_aux_read(builder->streams->file, buffer, overlap.repeated, bytes, size,
			  builder->err));
	for (size_t i = 0; i < size && !bytes[i]; i++)
		builder->streams->queue_size--;
	return 0;
}

static int add_buffer(const struct stream_builder *builder, const struct aux_buffer *previous,
		      const struct aux_buffer *buffer)
{
	struct streams *streams = builder->streams;
	bool new_queue = !previous || previous->idx != buffer->idx ||
			 previous->is_sample != buffer->is_sample;
	struct joint joint = { 0 };

	if (!new_queue)
		TRY(find_joint(builder, previous, buffer, &joint));
	if (joint.overlap.repeated)
		TRY(count_shared_zeros_once(builder, buffer, joint.overlap));
	if (joint.continues)
		drop_padding(streams, joint.overlap.padding);
	else if (!start_stream(streams, buffer, new_queue, joint.lost))
		return fail_memory(builder->err);
	if (!extend_stream(streams, buffer, joint.overlap.repeated, buffer->size))
		return fail_memory(builder->err);
	return 0;
}

static int by_ring_then_position(const void *left, const void *right)
{
	const struct aux_buffer *a = *(const struct aux_buffer *const *)left;
	const struct aux_buffer *b = *(const struct aux_buffer *const *)right;

	if (a->is_sample != b->is_sample)
		return a->is_sample - b->is_sample;
	return a->idx != b->idx ? (a->idx > b->idx ? 1 : -1) : (a > b) - (a < b);
}

static int add_buffers(const struct stream_builder *builder, const struct aux_index *aux)
{
	size_t count = aux->buffers.count;
	AUTO_FREE const struct aux_buffer **sorted = calloc(count + 1, sizeof(*sorted));
	if (!sorted)
		return fail_memory(builder->err);
	for (size_t i = 0; i < count; i++)
		sorted[i] = &aux->buffers.items[i];
	qsort(sorted, count, sizeof(*sorted), by_ring_then_position);

	for (size_t i = 0; i < count; i++)
		TRY(add_buffer(builder, i ? sorted[i - 1] : NULL, sorted[i]));
	return 0;
}

/* Where the kernel stopped writing to a ring. What it wrote next has the very next offset. */
struct cut {
	uint64_t ring, offset;
};

typedef VEC(struct cut) cut_list;

static uint64_t ring_key(int32_t cpu, int32_t tid)
{
	return cpu >= 0 ? (uint64_t)cpu << 32 : (uint64_t)(uint32_t)tid | 1ULL << 63;
}

static int by_ring_then_offset(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;
	return a->ring != b->ring ? compare_u64(a->ring, b->ring)
				  : compare_u64(a->offset, b->offset);
}

static bool list_cuts(const struct aux_index *aux, cut_list *out)
{
	vec_for_each(loss, &aux->losses) {
		/* The offsets of a ring that is overwritten start again on each lap. */
		if (loss->flags & AUX_FLAG_OVERWRITE)
			continue;
		/* A record can name a CPU although the ring is a thread's. */
		struct cut cut = { .ring = ring_key(-1, loss->tid),
				   .offset = loss->offset + loss->size };
		if (!vec_push(out, cut))
			return false;
		cut.ring = ring_key(loss->cpu, loss->tid);
		if (!vec_push(out, cut))
			return false;
	}
	vec_sort(out, by_ring_then_offset);
	return true;
}

/* Where in @buffer the first cut after @from is, or UINT64_MAX. That may be past its end. */
static uint64_t next_cut(const cut_list *cuts, const struct aux_buffer *buffer, uint64_t from)
{
	struct cut here = { .ring = ring_key(buffer->cpu, buffer->tid),
			    .offset = buffer->offset + from };

	if (buffer->is_sample || here.offset < from)
		return UINT64_MAX;
	size_t next =
		PARTITION_POINT(at, cuts->count, by_ring_then_offset(&cuts->items[at], &here) <= 0);
	return next < cuts->count && cuts->items[next].ring == here.ring
		       ? cuts->items[next].offset - buffer->offset
		       : UINT64_MAX;
}

/* Adds @stream of @whole to @parts, as one stream for each stretch between cuts. */
static bool split_stream(const struct streams *whole, const struct stream *stream,
			 const cut_list *cuts, struct streams *parts)
{
	const struct stream_extent *extent = whole->extents.items + stream->first_extent;
	struct stream first = *stream;
	bool at_cut = false;

	first.size = first.extent_count = 0;
	first.first_extent = parts->extents.count;
	parts->queue_count = stream->queue + 1;
	if (!vec_push(&parts->list, first))
		return false;
	for (size_t i = 0; i < stream->extent_count; i++, extent++) {
		uint64_t end = extent->skip + extent->size;
		parts->queue_size = extent->queue_offset;
		for (uint64_t from = extent->skip, to; from < end; from = to) {
			uint64_t left = stream->size - extent->offset - (from - extent->skip);
			/* Padding would complete a packet that was cut. */
			if (at_cut && left < BUFFER_ALIGNMENT)
				return true;
			if (at_cut && !start_stream(parts, extent->buffer, false, 0))
				return false;
			uint64_t cut = next_cut(cuts, extent->buffer, from);
			at_cut = cut <= end;
			to = min_u64(cut, end);
			if (!extend_stream(parts, extent->buffer, from, to))
				return false;
		}
	}
	return true;
}

/* A full ring stops in the middle of a packet, and tracing resumes with no PSB. So nothing in the
 * trace shows the hole, which may be anywhere in a buffer. */
static int split_at_losses(struct streams *streams, struct hind_error *err)
{
	struct streams parts = { .file = streams->file, .name = streams->name };
	cut_list cuts = { 0 };
	bool fits = list_cuts(perf_file_aux(streams->file), &cuts);

	vec_for_each(stream, &streams->list)
		fits = fits && split_stream(streams, stream, &cuts, &parts);
	vec_free(&cuts);
	streams_free(streams);
	*streams = parts;
	return fits ? 0 : fail_memory(err);
}

int streams_from_file(const struct perf_file *file, bool snapshots, struct hind_error *err,
		      struct streams *out)
{
	*out = (struct streams){ .file = file, .name = perf_file_name(file) };
	struct stream_builder builder = { .streams = out, .snapshots = snapshots, .err = err };
	const struct aux_index *aux = perf_file_aux(file);

	TRY(add_buffers(&builder, aux));
	return aux->losses.count && !snapshots ? split_at_losses(out, err) : 0;
}

int streams_from_buffer(const struct aux_buffer *buffer, const char *name, struct hind_error *err,
			struct streams *out)
{
	*out = (struct streams){ .name = name };
	if (!start_stream(out, buffer, true, 0) || !extend_stream(out, buffer, 0, buffer->size))
		return fail_memory(err);
	return 0;
}

void streams_free(struct streams *streams)
{
	vec_free(&streams->list);
	vec_free(&streams->extents);
}

const struct stream_extent *stream_extent_at(const struct streams *streams,
					     const struct stream *stream, uint64_t offset)
{
	const struct stream_extent *first = &streams->extents.items[stream->first_extent];

	for (size_t count = stream->extent_count; count > 1; count -= count / 2)
		if (first[count / 2].offset <= offset)
			first += count / 2;
	return first;
}

int stream_read(const struct streams *streams, const struct stream *stream, uint64_t offset,
		void *bytes, size_t size, struct hind_error *err)
{
	const struct stream_extent *extent = stream_extent_at(streams, stream, offset);

	for (size_t done = 0; done < size; extent++) {
		uint64_t within = offset + done - extent->offset;
		size_t count = min_u64(size - done, extent->size - within);
		uint8_t *into = (uint8_t *)bytes + done;
		if (streams->file)
			TRY(perf_aux_read(streams->file, extent->buffer, extent->skip + within,
					  into, count, err));
		else
			TRY(read_exactly(extent->buffer->fd, streams->name, within, into, count,
					 err));
		done += count;
	}
	return 0;
}
