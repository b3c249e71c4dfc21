/* A pass over a trace that rebuilds its exact stacks, and adds up what each call path cost. */
#ifndef STACKS_PASS_H
#define STACKS_PASS_H

#include "decode/tally.h"
#include "stacks/calls.h"
#include "stacks/latency.h"

struct hints;

/* All zero is an empty one. */
struct profile {
	struct function_set *functions;
	struct call_tree tree; /* a weight is instructions and nanoseconds, unless... */
	char *event;	   /* ...this is set: then it is that event's samples and their periods */
	bool times_pauses; /* the tree's `paused` is known */
	struct latencies latencies;
	struct tally tally;
	struct hints *hints;
};

/* Prepares an empty one for its first pass. */
int profile_init(struct profile *profile, struct hind_error *err);
/* Empties it for another pass, and keeps its functions and hints. */
void profile_clear(struct profile *profile);
void profile_free(struct profile *profile);

struct pass_options {
	/* What it rejects still shapes the stacks, but is not counted. NULL accepts all. */
	const struct filter *filter;
	bool inlined;	      /* the tree gets nodes for inlined functions, which have no calls */
	bool skips_latencies; /* the profile's are then of no use */
	uint64_t start;	      /* decode from about this time, as if the trace began there */
	struct progress progress;
};

/* Fills @profile anew, and gives the calls to @sink, which may be NULL. */
int stack_pass_run(const struct recording *recording, const struct pass_options *options,
		   const struct call_sink *sink, struct hind_error *err, struct profile *profile);
/* Call it after the first pass. Whether that guessed wrong, so that a second would be better. */
bool profile_needs_second_pass(struct profile *profile);

/* The same pass, a step at a time. */
struct stack_pass;

int stack_pass_open(const struct recording *recording, const struct pass_options *options,
		    const struct call_sink *sink, struct profile *profile, struct hind_error *err,
		    struct stack_pass **out);
/* Gives the calls of a stretch of one thread to the sink. 1 while there is more; after 0 or a
 * failure, the pass can only be closed. */
int stack_pass_step(struct stack_pass *pass, struct hind_error *err);
/* A time that no stretch still to come starts before. It may be 0. */
uint64_t stack_pass_time(const struct stack_pass *pass);
/* The CPU of the next stretch, or -1. */
int32_t stack_pass_cpu(const struct stack_pass *pass);
/* The highest id that a call has been given so far, whether or not it has ended. */
uint64_t stack_pass_last_id(const struct stack_pass *pass);
/* Accepts NULL. */
void stack_pass_close(struct stack_pass *pass);

#endif
