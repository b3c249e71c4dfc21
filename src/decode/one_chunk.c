#include "decode/one_chunk.h"

int decoder_visit_chunk(const struct decoder *decoder, const struct chunk *chunk,
			trail_visitor *visitor, void *context, struct hind_error *err)
{
	AUTO(trail_free) struct trail trail = { 0 };
	struct chunk_decoding decoding = { .chunk = chunk, .trail = &trail };
	int status;

	do {
		status = decoder_step(decoder, 0, &decoding, 1, err);
		status = status ? status : visitor(context, 0, chunk, &trail, err);
	} while (!status && decoding.flow);
	decoder_abandon(decoding.flow);
	return status;
}
