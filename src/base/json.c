#include "base/json.h"

#include "base/escape.h"
#include "base/hex_bytes.h"

/* Within a version, keys are only added. */
enum { SCHEMA_VERSION = 1 };

void json_begin_line(struct text *text, const char *type)
{
	text_char(text, '{');
	json_number(text, "version", SCHEMA_VERSION);
	json_string(text, "type", type);
}

void json_end_line(struct text *text)
{
	text_string(text, "}\n");
}

void json_key(struct text *text, const char *key)
{
	if (text->size && text->bytes[text->size - 1] != '{' && text->bytes[text->size - 1] != '[')
		text_char(text, ',');
	if (key) {
		text_char(text, '"');
		text_string(text, key);
		text_string(text, "\":");
	}
}

void json_open(struct text *text, const char *key, char bracket)
{
	json_key(text, key);
	text_char(text, bracket);
}

void json_number(struct text *text, const char *key, uint64_t value)
{
	json_key(text, key);
	text_unsigned(text, value, 0);
}

void json_flag(struct text *text, const char *key, bool value)
{
	json_key(text, key);
	text_string(text, value ? "true" : "false");
}

void json_id(struct text *text, const char *key, int32_t id)
{
	if (id == -1)
		return;
	json_key(text, key);
	text_signed(text, id, 0);
}

void json_hex(struct text *text, const char *key, uint64_t value)
{
	json_key(text, key);
	text_string(text, "\"0x");
	text_hex(text, value, 0);
	text_char(text, '"');
}

void json_string(struct text *text, const char *key, const char *value)
{
	json_key(text, key);
	text_json_string(text, value);
}

void json_bytes(struct text *text, const char *key, const uint8_t *bytes, size_t size)
{
	json_key(text, key);
	text_char(text, '"');
	text_hex_bytes(text, bytes, size, "");
	text_char(text, '"');
}
