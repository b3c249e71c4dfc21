#include "archive/manifest.h"

#include <ctype.h>

#include "base/prefix.h"

enum { FIELD_COUNT = 5 };

static const char title[] = "hindtrace archive ";

void manifest_begin(struct text *text)
{
	text_printf(text, "%s%d\n", title, ARCHIVE_VERSION);
}

static void add_field(struct text *text, const char *field, char end)
{
	for (; *field; field++) {
		uint8_t byte = *field;
		if (byte < ' ' || byte > '~' || byte == '%')
			text_printf(text, "%%%02X", byte);
		else
			text_char(text, *field);
	}
	text_char(text, end);
}

void manifest_add(struct text *text, const struct manifest_entry *entry)
{
	add_field(text, entry->role, '\t');
	add_field(text, entry->path, '\t');
	add_field(text, entry->build_id, '\t');
	add_field(text, entry->state, '\t');
	add_field(text, entry->value, '\n');
}

static const char *unescaped(char *field)
{
	char *to = field;

	for (const char *from = field; *from; from++) {
		if (*from == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2])) {
			*to++ = (char)strtoul((char[]){ from[1], from[2], 0 }, NULL, 16);
			from += 2;
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
	return field;
}

static bool parse_line(char *line, struct manifest_entry *out)
{
	const char *fields[FIELD_COUNT];

	for (size_t i = 0; i < FIELD_COUNT; i++) {
		if (!line)
			return false;
		fields[i] = unescaped(strsep(&line, "\t"));
	}
	*out = (struct manifest_entry){ .role = fields[0],
					.path = fields[1],
					.build_id = fields[2],
					.state = fields[3],
					.value = fields[4] };
	return *out->role;
}

static int compare_keys(const void *left, const void *right)
{
	const struct manifest_entry *a = left, *b = right;
	int order = strcmp(a->role, b->role);

	if (!order)
		order = strcmp(a->path, b->path);
	return order ? order : strcmp(a->build_id, b->build_id);
}

static int check_version(const char *line, const char *name, struct hind_error *err)
{
	long version = take_prefix(&line, title) ? strtol(line, NULL, 10) : 0;

	if (version > ARCHIVE_VERSION)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s is an archive of version %ld, and this hindtrace reads only up to "
			    "version %d. Install a newer hindtrace",
			    name, version, ARCHIVE_VERSION);
	if (version < 1)
		return fail(err, HIND_ERR_FORMAT,
			    "%s is damaged: " MANIFEST_NAME " gives no version. Copy it again",
			    name);
	return 0;
}

int manifest_parse(struct text *text, const char *name, struct hind_error *err,
		   manifest_entries *out)
{
	text_terminated(text);
	if (text->failed)
		return fail_memory(err);
	char *rest = text->bytes;
	TRY(check_version(rest ? strsep(&rest, "\r\n") : "", name, err));

	for (char *line; (line = strsep(&rest, "\r\n"));) {
		struct manifest_entry entry;
		if (!*line)
			continue;
		if (!parse_line(line, &entry))
			return fail(err, HIND_ERR_FORMAT,
				    "%s is damaged: entry %zu of " MANIFEST_NAME
				    " lacks a field. Copy it again",
				    name, out->count + 1);
		if (!vec_push(out, entry))
			return fail_memory(err);
	}
	vec_sort(out, compare_keys);
	return 0;
}

const struct manifest_entry *manifest_find(const manifest_entries *entries, const char *role,
					   const char *path, const char *build_id)
{
	struct manifest_entry key = { .role = role, .path = path, .build_id = build_id };

	if (!entries->count)
		return NULL;
	return bsearch(&key, entries->items, entries->count, sizeof(key), compare_keys);
}
