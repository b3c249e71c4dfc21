/* A trace's calls in order of entry, each with its length.
 *
 * Stitching gives a call only when it ends. So the calls wait in a window, each at the place of its
 * id, and leave it a batch at a time. Those that end after their place has left are collected by an
 * earlier pass. */
#ifndef SCRIPT_CALLS_ENTRIES_H
#define SCRIPT_CALLS_ENTRIES_H

#include "script/calls/long_calls.h"
#include "stacks/pass.h"

enum { BATCHES_IN_WINDOW = 4 };

/* How far a pass had come. */
struct batch_end {
	uint64_t last_id, gaps;
	uint64_t time; /* no later call starts before it */
};

/* A thread, or one CPU's idle task. */
struct entry_track {
	const struct thread *thread;
	uint64_t last_id;
	uint32_t gaps;
};

/* The caller sets the first five, and leaves the rest zero. */
struct call_entries {
	const struct recording *recording;
	struct pass_options options;
	/* Each call and gap in turn, and then the end of their batch. */
	int (*take)(void *context, const struct held_call *call, struct hind_error *err);
	int (*end_batch)(void *context, const struct batch_end *end, struct hind_error *err);
	void *context;

	struct profile profile; /* its tree has the paths of the calls so far */
	VEC(struct entry_track) tracks;
	struct table track_numbers;
	struct entry_track *last_track;

	bool collects; /* this pass only looks for the long calls */
	struct long_calls long_calls;
	uint64_t long_count;	  /* in this pass */
	struct held_call *window; /* a ring */
	size_t window_size;
	held_calls gaps;
	struct batch_end now, given, waiting[BATCHES_IN_WINDOW]; /* oldest first */
};

int call_entries_run(struct call_entries *entries, struct hind_error *err);
void call_entries_free(struct call_entries *entries);

#endif
