/* The files that come with the command. */
#ifndef CLI_OWN_FILES_H
#define CLI_OWN_FILES_H

#include "base/error.h"
#include "image/path.h"

/* @name is in the folder @built, or else in @installed. Both are relative to the command's own. */
int find_own_file_in(const char *built, const char *installed, const char *name,
		     struct hind_error *err, struct path *out);

#endif
