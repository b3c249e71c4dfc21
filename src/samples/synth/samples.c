#include "samples/synth/state.h"

/* perf puts off a CBR that is to be skipped until this many samples before the first one shown. */
enum { CBR_SKIP_MARGIN = 4 };

static int32_t current_cpu(const struct synth *synth)
{
	return synth->merged.decoded->chunk->part.cpu;
}

static struct thread_stack *find_stack(struct synth *synth, const struct thread *thread,
				       int32_t cpu)
{
	struct thread_stack *stack = thread_stack_of(&synth->thread_stacks, thread, cpu);
	synth->thread_stacks.out_of_memory |= !stack;
	return stack;
}

static struct thread_stack *current_stack(struct synth *synth)
{
	if (!synth->stack)
		synth->stack = find_stack(synth, synth->context->thread, current_cpu(synth));
	return synth->stack;
}

struct thread_stack *synth_stack_to_extend(struct synth *synth)
{
	if (current_stack(synth))
		thread_stack_follow(synth->stack, synth->merged.decoded->chunk->stream);
	return synth->stack;
}

uint64_t *synth_credit(struct synth *synth, const struct thread *thread)
{
	struct queue_state *queue = synth->queue;

	synth->unsampled[thread->index] += queue->now.instructions - queue->credited;
	queue->credited = queue->now.instructions;
	return &synth->unsampled[thread->index];
}

static void make_error(struct synth *synth)
{
	const struct merged *merged = &synth->merged;
	struct perf_auxtrace_error *error = &synth->item.error;

	if (merged->kind == MERGED_RECORD) {
		const struct perf_sample_id *id = &merged->record->id;
		*error = (struct perf_auxtrace_error){
			.code = GAP_LOST_DATA, id->cpu, id->pid, id->tid, .time = id->time
		};
	} else {
		const struct thread *thread = synth->context->thread;
		*error = (struct perf_auxtrace_error){ .code = merged->event->gap.cause,
						       current_cpu(synth),
						       thread->pid,
						       thread->tid,
						       merged->event->ip,
						       trace_sample_time(&synth->recording->trace,
									 merged->time) };
	}
	error->type = 1;
	bool in_guest = merged->kind != MERGED_RECORD && merged->event->gap.in_guest;
	error->message = gap_message(error->code, in_guest);
	synth->item.kind = ITEM_ERROR;
	synth->item.record = NULL;
}

static void add_to_recorded_sample(struct synth *synth)
{
	const struct itrace *itrace = &synth->options.itrace;
	struct perf_sample *sample = &synth->item.sample;
	const struct thread_stack *stack =
		find_stack(synth, synth->item.context.thread, sample->cpu);
	uint64_t recorded = synth->merged.record->event->attr.sample_type;
	if (!stack)
		return;

	synth->item.detail.depth = thread_stack_depth(stack);
	if (itrace->adds_call_chains && !(recorded & SAMPLE_CALLCHAIN)) {
		sample->callchain = synth->chain;
		sample->callchain_count = thread_stack_chain_before(stack, sample->ip, synth->chain,
								    itrace->call_chain_size + 1);
	}
	if (itrace->adds_branch_stacks && !(recorded & SAMPLE_BRANCH_STACK)) {
		sample->branches = synth->branches;
		sample->branch_count = thread_stack_branches_before(
			stack, sample->ip, synth->branches, itrace->branch_stack_size);
	}
}

static void add_history(struct synth *synth, const struct thread_stack *stack)
{
	const struct itrace *itrace = &synth->options.itrace;
	struct perf_sample *sample = &synth->item.sample;
	uint64_t type = sample->event->attr.sample_type;

	synth->item.detail.depth = thread_stack_depth(stack);
	if (itrace->call_chains && (type & SAMPLE_CALLCHAIN)) {
		sample->callchain = synth->chain;
		sample->callchain_count = thread_stack_chain(stack, sample->ip, synth->chain,
							     itrace->call_chain_size + 1);
	}
	if (itrace->branch_stacks && (type & SAMPLE_BRANCH_STACK) && !sample->branch_count) {
		sample->branches = synth->branches;
		sample->branch_count =
			thread_stack_branches(stack, synth->branches, itrace->branch_stack_size);
	}
}

static const char *current_comm(struct synth *synth, uint64_t time)
{
	const struct thread *thread = synth->context->thread;

	time = synth->recording->trace.timeless ? END_OF_TIME - 1 : time;
	if (thread != synth->comm.thread || time < synth->comm.from || time >= synth->comm.until) {
		synth->comm.thread = thread;
		synth->comm.from = time;
		synth->comm.name =
			system_comm(synth->recording->system, thread, time, &synth->comm.until);
	}
	return synth->comm.name;
}

static void start_sample(struct synth *synth, enum synth_kind kind)
{
	const struct sample_point *point = &synth->point;
	const struct perf_event *event = synth->by_kind[kind];
	const struct thread *thread = synth->context->thread;
	struct item *item = &synth->item;
	uint64_t id = event->id_count ? event->ids[0] : 0;

	item->kind = ITEM_SAMPLE;
	item->record = NULL;
	item->sample = (struct perf_sample){ .event = event,
					     .pid = thread->pid,
					     .tid = thread->tid,
					     .cpu = current_cpu(synth),
					     .ip = point->from,
					     .time = trace_sample_time(&synth->recording->trace,
								       point->tsc),
					     .addr = point->to,
					     .id = id,
					     .stream_id = id,
					     .period = 1 };
	item->context = (struct context){ .thread = thread,
					  .comm = current_comm(synth, item->sample.time),
					  .space = synth->context->space };
	item->detail = (struct sample_detail){ .flags = point->flags };
	if (point->block && synth->options.wants_code) {
		item->detail.code = block_code(point->block) + (point->code_ip - point->block->ip);
		item->detail.code_size = point->code_size;
		item->detail.code_mode = point->block->mode;
	}
}

