/* What decoding gives: the path that a processor took, with no packet left in it.
 *
 * A trail is a row of visits, cut by events. A visit is one pass over a run: see flow/block.h.
 * Times are ticks of the trace's clock. */
#ifndef FLOW_TRAIL_H
#define FLOW_TRAIL_H

#include "flow/code_store.h"
#include "flow/pause_times.h"

/* As in perf, a time holds from the first branch that the trace had to decide. That is the last
 * instruction of blocks[timed_block]; the instructions before it have the previous time. */
struct run_visit {
	const struct run *run;
	uint64_t time;
	uint64_t cycles; /* core cycles spent in traced code, since the start of the chunk */
};

/* In a trail of bare runs: the time of this visit and of those that follow, up to the next change
 * or event. After an event, they have that event's. */
struct time_change {
	uint64_t visit;
	uint64_t instructions; /* before it, since the start of the chunk */
	uint64_t time, cycles;
};

/* Numbered as in perf's error lines. */
enum gap_cause {
	GAP_BAD_PACKET = 3,
	GAP_NO_CODE = 5,
	GAP_MISMATCH = 6,
	GAP_OVERFLOW = 7,
	GAP_LOST_DATA = 8,
	GAP_ENDLESS_LOOP = 10,
	GAP_CAUSE_COUNT,
};

/* In perf's words. */
const char *gap_message(enum gap_cause cause, bool in_guest);

enum trail_event_kind {
	/* Nothing happened, but the context may differ. A trail starts and ends with one. */
	TRAIL_MARK,
	/* What went before is not joined to what follows, as at the start of a snapshot. */
	TRAIL_BREAK,
	/* A branch that is in no run: the start or end of tracing, an interrupt, a far transfer. */
	TRAIL_BRANCH,
	/* Something is missing from here to the next BRANCH_TRACE_BEGIN. */
	TRAIL_GAP,
	/* The processor reported something besides the flow: a PSB, a new frequency, a PTWRITE.
	 * Where code is not followed, a note says that `ip` was reached. */
	TRAIL_NOTE,
	/* The stack pointer is loaded before the next branch that has a packet. Only for those who
	 * want `stacks`, and only the translator tells of it. */
	TRAIL_STACK_SWITCH,
};

/* All zero if nothing is known. */
struct stack_switch {
	uint64_t before, after; /* the stack pointer */
	uint32_t source;	/* the low bits of the address that it was loaded from, or 0 */
};

struct trail_context {
	const struct thread *thread;
	struct space space;
	uint16_t flags; /* BRANCH_IN_TX and BRANCH_INTERRUPTS_OFF, for every branch under it */
};

struct trail_event {
	uint8_t kind;			 /* enum trail_event_kind */
	uint32_t visits;		 /* how many come before it */
	uint64_t ip;			 /* where the last of those led */
	uint64_t time, cycles;		 /* as in struct run_visit */
	uint64_t estimate;		 /* a later time that perf would show instead, or 0 */
	uint64_t instructions, branches; /* before it, since the start of the chunk */
	struct trail_context context;	 /* from here on */
	union {
		struct {
			uint64_t from, to; /* 0 for what is outside the trace */
			uint16_t flags;
			/* A start that only a PSB+ told of, which perf does not show. */
			bool at_psb;
			bool by_instruction; /* made by the last instruction before the event */
			uint32_t pause;	     /* see trail_pause_at() */
		} branch;
		struct {
			uint8_t cause; /* enum gap_cause */
			bool in_guest; /* GAP_NO_CODE, because a virtual machine ran */
			const struct mapping *mapping; /* at `ip`, or NULL */
			uint64_t ticks;		       /* about how long an overflow lasted */
		} gap;
		struct {
			uint64_t content[2]; /* the decoder's own: see pt/note.h */
			uint64_t offset;     /* in the stream */
			bool exact_ip;
		} note;
		struct stack_switch stack_switch;
	};
};

/* A timing packet. Unlike a visit's time, it holds for all the code that the next packet walks. */
struct timing {
	uint64_t instructions; /* before it, since the start of the chunk */
	uint64_t time, cycles;
	uint32_t events;    /* how many come before it */
	bool counts_cycles; /* false for an overflow */
};

/* A time for which tracing was off in a translated recording, and after which it went on. */
struct trail_pause {
	struct pause_times times; /* in nanoseconds */
	uint64_t latest_start;	  /* its end, less those */
	bool in_place;		  /* the program did nothing, and goes on where it was stopped */
};

/* So many NULLs follow a trail's last bare run, so that a reader can prefetch with no test. */
enum { RUNS_READ_AHEAD = 24 };

/* All zero is an empty trail. */
struct trail {
	VEC(struct run_visit) visits;
	VEC(const struct run *) runs; /* these two take its place if bare runs are wanted */
	VEC(struct time_change) time_changes;
	VEC(struct trail_event) events;
	VEC(struct timing) timings; /* only if they are wanted */
	VEC(struct trail_pause) pauses;
	uint64_t skipped_bytes;	  /* of trace that could not be followed */
	uint64_t time_reversals;  /* TSC packets that were behind the one before */
	bool has_common_mappings; /* they were wanted, and could be used */
	struct code_store *code;  /* keeps the runs alive */
};

/* What the user of the trails needs. The less, the faster. */
struct trail_wants {
	bool visits;	/* else only events, which have the totals */
	bool bare_runs; /* with visits: a third of the bytes, for a reader that goes in order */
	struct run_annotator annotator; /* with visits; may be all zero */
	bool precise_time;
	bool timings;
	/* For stacks and edges, which are of whole blocks. In a translated recording, a pause
	 * within a block then moves to its start, and has the mappings of its end. With stamps at
	 * calls, `timings` has the stamps, each in the same trail as the code that follows it. */
	bool stacks;
	/* Blocks are in common mappings where there are any: see system_common_mapping(). An
	 * event's address may then be of either kind. */
	bool common_mappings;
	bool single_pass; /* no later pass will want the same code */
	/* 1: follow no code, and give the packets' addresses; 2: only those of PSBs. */
	uint8_t quick;
	bool plain; /* step one instruction at a time: the reference for the tuned path */
};

/* Empties the trail, but keeps its memory for the next use. */
void trail_reset(struct trail *trail);
void trail_free(struct trail *trail);

static inline size_t trail_visit_count(const struct trail *trail)
{
	return trail->visits.count + trail->runs.count;
}

/* The pause that @event starts, or NULL. */
static inline const struct trail_pause *trail_pause_at(const struct trail *trail,
						       const struct trail_event *event)
{
	bool pauses = event->kind == TRAIL_BRANCH && event->branch.pause;
	return pauses ? &trail->pauses.items[event->branch.pause - 1] : NULL;
}

/* Where @visit, which lies just before event @next or earlier in the same row, led. */
static inline uint64_t visit_destination(const struct trail *trail, const struct run_visit *visit,
					 const struct trail_event *next)
{
	bool is_last = visit + 1 == trail->visits.items + next->visits;
	return is_last ? next->ip : run_first_block(visit[1].run)->ip;
}

/* The last block that ran before @event, or NULL if that is in an earlier trail. */
static inline const struct block *trail_block_before(const struct trail *trail,
						     const struct trail_event *event)
{
	if (!event->visits)
		return NULL;
	return run_last_block(trail->runs.count ? trail->runs.items[event->visits - 1]
						: trail->visits.items[event->visits - 1].run);
}

#endif
