/* What decoding gives: the path that a processor took, with no packet left in it.
 *
 * A trail is a row of visits, cut by events. A visit is one pass over a run, and a run is a few
 * blocks of code that were executed one after the other. Runs and blocks are shared by all the
 * visits over them and do not change, so any thread may read a trail. Times are TSC ticks. */
#ifndef FLOW_TRAIL_H
#define FLOW_TRAIL_H

#include "arch/x86/instruction.h"
#include "base/vec.h"
#include "pt/packet.h"
#include "pt/pause.h"
#include "system/system.h"

/* The bits of perf's sample flags. */
enum branch_flag {
	BRANCH_TAKEN = 1 << 0,
	BRANCH_CALL = 1 << 1,
	BRANCH_RETURN = 1 << 2,
	BRANCH_CONDITIONAL = 1 << 3,
	BRANCH_SYSCALL = 1 << 4,
	BRANCH_ASYNC = 1 << 5,
	BRANCH_INTERRUPT = 1 << 6,
	BRANCH_TX_ABORT = 1 << 7,
	BRANCH_TRACE_BEGIN = 1 << 8,
	BRANCH_TRACE_END = 1 << 9,
	BRANCH_IN_TX = 1 << 10,
	BRANCH_VM_ENTRY = 1 << 11,
	BRANCH_VM_EXIT = 1 << 12,
	BRANCH_INTERRUPTS_OFF = 1 << 13,
	BRANCH_INTERRUPTS_TOGGLED = 1 << 14,
};

/* The flags of an instruction of this enum x86_class; 0 if it is no branch. */
uint16_t branch_flags_of(uint8_t class);

/* Straight-line code, of which only the last instruction may be a branch. */
struct block {
	uint64_t ip;
	const struct mapping *mapping;
	struct block *successors[2]; /* the graph's own: after the block, and its target */
	uint32_t index;		     /* small, and unique in its graph */
	int32_t displacement;
	uint16_t size;
	uint8_t instructions;
	uint8_t last_length;
	uint8_t class; /* enum x86_class of the last instruction */
	uint8_t mode;  /* enum x86_mode */
	bool decoded;
	bool emulates_ptwrite; /* the 64 conditional branches after its jump spell a value */
};

static inline uint64_t block_end(const struct block *block)
{
	return block->ip + block->size;
}

static inline uint64_t block_last_ip(const struct block *block)
{
	return block_end(block) - block->last_length;
}

/* The block's `size` bytes of code. */
const uint8_t *block_code(const struct block *block);
/* Fills @lengths with the length of each of its instructions. */
void block_lengths(const struct block *block, uint8_t lengths[UINT8_MAX]);

enum { RUN_MOST_BLOCKS = 16 };

struct run {
	uint32_t index; /* small, and unique in its graph */
	uint16_t taken; /* bit N: blocks[N] ends in a branch that was taken */
	uint8_t count;
	uint8_t timed_block; /* see struct run_visit */
	uint8_t instructions;
	uint8_t branches; /* bits in `taken` */
	const struct block *blocks[];
};

/* As in perf, a time holds from the first branch that the trace had to decide. That is the last
 * instruction of blocks[timed_block]; the instructions before it have the previous time. */
struct run_visit {
	const struct run *run;
	uint64_t time;
	uint64_t cycles; /* core cycles spent in traced code, since the start of the chunk */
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
	 * Where code is not followed, a note of a PT_TIP says that `ip` was reached. */
	TRAIL_NOTE,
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
			bool at_psb; /* a start that only a PSB+ told of, which perf does not show
				      */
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
			struct pt_packet packet; /* a PSB's payload is the address in its FUP */
			uint64_t offset;	 /* in the stream */
			bool exact_ip;
		} note;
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

struct pt_graph;

/* All zero is an empty trail. */
struct trail {
	VEC(struct run_visit) visits;
	VEC(struct trail_event) events;
	VEC(struct timing) timings; /* only if they are wanted */
	VEC(struct trail_pause) pauses;
	uint64_t skipped_bytes;	 /* of trace that could not be followed */
	uint64_t time_reversals; /* TSC packets that were behind the one before */
	struct pt_graph *graph;	 /* keeps the runs alive */
};

/* Empties the trail, but keeps its memory for the next use. */
void trail_reset(struct trail *trail);
void trail_free(struct trail *trail);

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
	return is_last ? next->ip : visit[1].run->blocks[0]->ip;
}

#endif
