/* Many recordings as one.
 *
 * A sum has a struct recording that stands for them all. That has no records and no trace, but the
 * builders in results.h take it. They read one recording at a time, build its result in the usual
 * way, add that to theirs, and close it. Of each build of a file, one copy outlives its recording.
 * So memory follows the code that ran, and not the number of recordings. */
#ifndef PROFILE_SUM_SUM_H
#define PROFILE_SUM_SUM_H

#include "profile/profile.h"
#include "profile/sum/builds.h"
#include "recording/list.h"

struct sum_options {
	struct filter_spec filter; /* for each recording on its own */
	int (*open)(void *context, const char *path, struct hind_error *err,
		    struct recording **out);
	/* Appends a line for each thing that is missing from a recording that has been read. */
	void (*describe)(void *context, const struct recording *recording,
			 const struct tally *tally, struct text *lines);
	/* Is told each such line once, and each recording that is skipped. */
	void (*warn)(void *context, const char *line);
	void *context;
};

/* Of the recordings that have been read. */
struct sum_health {
	uint64_t gaps, lost_samples, record_losses;
	bool is_partly_untraced;
	struct text warnings; /* the first of them */
};

struct recording_sum {
	struct recording whole;
	struct recording_list list;
	struct sum_options options;
	struct sum_health health;
	struct kept_builds builds;

	char name[64];
	struct hind_error damage;
	bool *is_left_out; /* by place in the list */
	size_t left_out, damaged;
	/* The first that could be opened. It stays open, for others to be compared with. */
	struct recording *first;
	size_t first_number;
	bool has_been_read;
	struct table warnings, identities;
};

/* Takes over @list. Fails if none of it can be opened. */
int recording_sum_open(struct recording_list *list, const struct sum_options *options,
		       struct hind_error *err, struct recording_sum **out);
/* Accepts NULL. */
void recording_sum_close(struct recording_sum *sum);

/* One of the recordings, while it is open. */
struct sum_part {
	struct recording_sum *sum;
	const struct recording *recording;
	size_t number;			/* its place in the list */
	struct profile_options options; /* with its own filter and progress */
	struct tally tally;		/* of what was decoded: see sum_take_tally() */
};

/* What all the recordings must have in common. */
enum sum_needs {
	NEEDS_ONE_SOURCE = 1 << 0, /* a trace, samples or Arm SPE: see profile_takes_samples() */
	NEEDS_ONE_CLOCK = 1 << 1,  /* in traces: real time, virtual time or none */
};

struct part_adder {
	int (*add)(void *context, struct sum_part *part, struct hind_error *err);
	void *context;
	unsigned needs; /* enum sum_needs */
	/* By place in the list: the only ones to read. NULL for all, as it must be at first. */
	const bool *chosen;
};

/* Gives each recording to @adder, but for those that are damaged. Whatever that keeps must be in
 * the terms of builds.h. It may be called again if sum_check_rereading() allows that. */
int sum_visit(struct recording_sum *sum, const struct profile_options *options,
	      struct part_adder adder, struct hind_error *err);
/* Fails if a recording is a pipe. @what needs it twice, as in "annotate". */
int sum_check_rereading(const struct recording_sum *sum, const char *what, struct hind_error *err);

/* Passes on each of @lines that is new. @path is of the recording that they are about, or NULL. */
int sum_warn(struct recording_sum *sum, const char *path, struct text *lines,
	     struct hind_error *err);

static inline void sum_take_tally(struct sum_part *part, struct tally *tally)
{
	tally_free(&part->tally);
	part->tally = *tally;
	*tally = (struct tally){ 0 };
}

/* alike.c: recordings that cannot be added up. */

int sum_check_needs(const struct sum_part *part, unsigned needs, struct hind_error *err);
/* Call it after each part for each event that has samples so far. @event is NULL for a trace. */
int sum_check_event(const struct sum_part *part, const char *event, struct hind_error *err);
/* For the end, if @options name an event and the result has none. */
int sum_refuse_event(const struct recording_sum *sum, const struct profile_options *options,
		     struct hind_error *err);
/* As in "a.data has @own and b.data has @other", where the second is the first of the sum. */
int sum_refuse_unlike(const struct sum_part *part, const char *own, const char *other,
		      const char *advice, struct hind_error *err);

#endif
