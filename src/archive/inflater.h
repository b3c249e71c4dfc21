/* The bytes of a file of zstd frames, in order. */
#ifndef ARCHIVE_INFLATER_H
#define ARCHIVE_INFLATER_H

#include <zstd.h>

#include "base/input.h"

enum { INFLATER_BLOCK = 128 << 10 };

struct inflater {
	struct input input;
	uint64_t position; /* of what is read next from `input` */
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer stored;
	bool is_between_frames;
	const char *problem; /* why the bytes ended, or NULL if they have not or ended well */
	uint8_t block[INFLATER_BLOCK];
};

/* NULL when out of memory. */
struct inflater *inflater_create(const struct input *input);
/* Fit for AUTO(). */
void inflater_destroy(struct inflater **inflater);

/* *@got is less than @size only where the bytes end. Damage is such an end, and no failure. */
int inflater_read(struct inflater *inflater, void *bytes, size_t size, struct hind_error *err,
		  size_t *got);

#endif
