/* A recording's trace data as streams: each is a stretch of one CPU's or one thread's trace with
 * nothing missing or repeated, however many records it was stored in. */
#ifndef RECORDING_STREAMS_H
#define RECORDING_STREAMS_H

#include "perfdata/aux.h"

/* The part of a buffer that a stream uses. */
struct stream_extent {
	const struct aux_buffer *buffer;
	uint64_t skip, size;
	uint64_t offset;       /* in the stream */
	uint64_t queue_offset; /* in all of its queue's buffers, with their padding */
};

struct stream {
	uint32_t queue; /* streams of one queue came from one ring, one after the other */
	int32_t cpu, tid;
	uint64_t size;
	uint64_t lost_before; /* bytes that the ring had and the file has not */
	size_t first_extent, extent_count;
};

struct streams {
	const struct perf_file *file; /* NULL for a raw stream */
	const char *name;
	VEC(struct stream) list; /* by queue, then in order of time */
	VEC(struct stream_extent) extents;
	uint32_t queue_count;
	uint64_t queue_size; /* of the last queue, as a `queue_offset` counts */
	uint64_t size;
};

/* With @snapshots, a buffer continues the one before it only if they overlap. */
int streams_from_file(const struct perf_file *file, bool snapshots, struct hind_error *err,
		      struct streams *out);
/* One stream that is all of @buffer, which must outlive it. */
int streams_from_buffer(const struct aux_buffer *buffer, const char *name, struct hind_error *err,
			struct streams *out);
void streams_free(struct streams *streams);

/* @stream is not empty. */
static inline const struct aux_buffer *stream_first_buffer(const struct streams *streams,
							   const struct stream *stream)
{
	return streams->extents.items[stream->first_extent].buffer;
}

/* The extent that holds @offset. */
const struct stream_extent *stream_extent_at(const struct streams *streams,
					     const struct stream *stream, uint64_t offset);
/* Reads exactly @size bytes. Callable from any thread. */
int stream_read(const struct streams *streams, const struct stream *stream, uint64_t offset,
		void *bytes, size_t size, struct hind_error *err);

#endif
