/* Named, typed values that may be absent: what the rows of a table are made of. */
#ifndef BASE_CELL_H
#define BASE_CELL_H

#include "base/text.h"

enum cell_type {
	CELL_SIGNED,
	CELL_UNSIGNED,
	CELL_HEX, /* a number that is written as text, as in 0x1f */
	CELL_TEXT,
};

struct column {
	const char *name;
	enum cell_type type;
};

/* All zero is an absent value. */
struct cell {
	bool present;
	union {
		uint64_t number;
		const char *text; /* borrowed */
	};
};

static inline struct cell cell_if(bool present, uint64_t number)
{
	return (struct cell){ present, { present ? number : 0 } };
}

static inline struct cell cell_number(uint64_t number)
{
	return cell_if(true, number);
}

/* For a pid, a tid or a CPU, where -1 is not known. */
static inline struct cell cell_id(int32_t id)
{
	return cell_if(id != -1, (int64_t)id);
}

/* Absent if @text is NULL or empty. */
static inline struct cell cell_text(const char *text)
{
	return (struct cell){ .present = text && *text, .text = text };
}

/* @type is any but CELL_TEXT. */
static inline void text_cell_number(struct text *text, enum cell_type type, uint64_t number)
{
	if (type == CELL_HEX) {
		text_string(text, "0x");
		text_hex(text, number, 0);
	} else if (type == CELL_SIGNED) {
		text_signed(text, (int64_t)number, 0);
	} else {
		text_unsigned(text, number, 0);
	}
}

#endif
