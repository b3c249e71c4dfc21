/* One ELF file with its debug file, outside any recording: what a recorder needs of a file that a
 * running program has mapped. */
#ifndef IMAGE_LONE_FILE_H
#define IMAGE_LONE_FILE_H

#include "image/binary.h"

struct lone_file {
	struct image_set *set;
	struct image *image;
	const struct binary *code; /* closed if the file cannot be used */
};

/* @path may be a link in /proc to a file that has lost its name. It fails only when out of memory,
 * and needs lone_file_close() then too. */
int lone_file_open(const char *path, struct hind_error *err, struct lone_file *out);
void lone_file_close(struct lone_file *file);
#define AUTO_LONE_FILE AUTO(lone_file_close)

#endif
