/* Two profiles side by side, and what changed between them by function, call path or line. */
#ifndef PROFILE_DIFF_COMPARISON_H
#define PROFILE_DIFF_COMPARISON_H

#include "profile/diff/function_pairs.h"
#include "profile/line_profile.h"
#include "profile/totals.h"
#include "stacks/function_choice.h"

/* A count is of instructions or samples, and an amount of nanoseconds or periods. */
enum measure {
	MEASURE_CALLS,
	MEASURE_SELF_COUNT,
	MEASURE_TOTAL_COUNT,
	MEASURE_SELF_AMOUNT,
	MEASURE_TOTAL_AMOUNT,
	MEASURE_OFF_CPU,
	MEASURE_P50,
	MEASURE_P99,
	MEASURE_MAX,
	MEASURES,
};

struct compared_profile {
	const struct recording *recording;
	struct profile profile;
	function_totals totals;
	struct tree_totals whole;
	/* Only by line. The profile then has only its event and its tally. */
	struct line_profile lines;
	const struct event_lines *event_lines;
};

/* An operation of Arm SPE has no period, and counts once. */
static inline struct weight line_weight(const struct event_lines *event,
					const struct line_cost *line)
{
	struct weight self = line->cost.self;
	bool has_amount = event->measures & (MEASURES_TRACE | MEASURES_PERIODS);

	return (struct weight){ .count = self.count,
				.amount = has_amount ? self.amount : self.count };
}

/* The caller sets each side's recording, and leaves the rest zero. */
struct comparison {
	struct compared_profile sides[SIDES];
	struct function_pairs functions;
};

/* Fails if one would be compared by its trace and the other by its samples. */
int comparison_check_kinds(const struct recording *const recordings[SIDES],
			   const struct profile_options *options, struct hind_error *err);

/* One of these two for side A, then for B, and then comparison_pair(). */
int comparison_build_lines(struct comparison *comparison, int side,
			   const struct profile_options *options, struct hind_error *err);
int comparison_build_side(struct comparison *comparison, int side,
			  const struct profile_options *options, struct hind_error *err);
int comparison_pair(struct comparison *comparison, struct hind_error *err);
void comparison_free(struct comparison *comparison);

struct cost_change {
	const struct function_pair *function;
	uint64_t values[SIDES][MEASURES];
	uint16_t unknown[SIDES]; /* a bit for each measure that has no value */
	uint32_t parent, depth;	 /* of a call path; the first counts from 1 in the list */
	const char *file;	 /* of a line, or NULL */
	uint32_t lines[SIDES];	 /* 0 for a side that does not have it */
};

/* All zero is an empty one. */
struct changes {
	VEC(struct cost_change) list; /* the largest first */
	bool leaves_out;	      /* some that are not 0 were under the least share */
};

struct change_options {
	enum measure by; /* whose change ranks them */
	bool only_changed;
	double least_share; /* of all the change, from 0 to 1 */
	/* For a flame graph: only so many paths, which are the widest and the most changed.
	 * Or 0. */
	size_t most_paths;
	/* Of functions and lines; NULL for all. */
	struct function_choice *functions;
	const char *dsos;
};

static inline bool change_is_known(const struct cost_change *change, enum measure measure)
{
	return !((change->unknown[SIDE_A] | change->unknown[SIDE_B]) >> measure & 1);
}

static inline uint64_t distance_between(uint64_t a, uint64_t b)
{
	return max_u64(a, b) - min_u64(a, b);
}

static inline uint64_t change_size(const struct cost_change *change, enum measure measure)
{
	return change_is_known(change, measure) ? distance_between(change->values[SIDE_A][measure],
								   change->values[SIDE_B][measure])
						: 0;
}

/* Whether the functions and the dsos of @options take it, by its name on either side. */
bool function_pair_is_chosen(const struct function_pair *pair,
			     const struct change_options *options);
/* Orders a list that is not of call paths, and drops what @options leave out. */
void changes_rank(struct changes *changes, const struct change_options *options);
void changes_free(struct changes *changes);

int changes_by_function(const struct comparison *comparison, const struct change_options *options,
			struct hind_error *err, struct changes *out);
/* Each path comes after its parent. Siblings go by the changes within them, whether or not those
 * cancel out. */
int changes_by_path(const struct comparison *comparison, const struct change_options *options,
		    struct hind_error *err, struct changes *out);
int changes_by_line(struct comparison *comparison, const struct change_options *options,
		    struct hind_error *err, struct changes *out);

#endif
