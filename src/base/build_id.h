/* The linker's fingerprint of a file, as far as a recording keeps it. */
#ifndef BASE_BUILD_ID_H
#define BASE_BUILD_ID_H

#include "base/span.h"

enum { BUILD_ID_LONGEST = 20 }; /* the size of the field in perf.data */

struct build_id {
	uint8_t size; /* 0 if unknown */
	uint8_t bytes[BUILD_ID_LONGEST];
};

/* Of a longer one, the start. */
struct build_id build_id_of(const void *bytes, size_t size);

struct build_id_text {
	char digits[2 * BUILD_ID_LONGEST + 1];
};

struct build_id_text build_id_text(const struct build_id *id);

/* Trailing zeros do not count, since older recordings pad every id to 20 bytes. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* The id among these ELF notes, or one of size 0. */
struct build_id build_id_in_notes(struct span notes, size_t alignment);

#endif
