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

/* Appends what @stream gives to @copy in that way, until it ends or the copy has @limit bytes. */
int spool_stream(int stream, uint64_t limit, struct input *copy, struct hind_error *err);

/* @path may be "-" for standard input. What cannot seek is copied to a temporary file first. The
 * caller closes `fd`. */
int input_open(const char *path, struct hind_error *err, struct input *out);

#endif
