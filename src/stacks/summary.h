/* The part of stack building that needs no order, and so runs on all workers.
 *
 * A trail is cut into episodes. Within one, every return matches a call made in it, so it can be
 * added up without knowing the stack under it. What is left for the stitcher is a small tree, the
 * calls still open, and the turn that ended the episode. */
#ifndef STACKS_SUMMARY_H
#define STACKS_SUMMARY_H

#include "stacks/interpolator.h"
#include "stacks/profile.h"
#include "stacks/stack_ops.h"

/* These go on from enum call_flag. */
enum frame_flag {
	CALL_FLAGS = 0xff,
	FRAME_THUNK = 1 << 8,	   /* a call on its way through a thunk, with no function yet */
	FRAME_SWITCHED = 1 << 9,   /* it has loaded the stack pointer */
	FRAME_SIGNAL = 1 << 10,	   /* the kernel entered it, and will go on at `saved_ip` */
	FRAME_SIGRETURN = 1 << 11, /* and the handler has returned */
	FRAME_KERNEL = 1 << 12,	   /* a system call or an interrupt, from `saved_ip` */
	FRAME_COUNTED = 1 << 13,   /* some of its time has passed the filter */
};

struct frame {
	uint32_t path;
	uint16_t flags;
	uint64_t id;
	uint64_t return_ip; /* 0 if unknown */
	uint64_t saved_ip;  /* if no flag says otherwise: where its last setjmp returned to */
	struct counters start;
	uint64_t earlier_time; /* that it had run before it was last suspended */
};

enum turn_kind {
	TURN_NONE,
	TURN_RETURN,
	TURN_JUMP,
	TURN_INDIRECT_JUMP,
	TURN_EVENT, /* `flags` say which */
	TURN_GAP,
	TURN_BREAK,
};

struct turn {
	uint8_t kind;	/* enum turn_kind */
	uint8_t cause;	/* enum gap_cause */
	uint16_t flags; /* enum branch_flag */
	bool at_psb;
	uint64_t from, next_ip; /* of an event: its instruction, and what follows that */
	struct spot to;
	struct pause_times pause; /* the notes of one that the event starts */
};

/* A pause that an episode goes on through. */
struct inner_pause {
	uint32_t path;
	struct pause_times times;
	uint64_t end_time;
};

/* Its nodes, frames, calls and pauses follow those of the episode before. Its first node stands for
 * the top of the stack under it, and its ids count from 1. */
struct episode {
	const struct thread *thread;
	uint64_t order; /* a time in ticks that is surely not after its start */
	bool counted;
	bool ran; /* else it is only its turn */
	struct spot entry;
	struct counters start, end; /* all but the time count from the start of the chunk */
	uint32_t nodes_end, frames_end, calls_end, pauses_end;
	uint64_t ids;
	struct frame outer; /* its `flags` and `saved_ip` are news for the frame under it */
	struct turn turn;
};

struct digest {
	VEC(struct episode) episodes;
	struct call_tree tree; /* with a root for each episode */
	VEC(struct frame) frames;
	VEC(struct call) calls;
	VEC(struct inner_pause) pauses;
};

void digest_destroy(void *digest);

/* What one worker keeps between trails. The caller sets the first four, and `moves` as it says. */
struct digest_worker {
	const struct recording *recording;
	const struct filter *filter;
	const struct call_sink *sink; /* or NULL */
	struct move_cache moves;

	struct spread spread;
	struct latencies latencies;
	struct child_index children; /* lent to each digest's tree while it grows */
};

void digest_worker_free(struct digest_worker *worker);

/* Fills @digest, which is all zero or has been used before. */
int digest_trail(struct digest_worker *worker, const struct trail *trail, const struct chunk *chunk,
		 struct hind_error *err, struct digest *digest);

static inline struct counters counters_since(struct counters start, struct counters end)
{
	return (struct counters){
		.time = end.time - start.time,
		.instructions = end.instructions - start.instructions,
		.branches = end.branches - start.branches,
		.cycles = end.cycles - start.cycles,
		.paused = { .recorder = end.paused.recorder - start.paused.recorder,
			    .off_cpu = end.paused.off_cpu - start.paused.off_cpu },
	};
}

/* As much of @times as fits into @length. */
static inline struct pause_times pause_times_within(struct pause_times times, uint64_t length)
{
	uint64_t recorder = min_u64(times.recorder, length);
	return (struct pause_times){ .recorder = recorder,
				     .off_cpu = min_u64(times.off_cpu, length - recorder) };
}

static inline bool sink_wants(const struct call_sink *sink, const struct function *function,
			      uint64_t nanoseconds)
{
	return sink && sink->call &&
	       (!sink->wants || sink->wants(sink->context, function, nanoseconds));
}

#endif
