#include "flow/packed_branches.h"

enum { MOST_GROUPS = (RUN_MOST_BLOCKS + BRANCHES_IN_GROUP - 1) / BRANCHES_IN_GROUP };

static void pack_branches(void *context, unsigned worker, struct code_store *store,
			  const struct run *run, struct text *out)
{
	(void)context;
	(void)worker;
	(void)store;
	struct branch_group groups[MOST_GROUPS] = { 0 }, *first = &groups[MOST_GROUPS - 1];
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
	size_t further = number ? (number - 1) / BRANCHES_IN_GROUP : 0;
	text_bytes(out, first - further, (further + 1) * sizeof(*first));
}

const struct run_annotator branch_packer = { .annotate = pack_branches };
