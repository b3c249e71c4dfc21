#include <errno.h>
#include <sys/stat.h>

#include "image/files.h"
#include "image/source_file.h"
#include "profile/annotation/steps.h"

enum {
	MOST_LINES_BETWEEN = 20, /* more lines with no code are left out */
	LONGEST_SOURCE_LINE = 500,
};

/* Reads the lines of one file after another. */
struct source_reader {
	struct annotation *annotation;
	const struct annotation_options *options;
	const struct table *spellings;
	const char *file;
	struct source_file contents;
	size_t unread_files, newer_files;
};

static void source_reader_free(struct source_reader *reader)
{
	source_file_free(&reader->contents);
}

struct path annotation_source_path(const struct annotation_options *options, const char *path)
{
	const char *prefix = options->source_prefix;

	for (uint64_t i = 0; i < options->stripped_parts; i++) {
		const char *slash = strchr(path + strspn(path, "/"), '/');
		if (!slash)
			break;
		path = slash + 1;
	}
	return prefix ? path_of("%s/%s", prefix, path) : path_of("%s", path);
}

static bool is_newer_than_code(const struct source_reader *reader, const char *path)
{
	const char *binary = image_file_path(reader->annotation->function->image);
	struct stat source, code;

	return binary && !stat(binary, &code) && !stat(path, &source) &&
	       source.st_mtime > code.st_mtime;
}

/* False when out of memory. */
static bool open_file(struct source_reader *reader, const struct annotated_line *line)
{
	struct text *notes = &reader->annotation->notes;

	reader->file = line->file;
	struct path path = annotation_source_path(
		reader->options, table_pointer(reader->spellings, (uintptr_t)reader->file, 0));
	int error = source_file_read(&reader->contents, path.text);
	if (error && !reader->unread_files++)
		text_printf(
			notes,
			"cannot read the source %s: %s; --prefix and --prefix-strip say where it is\n",
			path.text, file_error_text(error));
	/* A system's headers get the date of their package. */
	if (!error && !line->is_inlined && is_newer_than_code(reader, path.text) &&
	    !reader->newer_files++)
		text_printf(notes, "%s is newer than its code, so the lines may not match\n",
			    path.text);
	return error != ENOMEM;
}

/* Leaves its text NULL if the file has no such line. False when out of memory. */
static bool read_line(struct source_reader *reader, struct annotated_line *line)
{
	size_t length;

	if (line->file != reader->file && !open_file(reader, line))
		return false;
	const char *start = source_file_line(&reader->contents, line->line, &length);
	if (!start)
		return true;
	length -= length && start[length - 1] == '\r';
	line->text =
		arena_copy(&reader->annotation->texts, start, min_u64(length, LONGEST_SOURCE_LINE));
	return line->text;
}

static uint32_t lines_between(const struct annotated_line *a, const struct annotated_line *b)
{
	bool are_near = a->text && a->file == b->file && a->is_inlined == b->is_inlined &&
			!strcmp(a->function, b->function) &&
			b->line - a->line <= MOST_LINES_BETWEEN + 1;
	return are_near ? b->line - a->line - 1 : 0;
}

bool annotation_read_source(struct annotation *annotation, const struct annotation_options *options,
			    const struct table *spellings)
{
	AUTO(source_reader_free)
	struct source_reader reader = { .annotation = annotation,
					.options = options,
					.spellings = spellings };
	AUTO_FREE struct annotated_line *known = annotation->lines.items;
	size_t count = annotation->lines.count;

	memset(&annotation->lines, 0, sizeof(annotation->lines));
	for (struct annotated_line *line = known; line < known + count; line++) {
		for (uint32_t left = line > known ? lines_between(line - 1, line) : 0; left;
		     left--) {
			struct annotated_line between = { .file = line->file,
							  .line = line->line - left,
							  .function = line->function,
							  .is_inlined = line->is_inlined,
							  .is_context = true };
			if (!read_line(&reader, &between) ||
			    (between.text && !vec_push(&annotation->lines, between)))
				return false;
		}
		if (!read_line(&reader, line) || !vec_push(&annotation->lines, *line))
			return false;
	}
	return true;
}
