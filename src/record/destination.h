/* Where a recording goes: a file, a pipe, or a folder that also holds the kernel's code. */
#ifndef RECORD_DESTINATION_H
#define RECORD_DESTINATION_H

#include <pthread.h>

#include "image/files.h"
#include "perfdata/writer.h"

#define KCORE_FOLDER "kcore_dir"
/* What an emulated kernel printed. */
#define CONSOLE_FILE "console"

/* A recording holds addresses and memory of the kernel and of other users, so as in perf. */
enum { PRIVATE_FILE = 0600, PRIVATE_FOLDER = 0700 };

/* It must not move while it is open. */
struct destination {
	struct output output;
	enum perf_form form;
	const char *name;
	struct path folder; /* its temporary name; "" once it is published, or if it is no folder */
	struct path file;   /* that `output` is to become */

	/* The files of the recording that was removed, held open, and the thread that
	 * closes them. */
	int removed[2];
	size_t removed_count;
	pthread_t closer;
	bool has_closer;
};

/* @name is "-" for standard output. Nothing that has the name is disturbed yet. Call
 * destination_close() after a failure too. */
int destination_open(const char *name, bool as_folder, struct hind_error *err,
		     struct destination *out);
/* Gives it its name, if it awaits one. A recording that had the name gets the suffix .old. */
int destination_publish(struct destination *destination, struct hind_error *err);
/* Removes one that was never published. */
void destination_close(struct destination *destination);

/* A program's output goes to standard error if the recording takes standard output. This says
 * whether it then has to be closed instead, as standard error was when we started. */
bool standard_error_is_closed(void);

/* Lets only its owner read a new file. A descriptor, a device or a pipe is left as it is. */
void make_private(const struct output *output);
/* output_create(), and then that. */
int create_private(const char *path, struct hind_error *err, struct output *out);
/* Those that lead to @path. */
int make_folders(struct path path, struct hind_error *err);
/* These write a whole file, which only its owner can read, or none. */
int save_bytes(const void *bytes, size_t size, struct path path, struct hind_error *err);
int save_copy(struct path source, struct path path, struct hind_error *err);

#endif
