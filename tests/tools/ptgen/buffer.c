#include "buffer.h"

#include <err.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void *zeroed(size_t size)
{
	void *memory = calloc(1, size);
	if (!memory)
		err(1, "calloc");
	return memory;
}

void *grow(struct byte_buffer *buffer, size_t size)
{
	if (!buffer->data || size > buffer->room - buffer->size) {
		buffer->room = 2 * (buffer->size + size) + 1;
		buffer->data = realloc(buffer->data, buffer->room);
		if (!buffer->data)
			err(1, "realloc");
	}
	buffer->size += size;
	return buffer->data + buffer->size - size;
}

void append(struct byte_buffer *buffer, const void *bytes, size_t size)
{
	memcpy(grow(buffer, size), bytes, size);
}

void append_padded(struct byte_buffer *buffer, const char *text, size_t size)
{
	snprintf(memset(grow(buffer, size), 0, size), size, "%s", text);
}

FILE *create_file(const char *pattern, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(path, sizeof(path), pattern, arguments);
	va_end(arguments);
	FILE *file = fopen(path, "w");
	if (!file)
		err(1, "%s", path);
	return file;
}

void write_buffer(FILE *file, const struct byte_buffer *buffer)
{
	if (buffer->size)
		fwrite(buffer->data, 1, buffer->size, file);
}

void finish_file(FILE *file)
{
	if (ferror(file) || fclose(file))
		err(1, "writing");
}
