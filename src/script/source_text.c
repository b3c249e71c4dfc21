#include "script/source_text.h"

#include <errno.h>

#include "base/escape.h"
#include "image/source_file.h"

enum { FILES_BUDGET = 64 << 20 };

static void drop_files(struct source_text *sources)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&sources->files, entry));) {
		source_file_free(entry->pointer);
		free(entry->pointer);
	}
	table_free(&sources->files);
	sources->size = 0;
}

void source_text_free(struct source_text *sources)
{
	drop_files(sources);
	table_free(&sources->last_lines);
}

/* NULL when out of memory. One that cannot be read has no lines. */
static struct source_file *find_file(struct source_text *sources, const char *path, uint64_t hash)
{
	struct source_file *file = table_pointer(&sources->files, hash, 0);
	if (file)
		return file;
	if (sources->size > FILES_BUDGET)
		drop_files(sources);

	file = calloc(1, sizeof(*file));
	struct table_entry *entry = file ? table_insert(&sources->files, hash, 0) : NULL;
	if (!entry) {
		free(file);
		return NULL;
	}
	entry->pointer = file;
	bool fits = source_file_read(file, path) != ENOMEM;
	sources->size += file->contents.room;
	return fits ? file : NULL;
}

/* Tabs are the only control characters that stay. */
static void print_code(const char *line, size_t length, struct text *text)
{
	AUTO_FREE char *copy = strndup(line, length - (length && line[length - 1] == '\r'));
	char *code = copy;

	text->failed |= !copy;
	if (!copy)
		return;
	for (char *tab; (tab = strchr(code, '\t')); code = tab + 1) {
		*tab = '\0';
		text_name(text, code, 0);
		text_char(text, '\t');
	}
	text_name(text, code, 0);
}

void source_text_print(struct source_text *sources, int32_t tid, const struct source_frame *place,
		       struct text *text)
{
	uint64_t hash = hash_bytes(place->file, strlen(place->file));
	uint64_t where = (hash + place->line) << 1 | 1;
	if (table_number(&sources->last_lines, tid, 0) == where)
		return;

	struct source_file *file = find_file(sources, place->file, hash);
	text->failed |= !file;
	size_t length;
	const char *line = file ? source_file_line(file, place->line, &length) : NULL;
	if (!line)
		return;
	struct table_entry *last = table_insert(&sources->last_lines, tid, 0);
	text->failed |= !last;
	if (last)
		last->number = where;

	text_char(text, '|');
	text_unsigned(text, place->line, -8);
	text_char(text, ' ');
	print_code(line, length, text);
	text_char(text, '\n');
}
