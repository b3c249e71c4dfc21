/* A pass over a trace that rebuilds its exact stacks, and adds up what each call path cost. */
#ifndef STACKS_PASS_H
#define STACKS_PASS_H

#include "decode/tally.h"
#include "stacks/calls.h"
#include "stacks/function_totals.h"
#include "stacks/latency.h"

struct checkpoint;
struct checkpoints;
struct hints;

/* What passes over one recording share. Once the stacks are settled, by a first pass and a second
 * if that is needed, passes on any threads may use it at once. */
struct stack_session {
	struct hints *hints;
	struct checkpoints *checkpoints; /* or NULL */
	struct decode_session code;
};

/* All zero is an empty one. */
struct profile {
	struct stack_session *session; /* NULL for samples */
	bool borrows_session;	       /* and the functions */
	struct function_set *functions;
	struct call_tree tree; /* a weight is instructions and nanoseconds, unless... */
	char *event;	   /* ...this is set: then it is that event's samples and their periods */
	bool times_pauses; /* the tree's pauses are known */
	function_totals folded; /* see function_totals_add_folded() */
	struct latencies latencies;
	struct tally tally;
	uint64_t long_calls; /* see `counts_from` in struct call_sink */
	bool guessed_wrong;
};

/* Prepares an empty one for its first pass. */
int profile_init(struct profile *profile, struct hind_error *err);
/* Prepares an empty one for passes with what @settled has learnt, which must outlive it. */
void profile_init_from(struct profile *profile, const struct profile *settled);
/* Empties it for another pass, and keeps its session. */
void profile_clear(struct profile *profile);
void profile_free(struct profile *profile);

/* By name. They are exact, whatever has been folded. */
static inline int profile_list_functions(const struct profile *profile, struct hind_error *err,
					 function_totals *out)
{
	return function_totals_list(&profile->tree, &profile->folded, err, out);
}

/* What a pass need not find out. The more, the faster. */
enum pass_skips {
	SKIPS_LATENCIES = 1 << 0,
	/* The tree is then only good for its totals, and memory follows the number of functions. */
	SKIPS_PATHS = 1 << 1,
	SKIPS_FUNCTION_TOTALS = 1 << 2,
	SKIPS_ALL = SKIPS_LATENCIES | SKIPS_PATHS | SKIPS_FUNCTION_TOTALS,
};

/* Folds the paths that are not @kept: see stacks/fold.h. @sink may be NULL. */
int profile_fold(struct profile *profile, unsigned skips, const struct call_sink *sink,
		 uint32_t *kept, struct hind_error *err);

/* A pass folds paths once it has this many times its `max_paths`. */
enum { PATHS_IN_MEMORY = 4 };

struct pass_options {
	/* What it rejects still shapes the stacks, but is not counted. NULL accepts all. */
	const struct filter *filter;
	bool inlined;	/* the tree gets nodes for inlined functions, which have no calls */
	unsigned skips; /* enum pass_skips */
	/* 0 for no limit. A path that is folded and comes again lacks what it had before. */
	size_t max_paths;
	/* Mends that: the paths that the profile has stay, and all others are folded. */
	bool recounts_paths;
	bool keeps_checkpoints; /* in the session, in place of any that it has */
	/* Go on from there, with the filter that the checkpoints were made with. Or NULL. */
	const struct checkpoint *start;
	bool counts_anew; /* or else with one that accepts only later times */
	/* Unless it is 0, the caller stops before stack_pass_time() is past it. */
	uint64_t last_chunk_time;
	struct progress progress;
};

/* Fills @profile anew, and gives the calls to @sink, which may be NULL. */
int stack_pass_run(const struct recording *recording, const struct pass_options *options,
		   const struct call_sink *sink, struct hind_error *err, struct profile *profile);
/* Call it after the first pass. Whether that guessed wrong, so that a second would be better. */
bool profile_needs_second_pass(struct profile *profile);

/* The last checkpoint before which all that happened is earlier than @time, and no call has
 * @call_id or a higher one; or NULL. */
const struct checkpoint *profile_checkpoint_before(const struct profile *profile, uint64_t time,
						   uint64_t call_id);
/* The last one that was taken within so many @steps, or NULL. */
const struct checkpoint *profile_checkpoint_within(const struct profile *profile, uint64_t steps);

/* The same pass, a step at a time. */
struct stack_pass;

int stack_pass_open(const struct recording *recording, const struct pass_options *options,
		    const struct call_sink *sink, struct profile *profile, struct hind_error *err,
		    struct stack_pass **out);
/* Gives the calls of the next span (see stacks/summary.h) to the sink. 1 while there is more; after
 * 0 or a failure, the pass can only be closed. */
int stack_pass_step(struct stack_pass *pass, struct hind_error *err);
/* How many steps have been taken since the start of the trace. */
uint64_t stack_pass_steps(const struct stack_pass *pass);
/* A time that never goes back, and that no span still to come starts before unless the trace's
 * clock does. It may be 0. */
uint64_t stack_pass_time(const struct stack_pass *pass);
/* When the last span started, or END_OF_TIME if no code ran in it. */
uint64_t stack_pass_last_start(const struct stack_pass *pass);
/* Whether the last step has ended in a checkpoint. */
bool stack_pass_is_at_checkpoint(const struct stack_pass *pass);
/* The CPU of the next span, or -1. */
int32_t stack_pass_cpu(const struct stack_pass *pass);
/* The highest id that a call has been given so far, whether or not it has ended. */
uint64_t stack_pass_last_id(const struct stack_pass *pass);
/* Accepts NULL. */
void stack_pass_close(struct stack_pass *pass);

#endif
