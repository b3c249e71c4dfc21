/* For a reader that picks its few chunks as it goes. */
#ifndef DECODE_ONE_CHUNK_H
#define DECODE_ONE_CHUNK_H

#include "decode/decoder.h"

/* Decodes on the calling thread, as worker 0. The decoder has no tasks running. */
int decoder_visit_chunk(const struct decoder *decoder, const struct chunk *chunk,
			trail_visitor *visitor, void *context, struct hind_error *err);

#endif
