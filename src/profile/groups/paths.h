/* The call paths of a recording with who ran them, for whatever adds them up by group.
 *
 * They come as call trees whose first level has the marks of owners. Samples give a tree for each
 * event. A trace gives any number of trees, each with the costs since the last, so that sums over
 * them are exact while memory stays small. Several recordings give one tree for each event. */
#ifndef PROFILE_GROUPS_PATHS_H
#define PROFILE_GROUPS_PATHS_H

#include "profile/code/place.h"
#include "profile/groups/group.h"
#include "profile/sampled.h"
#include "stacks/function_choice.h"

struct grouping {
	unsigned keys;	 /* enum group_key */
	bool has_totals; /* rows also count what ran in their callees */
	/* Other code is in no row. Each may be NULL for all. */
	struct function_choice *functions;
	const char *dsos; /* with commas between */
	/* The dso that a function counts for, in rows and in `dsos`. NULL for its own. */
	const char *(*dso_of)(const struct function *function);
};

/* @function is one of a finished set, or its set is locked. */
bool grouping_chooses(const struct grouping *grouping, const struct function *function);
/* The group of @function when @owner, which may be NULL, ran it. False when out of memory. */
MUST_USE bool group_of_function(const struct grouping *grouping, const struct owner *owner,
				const struct function *function, struct name_pool *dsos,
				struct group *out);

/* The caller sets the first four, and leaves the rest zero. */
struct path_source {
	const struct recording *recording;
	struct profile_options options; /* a trace's stacks are the exact ones */
	struct grouping grouping;
	unsigned frame_keys; /* of GROUP_SOURCE_KEYS: what else tells the frames of samples apart */

	struct owners *owners;
	struct sampled_profile sampled; /* of several traces too, as an event with no name */
	struct profile traced;
	struct table sites;
	struct arena site_arena;
	struct source_paths files;
	struct name_pool dsos;
};

struct path_reader {
	/* @event is NULL for a trace. */
	int (*take)(void *context, const struct call_outline *outline,
		    const struct event_profile *event, struct hind_error *err);
	void (*restart)(void *context); /* all of a trace comes again, and better */
	void *context;
};

/* A trace may be read again. Functions have their final names only afterwards. */
int path_source_read(struct path_source *source, const struct path_reader *reader,
		     struct hind_error *err);
void path_source_free(struct path_source *source);

const struct tally *path_source_tally(const struct path_source *source);
/* enum cost_measure */
unsigned path_source_measures(const struct path_source *source);
/* The group, by all keys, of the function of a node below @owner. False when out of memory. */
MUST_USE bool path_source_group(struct path_source *source, const struct owner *owner,
				const struct function *frame, struct group *out);

/* Which row each node of a tree counts for. The caller sets the first two. */
struct row_finder {
	struct path_source *source;
	struct group_set *groups;
	VEC(struct node_row {
		uint32_t row;	/* its group's number, or 0 */
		uint32_t outer; /* the nearest node above it in the same row, or 0 */
	})
	nodes;

	struct table known;	 /* by owner and function: one more than the row */
	VEC(uint32_t) open;	 /* the nodes above the one that it is at */
	VEC(uint32_t) innermost; /* of those, by row */
};

/* Fills `nodes`. False when out of memory. */
MUST_USE bool row_finder_run(struct row_finder *finder, const struct call_outline *outline);
void row_finder_free(struct row_finder *finder);

#endif
