#include "samples/synth/state.h"

/* perf puts off a CBR that is to be skipped until this many samples before the first one shown. */
enum { CBR_SKIP_MARGIN = 4 };

static int32_t current_cpu(const struct synth *synth)
{
	return synth->merged.decoded->chunk->part.cpu;
}

static struct history *find_history(struct synth *synth, const struct thread *thread, int32_t cpu)
{
	struct history *history = history_of(&synth->histories, thread, cpu);
	synth->histories.out_of_memory |= !history;
	return history;
}

static struct history *current_history(struct synth *synth)
{
	if (!synth->history)
		synth->history = find_history(synth, synth->context->thread, current_cpu(synth));
	return synth->history;
}

struct history *synth_history_to_extend(struct synth *synth)
{
	if (current_history(synth))
		history_follow(synth->history, synth->merged.decoded->chunk->stream);
	return synth->history;
}

uint64_t *synth_credit(struct synth *synth, const struct thread *thread)
{
	struct track *track = synth->track;

	synth->unsampled[thread->index] += track->now.instructions - track->credited;
	track->credited = track->now.instructions;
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
						       pt_setup_sample_time(&synth->recording->pt,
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
	const struct history *history =
		find_history(synth, synth->item.context.thread, sample->cpu);
	uint64_t recorded = synth->merged.record->event->attr.sample_type;
	if (!history)
		return;

	synth->item.detail.depth = history_depth(history);
	if (itrace->adds_call_chains && !(recorded & SAMPLE_CALLCHAIN)) {
		sample->callchain = synth->chain;
		sample->callchain_count = history_chain_before(history, sample->ip, synth->chain,
							       itrace->call_chain_size + 1);
	}
	if (itrace->adds_branch_stacks && !(recorded & SAMPLE_BRANCH_STACK)) {
		sample->branches = synth->branches;
		sample->branch_count = history_branches_before(history, sample->ip, synth->branches,
							       itrace->branch_stack_size);
	}
}

static void add_history(struct synth *synth, const struct history *history)
{
	const struct itrace *itrace = &synth->options.itrace;
	struct perf_sample *sample = &synth->item.sample;
	uint64_t type = sample->event->attr.sample_type;

	synth->item.detail.depth = history_depth(history);
	if (itrace->call_chains && (type & SAMPLE_CALLCHAIN)) {
		sample->callchain = synth->chain;
		sample->callchain_count = history_chain(history, sample->ip, synth->chain,
							itrace->call_chain_size + 1);
	}
	if (itrace->branch_stacks && (type & SAMPLE_BRANCH_STACK) && !sample->branch_count) {
		sample->branches = synth->branches;
		sample->branch_count =
			history_branches(history, synth->branches, itrace->branch_stack_size);
	}
}

static const char *current_comm(struct synth *synth, uint64_t time)
{
	const struct thread *thread = synth->context->thread;

	time = synth->recording->pt.timeless ? END_OF_TIME - 1 : time;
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
	const struct moment *moment = &synth->moment;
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
					     .ip = moment->from,
					     .time = pt_setup_sample_time(&synth->recording->pt,
									  moment->tsc),
					     .addr = moment->to,
					     .id = id,
					     .stream_id = id,
					     .period = 1 };
	item->context = (struct context){ .thread = thread,
					  .comm = current_comm(synth, item->sample.time),
					  .space = synth->context->space };
	item->detail = (struct sample_detail){ .flags = moment->flags };
	if (moment->block && synth->options.wants_code) {
		item->detail.code =
			block_code(moment->block) + (moment->code_ip - moment->block->ip);
		item->detail.code_size = moment->code_size;
		item->detail.code_mode = moment->block->mode;
	}
}

static uint64_t new_cycles(const struct synth *synth, enum synth_kind kind)
{
	const struct track *track = synth->track;
	return synth->moment.cycles_exact ? track->now.cycles - track->ipc_start[kind].cycles : 0;
}

static void add_counts(struct synth *synth, enum synth_kind kind)
{
	struct track *track = synth->track;
	struct item *item = &synth->item;

	item->detail.cycles = new_cycles(synth, kind);
	if (item->detail.cycles) {
		item->detail.instructions =
			track->now.instructions - track->ipc_start[kind].instructions;
		track->ipc_start[kind] = track->now;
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
		item->sample.period = track->now.instructions - track->period_start;
		track->period_start = track->now.instructions;
	}
}

static void make_sample(struct synth *synth, enum synth_kind kind)
{
	struct perf_sample *sample = &synth->item.sample;

	start_sample(synth, kind);
	if (kind == SYNTH_PEBS) {
		synth->moment.kinds |= pebs_fill_sample(synth) ? KIND_BIT(SYNTH_PEBS) : 0;
		sample->misc = MISC_EXACT_IP;
		synth->item.detail.flags = 0;
	} else if (sample->event->attr.type == EVENT_SYNTHESIZED) {
		notes_fill_payload(synth, kind);
		if (kind == SYNTH_PSB || (!sample->ip && kind != SYNTH_IFLAG))
			synth->item.detail.flags = 0;
	} else if (kind != SYNTH_TRANSACTION) {
		add_counts(synth, kind);
	}

	uint64_t address = sample->ip ? sample->ip : synth->moment.to;
	sample->misc |= address < synth->kernel_start ? MISC_USER : MISC_KERNEL;
	if (synth->keeps_history && current_history(synth))
		add_history(synth, synth->history);
}

/* Whether the sample of this @kind at the current moment is to be given. */
static bool gives(struct synth *synth, enum synth_kind kind)
{
	const struct itrace *itrace = &synth->options.itrace;
	struct track *track = synth->track;

	if (!(synth->made & KIND_BIT(kind)))
		return false;
	if (kind == SYNTH_CBR) {
		bool is_new = (uint8_t)track->ratio != track->ratio_shown &&
			      synth->skipped + CBR_SKIP_MARGIN >= itrace->skip;
		track->ratio_shown = is_new ? (uint8_t)track->ratio : track->ratio_shown;
		return is_new;
	}
	if (kind == SYNTH_BRANCH && !itrace_wants_branch(itrace, synth->moment.flags))
		return false;
	if (kind == SYNTH_CYCLES && !itrace->quick && !new_cycles(synth, kind))
		return false;
	if (synth->skipped == itrace->skip)
		return true;
	synth->skipped++;
	if (kind == SYNTH_PEBS)
		pebs_forget(track);
	return false;
}

static bool next_in_moment(struct synth *synth)
{
	struct moment *moment = &synth->moment;

	/* A frequency that was put off comes at any moment. */
	if (moment->kinds && (uint8_t)synth->track->ratio != synth->track->ratio_shown)
		moment->kinds |= KIND_BIT(SYNTH_CBR);
	while (moment->kinds) {
		enum synth_kind kind = __builtin_ctz(moment->kinds);
		moment->kinds &= moment->kinds - 1;
		if (kind == SYNTH_BRANCH && synth->keeps_history && synth_history_to_extend(synth))
			history_add(synth->history, moment->from, moment->to, moment->flags,
				    moment->code_size);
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
		if (synth->item.kind == ITEM_SAMPLE && synth->keeps_history)
			add_to_recorded_sample(synth);
		return true;
	}

	while (!next_in_moment(synth)) {
		if (synth->merged.kind != MERGED_SLICE || !synth->walks || !walk_on(synth))
			return false;
	}
	return true;
}

int synth_next(struct synth *synth, struct hind_error *err, const struct item **out)
{
	bool made = make_item(synth);

	*out = &synth->item;
	return synth->histories.out_of_memory ? fail_memory(err) : made;
}
