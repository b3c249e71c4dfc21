#include "system/print_format.h"

#include <ctype.h>
#include <string.h>

#include "base/prefix.h"

/* Several times those of any format in the kernel. */
enum { LONGEST_FIELDS = 32 << 10, DEEPEST_BRACKETS = 128, DEEPEST_EXPRESSION = 2048 };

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
	if (strlen(fields) > LONGEST_FIELDS)
		return false;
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

/* The library takes the first argument of these helpers for a field, whatever it is. */
static bool is_safe_helper(const char *fields, const char *name)
{
	if (*name != '_')
		return true;
	const char *at = name;
	bool takes_name = has_prefix(name, "__get_");

	if (!takes_name && !has_prefix(name, "__print_hex") && !has_prefix(name, "__print_array"))
		return true;
	at += word_length(at);
	if (!take_token(&at, "("))
		return false;
	if (takes_name)
		return is_declared(fields, at);
	while (take_token(&at, "("))
		continue;
	if (take_token(&at, "__get_dynamic_array("))
		at += word_length(at) + (at[word_length(at)] == ')');
	else if (take_token(&at, "REC->"))
		at += word_length(at);
	else
		return false;
	return at[strspn(at, " )")] == ',';
}

/* The library recurses for each bracket and operator. This counts at least as deep as it goes. */
struct nesting {
	struct bracket {
		unsigned start, deepest;
	} brackets[DEEPEST_BRACKETS];
	unsigned open, depth;
};

/* False if that goes too deep, or closes a bracket that is not open. */
static bool nest(struct nesting *nesting, char character)
{
	struct bracket *inner = &nesting->brackets[nesting->open];

	inner->deepest = max_u64(inner->deepest, nesting->depth);
	if (strchr("([{", character)) {
		if (++nesting->open == DEEPEST_BRACKETS)
			return false;
		inner[1].start = inner[1].deepest = ++nesting->depth;
	} else if (strchr(")]}", character)) {
		if (!nesting->open--)
			return false;
		nesting->depth = inner->deepest;
	} else if (character == ',') {
		nesting->depth = inner->start;
	} else if (ispunct((unsigned char)character) && character != '_') {
		nesting->depth++;
	}
	return nesting->depth <= DEEPEST_EXPRESSION;
}

bool print_format_is_safe(const char *fields, const char *expressions)
{
	struct nesting nesting = { 0 };

	for (const char *at = expressions; *at; at++) {
		bool ends_early = *at == ';' || (*at == '\n' && at[1]);
		if (ends_early || !is_plain(*at) || !is_safe_helper(fields, at))
			return false;
		if (*at == '"' || *at == '\'') {
			at = literal_end(at);
			if (!at)
				return false;
		} else if (!nest(&nesting, *at) ||
			   ((*at == '/' || *at == '%') && !is_safe_divisor(at + 1)) ||
			   (at[0] == '-' && at[1] == '>' && !is_declared(fields, at + 2))) {
			return false;
		}
	}
	return nesting.open == 0;
}
