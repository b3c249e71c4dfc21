#include "image/source_file.h"

#include <errno.h>

#include "image/files.h"

int source_file_read(struct source_file *file, const char *path)
{
	const struct text *contents = &file->contents;

	file->line_ends.count = 0;
	int error = read_regular(path, &file->contents);
	if (error)
		return error;
	for (size_t at = 0; at < contents->size; at++) {
		const char *end = memchr(contents->bytes + at, '\n', contents->size - at);
		at = end ? (size_t)(end - contents->bytes) : contents->size;
		if (!vec_push(&file->line_ends, at)) {
			file->line_ends.count = 0;
			return ENOMEM;
		}
	}
	return 0;
}

void source_file_free(struct source_file *file)
{
	text_free(&file->contents);
	vec_free(&file->line_ends);
}

const char *source_file_line(const struct source_file *file, uint32_t number, size_t *length)
{
	if (!number || number > file->line_ends.count)
		return NULL;

	size_t start = number > 1 ? file->line_ends.items[number - 2] + 1 : 0;
	*length = file->line_ends.items[number - 1] - start;
	return file->contents.bytes + start;
}
