/* Hands a recording's trails to one reader, while the workers decode those it will ask for next. */
#ifndef DECODE_FEED_H
#define DECODE_FEED_H

#include "decode/tally.h"
#include "recording/filter.h"

struct feed;

/* A trail that a feed has decoded. It goes back to the feed with its last holder. */
struct decoded_trail {
	struct trail trail;
	const struct chunk *chunk;
	bool ends_chunk;
	void *summary;	      /* see struct summarizer */
	bool extends_summary; /* which has the trail before this one */

	/* The rest is the feed's own. */
	struct feed *feed;
	struct pt_flow *flow;
	unsigned holders;
	struct decoded_trail *next_spare;
	struct decoding_batch *batch;
};

/* Work on each trail that needs no order, and so is done by the worker that decoded it. */
struct summarizer {
	/* `decoded->summary` is NULL, or what an earlier call left there, to be used again. */
	int (*summarize)(void *context, unsigned worker, struct decoded_trail *decoded,
			 struct hind_error *err);
	void (*free_summary)(void *summary);
	void *context;
	/* The reader needs only the summary, and gets an empty trail. One summary may then be of
	 * several short trails of a chunk. */
	bool replaces_trail;
};

struct feed_options {
	struct trail_wants wants;
	struct summarizer summarizer; /* may be all zero */
	const struct filter *filter;  /* chunks outside its times and CPUs are left out */
	const struct chunk *const *first_chunks; /* by queue; earlier ones are left out. Or NULL */
	struct decode_session *session;		 /* or NULL */
	struct progress progress;
};

int feed_open(const struct recording *recording, const struct feed_options *options,
	      struct hind_error *err, struct feed **out);
/* Frees the trails too. The caller's own tasks must have ended. Accepts NULL. */
void feed_close(struct feed *feed);

struct thread_pool *feed_pool(const struct feed *feed);
bool feed_includes(const struct feed *feed, const struct chunk *chunk);

/* The next trail of @chunk. It is fastest to ask for chunks in order of time. */
int feed_take(struct feed *feed, const struct chunk *chunk, struct hind_error *err,
	      struct decoded_trail **out);
void decoded_hold(struct decoded_trail *decoded);
/* Undoes feed_take() or decoded_hold(). Accepts NULL. */
void decoded_release(struct decoded_trail *decoded);

/* Adds what all workers have decoded to @tally. Call it once, after the last trail. */
int feed_tally(struct feed *feed, struct hind_error *err, struct tally *tally);

#endif
