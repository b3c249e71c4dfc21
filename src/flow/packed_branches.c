#include "flow/packed_branches.h"

void pack_branches(struct run *run)
{
	struct branch_group *first = (struct branch_group *)run - 1;
	uint64_t entry = first->entry = run->blocks[0]->ip;

	first->count = run->branches;
	for (unsigned taken = run->taken, number = 0; taken; taken &= taken - 1, number++) {
		unsigned index = __builtin_ctz(taken), place = number % BRANCHES_IN_GROUP;
		struct branch_group *group = first - number / BRANCHES_IN_GROUP;
		bool stays = index + 1 < run->count;
		uint64_t from = block_last_ip(run->blocks[index]);
		uint64_t to = stays ? run->blocks[index + 1]->ip : entry;
		uint16_t flags = branch_flags_of(run->blocks[index]->class);

		if (((from ^ entry) | (to ^ entry)) > UINT32_MAX || flags > UINT8_MAX)
			first->count = BRANCHES_DO_NOT_FIT;
		group->ips[place].from = (uint32_t)from;
		group->ips[place].to = (uint32_t)to;
		group->flags[place] = (uint8_t)flags;
		first->open += stays;
	}
}
