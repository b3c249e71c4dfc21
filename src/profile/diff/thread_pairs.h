/* Which thread of one run is which of another. Ids and the order of running differ from run to run,
 * but a thread is always the same child of the same parent. */
#ifndef PROFILE_DIFF_THREAD_PAIRS_H
#define PROFILE_DIFF_THREAD_PAIRS_H

#include "profile/diff/sides.h"
#include "profile/diff/thread_walk.h"

struct thread_pair {
	const struct thread *threads[SIDES]; /* one may be NULL */
};

typedef VEC(struct thread_pair) thread_pairs;

/* Of the threads that ran and that each side's filter accepts, by their last names. */
int thread_pairs_make(const struct walked_trace traces[SIDES], const struct filter filters[SIDES],
		      struct hind_error *err, thread_pairs *out);

static inline void thread_pairs_free(thread_pairs *pairs)
{
	vec_free(pairs);
}

#endif
