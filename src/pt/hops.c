#include "pt/hops.h"

void hops_write(struct run *run)
{
	struct hop_group *first = (struct hop_group *)run - 1;

	first->entry = run->blocks[0]->ip;
	for (unsigned taken = run->taken, hop = 0; taken; taken &= taken - 1, hop++) {
		unsigned index = __builtin_ctz(taken), place = hop % HOPS_IN_GROUP;
		struct hop_group *group = first - hop / HOPS_IN_GROUP;

		group->ips[place].from = block_last_ip(run->blocks[index]);
		group->flags[place] = branch_flags_of(run->blocks[index]->class);
		first->in_lead += index < run->lead;
		if (index + 1 < run->count) {
			group->ips[place].to = run->blocks[index + 1]->ip;
			first->open++;
		}
	}
}
