#include "base/escape.h"

/* Length of the valid UTF-8 character at @at, or 0. */
static size_t utf8_decode(const uint8_t *at, uint32_t *character)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };

	*character = at[0];
	if (at[0] < 0x80)
		return 1;
	size_t length = at[0] >= 0xf8 ? 0 : at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
	if (!length || at[0] < 0xc0)
		return 0;

	*character &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		*character = *character << 6 | (at[i] & 0x3f);
	}
	bool surrogate = *character >= 0xd800 && *character < 0xe000;
	return *character < smallest[length] || *character > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(uint32_t character)
{
	bool reorders_text = (character >= 0x2028 && character <= 0x202e) ||
			     (character >= 0x2066 && character <= 0x2069);
	return character < 0x20 || (character >= 0x7f && character < 0xa0) || reorders_text;
}

size_t printable_length(const char *name)
{
	const uint8_t *at = (const uint8_t *)name;

	for (;;) {
		while (*at >= ' ' && *at < 0x7f)
			at++;
		uint32_t character;
		size_t length = *at ? utf8_decode(at, &character) : 0;
		if (!length || is_control(character))
			return (const char *)at - name;
		at += length;
	}
}

void text_name(struct text *text, const char *name, int width)
{
	size_t start = text->size;

	for (;;) {
		size_t length = printable_length(name);
		text_bytes(text, name, length);
		if (!name[length])
			break;
		text_printf(text, "\\x%02x", (uint8_t)name[length]);
		name += length + 1;
	}
	text_pad(text, start, width);
}

/* How many bytes at @start are ASCII that a JSON string can have as they are. */
static size_t plain_json_length(const uint8_t *start)
{
	const uint8_t *at = start;
	while (*at >= ' ' && *at < 0x7f && *at != '"' && *at != '\\' && *at != '<')
		at++;
	return at - start;
}

void text_json_string(struct text *text, const char *string)
{
	text_char(text, '"');
	for (const uint8_t *at = (const uint8_t *)string; *at;) {
		uint32_t character;
		size_t length = plain_json_length(at);
		if (length) {
			text_bytes(text, at, length);
			at += length;
			continue;
		}
		length = utf8_decode(at, &character);
		if (!length) {
			text_string(text, "\\ufffd");
			length = 1;
		} else if (character == '"' || character == '\\') {
			text_char(text, '\\');
			text_char(text, (char)character);
		} else if (is_control(character) || character == '<') {
			text_printf(text, "\\u%04x", character);
		} else {
			text_bytes(text, at, length);
		}
		at += length;
	}
	text_char(text, '"');
}

static bool starts_formula(const char *field)
{
	return *field && strchr("=+-@", *field);
}

static bool is_plain_csv(const char *string)
{
	for (const uint8_t *at = (const uint8_t *)string; *at; at++)
		if (*at < ' ' || *at >= 0x7f || *at == '"' || *at == ',')
			return false;
	return !starts_formula(string);
}

void text_csv_field(struct text *text, const char *string)
{
	if (is_plain_csv(string)) {
		text_string(text, string);
		return;
	}

	AUTO_TEXT struct text clean = { 0 };
	text_name(&clean, string, 0);
	const char *field = text_terminated(&clean);
	text->failed |= clean.failed;

	bool quoted = strpbrk(field, ",\"");
	if (quoted)
		text_char(text, '"');
	if (starts_formula(field))
		text_char(text, '\'');
	for (; *field; field++) {
		if (*field == '"')
			text_char(text, '"');
		text_char(text, *field);
	}
	if (quoted)
		text_char(text, '"');
}
