/* Finds the names in --dsos that no recording has. Otherwise a misspelt one would look like a file
 * in which nothing ran or changed. */
#ifndef CLI_NAMED_FILES_H
#define CLI_NAMED_FILES_H

#include "base/text.h"
#include "recording/recording.h"

/* The caller sets the first two, and leaves the rest zero. */
struct named_files {
	const char *list; /* with commas between; may be NULL */
	bool takes_paths;
	struct text met; /* those of `list` that a recording has, each followed by a comma */
};

void named_files_free(struct named_files *files);
void named_files_meet(struct named_files *files, const struct recording *recording);
/* Meets the last recording, and warns of each name that is left. */
int named_files_warn(struct named_files *files, const struct recording *last,
		     struct hind_error *err);

#endif
