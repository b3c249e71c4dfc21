/* Workers that turn a recording's chunks into trails. */
#ifndef DECODE_DECODER_H
#define DECODE_DECODER_H

#include "base/thread_pool.h"
#include "flow/trail.h"
#include "recording/recording.h"

struct decoder_code;
struct decoder_worker;
struct pt_flow;
struct pt_shared_graph;

/* The decoded code of one recording, which outlives a pass over it. Passes on any threads may
 * share one, and it keeps the kind that the latest has wanted. */
struct decode_session {
	pthread_mutex_t lock;
	struct pt_shared_graph *graph;
};

void decode_session_init(struct decode_session *session);
/* Frees the code once no pass uses it. A later pass decodes it again. */
void decode_session_forget(struct decode_session *session);
void decode_session_deinit(struct decode_session *session);

struct decoder {
	const struct recording *recording;
	struct trail_wants wants;
	struct thread_pool *pool; /* free for the caller's tasks too */
	unsigned worker_count;
	struct decoder_worker *workers;
	struct decode_session *session; /* the caller's, or NULL */
	struct decoder_code *code;	/* what its workers share */
};

/* Without a @session, the decoded code goes with the decoder. */
int decoder_init(struct decoder *decoder, const struct recording *recording,
		 struct decode_session *session, struct trail_wants wants, struct hind_error *err);
/* Waits for running tasks. Also fit for a decoder that is all zero or failed to start. */
void decoder_deinit(struct decoder *decoder);

/* `flow` is NULL before the chunk's first trail, and again after its last or after a failure. */
struct chunk_decoding {
	const struct chunk *chunk;
	struct pt_flow *flow;
	struct trail *trail;
};

enum { MOST_INTERLEAVED = 12 };

/* Whether the code has turned out so large that a worker gets through that many chunks together
 * much sooner than one after the other. */
bool decoder_interleaves(const struct decoder *decoder);

/* Decodes the next trail of each of @count chunks, on the calling @worker. */
int decoder_step(const struct decoder *decoder, unsigned worker, struct chunk_decoding *decodings,
		 size_t count, struct hind_error *err);
/* For a chunk that is not decoded to its end. Accepts NULL. */
void decoder_abandon(struct pt_flow *flow);

/* Called on @worker's thread. One chunk's trails come in order, on one worker. */
typedef int trail_visitor(void *context, unsigned worker, const struct chunk *chunk,
			  const struct trail *trail, struct hind_error *err);

/* For a reader that picks its few chunks as it goes. It decodes on the calling thread, as worker 0,
 * so the decoder must have no tasks running. */
int decoder_visit_chunk(const struct decoder *decoder, const struct chunk *chunk,
			trail_visitor *visitor, void *context, struct hind_error *err);
/* Decodes all chunks, in no particular order. */
int decoder_visit_all(const struct decoder *decoder, trail_visitor *visitor, void *context,
		      struct progress progress, struct hind_error *err);

#endif
