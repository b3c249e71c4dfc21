#include "samples/chains/chains.h"

#include "samples/chains/deferred_chains.h"
#include "samples/chains/derived.h"
#include "unwind/unwinder.h"

struct chains {
	const struct recording *recording;
	bool joins_lbr, derives, only_joins;
	struct unwinder *unwinder; /* or NULL */
	struct lbr_stacks lbr;
	struct derived_stacks derived;
	struct chain_counts counts; /* of those */
	chain_entries entries;
};

/* Where the kernel has no switch records, perf adds sched_switch to a trace of its own accord. */
static bool is_sideband(const struct recording *recording, const struct perf_event *event)
{
	return recording->trace.has_switches && strcmp(event->name, "sched:sched_switch") == 0 &&
	       !perf_file_record_count(recording->file, RECORD_SWITCH) &&
	       !perf_file_record_count(recording->file, RECORD_SWITCH_CPU_WIDE);
}

static bool wants_stack(const struct recording *recording, const struct perf_event *event,
			bool only_joins)
{
	return needs_derived_stack(&event->attr) &&
	       ((event->attr.sample_type & SAMPLE_CALLCHAIN) ||
		(!only_joins && !is_sideband(recording, event)));
}

static bool any_wants_stack(const struct recording *recording, bool only_joins)
{
	if (recording->file && perf_file_record_count(recording->file, RECORD_SAMPLE))
		vec_for_each(event, &recording_header(recording)->events)
			if (wants_stack(recording, *event, only_joins))
				return true;
	return false;
}

static bool has_lbr_call_stacks(const struct recording *recording)
{
	if (recording->file)
		vec_for_each(event, &recording_header(recording)->events)
			if (has_lbr_call_stack(&(*event)->attr))
				return true;
	return false;
}

static bool trace_has_stacks(const struct recording *recording)
{
	return recording->has_flow && recording->trace.has_branches && !recording->trace.timeless;
}

bool chains_are_wanted(const struct recording *recording)
{
	return any_wants_stack(recording, false);
}

bool chains_are_stored_apart(const struct recording *recording)
{
	return has_stacks_to_unwind(recording_header(recording)) ||
	       has_deferred_chains(recording->file);
}

bool chains_may_change(const struct recording *recording)
{
	return has_lbr_call_stacks(recording) || chains_are_wanted(recording) ||
	       chains_are_stored_apart(recording);
}

bool chains_need_source(const struct recording *recording, const struct chain_options *options)
{
	bool derives =
		options->estimate_age || (trace_has_stacks(recording) && !options->ignores_trace);
	return options->stitches_lbr || (derives && chains_are_wanted(recording)) ||
	       chains_are_stored_apart(recording);
}

const char *chains_advice(const struct recording *recording, const struct chain_options *options)
{
	if (options->stitches_lbr &&
	    !(recording->file && lbr_register_count(recording_header(recording))))
		return "--stitch-lbr does nothing here: it needs LBR call stacks with the hardware's "
		       "index and depth, as Linux and perf 5.8 or later record them";
	if (!chains_are_wanted(recording) || trace_has_stacks(recording) || options->estimate_age)
		return NULL;
	if (has_lbr_call_stacks(recording))
		return "the kernel refuses LBR on tracepoints and software events; "
		       "--estimate-stacks estimates their stacks from the LBR samples around them";
	return recording->has_flow && recording->trace.timeless
		       ? "the trace has no times, so it cannot give samples their call stacks"
		       : NULL;
}

static int derive_stacks(const struct recording *recording, const struct chain_options *options,
			 struct progress progress, struct hind_error *err, struct chains *chains)
{
	chains->derives = trace_has_stacks(recording) && !options->ignores_trace;
	if (chains->derives)
		TRY(derive_traced_stacks(recording, progress, err, &chains->derived));
	if (!options->estimate_age)
		return 0;

