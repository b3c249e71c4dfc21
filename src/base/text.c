#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/varint.h"
#include "base/vec.h"

enum { LONGEST_NUMBER = 32 };

void text_free(struct text *text)
{
	free(text->bytes);
	*text = (struct text){ 0 };
}

bool text_grow(struct text *text, size_t extra)
{
	if (extra == SIZE_MAX || !vec_grow(&text->bytes, &text->room, text->size, extra + 1, 1))
		text->failed = true;
	return !text->failed;
}

const char *text_terminated(struct text *text)
{
	char *end = text_reserve(text, 0);
	if (!end || text->failed)
		return "";
	*end = '\0';
	return text->bytes;
}

void text_repeat(struct text *text, char character, size_t count)
{
	char *end = text_reserve(text, count);
	if (end) {
		memset(end, character, count);
		text->size += count;
	}
}

void text_printf(struct text *text, const char *format, ...)
{
	for (size_t needed = 128;;) {
		char *end = text_reserve(text, needed);
		if (!end)
			return;
		size_t room = text->room - text->size;

		va_list arguments;
		va_start(arguments, format);
		int length = vsnprintf(end, room, format, arguments);
		va_end(arguments);

		if (length < 0) {
			text->failed = true;
			return;
		}
		needed = length;
		if (needed < room) {
			text->size += needed;
			return;
		}
	}
}

void text_pad(struct text *text, size_t start, int width)
{
	size_t length = text->size - start, wanted = abs(width);
	if (length >= wanted)
		return;
	text_repeat(text, ' ', wanted - length);
	if (width > 0 && !text->failed) {
		memmove(text->bytes + start + wanted - length, text->bytes + start, length);
		memset(text->bytes + start, ' ', wanted - length);
	}
}

/* Writes the digits backwards from @end, and returns the first. */
static ALWAYS_INLINE char *digits_before(char *end, uint64_t value, unsigned base)
{
	do
		*--end = "0123456789abcdef"[value % base];
	while (value /= base);
	return end;
}

static void append_padded(struct text *text, const char *first, const char *end, int width)
{
	int length = end - first;
	if (width > length)
		text_repeat(text, ' ', width - length);
	text_bytes(text, first, length);
	if (-width > length)
		text_repeat(text, ' ', -width - length);
}

static ALWAYS_INLINE size_t count_digits(uint64_t value, unsigned base)
{
	/* clang-format off */
	static const uint64_t powers_of_ten[] = {
		1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
		1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
	};
	/* clang-format on */
	size_t bits = 64 - __builtin_clzll(value | 1);
	if (base == 16)
		return (bits + 3) / 4;

	size_t at_least = bits * 1233 >> 12; /* just under log10(2) */
	return at_least + ((value | 1) >= powers_of_ten[at_least]);
}

static ALWAYS_INLINE void append_number(struct text *text, uint64_t value, unsigned base, int width,
					char filler)
{
	size_t digits = count_digits(value, base), size = max_u64(digits, abs(width));
	char *start = text_reserve(text, size + LONGEST_NUMBER);
	if (!start)
		return;

	text->size += size;
	memset(start, filler, LONGEST_NUMBER);
	if (UNLIKELY(size > LONGEST_NUMBER))
		memset(start, filler, size);
	digits_before(start + (width < 0 ? digits : size), value, base);
}

void text_unsigned(struct text *text, uint64_t value, int width)
{
	append_number(text, value, 10, width, ' ');
}

void text_signed(struct text *text, int64_t value, int width)
{
	if (value >= 0) {
		text_unsigned(text, value, width);
		return;
	}
	char digits[LONGEST_NUMBER], *end = digits + sizeof(digits);
	char *first = digits_before(end, -(uint64_t)value, 10);
	*--first = '-';
	append_padded(text, first, end, width);
}

void text_hex(struct text *text, uint64_t value, int width)
{
	append_number(text, value, 16, width, ' ');
}

void text_zero_padded(struct text *text, uint64_t value, int digits)
{
	append_number(text, value, 10, digits, '0');
}

void text_decimal(struct text *text, uint64_t scaled, int decimals)
{
	uint64_t unit = 1;
	for (int i = 0; i < decimals; i++)
		unit *= 10;

	text_unsigned(text, scaled / unit, 0);
	if (decimals) {
		text_char(text, '.');
		text_zero_padded(text, scaled % unit, decimals);
	}
}

void text_grouped(struct text *text, uint64_t value, int width)
{
	char digits[LONGEST_NUMBER], *end = digits + sizeof(digits), *first = end;
	for (int written = 0; value || !written; written++, value /= 10) {
		if (written && written % 3 == 0)
			*--first = ',';
		*--first = '0' + value % 10;
	}
	append_padded(text, first, end, width);
}

void text_varint(struct text *text, uint64_t value)
{
	char *end = text_reserve(text, LONGEST_VARINT);
	if (end)
		text->size += put_varint(end, value) - end;
}
