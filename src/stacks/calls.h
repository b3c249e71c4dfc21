/* The calls of a trace, each paired with its return.
 *
 * Times are perf times in nanoseconds, spread evenly over the instructions between two timing
 * packets. They are wall-clock times: what a thread waits goes to the function that it waits in.
 * In a trace without times they are all 0. A translated recording says which part of a wait was the
 * recorder's: that is in a call's `time`, but in no weight and no latency. */
#ifndef STACKS_CALLS_H
#define STACKS_CALLS_H

#include <stdatomic.h>

#include "stacks/tree.h"

/* The first three are as in perf's calls table. */
enum call_flag {
	CALL_NO_CALL = 1 << 0,	 /* it was under way when it came into view */
	CALL_NO_RETURN = 1 << 1, /* it was unwound or suspended, or went out of view */
	CALL_BY_JUMP = 1 << 2,	 /* a tail call, which took its caller's place */
	CALL_INFERRED = 1 << 3,	 /* its place in the stack was worked out, and not seen */
};

/* These go on from enum call_flag, and say more than the exports have columns for. */
enum call_detail {
	CALL_UNWOUND = 1 << 4,	 /* by an exception or a longjmp; with CALL_NO_RETURN */
	CALL_SUSPENDED = 1 << 5, /* by a switch of stacks; with CALL_NO_RETURN */
	CALL_RESUMED = 1 << 6,	 /* after that; with CALL_NO_CALL */
	CALL_REPLACED = 1 << 7,	 /* it ended in a tail call */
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
	const struct function *function;
	int32_t cpu;	       /* on which it ended, or -1 */
	uint32_t path;	       /* in the profile's tree, if that keeps all paths */
	uint16_t flags;	       /* enum call_flag */
	uint16_t details;      /* enum call_detail */
	bool is_inner;	       /* it began and ended within one span */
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

/* A thread leaves the traced user-mode code, for the kernel or for code outside an address filter.
 * The times of these are those of the trace's events, and are not interpolated. */
struct user_exit {
	const struct thread *thread;
	uint64_t time;
	uint64_t resume_ip;
	bool is_system_call;
	struct space space;
	const struct frame *frames; /* outermost first; see stacks/frame.h */
	size_t frame_count;
};

/* What has just been added to a node of the profile's tree, and who spent it. */
struct added_cost {
	const struct thread *thread;
	int32_t cpu;
	uint64_t time; /* at which its span or its wait began */
	uint32_t path;
	uint64_t calls;
	struct weight self;
	struct pause_times paused;
};

struct call_filter;
struct stitched_span;

/* For those who want each call. Any of the functions may be NULL. */
struct call_sink {
	/* These three save handing over calls that are not wanted. The first is called on any
	 * thread, and what it rejects gets no latencies either. The second is in nanoseconds on the
	 * wall clock; it may rise during a pass, and a few shorter calls then still come. */
	bool (*wants)(void *context, const struct function *function);
	const _Atomic uint64_t *shortest;
	bool skips_inner_calls;
	uint64_t counts_from; /* the profile's `long_calls` is how many lasted at least so long */
	/* These two are called on the caller's thread: for each thread in order of return, so
	 * children before their parent. @tree holds the call's path, and is still growing. */
	int (*call)(void *context, const struct call *call, const struct call_tree *tree,
		    struct hind_error *err);
	int (*gap)(void *context, const struct call_gap *gap, struct hind_error *err);
	void *context;
	/* On the caller's thread too, for each thread in order of time. */
	int (*pause)(void *context, const struct call_pause *pause, struct hind_error *err);
	/* So are these two, which go together, in all of a profile's passes or in none. Each exit
	 * is followed by its end. Unless that is
	 * @certain, trace is missing, and the thread may have run again before @time. */
	int (*exit)(void *context, const struct user_exit *exit, struct hind_error *err);
	void (*exit_end)(void *context, const struct thread *thread, uint64_t time, bool certain);
	bool ignores_addresses; /* of exits, which may then be those of common mappings */
	/* On the caller's thread. Together, these are all that the tree gets. */
	int (*cost)(void *context, const struct added_cost *cost, const struct call_tree *tree,
		    struct hind_error *err);
	/* The paths of @outline that are not @kept, by node, are about to be folded away. */
	int (*fold)(void *context, const struct call_outline *outline, const uint32_t *kept,
		    struct hind_error *err);
	/* For a timeline: see stacks/call_filter.h. They go together, and in place of `shortest`.
	 * Such a sink is also told of the gaps that the filter rejects, and of those that never
	 * end. */
	struct call_filter *call_filter;
	int (*span)(void *context, const struct stitched_span *span, struct hind_error *err);
	/* The pass has guessed wrong, and a better one gives everything again. */
	void (*restart)(void *context);
};

static inline bool sink_wants_function(const struct call_sink *sink,
				       const struct function *function)
{
	return !sink || !sink->wants || sink->wants(sink->context, function);
}

static inline bool sink_wants_length(const struct call_sink *sink, uint64_t nanoseconds)
{
	return sink && sink->call &&
	       (!sink->shortest ||
		nanoseconds >= atomic_load_explicit(sink->shortest, memory_order_relaxed));
}

#endif
