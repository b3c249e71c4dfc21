#include "dump/fields.h"

#include "base/escape.h"
#include "base/hexdump.h"

enum { BYTES_PER_LINE = 32, INDEX_WIDTH = 8 };

static void begin_field(struct text *text, const char *name)
{
	text_char(text, ' ');
	text_string(text, name);
	text_char(text, '=');
}

void field_unsigned(struct text *text, const char *name, uint64_t value)
{
	begin_field(text, name);
	text_unsigned(text, value, 0);
}

void field_signed(struct text *text, const char *name, int64_t value)
{
	begin_field(text, name);
	text_signed(text, value, 0);
}

void field_hex(struct text *text, const char *name, uint64_t value)
{
	begin_field(text, name);
	text_string(text, "0x");
	text_hex(text, value, 0);
}

void field_string(struct text *text, const char *name, const char *value)
{
	begin_field(text, name);
	text_name(text, value, 0);
}

void field_bytes(struct text *text, const char *name, const uint8_t *bytes, size_t size)
{
	begin_field(text, name);
	text_hex_bytes(text, bytes, size, "");
}

void field_flag(struct text *text, const char *name, bool set)
{
	if (set) {
		text_char(text, ' ');
		text_string(text, name);
	}
}

void field_of_record(void *context, const struct record_field *field)
{
	struct text *text = context;

	switch (field->kind) {
	case VALUE_UNSIGNED:
		field_unsigned(text, field->name, field->number);
		break;
	case VALUE_ID:
		field_signed(text, field->name, (int64_t)field->number);
		break;
	case VALUE_HEX:
		field_hex(text, field->name, field->number);
		break;
	case VALUE_FLAG:
		field_flag(text, field->name, field->number);
		break;
	case VALUE_TEXT:
		field_string(text, field->name, field->data);
		break;
	case VALUE_BYTES:
		field_bytes(text, field->name, field->data, field->number);
		break;
	}
}

void line_heading(struct text *text, const char *name)
{
	text_string(text, "\n  ");
	text_string(text, name);
	text_char(text, ':');
}

void line_item(struct text *text, uint64_t index)
{
	text_char(text, '\n');
	text_unsigned(text, index, INDEX_WIDTH);
	text_char(text, ':');
}

void lines_of_bytes(struct text *text, const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += BYTES_PER_LINE) {
		line_item(text, at);
		field_bytes(text, "bytes", bytes + at, min_u64(size - at, BYTES_PER_LINE));
	}
}
