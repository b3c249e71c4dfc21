/* Cuts streams at PSB packets into chunks that can be decoded on their own. The cuts depend only
 * on the recording, so that results do not depend on the number of workers. */
#ifndef RECORDING_CHUNKS_H
#define RECORDING_CHUNKS_H

#include "flow/stream_part.h"
#include "recording/streams.h"

struct pt_setup;

struct chunk {
	struct stream_part part;
	const struct stream *stream;
	/* Of its first PSB, in ticks; never less than the chunk before in its queue. */
	uint64_t time;
};

typedef VEC(struct chunk) chunk_list;

/* In the order of the streams. A stream with no PSB gives no chunk. */
int chunks_cut(const struct streams *streams, const struct pt_setup *setup, struct hind_error *err,
	       chunk_list *out);

static inline uint64_t chunk_size(const struct chunk *chunk)
{
	return chunk->part.end - chunk->part.start;
}

#endif
