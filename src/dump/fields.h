/* The " name=value" pairs and indented lines in which dump shows a record. */
#ifndef DUMP_FIELDS_H
#define DUMP_FIELDS_H

#include "script/record_fields.h"

void field_unsigned(struct text *text, const char *name, uint64_t value);
void field_signed(struct text *text, const char *name, int64_t value);
void field_hex(struct text *text, const char *name, uint64_t value);
void field_string(struct text *text, const char *name, const char *value);
/* As one run of hex digits. */
void field_bytes(struct text *text, const char *name, const uint8_t *bytes, size_t size);
/* Just " name", if it is set. */
void field_flag(struct text *text, const char *name, bool set);
/* Whichever of those suits its kind. @context is the text. */
void field_of_record(void *context, const struct record_field *field);

/* These end the current line and start others, the last of which they leave open. */
void line_heading(struct text *text, const char *name);
void line_item(struct text *text, uint64_t index);
void lines_of_bytes(struct text *text, const uint8_t *bytes, size_t size);

#endif
