/* A run's taken branches, ready to be copied, for a reader that wants every one and has no time to
 * visit blocks. They lie in front of each run, the first group nearest. */
#ifndef FLOW_PACKED_BRANCHES_H
#define FLOW_PACKED_BRANCHES_H

#include "flow/code_store.h"

enum { BRANCHES_IN_GROUP = 6, BRANCHES_DO_NOT_FIT = UINT8_MAX };

/* What it does not use is 0. */
struct branch_group {
	struct {
		uint32_t from, to; /* the upper halves are those of `entry` */
	} ips[BRANCHES_IN_GROUP];
	uint8_t flags[BRANCHES_IN_GROUP];

	/* These are only in the first group. */
	uint8_t count;	/* in all groups; or BRANCHES_DO_NOT_FIT, and then visit the blocks */
	uint8_t open;	/* the one that leaves the run, and so lacks its `to`; or `count` */
	uint64_t entry; /* the run's first address */
};
_Static_assert(sizeof(struct branch_group) == 64, "most runs need one cache line's worth");

/* Every run has a first group. */
static inline const struct branch_group *packed_branches_of(const struct run *run)
{
	return (const struct branch_group *)run - 1;
}

extern const struct run_annotator branch_packer;

#endif
