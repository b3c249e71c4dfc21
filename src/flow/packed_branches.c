#include "flow/packed_branches.h"

void pack_branches(struct run *run)
{
	struct branch_group *first = (struct branch_group *)run - 1;
	uint64_t entry = first->entry = run_first_block(run)->ip;

	first->count = run->branches;
	unsigned number = 0;
	for_each_branch(branch, run, run_branches(run)) {
		unsigned place = number % BRANCHES_IN_GROUP;
		struct branch_group *group = first - number++ / BRANCHES_IN_GROUP;
		const struct block *next = run_block_after(run, branch.index);
		uint64_t from = block_last_ip(branch.block), to = next ? next->ip : entry;
		uint16_t flags = branch_flags_of(branch.block->class);

		if (((from ^ entry) | (to ^ entry)) > UINT32_MAX || flags > UINT8_MAX)
			first->count = BRANCHES_DO_NOT_FIT;
		group->ips[place].from = (uint32_t)from;
		group->ips[place].to = (uint32_t)to;
		group->flags[place] = (uint8_t)flags;
		first->open += next != NULL;
	}
}
