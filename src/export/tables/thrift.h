/* Writes Thrift's compact protocol, in which Parquet describes itself. */
#ifndef EXPORT_TABLES_THRIFT_H
#define EXPORT_TABLES_THRIFT_H

#include "base/text.h"

enum thrift_type {
	THRIFT_I32 = 5,
	THRIFT_I64,
	THRIFT_BINARY = 8,
	THRIFT_LIST,
	THRIFT_STRUCT = 12,
};

/* One structure that is being written. Give its fields in rising order, at most 15 apart. */
struct thrift {
	struct text *out;
	unsigned last_field;
};

/* These three write a value alone, as the items of a list are. */
void thrift_put_integer(struct text *out, int64_t value);
void thrift_put_binary(struct text *out, const void *bytes, size_t size);
static inline struct thrift thrift_begin(struct text *out)
{
	return (struct thrift){ .out = out };
}

void thrift_end(struct thrift *thrift);

void thrift_i32(struct thrift *thrift, unsigned field, int32_t value);
void thrift_i64(struct thrift *thrift, unsigned field, int64_t value);
void thrift_binary(struct thrift *thrift, unsigned field, const void *bytes, size_t size);
void thrift_string(struct thrift *thrift, unsigned field, const char *string);
struct thrift thrift_struct(struct thrift *thrift, unsigned field);
/* The caller then writes the @count items. */
void thrift_list(struct thrift *thrift, unsigned field, enum thrift_type type, size_t count);

#endif
