/* The inside of a synthesizer, shared by the files that make it up:
 *   synth.c     planning the work, and taking each merged item
 *   events.c    the events, as perf describes them
 *   walk.c      the sample points in a slice, and the counts that run on
 *   pt_notes.c  the sample points that a trail's events are, and their payloads
 *   pt_pebs.c   PEBS records
 *   samples.c   the samples of a point */
#ifndef SAMPLES_SYNTH_STATE_H
#define SAMPLES_SYNTH_STATE_H

#include "samples/payloads.h"
#include "samples/synth/period.h"
#include "samples/synth/synth.h"
#include "samples/synth/thread_stack.h"

#define KIND_BIT(kind) (1U << (kind))
#define PERIODIC_KINDS (KIND_BIT(SYNTH_INSTRUCTION) | KIND_BIT(SYNTH_CYCLES))

/* A place in the trace at which samples are due. */
struct sample_point {
	uint32_t kinds; /* those still to be made */
	uint32_t flags;
	uint64_t from, to, tsc;
	const struct block *block; /* with the instruction that samples show, or NULL */
	uint64_t code_ip;
	uint8_t code_size;
	bool exact_ip;
	bool cycles_exact; /* so that IPC can be given */
};

struct counts {
	uint64_t instructions, cycles;
};

struct pebs_record;
struct pt_packet;

/* What notes said that is given at a later point. */
struct held_notes {
	uint32_t kinds;
	uint64_t mwait, pwre;
	uint8_t event_type, event_vector;
	VEC(uint64_t) event_values; /* pairs of a type and a value */
	struct pebs_record *pebs;
};

/* One queue's counts and state. */
struct queue_state {
	struct counts chunk_start;
	struct counts now;    /* its cycles are the last that a sample can be tied to */
	uint64_t cycles_read; /* by the last timing packet */
	bool cycles_fresh;    /* no branch has been decided since */
	size_t next_timing;
	uint64_t credited; /* the instructions that have gone to a thread's `unsampled` */

	struct sample_period sampling;
	uint64_t due; /* from period_due(); 0 where a block starts */
	uint64_t period_start;
	struct counts ipc_start[SYNTH_KINDS];

	/* perf shows the last instruction again at a point that has none. */
	struct block last_block;
	uint64_t toggling_count; /* of the instruction that changes the interrupt flag */
	bool enabled;
	enum { IN_STEP, AFTER_BREAK, AFTER_GAP } step; /* since the last PSB or start of tracing */
	uint64_t last_told_ip; /* for a trace without branches, which tells few */
	uint64_t bytes_passed_over;
	uint64_t psb_from, psb_to, psb_offset; /* as the last PSB was shown */
	uint16_t ratio, ratio_shown;
	struct held_notes held;
};

/* A place in a slice. */
struct slice_walk {
	const struct run_visit *visit;
	unsigned index;
	uint64_t block_start, end; /* counts of instructions */
	uint64_t tsc;
	const struct block *measured; /* that `offsets` are for */
	uint16_t offsets[UINT8_MAX + 1];
};

enum { MOST_REGISTERS = 64 };

struct synth {
	const struct recording *recording;
	struct source_options options;
	struct filter no_filter;
	struct sample_events *events;
	const struct perf_event *by_kind[SYNTH_KINDS];
	uint32_t made; /* a bit for each kind */
	bool walks;    /* else slices hold nothing for it */
	bool counts_cycles, keeps_stacks;
	uint64_t kernel_start;
	uint8_t nominal_ratio;
	uint32_t khz_per_ratio;

	struct feed *feed;
	struct merge *merge;
	struct queue_state *queues; /* by queue */
	uint64_t *unsampled;	    /* by thread: its instructions since its last branch sample */
	struct thread_stacks thread_stacks;
	struct table pebs_events; /* by CPU and counter: the id of its event */

	/* Of the current merged item. */
	struct merged merged;
	struct queue_state *queue;
	const struct trail_context *context;
	struct thread_stack *stack; /* looked up when it is first needed */
	struct slice_walk walk;
	struct sample_point point;
	bool error_due, record_due;

	uint64_t skipped;
	struct {
		const struct thread *thread;
		const char *name;
		uint64_t from, until;
	} comm;

	struct item item;
	struct payload payload;
	uint64_t registers[MOST_REGISTERS];
	uint64_t chain[ITRACE_MOST_ENTRIES + 1];
	struct perf_branch branches[ITRACE_MOST_ENTRIES];
};

int synth_add_events(struct synth *synth, struct hind_error *err);
/* The period of instruction samples, in ticks if it is one of time. */
uint64_t synth_period(const struct synth *synth);

/* Gives the instructions that the current queue has just run to @thread, and gives its count of
 * those that no branch sample has had. */
uint64_t *synth_credit(struct synth *synth, const struct thread *thread);
/* That of the current thread, ready for its next branch. NULL when out of memory. */
struct thread_stack *synth_stack_to_extend(struct synth *synth);

/* For the feed: counts the instructions before each visit. */
struct summarizer walk_summarizer(void);
void walk_begin(struct synth *synth);
/* Sets `point` to the next in the slice. False at its end. */
bool walk_on(struct synth *synth);
/* Brings the counts up to the current event. Gives PERIODIC_KINDS if its instruction is due. */
uint32_t walk_to_event(struct synth *synth);
/* For a point at which perf's decoder would stop with all its packets used. */
void walk_settle_cycles(struct synth *synth);

/* Sets `point` for the current event. It may have no kinds. */
int notes_take_event(struct synth *synth, struct hind_error *err);
/* Sets the raw data of the current sample. */
void notes_fill_payload(struct synth *synth, enum synth_kind kind);

/* For a BBP or a BIP. */
int pebs_take_packet(struct queue_state *queue, const struct pt_packet *packet,
		     struct hind_error *err);
int pebs_take_record(struct synth *synth, const struct perf_record *record, struct hind_error *err);
/* Amends the current sample. True if the PEBS record stands for another one too. */
bool pebs_fill_sample(struct synth *synth);
void pebs_forget(struct queue_state *queue);

#endif
