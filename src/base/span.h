/* The bounded reader. A read past the end gives zero and sets `overrun` for good, so a parser
 * reads a whole structure and checks once. */
#ifndef BASE_SPAN_H
#define BASE_SPAN_H

#include "base/core.h"

struct span {
	const uint8_t *at;
	size_t left;
	bool swapped; /* the writer had the other byte order */
	bool overrun;
};

static inline struct span span_of(const void *bytes, size_t size, bool swapped)
{
	return (struct span){ .at = bytes, .left = size, .swapped = swapped };
}

/* The next @count items of @size bytes, or NULL. */
static inline const uint8_t *span_array(struct span *in, uint64_t count, size_t size)
{
	uint64_t total;
	if (__builtin_mul_overflow(count, size, &total) || total > in->left) {
		in->overrun = true;
		in->left = 0;
		return NULL;
	}
	const uint8_t *bytes = in->at;
	if (total) {
		in->at += total;
		in->left -= total;
	}
	return bytes;
}

static inline const uint8_t *span_bytes(struct span *in, uint64_t size)
{
	return span_array(in, size, 1);
}

/* The next @size bytes as a span of their own. */
static inline struct span span_take(struct span *in, uint64_t size)
{
	const uint8_t *bytes = span_bytes(in, size);
	return (struct span){ .at = bytes,
			      .left = bytes ? size : 0,
			      .swapped = in->swapped,
			      .overrun = in->overrun };
}

static inline uint8_t span_u8(struct span *in)
{
	const uint8_t *bytes = span_bytes(in, 1);
	return bytes ? *bytes : 0;
}

static inline uint16_t span_u16(struct span *in)
{
	const uint8_t *bytes = span_bytes(in, 2);
	uint16_t value = bytes ? load_u16(bytes) : 0;
	return in->swapped ? __builtin_bswap16(value) : value;
}

static inline uint32_t span_u32(struct span *in)
{
	const uint8_t *bytes = span_bytes(in, 4);
	uint32_t value = bytes ? load_u32(bytes) : 0;
	return in->swapped ? __builtin_bswap32(value) : value;
}

static inline uint64_t span_u64(struct span *in)
{
	const uint8_t *bytes = span_bytes(in, 8);
	uint64_t value = bytes ? load_u64(bytes) : 0;
	return in->swapped ? __builtin_bswap64(value) : value;
}

/* The next NUL-terminated string, or "". */
static inline const char *span_string(struct span *in)
{
	size_t length = in->left && in->at ? strnlen((const char *)in->at, in->left) : 0;
	const uint8_t *bytes = span_bytes(in, (uint64_t)length + 1);
	return bytes ? (const char *)bytes : "";
}

/* A length of 32 bits, and that many bytes that hold a string and its padding. */
static inline const char *span_counted_string(struct span *in)
{
	struct span field = span_take(in, span_u32(in));
	return span_string(&field);
}

#endif
