/* The trace of all CPUs or threads and the recording's records, in the order in which perf script
 * gives them and with its times. */
#ifndef DECODE_MERGE_H
#define DECODE_MERGE_H

#include "decode/feed.h"
#include "flow/slice.h"
#include "perfdata/record.h"

enum merged_kind { MERGED_SLICE, MERGED_EVENT, MERGED_RECORD };

/* Valid until the next one; decoded_hold() keeps a slice or an event for longer. */
struct merged {
	enum merged_kind kind;
	struct decoded_trail *decoded; /* NULL for a record */
	union {
		struct trail_slice slice;
		struct {
			const struct trail_event *event;
			uint64_t time; /* as perf shows it, in ticks */
			bool repeats;  /* a gap in a file whose absence perf has told of already */
		};
		const struct perf_record *record;
	};
};

struct merge_options {
	/* Whether each instruction is a sample, and not only each taken branch. The queues take
	 * turns at samples, so this decides the order of equal times. */
	bool every_instruction;
	/* A slice has about this many branches or instructions at most. */
	uint64_t most_samples;
	/* Gaps wait for their turn too. perf prints one as soon as it gets there. */
	bool orders_gaps;
	bool skips_records; /* only the trace is wanted */
};

struct merge;

int merge_open(const struct recording *recording, struct feed *feed, struct merge_options options,
	       struct hind_error *err, struct merge **out);
/* Before the feed is closed. Accepts NULL. */
void merge_close(struct merge *merge);

/* 1 and the next item, 0 at the end, or a failure. */
int merge_next(struct merge *merge, struct hind_error *err, struct merged *out);
/* Roughly how many samples @slice has. */
uint64_t slice_samples(const struct trail_slice *slice, bool every_instruction);

#endif
