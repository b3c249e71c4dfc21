#include "system/print_format.h"

#include <ctype.h>
#include <string.h>

#include "base/prefix.h"

static size_t word_length(const char *text)
{
	size_t length = 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

/* Each declaration is a line such as "\tfield:char name[16];\toffset:8;...". */
static bool is_declared(const char *fields, const char *name)
{
	size_t length = word_length(name);
	for (const char *end = fields; length && (end = strstr(end, ";\toffset:")); end++) {
		const char *at = end;
		if (at > fields && at[-1] == ']') {
			while (at > fields && *at != '[')
				at--;
		}
		if ((size_t)(at - fields) > length && memcmp(at - length, name, length) == 0 &&
		    !word_length(at - length - 1))
			return true;
	}
	return false;
}

/* The kernel divides only by a size or a plain number. */
static bool is_safe_divisor(const char *text)
{
	text += strspn(text, " (");
	if (has_prefix(text, "sizeof("))
		return true;
	const char *after = text + word_length(text);
	after += strspn(after, " ");
	return *text >= '1' && *text <= '9' && strchr(",)\n", *after);
}

/* The closing quote of the literal that starts at @text, or NULL. */
static const char *literal_end(const char *text)
{
	char quote = *text;
	for (text++; *text && *text != quote; text++)
		text += *text == '\\' && text[1];
	return *text ? text : NULL;
}

/* For any other byte the library makes a token with no text, and then reads that text. */
static bool is_plain(char character)
{
	return (character >= ' ' && character <= '~') || character == '\t' || character == '\n';
}

bool print_format_fields_are_safe(const char *fields)
{
	for (const char *at = fields; *at; at++) {
		if (!is_plain(*at) || *at == '"' || *at == '\'')
			return false;
	}
	for (const char *at = fields; (at = strchr(at, '[')); at++) {
		if (at[strcspn(at, "];\n")] != ']')
			return false;
	}
	return true;
}

static bool skip(const char **text, const char *start)
{
	bool is_there = strncmp(*text, start, strlen(start)) == 0;
	*text += is_there ? strlen(start) : 0;
	*text += strspn(*text, " ");
	return is_there;
}

/* The library takes the first argument of these helpers for a field, whatever it is. */
static bool is_safe_helper(const char *fields, const char *name)
{
	if (*name != '_')
		return true;
	const char *at = name;
	bool takes_name = skip(&name, "__get_");

	if (!takes_name && !skip(&name, "__print_hex") && !skip(&name, "__print_array"))
		return true;
	at += word_length(at);
	at += strspn(at, " ");
	if (!skip(&at, "("))
		return false;
	if (takes_name)
		return is_declared(fields, at);
	while (skip(&at, "("))
		continue;
	if (skip(&at, "__get_dynamic_array("))
		at += word_length(at) + (at[word_length(at)] == ')');
	else if (skip(&at, "REC->"))
		at += word_length(at);
	else
		return false;
	return at[strspn(at, " )")] == ',';
}

bool print_format_is_safe(const char *fields, const char *expressions)
{
	long open_brackets = 0;
	for (const char *at = expressions; *at; at++) {
		bool ends_early = *at == ';' || (*at == '\n' && at[1]);
		if (ends_early || !is_plain(*at) || !is_safe_helper(fields, at))
			return false;
		if (*at == '"' || *at == '\'') {
			at = literal_end(at);
			if (!at)
				return false;
		} else if (strchr("([{)]}", *at)) {
			open_brackets += strchr("([{", *at) ? 1 : -1;
		} else if (((*at == '/' || *at == '%') && !is_safe_divisor(at + 1)) ||
			   (at[0] == '-' && at[1] == '>' && !is_declared(fields, at + 2))) {
			return false;
		}
	}
	return open_brackets == 0;
}
