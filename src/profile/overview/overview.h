/* What one pass keeps of a trace for a timeline, in bounded memory: the long calls, and the density
 * of the short ones at several scales. Whoever zooms in past that has a part decoded again.
 *
 * Times are nanoseconds on the wall clock, or a thread's instructions in a trace without times. */
#ifndef PROFILE_OVERVIEW_OVERVIEW_H
#define PROFILE_OVERVIEW_OVERVIEW_H

#include "profile/tracks.h"
#include "stacks/call_filter.h"

struct overview;

struct overview_options {
	size_t most_boxes;	     /* past it, the shortest calls are only counted */
	const struct filter *filter; /* of the pass, or NULL */
	/* It also keeps what windows and searches need. The pass then keeps checkpoints,
	 * and leaves the profile that is named here. */
	const struct profile *settled;
};

int overview_create(const struct recording *recording, struct overview_options options,
		    struct hind_error *err, struct overview **out);
/* Accepts NULL. */
void overview_destroy(struct overview *overview);

/* For the pass. It also gives the `call` of @outer, which may be NULL, all but the inner calls. */
struct call_sink overview_sink(struct overview *overview, const struct call_sink *outer);
/* With `settled`: call it after each step that ends in a checkpoint. */
int overview_note_checkpoint(struct overview *overview, const struct stack_pass *pass,
			     struct hind_error *err);
/* After the pass. Any threads may then read it; before, only that of the pass, between steps. */
int overview_finish(struct overview *overview, struct hind_error *err);

struct track_summary {
	const struct thread *thread;
	int32_t cpu; /* see track_cpu() */
	uint64_t first, last;
	uint32_t depth; /* how many rows its calls take */
	uint64_t calls; /* with those that were under way when they came into view */
	uint64_t gaps, gap_time;
};

size_t overview_track_count(const struct overview *overview);
const struct track_summary *overview_track(const struct overview *overview, size_t index);
size_t overview_box_count(const struct overview *overview);
/* It has every call that is this long. */
uint64_t overview_shortest(const struct overview *overview);

/* Both ends are inside. */
struct time_window {
	uint64_t from, to;
	uint64_t resolution;	     /* as in struct hind_cursor_options */
	const struct filter *filter; /* only its tids count; or NULL */
	struct progress progress;
};

typedef VEC(struct hind_box) box_list;

/* Appends the boxes of @window, whose resolution is no finer than overview_shortest(). */
int overview_list(const struct overview *overview, const struct time_window *window,
		  struct hind_error *err, box_list *out);

/* The rest needs `settled`. */

/* Gives the boxes of any window, a few at a time. */
struct window_reader;

int window_reader_open(const struct overview *overview, const struct time_window *window,
		       struct hind_error *err, struct window_reader **out);
/* Appends boxes, and gives 1 while there may be more. */
int window_reader_next(struct window_reader *reader, struct hind_error *err, box_list *out);
/* Accepts NULL. */
void window_reader_close(struct window_reader *reader);

/* Appends the slowest calls of @function, slowest first. Which of equally long ones it has may
 * differ from run to run. */
int overview_slowest(const struct overview *overview, const struct function *function,
		     struct hind_error *err, box_list *out);

/* Calls are in order of their start, and then of their id. */
struct call_search {
	const struct function *function;
	uint64_t least, most; /* of their length, without the recorder's time */
	uint64_t time, id;    /* the place to look from, which is itself left out */
	bool backwards;
	struct progress progress;
};

/* The nearest such call. Its `type` is 0 if there is none. */
int overview_find(const struct overview *overview, const struct call_search *search,
		  struct hind_error *err, struct hind_box *out);

struct executed {
	uint64_t number; /* how many its thread had run before it */
	uint64_t time, end_time;
	uint64_t ip;
	const struct mapping *mapping;
	uint8_t length, mode; /* enum code_mode */
};

typedef VEC(struct executed) executed_list;

/* Up to `most` of one track's instructions, from the number `first` on. */
struct instruction_choice {
	int32_t tid, cpu;
	uint64_t first;
	size_t most;
};

/* Appends those in the times of @window. Their times are spread as those of calls are. */
int overview_instructions(const struct overview *overview, const struct time_window *window,
			  struct instruction_choice choice, struct hind_error *err,
			  executed_list *out);

#endif
