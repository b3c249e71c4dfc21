/* The text of a source file, by line. */
#ifndef IMAGE_SOURCE_FILE_H
#define IMAGE_SOURCE_FILE_H

#include "base/text.h"
#include "base/vec.h"

/* All zero is one with no lines. */
struct source_file {
	struct text contents;
	VEC(uint32_t) line_ends;
};

/* Replaces what @file had. Gives 0, or an errno value as read_regular() does; it then has
 * no lines. */
int source_file_read(struct source_file *file, const char *path);
void source_file_free(struct source_file *file);

/* Line @number, from 1; or NULL if there is none. Its *@length bytes are followed by a newline or a
 * NUL. */
const char *source_file_line(const struct source_file *file, uint32_t number, size_t *length);

#endif
