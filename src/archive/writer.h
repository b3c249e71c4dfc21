/* Gathers what goes into an archive, and then writes it. All zero is an empty one. A failed
 * allocation sets `failed` for good, and archive_write() reports it. */
#ifndef ARCHIVE_WRITER_H
#define ARCHIVE_WRITER_H

#include "archive/manifest.h"
#include "base/arena.h"
#include "base/input.h"
#include "base/output.h"
#include "base/progress.h"
#include "base/table.h"

struct planned_member {
	const char *name;
	const uint8_t *bytes; /* or NULL for those of `source` */
	struct input source;
};

struct archive_plan {
	struct text entries;
	VEC(struct planned_member) files, parts;
	struct table files_by_contents;
	uint64_t time;
	struct arena arena;
	bool failed;
};

void archive_plan_free(struct archive_plan *plan);

/* See struct open_archive for these. */
void archive_plan_recording(struct archive_plan *plan, const char *name, uint64_t time);
/* @source stays open until the archive is written. */
void archive_plan_part(struct archive_plan *plan, const char *suffix, const struct input *source);

/* Adds an entry with the key of @key. Equal files are stored once. @bytes are not NULL, and live
 * until the archive is written. */
void archive_plan_file(struct archive_plan *plan, struct manifest_entry key, const void *bytes,
		       size_t size);

/* The same recording and files always give the same bytes. */
int archive_write(const struct archive_plan *plan, struct output *output, struct progress progress,
		  struct hind_error *err);

#endif
