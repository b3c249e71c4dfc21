/* Writes protocol buffers, field by field. */
#ifndef EXPORT_PROTOBUF_H
#define EXPORT_PROTOBUF_H

#include "base/text.h"

#define PROTOBUF_NUMBER_TAG(field) ((field) << 3)
#define PROTOBUF_SIZED_TAG(field) ((field) << 3 | 2)

/* For any integer type but the fixed and zigzag ones. */
void protobuf_number(struct text *out, unsigned field, uint64_t value);
/* Escaped as by text_name(), since a string must be UTF-8. */
void protobuf_name(struct text *out, unsigned field, const char *name);

/* What is appended between these two is one field: a message, a string or packed numbers. */
size_t protobuf_begin(struct text *out, unsigned field);
void protobuf_end(struct text *out, size_t begun);

#endif
