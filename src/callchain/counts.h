/* How many call chains had to be completed, and how many of them stayed incomplete. */
#ifndef CALLCHAIN_COUNTS_H
#define CALLCHAIN_COUNTS_H

#include "base/core.h"

/* It bounds the size of a sample's record. */
enum { MOST_DERIVED_FRAMES = 1024 };

struct chain_counts {
	uint64_t unwound; /* from a copied stack */
	uint64_t past_copy, not_followed;
	uint64_t deferred; /* by the kernel, to a later record */
	uint64_t never_came;
	uint64_t derived; /* from a trace, or estimated */
	uint64_t too_deep;
};

static inline void chain_counts_add(struct chain_counts *sum, struct chain_counts more)
{
	sum->unwound += more.unwound;
	sum->past_copy += more.past_copy;
	sum->not_followed += more.not_followed;
	sum->deferred += more.deferred;
	sum->never_came += more.never_came;
	sum->derived += more.derived;
	sum->too_deep += more.too_deep;
}

#endif
