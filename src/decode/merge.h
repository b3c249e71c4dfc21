/* The trace of all CPUs or threads and the recording's records, in the order in which perf script
 * gives them and with its times. */
#ifndef DECODE_MERGE_H
#define DECODE_MERGE_H

#include "perfdata/record.h"
#include "decode/feed.h"
#include "flow/slice.h"

enum merged_kind { MERGED_PASSAGE, MERGED_EVENT, MERGED_RECORD };

/* Valid until the next one; piece_hold() keeps a passage or an event for longer. */
struct merged {
	enum merged_kind kind;
	struct piece *piece; /* NULL for a record */
	union {
		struct passage passage;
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
	/* A passage has about this many branches or instructions at most. */
	uint64_t most_samples;
	/* Gaps wait for their turn too. perf prints one as soon as it gets there. */
	bool orders_gaps;
};

struct merge;

int merge_open(const struct recording *recording, struct feed *feed, struct merge_options options,
	       struct hind_error *err, struct merge **out);
/* Before the feed is closed. Accepts NULL. */
void merge_close(struct merge *merge);

/* 1 and the next item, 0 at the end, or a failure. */
int merge_next(struct merge *merge, struct hind_error *err, struct merged *out);
/* Roughly how many samples @passage has. */
uint64_t passage_samples(const struct passage *passage, bool every_instruction);

#endif
