/* An archive, unpacked into unnamed files in $TMPDIR: one of ours, one of perf archive, or a
 * recording that was compressed whole or put in a tar file. No name in it is ever used as a path.
 * Once it is open, any number of threads may use it. */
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

struct open_archive {
	bool is_ours;			/* it has a manifest, and the next two */
	const char *recording_name;	/* as it was given to the command that made the archive */
	uint64_t recording_time;	/* when that was last written, in seconds since 1970 */
	VEC(struct archive_part) parts; /* in order; none if it is only a build id cache */
	uint64_t growth;	  /* the size of those over its own, rounded down; at least 1 */
	struct hind_error damage; /* its status is 0 if there is none */

	struct text manifest;
	manifest_entries entries;
	VEC(struct archive_member) members;
	int members_fd;
	struct arena arena;
};

/* perf archive names its file after the recording. Gives the length of that part of @name, or 0. */
size_t archive_stem_length(const char *name);

enum { ARCHIVE_MAGIC_SIZE = 512 };

/* Whether a file that starts with these bytes is compressed, or is a tar file. */
bool archive_has_magic(const uint8_t bytes[ARCHIVE_MAGIC_SIZE]);
/* Whether one that starts with these 8 is a recording. */
bool recording_has_magic(const uint8_t *bytes);

/* Whether @name is data.N, as in a recording that is a directory. */
bool names_thread_file(const char *name);

/* One that is cut short or damaged opens if the start of its recording can be read. It has parts or
 * members. */
int archive_open(const struct input *input, struct hind_error *err, struct open_archive **out);
/* Accepts NULL. */
void archive_close(struct open_archive *archive);

/* The member that holds the file of @entry. NULL if @entry is NULL or has none. */
const struct archive_member *archive_member_of(const struct open_archive *archive,
					       const struct manifest_entry *entry);

/* The @kind of file, such as "elf", that perf's build id cache had for this @id. Or NULL. */
const struct archive_member *archive_cached_member(const struct open_archive *archive,
						   const char *id, const char *kind);

#endif
