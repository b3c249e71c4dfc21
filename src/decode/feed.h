/* Hands a recording's trails to one reader, while the workers decode those it will ask for next. */
#ifndef DECODE_FEED_H
#define DECODE_FEED_H

#include "recording/filter.h"
#include "decode/tally.h"

struct feed;

/* A trail, on loan from a feed. */
struct piece {
	struct task task;
	struct trail trail;
	const struct chunk *chunk;
	bool ends_chunk;
	void *digest; /* see struct digester */

	/* The rest is the feed's own. */
	struct feed *feed;
	struct pt_flow *flow;
	unsigned holders;
	struct piece *next_spare;
	int status;
	struct hind_error err;
};

/* Work on each trail that needs no order, and so is done by the worker that decoded it. */
struct digester {
	/* `piece->digest` is NULL, or what an earlier call left there, to be used again. */
	int (*digest)(void *context, unsigned worker, struct piece *piece, struct hind_error *err);
	void (*free_digest)(void *digest);
	void *context;
	bool replaces_trail; /* the reader needs only the digest, and gets an empty trail */
};

struct feed_options {
	struct pt_wants wants;
	struct digester digester;    /* may be all zero */
	const struct filter *filter; /* chunks outside its times and CPUs are left out */
	struct progress progress;
};

int feed_open(const struct recording *recording, const struct feed_options *options,
	      struct hind_error *err, struct feed **out);
/* Frees the pieces too. The caller's own tasks must have ended. Accepts NULL. */
void feed_close(struct feed *feed);

struct crew *feed_pool(const struct feed *feed);
bool feed_includes(const struct feed *feed, const struct chunk *chunk);

/* The next piece of @chunk. It is fastest to ask for chunks in order of time. */
int feed_take(struct feed *feed, const struct chunk *chunk, struct hind_error *err,
	      struct piece **out);
void piece_hold(struct piece *piece);
/* Undoes feed_take() or piece_hold(). Accepts NULL. */
void piece_release(struct piece *piece);

/* Adds what all workers have decoded to @tally. Call it once, after the last piece. */
int feed_tally(struct feed *feed, struct hind_error *err, struct tally *tally);

#endif
