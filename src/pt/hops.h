/* A run's taken branches, ready to be copied, for a reader that wants every one and has no time to
 * visit blocks. If a graph keeps them, they lie in front of each run, the first group nearest. */
#ifndef PT_HOPS_H
#define PT_HOPS_H

#include "pt/trail.h"

enum { HOPS_IN_GROUP = 6 };

/* What it does not use is 0. */
struct hop_group {
	struct {
		uint64_t from, to;
	} ips[HOPS_IN_GROUP];
	uint16_t flags[HOPS_IN_GROUP];

	/* These are only in the first group. */
	uint8_t in_lead; /* how many come before blocks[lead] */
	uint8_t open;	 /* the one that leaves the run, and so lacks its `to`; or their number */
	uint64_t entry;	 /* the run's first address */
};

/* Every run has a first group. */
static inline const struct hop_group *run_hops(const struct run *run, unsigned group)
{
	return (const struct hop_group *)run - 1 - group;
}

/* The bytes needed in front of a run with these `taken` bits. */
static inline size_t hops_size(unsigned taken)
{
	size_t count = max_u64(__builtin_popcount(taken), 1);
	return (count + HOPS_IN_GROUP - 1) / HOPS_IN_GROUP * sizeof(struct hop_group);
}

/* Fills them in, where they are zeroed. */
void hops_write(struct run *run);

#endif