static uint64_t new_cycles(const struct synth *synth, enum synth_kind kind)
{
	const struct queue_state *queue = synth->queue;
	return synth->point.cycles_exact ? queue->now.cycles - queue->ipc_start[kind].cycles : 0;
}

static void add_counts(struct synth *synth, enum synth_kind kind)
{
	struct queue_state *queue = synth->queue;
	struct item *item = &synth->item;

	item->detail.cycles = new_cycles(synth, kind);
	if (item->detail.cycles) {
		item->detail.instructions =
			queue->now.instructions - queue->ipc_start[kind].instructions;
		queue->ipc_start[kind] = queue->now;
	}
	if (kind == SYNTH_BRANCH) {
		uint64_t *unsampled = synth_credit(synth, synth->context->thread);
		item->detail.stream = synth->merged.decoded->chunk->stream;
		item->detail.executed = *unsampled;
		*unsampled = 0;
	}
	if (kind == SYNTH_BRANCH || synth->options.itrace.quick)
		return;
	if (kind == SYNTH_CYCLES) {
		item->sample.period = item->detail.cycles;
	} else {
		item->sample.period = queue->now.instructions - queue->period_start;
		queue->period_start = queue->now.instructions;
	}
}

static void make_sample(struct synth *synth, enum synth_kind kind)
{
	struct perf_sample *sample = &synth->item.sample;

	start_sample(synth, kind);
	if (kind == SYNTH_PEBS) {
		synth->point.kinds |= pebs_fill_sample(synth) ? KIND_BIT(SYNTH_PEBS) : 0;
		sample->misc = MISC_EXACT_IP;
		synth->item.detail.flags = 0;
	} else if (sample->event->attr.type == EVENT_SYNTHESIZED) {
		notes_fill_payload(synth, kind);
		if (kind == SYNTH_PSB || (!sample->ip && kind != SYNTH_IFLAG))
			synth->item.detail.flags = 0;
	} else if (kind != SYNTH_TRANSACTION) {
		add_counts(synth, kind);
	}

	uint64_t address = sample->ip ? sample->ip : synth->point.to;
	sample->misc |= address < synth->kernel_start ? MISC_USER : MISC_KERNEL;
	if (synth->keeps_stacks && current_stack(synth))
		add_history(synth, synth->stack);
}

/* Whether the sample of this @kind at the current point is to be given. */
static bool gives(struct synth *synth, enum synth_kind kind)
{
	const struct itrace *itrace = &synth->options.itrace;
	struct queue_state *queue = synth->queue;

	if (!(synth->made & KIND_BIT(kind)))
		return false;
	if (kind == SYNTH_CBR) {
		bool is_new = (uint8_t)queue->ratio != queue->ratio_shown &&
			      synth->skipped + CBR_SKIP_MARGIN >= itrace->skip;
		queue->ratio_shown = is_new ? (uint8_t)queue->ratio : queue->ratio_shown;
		return is_new;
	}
	if (kind == SYNTH_BRANCH && !itrace_wants_branch(itrace, synth->point.flags))
		return false;
	if (kind == SYNTH_CYCLES && !itrace->quick && !new_cycles(synth, kind))
		return false;
	if (synth->skipped == itrace->skip)
		return true;
	synth->skipped++;
	if (kind == SYNTH_PEBS)
		pebs_forget(queue);
	return false;
}

static bool next_in_point(struct synth *synth)
{
	struct sample_point *point = &synth->point;

	/* A frequency that was put off comes at any point. */
	if (point->kinds && (uint8_t)synth->queue->ratio != synth->queue->ratio_shown)
		point->kinds |= KIND_BIT(SYNTH_CBR);
	while (point->kinds) {
		enum synth_kind kind = __builtin_ctz(point->kinds);
		point->kinds &= point->kinds - 1;
		if (kind == SYNTH_BRANCH && synth->keeps_stacks && synth_stack_to_extend(synth))
			thread_stack_add(synth->stack, point->from, point->to, point->flags,
					 point->code_size);
		if (gives(synth, kind)) {
			make_sample(synth, kind);
			return true;
		}
	}
	return false;
}

static bool make_item(struct synth *synth)
{
	if (synth->error_due) {
		synth->error_due = false;
		make_error(synth);
		return true;
	}
	if (synth->record_due) {
		synth->record_due = false;
		item_from_record(synth->recording, synth->events, synth->merged.record,
				 &synth->item);
		if (synth->item.kind == ITEM_SAMPLE && synth->keeps_stacks)
			add_to_recorded_sample(synth);
		return true;
	}

	while (!next_in_point(synth)) {
		if (synth->merged.kind != MERGED_SLICE || !synth->walks || !walk_on(synth))
			return false;
	}
	return true;
}

int synth_next(struct synth *synth, struct hind_error *err, const struct item **out)
{
	bool made = make_item(synth);

	*out = &synth->item;
	return synth->thread_stacks.out_of_memory ? fail_memory(err) : made;
}
