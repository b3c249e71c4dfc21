#include "script/source_text.h"

#include <errno.h>

#include "base/escape.h"
#include "image/files.h"

enum { FILES_BUDGET = 64 << 20 };

/* One that cannot be read has no lines. */
struct listed_file {
	struct text contents; /* with a NUL in place of the end of each line */
	VEC(uint32_t) starts;
};

static void drop_files(struct source_text *sources)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&sources->files, entry));) {
		struct listed_file *file = entry->pointer;
		text_free(&file->contents);
		vec_free(&file->starts);
		free(file);
	}
	table_free(&sources->files);
	sources->size = 0;
}

void source_text_free(struct source_text *sources)
{
	drop_files(sources);
	table_free(&sources->last_lines);
}

/* False when out of memory. */
static bool read_lines(const char *path, struct listed_file *file)
{
	int error = read_regular(path, &file->contents);
	if (error)
		return error != ENOMEM;

	text_terminated(&file->contents);
	char *start = file->contents.bytes;
	for (size_t at = 0, size = file->contents.size; at < size && !file->contents.failed;) {
		char *end = memchr(start + at, '\n', size - at);
		size_t length = end ? (size_t)(end - start) - at : size - at;
		if (!vec_push(&file->starts, at))
			return false;
		start[at + length - (length && start[at + length - 1] == '\r')] = '\0';
		at += length + 1;
	}
	return !file->contents.failed;
}

/* NULL when out of memory. */
static struct listed_file *find_file(struct source_text *sources, const char *path, uint64_t hash)
{
	struct listed_file *file = table_pointer(&sources->files, hash, 0);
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
	bool fits = read_lines(path, file);
	sources->size += file->contents.room;
	return fits ? file : NULL;
}

/* Tabs are the only control characters that stay. */
static void print_code(char *code, struct text *text)
{
	for (char *tab; (tab = strchr(code, '\t')); code = tab + 1) {
		*tab = '\0';
		text_name(text, code, 0);
		text_char(text, *tab = '\t');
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

	struct listed_file *file = find_file(sources, place->file, hash);
	text->failed |= !file;
	if (!file || place->line - 1 >= file->starts.count)
		return;
	struct table_entry *last = table_insert(&sources->last_lines, tid, 0);
	text->failed |= !last;
	if (last)
		last->number = where;

	text_char(text, '|');
	text_unsigned(text, place->line, -8);
	text_char(text, ' ');
	print_code(file->contents.bytes + file->starts.items[place->line - 1], text);
	text_char(text, '\n');
}
