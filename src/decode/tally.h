/* The totals and the health of a trace, added up from its trails in any order. */
#ifndef DECODE_TALLY_H
#define DECODE_TALLY_H

#include "callchain/counts.h"
#include "decode/decoder.h"

struct thread_tally {
	uint64_t instructions;
	uint64_t branches; /* taken, from traced code to traced code */
	bool ran;
};

/* All zero is an empty tally. Times are ticks. */
struct tally {
	VEC(struct thread_tally) threads; /* by index; may be shorter than the system's list */
	VEC(uint64_t) gaps_by_image;	  /* of GAP_NO_CODE, by index; may be shorter too */
	uint64_t guest_gaps;		  /* of GAP_NO_CODE, where a virtual machine ran */
	uint64_t unmapped_gaps;		  /* of GAP_NO_CODE, where nothing was mapped */
	uint64_t gaps[GAP_CAUSE_COUNT];
	uint64_t instructions, branches;
	uint64_t trace_starts;
	uint64_t time_reversals; /* as in struct trail */
	uint64_t first_time, last_time;
	uint64_t lost_bytes;	    /* skipped after a gap, or missing from the file */
	uint64_t all_bytes;	    /* the missing ones included */
	uint64_t overflow_ticks;    /* an estimate */
	uint64_t traced_ticks;	    /* while tracing was on, summed over the CPUs */
	struct pause_times paused;  /* in nanoseconds */
	struct chain_counts chains; /* of the recorded samples */
};

int tally_add_trail(struct tally *tally, const struct trail *trail, struct hind_error *err);
/* Adds @part to @tally, and frees it. */
int tally_absorb(struct tally *tally, struct tally *part, struct hind_error *err);
/* Adds the losses that show in the records and not in the trails. Call it once. */
void tally_add_recording(struct tally *tally, const struct recording *recording);
void tally_free(struct tally *tally);

/* Decodes the whole trace. */
int tally_recording(const struct recording *recording, struct progress progress,
		    struct hind_error *err, struct tally *out);

uint64_t tally_gap_count(const struct tally *tally);
/* From 0 to 1: the bytes that could not be followed, and about the time that overflows took. */
double tally_lost_share(const struct tally *tally);

#endif
