/* A growing buffer of text or bytes. All zero is an empty one. A failed allocation sets `failed`
 * for good, so a writer appends freely and checks once. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/core.h"

struct text {
	char *bytes;
	size_t size, room;
	bool failed;
};

#define AUTO_TEXT AUTO(text_free)

void text_free(struct text *text);
MUST_USE bool text_grow(struct text *text, size_t extra);

/* Where @extra more bytes can be written, or NULL. The caller then adds to `size`. */
static inline char *text_reserve(struct text *text, size_t extra)
{
	if (UNLIKELY(extra >= text->room - text->size) && !text_grow(text, extra))
		return NULL;
	return text->bytes + text->size;
}

static inline void text_bytes(struct text *text, const void *bytes, size_t size)
{
	char *end = size ? text_reserve(text, size) : NULL;
	if (end) {
		memcpy(end, bytes, size);
		text->size += size;
	}
}

static inline void text_string(struct text *text, const char *string)
{
	text_bytes(text, string, strlen(string));
}

static inline void text_char(struct text *text, char character)
{
	text_bytes(text, &character, 1);
}

/* The contents with a NUL after them, valid until the next append. "" after a failure. */
const char *text_terminated(struct text *text);

void text_repeat(struct text *text, char character, size_t count);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2);

/* Numbers, much faster than printf. @width pads with spaces as in "%*d": negative pads after. */
void text_unsigned(struct text *text, uint64_t value, int width);
void text_signed(struct text *text, int64_t value, int width);
void text_hex(struct text *text, uint64_t value, int width);
/* As "%0*u". */
void text_zero_padded(struct text *text, uint64_t value, int digits);
/* 1234 with 2 @decimals is "12.34", whatever the locale. */
void text_decimal(struct text *text, uint64_t scaled, int decimals);
/* As 1,234,567. */
void text_grouped(struct text *text, uint64_t value, int width);

/* See base/varint.h. */
void text_varint(struct text *text, uint64_t value);

/* Pads what was appended since @start to @width, as above. */
void text_pad(struct text *text, size_t start, int width);

#endif
