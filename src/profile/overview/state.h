/* The inside of an overview, shared by the files that make it up:
 *   overview.c      taking what a pass gives
 *   scales.c        a track's calls by length, and the density at any scale
 *   parts.c         decoding parts of the trace again
 *   windows.c       the boxes of a window
 *   search.c        finding a function's calls
 *   instructions.c  the instructions of a window */
#ifndef PROFILE_OVERVIEW_STATE_H
#define PROFILE_OVERVIEW_STATE_H

#include "base/table.h"
#include "profile/overview/overview.h"

/* These two start as struct short_calls does, and a list of any of them is in order of
 * their ends. */

struct kept_call {
	uint64_t start, length;
	uint64_t recorder, id, first_instruction, instructions;
	const struct function *function;
	uint32_t depth, flags;
};

/* A gap, or a pause. */
struct kept_stop {
	uint64_t start, length;
	uint64_t detail; /* its cause, or the recorder's time */
};

typedef VEC(struct kept_call) kept_calls;
typedef VEC(struct kept_stop) kept_stops;
typedef VEC(struct short_calls) density;

/* What is at least scale_length() long, and shorter than that of the next scale. */
struct scale {
	kept_calls calls;
	kept_stops pauses;
	/* Of the calls of all finer scales. Past the finest, it is only there if it saves work. */
	density shorter;
};

enum { COARSEST_SCALE = 63 };

static inline unsigned scale_of(uint64_t length)
{
	return length ? min_u64(64 - __builtin_clzll(length), COARSEST_SCALE) : 0;
}

static inline uint64_t scale_length(unsigned scale)
{
	return scale ? 1ULL << (scale - 1) : 0;
}

/* When a track did something in a part, but for the calls that began in an earlier one. */
struct activity {
	size_t part;
	uint64_t first, last;
};

struct overview_track {
	struct track_summary summary;
	VEC(struct scale) scales;
	kept_stops gaps;
	kept_calls crossing; /* of any length: those that were under way at a checkpoint */
	VEC(struct activity) activities;
};

/* The steps of a pass between two checkpoints. */
struct trace_part {
	uint64_t last_step, last_id, last_chunk_time; /* at its end */
	uint64_t first, last;			      /* of its activities */
	VEC(uint8_t) functions;			      /* see part_has_function() */
};

enum { FUNCTION_BITS = 1 << 16 };

/* False only if no call of @function began and ended in it. */
static inline bool part_has_function(const struct trace_part *part, const struct function *function)
{
	uint32_t bit = function->index % FUNCTION_BITS;
	return bit / 8 < part->functions.count && (part->functions.items[bit / 8] >> bit % 8 & 1);
}

struct call_on_track {
	struct kept_call call;
	const struct overview_track *track;
};

typedef VEC(struct call_on_track) slow_calls;

/* How many callers each path of a growing tree has. All zero is an empty one. */
struct path_depths {
	VEC(uint32_t) lengths;
	bool failed;
};

struct overview {
	const struct recording *recording;
	struct overview_options options;
	struct call_sink outer;
	struct call_filter call_filter;
	unsigned finest; /* the finest scale that has its calls */
	size_t box_count, gap_count;
	VEC(struct overview_track *) tracks;
	struct table tracks_by_thread;
	struct overview_track *last_track;
	struct path_depths depths;
	density given_short, span_short; /* of the span that is being stitched */

	VEC(struct trace_part) parts;
	VEC(slow_calls) slowest; /* by function */
	uint64_t greatest_lag;	 /* by which stitching has made a span's times later */
};

/* overview.c */

uint32_t path_depth(struct path_depths *depths, const struct call_tree *tree, uint32_t path);
struct kept_call kept_call_of(const struct call *call, uint32_t depth, bool timeless);
struct kept_stop kept_pause_of(const struct call_pause *pause);
/* NULL if it has none. */
const struct overview_track *overview_track_of(const struct overview *overview,
					       const struct thread *thread, int32_t cpu);

/* scales.c. What gives a bool gives false when out of memory. */

/* The index of the first of @count items that ends at @time or later. */
size_t first_ending_from(const void *items, size_t count, size_t size, uint64_t time);
#define FIRST_ENDING_FROM(vec, time) \
	first_ending_from((vec)->items, (vec)->count, sizeof(*(vec)->items), time)

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + min_u64(b, UINT64_MAX - a);
}

static inline struct short_calls short_calls_of(const struct kept_call *call)
{
	return (struct short_calls){
		.start = call->start, .length = call->length, .count = 1, .depth = call->depth
	};
}

/* It joins those that end between the same two multiples of @width. */
MUST_USE bool density_append(density *list, struct short_calls calls, uint64_t width);
/* The same for all of two lists. */
MUST_USE bool density_append_both(density *list, const density *a, const density *b,
				  uint64_t width);
/* Fills the empty @out with that of the calls under @scale that may overlap @from to @to. */
MUST_USE bool track_density(const struct overview_track *track, unsigned finest, unsigned scale,
			    uint64_t from, uint64_t to, density *out);
/* Leaves only the density of the calls of the @finest scale. */
MUST_USE bool track_drop_scale(struct overview_track *track, unsigned finest, size_t *box_count);
MUST_USE bool track_add_coarse_densities(struct overview_track *track, unsigned finest);
void track_destroy(struct overview_track *track);

/* parts.c */

/* Decodes the parts that are `wanted`. The caller sets the first six, and leaves the rest zero. */
struct part_replay {
	const struct overview *overview;
	/* It gets a `call_filter` and a `fold`. Its `context` starts with this structure. */
	struct call_sink sink;
	uint64_t from, to, shortest;
	struct progress progress;

	VEC(bool) wanted;
	struct call_filter call_filter;
	struct path_depths depths;
	size_t part, last_part; /* the second is that of this pass */
	struct profile profile;
	struct stack_pass *pass;
};

/* Chooses the parts in which the tracks of @window did something in its time. */
MUST_USE bool part_replay_want_window(struct part_replay *replay, const struct time_window *window);
/* 1 while there is more. */
int part_replay_step(struct part_replay *replay, struct hind_error *err);
/* False for what a pass gives before it reaches the first part that it is for. */
bool part_replay_is_inside(const struct part_replay *replay);
/* The same, and false for the calls that a track has as `crossing`. */
bool part_replay_has_call(const struct part_replay *replay, const struct call *call);
void part_replay_free(struct part_replay *replay);

/* windows.c */

bool window_has_track(const struct time_window *window, const struct overview_track *track);
struct hind_box box_of_call(const struct overview_track *track, const struct kept_call *call);

#endif
