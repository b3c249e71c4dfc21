#include "export/tables/thrift.h"

#include "base/varint.h"

void thrift_put_integer(struct text *out, int64_t value)
{
	text_varint(out, zigzag(value));
}

void thrift_put_binary(struct text *out, const void *bytes, size_t size)
{
	text_varint(out, size);
	text_bytes(out, bytes, size);
}

void thrift_end(struct thrift *thrift)
{
	text_char(thrift->out, 0);
}

static void begin_field(struct thrift *thrift, unsigned field, enum thrift_type type)
{
	text_char(thrift->out, (char)((field - thrift->last_field) << 4 | type));
	thrift->last_field = field;
}

void thrift_i32(struct thrift *thrift, unsigned field, int32_t value)
{
	begin_field(thrift, field, THRIFT_I32);
	thrift_put_integer(thrift->out, value);
}

void thrift_i64(struct thrift *thrift, unsigned field, int64_t value)
{
	begin_field(thrift, field, THRIFT_I64);
	thrift_put_integer(thrift->out, value);
}

void thrift_binary(struct thrift *thrift, unsigned field, const void *bytes, size_t size)
{
	begin_field(thrift, field, THRIFT_BINARY);
	thrift_put_binary(thrift->out, bytes, size);
}

void thrift_string(struct thrift *thrift, unsigned field, const char *string)
{
	thrift_binary(thrift, field, string, strlen(string));
}

struct thrift thrift_struct(struct thrift *thrift, unsigned field)
{
	begin_field(thrift, field, THRIFT_STRUCT);
	return thrift_begin(thrift->out);
}

void thrift_list(struct thrift *thrift, unsigned field, enum thrift_type type, size_t count)
{
	enum { COUNT_FOLLOWS = 15 };

	begin_field(thrift, field, THRIFT_LIST);
	text_char(thrift->out, (char)(min_u64(count, COUNT_FOLLOWS) << 4 | type));
	if (count >= COUNT_FOLLOWS)
		text_varint(thrift->out, count);
}