	if (!has_lbr_call_stacks(recording))
		return chains->derives ? 0
				       : fail(err, HIND_ERR_UNSUPPORTED,
					      "%s has no LBR call stacks to estimate from; "
					      "record with -e TRACEPOINT --call-graph lbr",
					      recording->name);
	chains->derives = true;
	return derive_estimated_stacks(recording, options->estimate_age, err, &chains->derived);
}

int chains_open(const struct recording *recording, const struct chain_options *options,
		struct progress progress, struct hind_error *err, struct chains **out)
{
	struct chains *chains = calloc(1, sizeof(*chains));
	if (!chains)
		return fail_memory(err);
	chains->recording = recording;
	chains->only_joins = options->only_joins;
	chains->joins_lbr = !options->keeps_lbr && has_lbr_call_stacks(recording);
	if (options->stitches_lbr && recording->file)
		chains->lbr.registers = lbr_register_count(perf_file_header(recording->file));

	int status = 0;
	if (!options->keeps_copied_stacks && has_stacks_to_unwind(recording_header(recording)))
		status = unwinder_create(recording_header(recording), recording->changes, err,
					 &chains->unwinder);
	if (!status && any_wants_stack(recording, options->only_joins))
		status = derive_stacks(recording, options, progress, err, chains);
	if (status < 0 || (!chains->joins_lbr && !chains->derives && !chains->unwinder)) {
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
	unwinder_destroy(chains->unwinder);
	lbr_stacks_free(&chains->lbr);
	derived_stacks_free(&chains->derived);
	vec_free(&chains->entries);
	free(chains);
}

bool chains_cover(const struct chains *chains, const struct perf_event *event)
{
	/* @event may be a copy, to which --itrace=G has added a chain. */
	return chains && chains->derives &&
	       wants_stack(chains->recording,
			   recording_header(chains->recording)->events.items[event->index],
			   chains->only_joins);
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

static bool join_derived(struct chains *chains, uint64_t sequence, const struct perf_sample *sample)
{
	uint32_t stack = derived_stack_of(&chains->derived, sequence);
	if (stack == EMPTY_STACK && sample->callchain_count)
		return true;
	if (!chain_add_kernel(&chains->entries, sample))
		return false;
	if (stack == EMPTY_STACK)
		return !sample_user_ip(sample) || vec_push(&chains->entries, sample->ip);
	if (!derived_read(&chains->derived, stack, &chains->entries))
		return false;
	chains->counts.derived++;
	chains->counts.too_deep += *vec_last(&chains->entries) == TRUNCATION_MARK;
	return true;
}

/* Where a trace is decoded too, or records are read in file order. Otherwise the source's workers
 * have done it, unless the sample with its chain would not fit in a record. */
static bool unwind(struct chains *chains, uint64_t sequence, struct perf_sample *sample)
{
	if (!chains->unwinder || !sample->stack_size)
		return true;
	struct context context = system_context(chains->recording->system, sample->tid, sequence);
	return unwinder_complete(chains->unwinder, context.space.user, sample);
}

int chains_complete(struct chains *chains, uint64_t sequence, const struct thread *thread,
		    struct perf_sample *sample, struct hind_error *err)
{
	if (!chains)
		return 0;
	if (!unwind(chains, sequence, sample))
		return fail_memory(err);
	bool fits = true;
	chains->entries.count = 0;
	if (chains->joins_lbr && has_lbr_call_stack(&sample->event->attr))
		fits = join_lbr(chains, thread, sample);
	else if (chains_cover(chains, sample->event))
		fits = join_derived(chains, sequence, sample);

	if (chains->entries.count) {
		sample->callchain = chains->entries.items;
		sample->callchain_count = chains->entries.count;
	}
	return fits ? 0 : fail_memory(err);
}

void chains_count(const struct chains *chains, struct chain_counts *out)
{
	if (!chains)
		return;
	chain_counts_add(out, chains->counts);
	if (chains->unwinder)
		unwinder_count(chains->unwinder, out);
}
