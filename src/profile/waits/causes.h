/* Why a wait took so long: what its waker was doing meanwhile, and whom that one waited for. */
#ifndef PROFILE_WAITS_CAUSES_H
#define PROFILE_WAITS_CAUSES_H

#include "profile/waits/stacks.h"

/* A row of a call tree. */
struct meanwhile_path {
	const struct function *function;
	uint32_t depth; /* from 0 */
	struct weight total, self;
};

enum meanwhile_state {
	MEANWHILE_NOT_SOUGHT,
	MEANWHILE_BRIEF,      /* the waker hardly ran; or there is none */
	MEANWHILE_UNRECORDED, /* there is no trace of it, and no sample */
	MEANWHILE_TOO_LONG,   /* to be decoded again unasked */
	MEANWHILE_TRACED,
	MEANWHILE_SAMPLED,
};

/* The first link of a chain is the wait to be explained. Each next one is a wait of the last one's
 * waker, which took up much of the same time. */
struct wait_link {
	struct wait wait;
	uint64_t overlap;	     /* with all those before it */
	uint64_t real_from, real_to; /* the part of that in which its waker may have run */
	uint64_t from, to;	     /* the same on the waker's clock, once it has been sought */
	uint8_t state;		     /* enum meanwhile_state */
	struct weight whole;	     /* what the waker spent then */
	uint64_t recorder_time;	     /* that it lost beside that */
	/* Its heavy paths, from the innermost function that has both those and the waking. */
	VEC(struct meanwhile_path) paths;
};

typedef VEC(struct wait_link) wait_chain;

/* Whether its waker was only woken in turn, so that it says nothing of why the first was long. */
static inline bool wait_link_only_hands_on(const wait_chain *chain, const struct wait_link *link)
{
	return link->state == MEANWHILE_BRIEF && link > chain->items && link < vec_last(chain);
}

/* The waits that chains are made from. One that is too short to be among them ends its chain. */
enum { WAITS_KEPT_FOR_CHAINS = 1 << 16 };

/* Starts @out with @wait, and goes on through @others, which are finished, and may be NULL. */
int wait_chain_follow(const struct wait *wait, const struct longest_waits *others,
		      struct hind_error *err, wait_chain *out);
void wait_chain_free(wait_chain *chain);

struct cause_search {
	const struct recording *recording;
	const struct profile_options *options; /* of the profile's passes */
	struct profile *profile;	       /* with its checkpoints */
	struct call_tree *stacks;
	VEC(struct wait_link *) links; /* the most wanted first */
};

void cause_search_free(struct cause_search *search);
int cause_search_add(struct cause_search *search, wait_chain *chain, struct hind_error *err);
/* For links that were found without stacks. */
int cause_search_find_stacks(struct cause_search *search, struct hind_error *err);
/* Finds what the wakers did meanwhile. In all it decodes little more than the trace once. */
int cause_search_look_inside(struct cause_search *search, struct hind_error *err);

#endif
