/* Writes JSON objects, one on a line, and puts in the commas. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/text.h"

/* Starts an object that has the schema's version and this @type. */
void json_begin_line(struct text *text, const char *type);
void json_end_line(struct text *text);

/* In all of these, @key needs no escaping, and is NULL for an item of an array. */

/* The caller appends the value. */
void json_key(struct text *text, const char *key);
/* The caller appends the contents, and the closing bracket or quote. */
void json_open(struct text *text, const char *key, char bracket);

void json_number(struct text *text, const char *key, uint64_t value);
void json_flag(struct text *text, const char *key, bool value);
/* Left out if it is -1, which is not known. */
void json_id(struct text *text, const char *key, int32_t id);
/* As a string, because many readers keep only 53 bits of a number. */
void json_hex(struct text *text, const char *key, uint64_t value);
void json_string(struct text *text, const char *key, const char *value);
/* As a string of hexadecimal digits. */
void json_bytes(struct text *text, const char *key, const uint8_t *bytes, size_t size);

#endif
