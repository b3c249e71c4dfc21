/* Named, typed values that may be absent: what the rows of a table are made of. */
#ifndef BASE_DATUM_H
#define BASE_DATUM_H

#include "base/text.h"

enum datum_type {
	DATUM_SIGNED,
	DATUM_UNSIGNED,
	DATUM_HEX, /* a number that is written as text, as in 0x1f */
	DATUM_TEXT,
};

struct heading {
	const char *name;
	enum datum_type type;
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

/* @type is any but DATUM_TEXT. */
static inline void text_datum_number(struct text *text, enum datum_type type, uint64_t number)
{
	if (type == DATUM_HEX) {
		text_string(text, "0x");
		text_hex(text, number, 0);
	} else if (type == DATUM_SIGNED) {
		text_signed(text, (int64_t)number, 0);
	} else {
		text_unsigned(text, number, 0);
	}
}

#endif
