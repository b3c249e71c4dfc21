/* Tables: a row is an array with one struct datum for each struct column. */
#ifndef BASE_ROW_H
#define BASE_ROW_H

#include "base/text.h"

enum datum_type {
	DATUM_SIGNED,
	DATUM_UNSIGNED,
	DATUM_HEX, /* a number that is written as text, as in 0x1f */
	DATUM_TEXT,
	DATUM_DURATION,	  /* in nanoseconds */
	DATUM_HUNDREDTHS, /* 1234 is written as 12.34 */
};

struct column {
	const char *name;  /* for programs, and for --sort */
	const char *title; /* for people; NULL for a column that reports do not show them */
	enum datum_type type;
	bool shows_share; /* a report shows people its percentage of the whole too */
	bool is_optional; /* such columns come last, and not every recording has them */
};

/* All zero is an absent value. */
struct datum {
	bool present;
	union {
		uint64_t number;
		const char *text; /* borrowed */
	};
};

static inline struct datum datum_if(bool present, uint64_t number)
{
	return (struct datum){ .present = present, .number = present ? number : 0 };
}

static inline struct datum datum_number(uint64_t number)
{
	return datum_if(true, number);
}

/* For a pid, a tid or a CPU, where -1 is not known. */
static inline struct datum datum_id(int32_t id)
{
	return datum_if(id != -1, (int64_t)id);
}

/* Absent if @text is NULL or empty. */
static inline struct datum datum_text(const char *text)
{
	return (struct datum){ .present = text && *text, .text = text };
}

/* Present even if @text is empty. */
static inline struct datum datum_string(const char *text)
{
	return (struct datum){ .present = text != NULL, .text = text };
}

/* @type is any but DATUM_TEXT. */
static inline void text_datum_number(struct text *text, enum datum_type type, uint64_t number)
{
	if (type == DATUM_HEX) {
		text_string(text, "0x");
		text_hex(text, number, 0);
	} else if (type == DATUM_SIGNED) {
		text_signed(text, (int64_t)number, 0);
	} else if (type == DATUM_HUNDREDTHS) {
		text_decimal(text, number, 2);
	} else {
		text_unsigned(text, number, 0);
	}
}

#endif
