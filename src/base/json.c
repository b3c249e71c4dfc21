#include "base/json.h"

#include "base/escape.h"
#include "base/hexdump.h"

enum { INDENT = 2 };

static void start_line(struct json *json)
{
	text_char(json->text, '\n');
	text_repeat(json->text, ' ', (size_t)INDENT * __builtin_popcountll(json->blocks));
}

static NEVER_INLINE void add_spaced_key(struct json *json, const char *key)
{
	struct text *text = json->text;

	if (json->needs_comma)
		text_char(text, ',');
	if (json->blocks & 1)
		start_line(json);
	else if (json->needs_comma)
		text_char(text, ' ');
	if (key) {
		text_char(text, '"');
		text_string(text, key);
		text_string(text, "\": ");
	}
}

/* `script --json` spends much of its time here, so it asks for room only once. */
static void add_compact_key(struct json *json, const char *key)
{
	size_t length = key ? strlen(key) : 0;
	char *at = text_reserve(json->text, length + strlen(",\"\":"));
	if (!at)
		return;

	if (json->needs_comma)
		*at++ = ',';
	if (key) {
		*at++ = '"';
		at = mempcpy(at, key, length);
		*at++ = '"';
		*at++ = ':';
	}
	json->text->size = at - json->text->bytes;
}

void json_key(struct json *json, const char *key)
{
	if (json->spaced)
		add_spaced_key(json, key);
	else
		add_compact_key(json, key);
	json->needs_comma = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
	json_key(json, key);
	text_char(json->text, bracket);
	json->needs_comma = false;
	json->blocks <<= 1;
}

void json_open_block(struct json *json, const char *key, char bracket)
{
	json_open(json, key, bracket);
	json->blocks |= 1;
}

void json_close(struct json *json, char bracket)
{
	bool has_lines = (json->blocks & 1) && json->needs_comma;

	json->blocks >>= 1;
	if (has_lines)
		start_line(json);
	text_char(json->text, bracket);
	json->needs_comma = true;
}

void json_new_line(struct json *json)
{
	text_string(json->text, json->needs_comma ? ",\n" : "\n");
	json->needs_comma = false;
}

void json_number(struct json *json, const char *key, uint64_t value)
{
	json_key(json, key);
	text_unsigned(json->text, value, 0);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
	json_key(json, key);
	text_signed(json->text, value, 0);
}

void json_decimal(struct json *json, const char *key, uint64_t scaled, int decimals)
{
	json_key(json, key);
	text_decimal(json->text, scaled, decimals);
}

void json_flag(struct json *json, const char *key, bool value)
{
	json_key(json, key);
	text_string(json->text, value ? "true" : "false");
}

void json_id(struct json *json, const char *key, int32_t id)
{
	if (id != -1)
		json_signed(json, key, id);
}

void json_hex(struct json *json, const char *key, uint64_t value)
{
	json_key(json, key);
	text_string(json->text, "\"0x");
	text_hex(json->text, value, 0);
	text_char(json->text, '"');
}

void json_string(struct json *json, const char *key, const char *value)
{
	json_key(json, key);
	if (value)
		text_json_string(json->text, value);
	else
		text_string(json->text, "null");
}

void json_take_text(struct json *json, const char *key, struct text *value)
{
	json_string(json, key, text_terminated(value));
	json->text->failed |= value->failed;
	value->size = 0;
}

void json_bytes(struct json *json, const char *key, const uint8_t *bytes, size_t size)
{
	json_key(json, key);
	text_char(json->text, '"');
	text_hex_bytes(json->text, bytes, size, "");
	text_char(json->text, '"');
}

void json_numbers(struct json *json, const char *key, const uint64_t *values, size_t count)
{
	json_open(json, key, '[');
	for (size_t i = 0; i < count; i++)
		json_number(json, NULL, values[i]);
	json_close(json, ']');
}

void json_datum(struct json *json, const struct column *column, struct datum value)
{
	if (!value.present) {
		json_string(json, column->name, NULL);
	} else if (column->type == DATUM_TEXT) {
		json_string(json, column->name, value.text);
	} else if (column->type == DATUM_HEX) {
		json_hex(json, column->name, value.number);
	} else {
		json_key(json, column->name);
		text_datum_number(json->text, column->type, value.number);
	}
}
