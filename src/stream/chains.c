#include "stream/chains.h"

#include "stream/lent_stacks.h"

struct chains {
	const struct perf_header *header;
	bool joins_lbr, lends, only_joins;
	struct lbr_stacks lbr;
	struct lent_stacks lent;
	chain_entries entries;
};

static bool any_event(const struct recording *recording, bool (*test)(const struct perf_attr *))
{
	if (recording->file)
		vec_for_each(event, &perf_file_header(recording->file)->events)
			if (test(&(*event)->attr))
				return true;
	return false;
}

static bool borrows_for_chain(const struct perf_attr *attr)
{
	return borrows_stack(attr) && (attr->sample_type & SAMPLE_CALLCHAIN);
}

bool chains_may_change(const struct recording *recording)
{
	return (any_event(recording, has_lbr_call_stack) || any_event(recording, borrows_stack)) &&
	       perf_file_record_count(recording->file, RECORD_SAMPLE);
}

static int lend_stacks(const struct recording *recording, const struct chain_options *options,
		       struct progress progress, struct hind_error *err, struct chains *chains)
{
	bool has_trace = recording->has_pt && recording->pt.has_branches && !recording->pt.timeless;
	chains->lends = has_trace && !options->ignores_trace;
	if (chains->lends)
		TRY(lend_traced_stacks(recording, progress, err, &chains->lent));
	if (!options->estimate_age)
		return 0;

	if (!any_event(recording, has_lbr_call_stack))
		return chains->lends ? 0
				     : fail(err, HIND_ERR_UNSUPPORTED,
					    "%s has no LBR call stacks to estimate from; "
					    "record with -e TRACEPOINT --call-graph lbr",
					    recording->name);
	chains->lends = true;
	return lend_estimated_stacks(recording, options->estimate_age, err, &chains->lent);
}

int chains_open(const struct recording *recording, const struct chain_options *options,
		struct progress progress, struct hind_error *err, struct chains **out)
{
	struct chains *chains = calloc(1, sizeof(*chains));
	if (!chains)
		return fail_memory(err);
	chains->header = recording_header(recording);
	chains->only_joins = options->only_joins;
	chains->joins_lbr = !options->keeps_lbr && any_event(recording, has_lbr_call_stack);
	if (options->stitches_lbr && recording->file)
		chains->lbr.registers = lbr_register_count(perf_file_header(recording->file));

	int status = 0;
	if (any_event(recording, options->only_joins ? borrows_for_chain : borrows_stack) &&
	    perf_file_record_count(recording->file, RECORD_SAMPLE))
		status = lend_stacks(recording, options, progress, err, chains);
	if (status < 0 || (!chains->joins_lbr && !chains->lends)) {
		chains_close(chains);
		chains = NULL;
	}
	*out = chains;
	return status;
}

void chains_close(struct chains *chains)
{
	if (!chains)
		return;
	lbr_stacks_free(&chains->lbr);
	lent_stacks_free(&chains->lent);
	vec_free(&chains->entries);
	free(chains);
}

bool chains_cover(const struct chains *chains, const struct perf_event *event)
{
	if (!chains || !chains->lends)
		return false;
	const struct perf_attr *recorded = &chains->header->events.items[event->index]->attr;
	return chains->only_joins ? borrows_for_chain(recorded) : borrows_stack(recorded);
}

static bool join_lbr(struct chains *chains, const struct thread *thread,
		     const struct perf_sample *sample)
{
	/* Without the marker, as in a kernel thread, the registers hold another thread's calls. */
	if (chain_kernel_length(sample) == sample->callchain_count)
		return true;
	const struct lbr_stack *stack = lbr_stacks_add(&chains->lbr, thread, sample);
	return stack && chain_add_kernel(&chains->entries, sample) &&
	       chain_add_calls(&chains->entries, stack->calls.items, stack->calls.count);
}

static bool join_lent(struct chains *chains, uint64_t sequence, const struct perf_sample *sample)
{
	uint32_t stack = lent_stack_of(&chains->lent, sequence);
	if (stack == EMPTY_STACK && sample->callchain_count)
		return true;
	if (!chain_add_kernel(&chains->entries, sample))
		return false;
	if (stack != EMPTY_STACK)
		return lent_stacks_read(&chains->lent, stack, &chains->entries);
	return !sample_user_ip(sample) || vec_push(&chains->entries, sample->ip);
}

int chains_complete(struct chains *chains, uint64_t sequence, const struct thread *thread,
		    struct perf_sample *sample, struct hind_error *err)
{
	if (!chains)
		return 0;
	bool fits = true;
	chains->entries.count = 0;
	if (chains->joins_lbr && has_lbr_call_stack(&sample->event->attr))
		fits = join_lbr(chains, thread, sample);
	else if (chains_cover(chains, sample->event))
		fits = join_lent(chains, sequence, sample);

	if (chains->entries.count) {
		sample->callchain = chains->entries.items;
		sample->callchain_count = chains->entries.count;
	}
	return fits ? 0 : fail_memory(err);
}
