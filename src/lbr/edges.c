#include "lbr/edges.h"

bool links_add(struct links *links, const struct link *link)
{
	uint64_t from = table_intern(&links->sites, (uintptr_t)link->from.image, link->from.offset);
	uint64_t to = table_intern(&links->sites, (uintptr_t)link->to.image, link->to.offset);
	uint64_t position = from && to && vec_reserve(&links->list, 1)
				    ? table_intern(&links->positions, from, to)
				    : 0;
	if (!position)
		return false;
	if (position > links->list.count)
		return vec_push(&links->list, *link);

	struct link *sum = &links->list.items[position - 1];
	sum->count += link->count;
	sum->predicted += link->predicted;
	sum->mispredicted += link->mispredicted;
	sum->cycles += link->cycles;
	sum->timed += link->timed;
	return true;
}

bool has_branch_history(const struct perf_attr *attr)
{
	return (attr->sample_type & SAMPLE_BRANCH_STACK) &&
	       !(attr->branch_sample_type & BRANCH_SAMPLE_CALL_STACK);
}

/* Under a filter such as perf record -j any_call, the code between two entries is not straight. */
static bool has_every_branch(const struct perf_attr *attr)
{
	return (attr->branch_sample_type & BRANCH_SAMPLE_ANY) ||
	       !(attr->branch_sample_type & BRANCH_SAMPLE_SOME_KINDS);
}

int edge_counts_add_stack(struct edge_counts *counts, const struct perf_sample *sample,
			  const struct space *space, struct hind_error *err)
{
	bool adjoin = has_every_branch(&sample->event->attr);
	struct image_offset landing = { 0 };

	counts->stacks += sample->branch_count > 0;
	for (size_t left = sample->branch_count; left; left--) {
		const struct perf_branch *branch = &sample->branches[left - 1];
		struct link link = {
			.from = image_offset_of(space_find(space, branch->from), branch->from),
			.to = image_offset_of(space_find(space, branch->to), branch->to),
			.count = 1,
			.predicted = branch->predicted && !branch->mispredicted,
			.mispredicted = branch->mispredicted,
			.cycles = branch->cycles,
			.timed = branch->cycles > 0,
		};
		/* Old kernels report the registers that are not in use yet. */
		if ((branch->from || branch->to) && !links_add(&counts->edges, &link))
			return fail_memory(err);

		struct image_offset target = link.to;
		link.to = link.from;
		link.from = landing;
		if (adjoin && landing.image && landing.image == link.to.image &&
		    landing.offset <= link.to.offset && !links_add(&counts->ranges, &link))
			return fail_memory(err);
		landing = target;
	}
	return 0;
}

static int compare_image_offsets(struct image_offset a, struct image_offset b)
{
	if (a.image == b.image)
		return compare_u64(a.offset, b.offset);
	if (!a.image || !b.image)
		return a.image ? -1 : 1;
	return compare_u64(image_describe(a.image)->index, image_describe(b.image)->index);
}

static int compare_links(const void *a, const void *b)
{
	const struct link *first = a, *second = b;
	int order = compare_image_offsets(first->from, second->from);
	return order ? order : compare_image_offsets(first->to, second->to);
}

static void drop_index(struct links *links)
{
	table_free(&links->sites);
	table_free(&links->positions);
}

void edge_counts_sort(struct edge_counts *counts)
{
	drop_index(&counts->edges);
	drop_index(&counts->ranges);
	vec_sort(&counts->edges.list, compare_links);
	vec_sort(&counts->ranges.list, compare_links);
}

void edge_counts_free(struct edge_counts *counts)
{
	drop_index(&counts->edges);
	drop_index(&counts->ranges);
	vec_free(&counts->edges.list);
	vec_free(&counts->ranges.list);
}
