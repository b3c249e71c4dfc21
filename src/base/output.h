/* Where results go: a descriptor that the caller opened, or a file that takes its name only once
 * it is complete. */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include "base/error.h"
#include "base/text.h"

struct output {
	int fd;
	const char *name;     /* for messages, and the final path; borrowed */
	char *temporary_path; /* only on a file system that has no unnamed files */
	bool owns_fd;
	bool awaits_name; /* false when writing straight to a descriptor, a device or a pipe */
};

struct output output_to_descriptor(int fd, const char *name);

/* Starts a file beside @path. A device or a pipe is written directly. */
int output_create(const char *path, struct hind_error *err, struct output *out);
/* Starts a file beside @path that has no name, and so goes however the process ends. */
int output_create_scratch(const char *path, struct hind_error *err, struct output *out);
/* Reads what was written to such a file. */
int output_read_back(const struct output *output, uint64_t offset, void *bytes, size_t size,
		     struct hind_error *err);
/* Gives the file its name. */
int output_commit(struct output *output, struct hind_error *err);
/* Gives the file its name now and keeps it open, so that it is of use even if it is never
 * complete. A file that had the name gets @backup_suffix. */
int output_publish(struct output *output, const char *backup_suffix, struct hind_error *err);
/* Removes a file that was not committed. Fit for AUTO(). */
void output_close(struct output *output);

int output_write(struct output *output, const void *bytes, size_t size, struct hind_error *err);
/* Writes @text and empties it. Fails if it ran out of memory. */
int output_flush(struct output *output, struct text *text, struct hind_error *err);
/* The same, but only once there is enough for a write to be worth it. */
int output_drain(struct output *output, struct text *text, struct hind_error *err);

#endif
