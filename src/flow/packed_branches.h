/* A run's taken branches, ready to be copied, for a reader that wants every one and has no time to
 * visit blocks. If a graph keeps them, they lie in front of each run, the first group nearest. */
#ifndef FLOW_PACKED_BRANCHES_H
#define FLOW_PACKED_BRANCHES_H

#include "flow/trail.h"

enum { HOPS_IN_GROUP = 6, HOPS_DO_NOT_FIT = UINT8_MAX };

/* What it does not use is 0. */
struct hop_group {
	struct {
		uint32_t from, to; /* the upper halves are those of `entry` */
	} ips[HOPS_IN_GROUP];
	uint8_t flags[HOPS_IN_GROUP];

	/* These are only in the first group. */
	uint8_t count;	/* in all groups; or HOPS_DO_NOT_FIT, and then visit the blocks */
	uint8_t open;	/* the one that leaves the run, and so lacks its `to`; or `count` */
	uint64_t entry; /* the run's first address */
};
_Static_assert(sizeof(struct hop_group) == 64, "most runs need one cache line's worth");

/* Every run has a first group. */
static inline const struct hop_group *run_hops(const struct run *run)
{
	return (const struct hop_group *)run - 1;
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
