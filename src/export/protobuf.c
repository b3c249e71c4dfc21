#include "export/protobuf.h"

#include "base/escape.h"
#include "base/varint.h"

void protobuf_number(struct text *out, unsigned field, uint64_t value)
{
	text_varint(out, PROTOBUF_NUMBER_TAG(field));
	text_varint(out, value);
}

void protobuf_name(struct text *out, unsigned field, const char *name)
{
	size_t begun = protobuf_begin(out, field);
	text_name(out, name, 0);
	protobuf_end(out, begun);
}

size_t protobuf_begin(struct text *out, unsigned field)
{
	text_varint(out, PROTOBUF_SIZED_TAG(field));
	text_char(out, 0); /* enough for the size of most */
	return out->size;
}

void protobuf_end(struct text *out, size_t begun)
{
	size_t size = out->size - begun;
	if (out->failed)
		return;
	if (LIKELY(size < 0x80)) {
		out->bytes[begun - 1] = (char)size;
		return;
	}

	size_t extra = varint_size(size) - 1;
	if (!text_reserve(out, extra))
		return;
	memmove(out->bytes + begun + extra, out->bytes + begun, size);
	put_varint(out->bytes + begun - 1, size);
	out->size += extra;
}
