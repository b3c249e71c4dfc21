#include "samples/branch_counts.h"

#include "samples/samples.h"

static int check_for_history(const struct recording *recording, struct hind_error *err)
{
	const struct perf_header *header = recording_header(recording);
	bool has_call_stacks = false;

	for (size_t i = 0; header && i < header->events.count; i++) {
		const struct perf_attr *attr = &header->events.items[i]->attr;
		if (has_branch_history(attr))
			return 0;
		has_call_stacks |= (attr->sample_type & SAMPLE_BRANCH_STACK) != 0;
	}
	return fail(err, HIND_ERR_UNSUPPORTED,
		    "%s has %s; record with -b, with Intel PT or with --translate", recording->name,
		    has_call_stacks ? "LBR call stacks, which do not say which branches were taken"
				    : "no branch stacks and no trace of branches");
}

struct stack_counter {
	struct edge_counts *counts;
	bool may_repeat;
};

static int count_sample(void *context, const struct item *item, struct hind_error *err)
{
	const struct stack_counter *counter = context;
	if (!has_branch_history(&item->sample.event->attr))
		return 0;
	return edge_counts_add_stack(counter->counts, &item->sample, &item->context.space,
				     counter->may_repeat, err);
}

int branch_counts_take(const struct recording *recording, const struct filter *filter,
		       struct progress progress, struct hind_error *err, struct edge_counts *counts,
		       struct tally *tally)
{
	if (recording->has_flow && recording->trace.has_branches) {
		TRY(trace_edges_count(recording, filter, progress, err, counts, tally));
	} else {
		TRY(check_for_history(recording, err));
		struct source_options options = { .filter = filter, .progress = progress };
		struct stack_counter counter = { .counts = counts,
						 .may_repeat = repeats_newest_branch(
							 recording_header(recording)) };
		TRY(samples_visit_all(recording, &options, count_sample, &counter, err, tally));
		TRY(edge_counts_finish_stacks(counts, err));
	}
	edge_counts_sort(counts);
	return 0;
}
