/* Writes JSON, and puts in the commas and the white space. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/row.h"

/* The caller sets the first two, and leaves the rest zero. It may empty the text at any time. */
struct json {
	struct text *text;
	bool spaced; /* a space follows each colon and comma */

	bool needs_comma;
	uint64_t blocks; /* a bit for each open bracket, innermost lowest: set for a block */
};

/* In all of these, @key needs no escaping, and is NULL for what is not a member of an object. */

/* @bracket is '{' or '['. */
void json_open(struct json *json, const char *key, char bracket);
/* The same, but each item has its own indented line. It needs `spaced`. */
void json_open_block(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
/* Outside a block, breaks the line before the next item. */
void json_new_line(struct json *json);

/* The caller appends the value to the text. */
void json_key(struct json *json, const char *key);

void json_number(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
/* As in text_decimal(). */
void json_decimal(struct json *json, const char *key, uint64_t scaled, int decimals);
void json_flag(struct json *json, const char *key, bool value);
/* Left out if it is -1, which is not known. */
void json_id(struct json *json, const char *key, int32_t id);
/* As a string, because many readers keep only 53 bits of a number. */
void json_hex(struct json *json, const char *key, uint64_t value);
/* NULL is null. */
void json_string(struct json *json, const char *key, const char *value);
/* The string in @value, which is then emptied. A failure of it passes to the JSON's text. */
void json_take_text(struct json *json, const char *key, struct text *value);
/* As a string of hexadecimal digits. */
void json_bytes(struct json *json, const char *key, const uint8_t *bytes, size_t size);
/* An array. */
void json_numbers(struct json *json, const char *key, const uint64_t *values, size_t count);
/* The key is the name of @column. An absent value is null. */
void json_datum(struct json *json, const struct column *column, struct datum value);

#endif
