/* Growing buffers and output files. Any failure ends the program. */
#ifndef PTGEN_BUFFER_H
#define PTGEN_BUFFER_H

#include <stdint.h>
#include <stdio.h>

struct byte_buffer {
	uint8_t *data;
	size_t size, room;
};

#define ITEMS(buffer, type) ((type *)(buffer).data)
#define ITEM_COUNT(buffer, type) ((buffer).size / sizeof(type))

/* These append their arguments as numbers of 32 or of 64 bits. */
#define PUT_32(buffer, ...) \
	append(buffer, (uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }))
#define PUT_64(buffer, ...) \
	append(buffer, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

void *zeroed(size_t size);
/* Gives the @size new bytes at the end. */
void *grow(struct byte_buffer *buffer, size_t size);
void append(struct byte_buffer *buffer, const void *bytes, size_t size);
/* Fills @size bytes with the text and then NULs. */
void append_padded(struct byte_buffer *buffer, const char *text, size_t size);

__attribute__((format(printf, 1, 2))) FILE *create_file(const char *pattern, ...);
void write_buffer(FILE *file, const struct byte_buffer *buffer);
void finish_file(FILE *file);

#endif
