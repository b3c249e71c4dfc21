/* Workers that turn a recording's chunks into trails, each with a graph of its own. */
#ifndef DECODE_DECODER_H
#define DECODE_DECODER_H

#include "base/thread_pool.h"
#include "flow/trail.h"
#include "recording/recording.h"

struct decoder_worker;
struct pt_flow;

struct decoder {
	const struct recording *recording;
	struct trail_wants wants;
	struct thread_pool *pool; /* free for the caller's tasks too */
	unsigned worker_count;
	struct decoder_worker *workers;
};

int decoder_init(struct decoder *decoder, const struct recording *recording,
		 struct trail_wants wants, struct hind_error *err);
/* Waits for running tasks. Also fit for a decoder that is all zero or failed to start. */
void decoder_deinit(struct decoder *decoder);

/* Decodes the next trail of @chunk into @trail, on the calling @worker. *@flow is NULL before the
 * chunk's first trail, and again after its last or after a failure. */
int decoder_step(const struct decoder *decoder, unsigned worker, const struct chunk *chunk,
		 struct pt_flow **flow, struct hind_error *err, struct trail *trail);
/* For a chunk that is not decoded to its end. Accepts NULL. */
void decoder_abandon(struct pt_flow *flow);

/* Called on @worker's thread. One chunk's trails come in order, on one worker. */
typedef int trail_visitor(void *context, unsigned worker, const struct chunk *chunk,
			  const struct trail *trail, struct hind_error *err);

/* Decodes all chunks, in no particular order. */
int decoder_visit_all(const struct decoder *decoder, trail_visitor *visitor, void *context,
		      struct progress progress, struct hind_error *err);

#endif
