#include "archive/inflater.h"

#include <zstd_errors.h>

struct inflater *inflater_create(const struct input *input)
{
	struct inflater *inflater = calloc(1, sizeof(*inflater));
	if (!inflater)
		return NULL;
	inflater->input = *input;
	inflater->zstd = ZSTD_createDCtx();
	if (!inflater->zstd)
		inflater_destroy(&inflater);
	return inflater;
}

void inflater_destroy(struct inflater **inflater)
{
	if (*inflater)
		ZSTD_freeDCtx((*inflater)->zstd);
	free(*inflater);
	*inflater = NULL;
}

static int refill(struct inflater *inflater, struct hind_error *err)
{
	const struct input *input = &inflater->input;
	size_t size = min_u64(input->size - inflater->position, sizeof(inflater->block));

	TRY(read_exactly(input->fd, input->name, inflater->position, inflater->block, size, err));
	inflater->position += size;
	inflater->stored = (ZSTD_inBuffer){ .src = inflater->block, .size = size };
	return 0;
}

int inflater_read(struct inflater *inflater, void *bytes, size_t size, struct hind_error *err,
		  size_t *got)
{
	ZSTD_outBuffer out = { .dst = bytes, .size = size };

	while (out.pos < size && !inflater->problem) {
		if (inflater->stored.pos == inflater->stored.size)
			TRY(refill(inflater, err));
		if (!inflater->stored.size && inflater->is_between_frames)
			break;

		size_t before = out.pos;
		size_t hint = ZSTD_decompressStream(inflater->zstd, &out, &inflater->stored);
		if (ZSTD_getErrorCode(hint) == ZSTD_error_memory_allocation)
			return fail_memory(err);
		inflater->is_between_frames = hint == 0;
		if (ZSTD_isError(hint))
			inflater->problem = ZSTD_getErrorName(hint);
		else if (hint && !inflater->stored.size && out.pos == before)
			inflater->problem = "it ends early";
	}
	*got = out.pos;
	return 0;
}
