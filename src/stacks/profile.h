/* Pairs a trace's calls with their returns, and adds up what each call path cost.
 *
 * Times are perf times in nanoseconds, spread evenly over the instructions between two timing
 * packets. They are wall-clock times: what a thread waits goes to the function that it waits in.
 * In a trace without times they are all 0. A translated recording says which part of a wait was the
 * recorder's: that is in a call's `time`, but in no weight and no latency. */
#ifndef STACKS_PROFILE_H
#define STACKS_PROFILE_H

#include "stacks/latency.h"
#include "stacks/tree.h"
#include "samples/source.h"

/* The first three are as in perf's calls table. */
enum call_flag {
	CALL_NO_CALL = 1 << 0,	 /* it was under way when it came into view */
	CALL_NO_RETURN = 1 << 1, /* it was unwound or suspended, or went out of view */
	CALL_BY_JUMP = 1 << 2,	 /* a tail call, which took its caller's place */
	CALL_INFERRED = 1 << 3,	 /* its place in the stack was worked out, and not seen */
};

/* A moment in a thread's life, or the distance between two. */
struct counters {
	uint64_t time;
	uint64_t instructions, branches, cycles; /* the thread's own, as in struct tally */
	struct pause_times paused;		 /* parts of `time` */
};

/* How long a call took that has @spent this. */
static inline uint64_t latency_of(const struct counters *spent)
{
	return spent->time - min_u64(spent->time, spent->paused.recorder);
}

/* A thread's calls nest. So one in a suspended coroutine ends, and goes on later as another. */
struct call {
	uint64_t id,
		parent_id; /* from 1, rising in each thread's order of entry; 0 for no parent */
	const struct thread *thread;
	int32_t cpu;	       /* on which it ended, or -1 */
	uint32_t path;	       /* in the profile's tree */
	uint16_t flags;	       /* enum call_flag */
	struct counters start; /* just after the branch that entered it */
	struct counters spent; /* up to and with the branch that left it */
};

/* Part of a thread's life that the trace does not have. */
struct call_gap {
	const struct thread *thread;
	int32_t cpu;
	uint8_t cause; /* enum gap_cause; 0 between snapshots */
	struct counters start;
	uint64_t end_time;
};

/* A pause that has notes. Where in it their times lay is not known. */
struct call_pause {
	const struct thread *thread;
	int32_t cpu;
	struct pause_times times;
	uint64_t end_time;
};

/* For those who want each call. Any of the functions may be NULL. */
struct call_sink {
	/* Called on any thread, to save handing over calls that are not wanted.
	 * @nanoseconds is on the wall clock. */
	bool (*wants)(void *context, const struct function *function, uint64_t nanoseconds);
	/* These two are called on the caller's thread: for each thread in order of return, so
	 * children before their parent. @tree holds the call's path, and is still growing. */
	int (*call)(void *context, const struct call *call, const struct call_tree *tree,
		    struct hind_error *err);
	int (*gap)(void *context, const struct call_gap *gap, struct hind_error *err);
	void *context;
	/* On the caller's thread too, for each thread in order of time. */
	int (*pause)(void *context, const struct call_pause *pause, struct hind_error *err);
};

enum stack_rules {
	STACKS_EXACT,
	/* Times and the counts of calls are then those of perf's branch samples, and what the
	 * filter rejects is not seen at all. See perf_rules.h. */
	STACKS_PERF,
};

struct profile_options {
	/* What it rejects still shapes the stacks, but is not counted. NULL accepts all. */
	const struct filter *filter;
	bool inlined; /* the tree gets nodes for inlined functions, which have no calls */
	struct progress progress;
	enum stack_rules rules;
	uint64_t start; /* for STACKS_EXACT: decode from about this time, as if the trace began
			   there */

	/* For profile/sampled.h. */
	const char *event;    /* only its samples; NULL for all */
	struct itrace itrace; /* samples to make from a trace */
	struct chain_options chains;
};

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

int profile_build(const struct recording *recording, const struct profile_options *options,
		  struct hind_error *err, struct profile *out);
/* Decodes again, and gives the calls to @sink. @profile is built anew, with the same functions;
 * with the same @options, it also comes out with the same paths and numbers. */
int profile_replay(const struct recording *recording, const struct profile_options *options,
		   const struct call_sink *sink, struct hind_error *err, struct profile *profile);
void profile_free(struct profile *profile);

/* profile_replay() a step at a time, by STACKS_EXACT. */
struct profile_pass;

int profile_pass_open(const struct recording *recording, const struct profile_options *options,
		      const struct call_sink *sink, struct profile *profile, struct hind_error *err,
		      struct profile_pass **out);
/* Gives the calls of a stretch of one thread to the sink. 1 while there is more; after 0 or a
 * failure, the pass can only be closed. */
int profile_pass_step(struct profile_pass *pass, struct hind_error *err);
/* A time that no stretch still to come starts before. It may be 0. */
uint64_t profile_pass_time(const struct profile_pass *pass);
/* Accepts NULL. */
void profile_pass_close(struct profile_pass *pass);

#endif
