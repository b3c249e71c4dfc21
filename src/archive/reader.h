/* An archive, unpacked into unnamed files in $TMPDIR. No name in it is ever used as a path. Once it
 * is open, any number of threads may use it. */
#ifndef ARCHIVE_READER_H
#define ARCHIVE_READER_H

#include "archive/manifest.h"
#include "base/arena.h"
#include "base/input.h"

/* One file of the recording. Whoever takes `fd` sets it to -1. */
struct archive_part {
	const char *suffix; /* after the recording's name: "", or "/data" or "/data.N" */
	int fd;
};

/* Where a member is in the file that holds all but the recording. */
struct archive_member {
	const char *name;
	int fd;
	uint64_t position, size;
};

struct archive {
	const char *recording_name;	/* as it was given to the command that made the archive */
	uint64_t recording_time;	/* when that was last written, in seconds since 1970 */
	VEC(struct archive_part) parts; /* at least one, in order */
	uint64_t growth;	  /* the size of those over its own, rounded down; at least 1 */
	struct hind_error damage; /* its status is 0 if there is none */

	struct text manifest;
	manifest_entries entries;
	VEC(struct archive_member) members;
	int members_fd;
	struct arena arena;
};

/* Whether a file that starts with these 4 bytes is compressed as archives are. */
bool archive_has_magic(const uint8_t *bytes);

/* Whether @name is data.N, as in a recording that is a directory. */
bool names_thread_file(const char *name);

/* One that is cut short or damaged opens if the start of its recording can be read. */
int archive_open(const struct input *input, struct hind_error *err, struct archive **out);
/* Accepts NULL. */
void archive_close(struct archive *archive);

/* The member that holds the file of @entry. NULL if @entry is NULL or has none. */
const struct archive_member *archive_member_of(const struct archive *archive,
					       const struct manifest_entry *entry);

#endif
