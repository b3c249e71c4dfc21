/* Names come from recordings and binaries, so they can hold any bytes. These keep them text. */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include "base/text.h"

/* For a terminal or a line of text: control characters and invalid UTF-8 become \xNN. @width
 * pads as in text_pad(). */
void text_name(struct text *text, const char *name, int width);

/* How much of the start of @name that leaves as it is. */
size_t printable_length(const char *name);

/* A JSON string with its quotes, also safe inside an HTML script element. Invalid UTF-8 becomes
 * U+FFFD. */
void text_json_string(struct text *text, const char *string);

/* An RFC 4180 field, escaped as by text_name(). One that a spreadsheet would run as a formula
 * gets an apostrophe first. */
void text_csv_field(struct text *text, const char *string);

#endif
