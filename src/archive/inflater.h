/* The bytes of a file that gzip, xz, zstd or bzip2 has compressed, in order. */
#ifndef ARCHIVE_INFLATER_H
#define ARCHIVE_INFLATER_H

#include "archive/libarchive.h"
#include "base/input.h"

enum { INFLATER_BLOCK = 128 << 10 };

struct inflater {
	struct input input;
	uint64_t position; /* of what is read next from `input` */
	struct libarchive library;
	struct archive *stream;
	uint64_t size;	   /* of what has come out */
	uint32_t checksum; /* of that, for gzip */
	bool has_ended;
	char problem[128];	   /* why the bytes ended, or "" if they have not or ended well */
	struct hind_error failure; /* to read `input` */
	uint8_t block[INFLATER_BLOCK];
};

/* Whether a file that starts with these 4 bytes is compressed in one of those ways. */
bool inflater_knows(const uint8_t *bytes);

/* Any other file comes out as it is. Sets *@out as soon as there is something to destroy. */
int inflater_open(const struct input *input, struct hind_error *err, struct inflater **out);
/* Fit for AUTO(). */
void inflater_destroy(struct inflater **inflater);

/* *@got is less than @size only where the bytes end. Damage is such an end, and no failure. */
int inflater_read(struct inflater *inflater, void *bytes, size_t size, struct hind_error *err,
		  size_t *got);
/* After the end. Sets `problem` if a checksum shows that the bytes were not the right ones. */
int inflater_verify(struct inflater *inflater, struct hind_error *err);

#endif
