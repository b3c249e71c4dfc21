/* The member of an archive that says what the others are. docs/archive.md has the format. */
#ifndef ARCHIVE_MANIFEST_H
#define ARCHIVE_MANIFEST_H

#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

#define MANIFEST_NAME "hindtrace-archive"
#define ARCHIVED_RECORDING "perf.data"
#define ARCHIVED_FILES "files/"
#define ARCHIVE_FOUND "found"

enum { ARCHIVE_VERSION = 1, LARGEST_MANIFEST = 64 << 20 };

/* A line. The first three fields are its key. */
struct manifest_entry {
	const char *role, *path, *build_id;
	const char *state;
	const char *value; /* for a file that was found, its member; for any other, the reason */
};

typedef VEC(struct manifest_entry) manifest_entries;

void manifest_begin(struct text *text);
void manifest_add(struct text *text, const struct manifest_entry *entry);

/* Cuts @text up into sorted entries, which point into it. @name is the archive's, for messages. */
int manifest_parse(struct text *text, const char *name, struct hind_error *err,
		   manifest_entries *out);
/* Or NULL. */
const struct manifest_entry *manifest_find(const manifest_entries *entries, const char *role,
					   const char *path, const char *build_id);

#endif
