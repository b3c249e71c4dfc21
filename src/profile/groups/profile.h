/* What each group of a recording cost: the rows of `report --sort`. It is exact for a trace. */
#ifndef PROFILE_GROUPS_PROFILE_H
#define PROFILE_GROUPS_PROFILE_H

#include "profile/groups/paths.h"
#include "profile/line_profile.h"

struct group_cost {
	struct code_cost self;
	uint64_t calls;
	struct weight total; /* with callees; what is on a stack twice counts once */
	/* For a source line: the function in which it cost most, and how many more have it. */
	const struct function *function;
	uint64_t function_weight;
	uint32_t other_functions;
};

/* Each function comes once for a row that is a source line. */
void group_cost_note_function(struct group_cost *row, const struct function *function,
			      uint64_t weight);

/* All zero is an empty one. */
struct group_rows {
	struct group_set groups;
	VEC(struct group_cost) costs; /* as those */
};

/* The row of @group, which is added if it is new. NULL when out of memory. */
struct group_cost *group_rows_at(struct group_rows *rows, const struct group *group);
void group_rows_free(struct group_rows *rows);

struct event_groups {
	const char *name;  /* of the event; NULL for a trace */
	unsigned measures; /* enum cost_measure */
	bool has_callers;
	struct code_cost all; /* with the code that is not chosen */
	struct group_rows rows;
};

/* All zero is an empty one. It must not outlive its recording. */
struct group_profile {
	const struct recording *recording;
	unsigned keys;
	bool has_calls, has_totals;
	VEC(struct event_groups) events; /* a trace, or the events that have samples; may be none */
	const struct tally *tally;

	/* The rows come from one of these. */
	struct line_profile lines;
	struct path_source paths;
	struct function_set *summed_functions;
	struct name_pool names;
};

int group_profile_build(const struct recording *recording, const struct profile_options *options,
			struct grouping grouping, struct hind_error *err,
			struct group_profile *out);
void group_profile_free(struct group_profile *profile);

#endif
