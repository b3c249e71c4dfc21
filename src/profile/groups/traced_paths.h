/* The part of paths.h that reads a trace. */
#ifndef PROFILE_GROUPS_TRACED_PATHS_H
#define PROFILE_GROUPS_TRACED_PATHS_H

#include "profile/groups/paths.h"

int traced_paths_read(struct path_source *source, const struct path_reader *reader,
		      struct hind_error *err);

#endif
