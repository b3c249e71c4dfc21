/* Adds up the counts of taken branches, and of the code between them. */
#include "profile/sum/results.h"
#include "profile/sum/sum.h"
#include "samples/branch_counts.h"

static bool add_links(struct kept_builds *builds, const struct links *part, struct links *links)
{
	vec_for_each(own, &part->list) {
		struct link link = *own;
		link.from = kept_site(builds, own->from);
		link.to = kept_site(builds, own->to);
		if (!links_add(links, &link))
			return false;
	}
	return true;
}

static int add_counts(struct kept_builds *builds, const struct edge_counts *part,
		      struct hind_error *err, struct edge_counts *counts)
{
	counts->stacks += part->stacks;
	return add_links(builds, &part->edges, &counts->edges) &&
			       add_links(builds, &part->ranges, &counts->ranges)
		       ? 0
		       : fail_memory(err);
}

static const char *source_of(const struct recording *recording)
{
	return recording->has_flow && recording->trace.has_branches ? "a trace of every branch"
								    : "samples";
}

static int add_part(void *counts, struct sum_part *part, struct hind_error *err)
{
	AUTO(edge_counts_free) struct edge_counts own = { 0 };
	const char *source = source_of(part->recording), *usual = source_of(part->sum->first);

	if (strcmp(source, usual) != 0)
		return sum_refuse_unlike(part, source, usual, "read each kind on its own", err);
	TRY(branch_counts_take(part->recording, part->options.filter, part->options.progress, err,
			       &own, &part->tally));
	return add_counts(&part->sum->builds, &own, err, counts);
}

int branch_counts_take_any(const struct recording *recording, const struct profile_options *options,
			   struct hind_error *err, struct edge_counts *counts, struct tally *tally)
{
	struct recording_sum *sum = recording->sum;
	if (!sum)
		return branch_counts_take(recording, options->filter, options->progress, err,
					  counts, tally);

	AUTO(edge_counts_free) struct edge_counts in_any_copy = { 0 };
	TRY(sum_visit(sum, options, (struct part_adder){ .add = add_part, .context = &in_any_copy },
		      err));
	edge_counts_sort(&in_any_copy);
	TRY(add_counts(&sum->builds, &in_any_copy, err, counts));
	edge_counts_sort(counts);
	return kept_builds_check(&sum->builds, err);
}
