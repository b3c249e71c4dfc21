#include "lbr/edges.h"

#include "base/prefix.h"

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
	sum->loops |= link->loops;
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

/* As perf 7.2 makes them for --itrace=l: the sampled branch, taken or not, with its latency for
 * cycles; and then an entry that has only the target of the last taken one. */
static bool is_made_from_spe(const struct perf_attr *attr)
{
	uint64_t fields = SAMPLE_DATA_SRC | SAMPLE_WEIGHT;
	return attr->branch_sample_type == BRANCH_SAMPLE_HW_INDEX && attr->type == EVENT_HARDWARE &&
	       (attr->sample_type & fields) == fields;
}

bool repeats_newest_branch(const struct perf_header *header)
{
	static const char family[] = "GenuineIntel,6,";
	/* Those with Skylake's core, up to Cascade Lake and Comet Lake. */
	static const uint8_t models[] = { 78, 85, 94, 142, 158, 165, 166 };

	if (!header->cpuid || !has_prefix(header->cpuid, family))
		return false;
	unsigned long model = strtoul(header->cpuid + strlen(family), NULL, 10);
	return model <= UINT8_MAX && memchr(models, (int)model, sizeof(models));
}

static bool equals_older_entry(const struct perf_sample *sample, size_t at)
{
	const struct perf_branch *branch = &sample->branches[at];
	return at + 1 < sample->branch_count && branch[0].from == branch[1].from &&
	       branch[0].to == branch[1].to;
}

int edge_counts_add_stack(struct edge_counts *counts, const struct perf_sample *sample,
			  const struct space *space, bool may_repeat, struct hind_error *err)
{
	bool adjoin = has_every_branch(&sample->event->attr);
	bool from_spe = is_made_from_spe(&sample->event->attr);
	struct links *edges = &counts->edges, *ranges = &counts->ranges;
	struct image_offset landing = { 0 };

	if (from_spe && !counts->spe_event)
		counts->spe_event = sample->event;
	if (from_spe && counts->spe_event != sample->event)
		return 0;
	counts->stacks += sample->branch_count > 0;
	for (size_t at = sample->branch_count; at--;) {
		const struct perf_branch *branch = &sample->branches[at];
		/* It lies within the range that the next taken branch ends. */
		if (branch->not_taken)
			continue;
		bool repeats = equals_older_entry(sample, at);
		struct link link = {
			.from = image_offset_of(space_find(space, branch->from), branch->from),
			.to = image_offset_of(space_find(space, branch->to), branch->to),
			.count = 1,
			.predicted = branch->predicted && !branch->mispredicted,
			.mispredicted = branch->mispredicted,
			.cycles = from_spe ? 0 : branch->cycles,
			.timed = !from_spe && branch->cycles,
			.loops = repeats && at,
		};
		if (repeats && !at) {
			/* Only another taken branch leads back to one that goes forward. */
			if (adjoin && link.from.image && link.from.image == link.to.image &&
			    branch->from < branch->to)
				break;
			edges = may_repeat ? &counts->repeated_edges : edges;
			ranges = may_repeat ? &counts->repeated_ranges : ranges;
		}
		/* Old kernels report the registers that are not in use yet. */
		if ((branch->from || (branch->to && !from_spe)) && !links_add(edges, &link))
			return fail_memory(err);

		struct image_offset target = link.to;
		link.to = link.from;
		link.from = landing;
		if (adjoin && landing.image && landing.image == link.to.image &&
		    landing.offset <= link.to.offset && !links_add(ranges, &link))
			return fail_memory(err);
		landing = target;
	}
	return 0;
}

static bool edge_loops(const struct links *edges, struct image_offset from, struct image_offset to)
{
	uint64_t position = table_number(
		&edges->positions, table_number(&edges->sites, (uintptr_t)from.image, from.offset),
		table_number(&edges->sites, (uintptr_t)to.image, to.offset));
	return position && edges->list.items[position - 1].loops;
}

int edge_counts_finish_stacks(struct edge_counts *counts, struct hind_error *err)
{
	vec_for_each(edge, &counts->repeated_edges.list)
		if (edge_loops(&counts->edges, edge->from, edge->to) &&
		    !links_add(&counts->edges, edge))
			return fail_memory(err);
	vec_for_each(range, &counts->repeated_ranges.list)
		if (edge_loops(&counts->edges, range->to, range->from) &&
		    !links_add(&counts->ranges, range))
			return fail_memory(err);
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

static void links_free(struct links *links)
{
	drop_index(links);
	vec_free(&links->list);
}

void edge_counts_free(struct edge_counts *counts)
{
	links_free(&counts->edges);
	links_free(&counts->ranges);
	links_free(&counts->repeated_edges);
	links_free(&counts->repeated_ranges);
}
