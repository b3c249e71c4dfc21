/* A reader's place in the trace of one CPU or thread. For decode/merge.c. */
#ifndef DECODE_QUEUE_H
#define DECODE_QUEUE_H

#include "decode/merge.h"

struct queue {
	struct feed *feed;
	const struct system *system;
	struct merge_options options;
	uint8_t *gaps_told;		 /* by image; shared by all queues */
	const struct chunk *chunk, *end; /* those still to be taken */

	struct decoded_trail *decoded;
	const struct trail_event *event; /* the next one */
	const struct run_visit *visit;	 /* the next one; not past `event` */
	bool past_timing;

	uint64_t time;	    /* that perf shows for the last sample */
	uint64_t wake_time; /* of the next sample, once queue_next() has stopped before it */
};

enum queue_result { QUEUE_ENDED, QUEUE_GAVE, QUEUE_WAITS };

/* Sets the first `wake_time`. False if the queue is empty. */
bool queue_start(struct queue *queue);
/* Gives the next item unless it is a sample at @limit or later. An enum queue_result, or a
 * failure. */
int queue_next(struct queue *queue, uint64_t limit, struct hind_error *err, struct merged *out);

/* Samples a visit, on average over the row of visits that ends at @next. At least 1. */
uint64_t samples_per_visit(const struct trail_event *next, bool every_instruction);

#endif
