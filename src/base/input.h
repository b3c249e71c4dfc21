/* Reading files at any position, from any thread. @name is for messages. */
#ifndef BASE_INPUT_H
#define BASE_INPUT_H

#include "base/error.h"

int read_exactly(int fd, const char *name, uint64_t position, void *bytes, size_t size,
		 struct hind_error *err);

/* Appends to the unnamed temporary file *@fd, which is created if that is -1. */
int spool_append(int *fd, const char *name, const void *bytes, size_t size, struct hind_error *err);

struct input {
	int fd;
	const char *name;
	uint64_t size;
};

/* For messages. Here and below, a @path of "-" is standard input. */
const char *input_name(const char *path);

/* A new descriptor, or -1 with errno set. */
int input_descriptor(const char *path);

/* How to tell from its first @size bytes that a file is of the right kind. */
struct input_magic {
	size_t size;
	bool (*matches)(int fd);
};

/* Sets `size`. If `fd` cannot seek, it is closed, and a temporary copy takes its place. The copy
 * stops early if @magic is given and does not match, so that an endless stream of something else
 * can be refused. The caller closes `fd`, also after a failure, unless it is then -1. */
int input_make_seekable(struct input *input, const struct input_magic *magic,
			struct hind_error *err);

/* All three in turn, for anything but a device. The caller closes `fd`. */
int input_open(const char *path, struct hind_error *err, struct input *out);

#endif
