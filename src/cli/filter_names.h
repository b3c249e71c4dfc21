/* Finds the names in --dsos and --comms that no recording has. Otherwise a misspelt one would look
 * like a file or a program in which nothing ran or changed. */
#ifndef CLI_FILTER_NAMES_H
#define CLI_FILTER_NAMES_H

#include "base/text.h"
#include "recording/recording.h"

/* The caller sets the first three, and leaves the rest zero. */
struct filter_names {
	const char *dsos, *comms; /* with commas between; may be NULL */
	bool takes_paths;
	struct text met_dsos, met_comms; /* those that a recording has, each followed by a comma */
};

void filter_names_free(struct filter_names *names);
void filter_names_meet(struct filter_names *names, const struct recording *recording);
/* Meets the last recording, and warns of each name that is left. */
int filter_names_warn(struct filter_names *names, const struct recording *last,
		      struct hind_error *err);

#endif
