#include "samples/synth/state.h"

/* The branches that the kernel may take between a recorded sample's address and its time. */
enum { BRANCHES_IN_INTERRUPT = 1024 };

static struct sample_period first_period(const struct synth *synth)
{
	const struct itrace *itrace = &synth->options.itrace;
	uint64_t period = synth_period(synth);

	if (!itrace->instructions && !itrace->cycles)
		return period_by_instructions(0);
	if (!period || itrace->period_unit == PERIOD_INSTRUCTIONS)
		return period_by_instructions(max_u64(period, 1));
	return period_by_time(period);
}

static bool wants_history(const struct source_options *options)
{
	const struct itrace *itrace = &options->itrace;
	return itrace->call_chains || itrace->adds_call_chains || itrace->branch_stacks ||
	       itrace->adds_branch_stacks || options->wants_depth;
}

static bool wants_cycles(const struct source_options *options)
{
	return options->wants_ipc || options->itrace.cycles;
}

static void plan_work(struct synth *synth)
{
	const struct source_options *options = &synth->options;
	const struct itrace *itrace = &options->itrace;
	struct thread_stacks *thread_stacks = &synth->thread_stacks;

	thread_stacks->kernel_start = synth->kernel_start;
	thread_stacks->keeps_calls =
		itrace->call_chains || itrace->adds_call_chains || options->wants_depth;
	if (itrace->branch_stacks || itrace->adds_branch_stacks)
		thread_stacks->branches_kept = itrace->branch_stack_size;
	if (itrace->adds_branch_stacks)
		thread_stacks->branches_kept +=
			synth->recording->trace.traces_kernel ? BRANCHES_IN_INTERRUPT : 1;

	synth->keeps_stacks = wants_history(options);
	synth->counts_cycles = wants_cycles(options);
	synth->walks =
		synth->keeps_stacks || (synth->made & (PERIODIC_KINDS | KIND_BIT(SYNTH_BRANCH)));
}

static int prepare(struct synth *synth, struct hind_error *err)
{
	const struct recording *recording = synth->recording;

	if (!synth->options.filter)
		synth->options.filter = &synth->no_filter;
	synth->options.itrace.quick =
		max_u64(min_u64(synth->options.itrace.quick, 2), recording->trace.omits_outcomes);
	synth->kernel_start = system_kernel_start(recording->system);
	TRY(synth_add_events(synth, err));
	plan_work(synth);

	synth->queues = calloc(recording->streams.queue_count + 1, sizeof(*synth->queues));
	synth->unsampled = calloc(system_thread_count(recording->system), sizeof(uint64_t));
	if (!synth->queues || !synth->unsampled)
		return fail_memory(err);
	for (size_t i = 0; i < recording->streams.queue_count; i++)
		synth->queues[i].sampling = first_period(synth);
	return 0;
}

int synth_create(const struct recording *recording, const struct source_options *options,
		 struct sample_events *events, struct hind_error *err, struct synth **out)
{
	struct synth *synth = calloc(1, sizeof(*synth));
	if (!synth)
		return fail_memory(err);
	synth->recording = recording;
	synth->options = *options;
	synth->events = events;

	int status = prepare(synth, err);
	if (status < 0)
		synth_destroy(synth);
	else
		*out = synth;
	return status;
}

void synth_destroy(struct synth *synth)
{
	if (!synth)
		return;
	merge_close(synth->merge);
	feed_close(synth->feed);
	for (size_t i = 0; synth->queues && i < synth->recording->streams.queue_count; i++) {
		vec_free(&synth->queues[i].held.event_values);
		free(synth->queues[i].held.pebs);
	}
	free(synth->queues);
	free(synth->unsampled);
	thread_stacks_free(&synth->thread_stacks);
	table_free(&synth->pebs_events);
	free(synth);
}

const struct perf_event *synth_event(const struct synth *synth, enum synth_kind kind)
{
	return synth->by_kind[kind];
}

bool synth_can_delegate(const struct recording *recording, const struct source_options *options)
{
	const struct itrace *itrace = &options->itrace;
	bool is_periodic = itrace->instructions && !itrace_every_instruction(itrace);
	bool runs_on =
		is_periodic || wants_history(options) || wants_cycles(options) || itrace->skip;
	/* The start of tracing shows the instruction before it, and CLI the note before it. */
	bool looks_back = (itrace->branches && options->wants_code) ||
			  (itrace->instructions && recording->trace.reports_interrupt_flag);

	return !runs_on && !looks_back && !itrace->quick && !recording->trace.omits_outcomes;
}

void synth_delegate_flow(struct synth *synth)
{
	synth->made &= ~(PERIODIC_KINDS | KIND_BIT(SYNTH_BRANCH));
	synth->walks = false;
}

int synth_start(struct synth *synth, uint64_t slice_samples, struct hind_error *err)
{
	const struct itrace *itrace = &synth->options.itrace;
	struct feed_options feeding = {
		.wants = { .visits = true,
			   .precise_time = true,
			   .timings = synth->walks &&
				      (synth->counts_cycles || first_period(synth).by_time),
			   .quick = itrace->quick },
		.summarizer = synth->walks ? walk_summarizer() : (struct summarizer){ 0 },
		.filter = synth->options.filter,
		.progress = synth->options.progress,
	};
	struct merge_options merging = { .every_instruction = itrace_every_instruction(itrace),
					 .most_samples = slice_samples };

	TRY(feed_open(synth->recording, &feeding, err, &synth->feed));
	return merge_open(synth->recording, synth->feed, merging, err, &synth->merge);
}

struct feed *synth_feed(const struct synth *synth)
{
	return synth->feed;
}

static bool is_shown_gap(const struct itrace *itrace, const struct merged *merged)
{
	return merged->event->kind == TRAIL_GAP && itrace->errors && !merged->repeats &&
	       !(itrace->hides_overflows && merged->event->gap.cause == GAP_OVERFLOW);
}

static int begin_record(struct synth *synth, const struct perf_record *record,
			struct hind_error *err)
{
	const struct itrace *itrace = &synth->options.itrace;

	synth->record_due = true;
	synth->error_due = record->type == RECORD_AUX && itrace->errors && !itrace->hides_losses &&
			   (perf_record_aux(record).flags & AUX_FLAG_TRUNCATED);
	return record->type == RECORD_AUX_OUTPUT_HW_ID ? pebs_take_record(synth, record, err) : 0;
}

static int begin_item(struct synth *synth, struct hind_error *err)
{
	const struct merged *merged = &synth->merged;
	if (merged->kind == MERGED_RECORD)
		return begin_record(synth, merged->record, err);

	synth->queue = &synth->queues[merged->decoded->chunk->stream->queue];
	synth->stack = NULL;
	if (merged->kind == MERGED_EVENT) {
		if (merged->event > merged->decoded->trail.events.items)
			synth_credit(synth, merged->event[-1].context.thread);
		synth->context = &merged->event->context;
		synth->error_due = is_shown_gap(&synth->options.itrace, merged);
		return notes_take_event(synth, err);
	}
	synth->context = &merged->slice.next[-1].context;
	if (synth->walks)
		walk_begin(synth);
	return 0;
}

int synth_advance(struct synth *synth, struct hind_error *err, const struct merged **out)
{
	int status = merge_next(synth->merge, err, &synth->merged);
	if (status <= 0)
		return status;
	TRY(begin_item(synth, err));
	*out = &synth->merged;
	return 1;
}
