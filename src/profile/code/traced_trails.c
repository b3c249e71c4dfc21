#include "profile/code/traced_state.h"
#include "recording/thread_filter.h"

struct trail_counting {
	struct trace_counter *counter;
	const struct trail *trail;
	const struct chunk *chunk;
	struct interval_summary *summary;
	bool watches_time; /* the filter's answer may change within the trail */

	uint64_t order;
	struct thread_interval interval;
	uint64_t first_position; /* of the interval */
	uint32_t last_steps;	 /* in its path, or 0 */
};

static uint64_t time_at(struct trace_counter *counter, uint64_t position)
{
	uint64_t time, cycles;

	interpolator_read(&counter->times, position, &time, &cycles);
	return time;
}

static bool accepts(const struct trail_counting *counting, const struct thread *thread,
		    uint64_t time)
{
	const struct traced_code *traced = counting->counter->traced;
	const struct filter *filter = traced->options.filter;

	return filter_accepts_cpu(filter, counting->chunk->part.cpu) &&
	       filter_accepts_time(filter, time) &&
	       filter_accepts_thread_at(traced->recording, filter, thread, time);
}

static void begin_interval(struct trail_counting *counting, const struct thread *thread,
			   uint64_t position)
{
	struct trace_counter *counter = counting->counter;
	struct owners *owners = counter->traced->options.owners;
	uint64_t time = time_at(counter, position);

	if (owners) {
		counter->owner = owners_find_at(owners, thread, time, counting->chunk->part.cpu);
		counter->failed |= !counter->owner;
	}
	counting->interval = (struct thread_interval){ .thread = thread,
						       .order = counting->order,
						       .start_time = time,
						       .counted = accepts(counting, thread, time) };
	counting->first_position = position;
	counting->last_steps = 0;
}

static void end_interval(struct trail_counting *counting, uint64_t position)
{
	struct thread_interval *interval = &counting->interval;

	interval->instructions = position - counting->first_position;
	interval->end_time = interval->instructions ? time_at(counting->counter, position)
						    : interval->start_time;
	interval->path_end = counting->summary->path.count;
	counting->counter->failed |= !vec_push(&counting->summary->intervals, *interval);
}

/* Whether time passes evenly over the @count instructions from @position on. */
static ALWAYS_INLINE bool is_even(struct interpolator *times, uint64_t position, unsigned count)
{
	if (position >= times->at[1].position)
		interpolator_advance(times, position);
	return position + count <= times->at[1].position;
}

/* A processor sleeps within a block, at a `hlt`. */
static void time_instructions(struct trace_counter *counter, const struct block *block,
			      uint64_t position)
{
	struct code_place place = { .mapping = block->mapping, .ip = block->ip };
	uint8_t lengths[UINT8_MAX];

	block_lengths(block, lengths);
	for (unsigned i = 0; i < block->instructions; place.ip += lengths[i++]) {
		uint64_t start = time_at(counter, position + i);
		uint64_t time = time_at(counter, position + i + 1) - start;
		struct timed_instruction *timed =
			time ? counter_timed_instruction(counter, place) : NULL;
		if (timed)
			timed->time += time;
	}
}

static NEVER_INLINE void time_blocks(struct trace_counter *counter, const struct run *run,
				     uint64_t position)
{
	for (unsigned i = 0; i < run->count; position += run->blocks[i++]->instructions) {
		struct counted_block *block = counter_owned_block(
			counter, counted_block_of(run->blocks[i]), counter->owner);
		if (block && is_even(&counter->times, position, block->instructions))
			block->time += counter->times.time_rate;
		else if (block)
			time_instructions(counter, run->blocks[i], position);
	}
}

static ALWAYS_INLINE void count_visit(struct trace_counter *counter, const struct run *run,
				      uint64_t position)
{
	struct held_counts *held =
		&counter->held[(uintptr_t)run * 0x9e3779b97f4a7c15 >> (64 - HELD_RUN_BITS)];

	if (held->run != run || held->owner != counter->owner) {
		counter_release(counter, held);
		held->run = run;
		held->owner = counter->owner;
	}
	held->visits++;
	if (LIKELY(is_even(&counter->times, position, run->instructions)))
		held->time += counter->times.time_rate;
	else
		time_blocks(counter, run, position);
}

static void add_to_path(struct trail_counting *counting, uint32_t steps)
{
	path_words *path = &counting->summary->path;
	bool repeats = steps == counting->last_steps;

	if (repeats && (*vec_last(path) & PATH_REPEATS))
		++*vec_last(path);
	else if (vec_push(path, repeats ? PATH_REPEATS | 1 : steps))
		counting->last_steps = steps;
	else
		counting->counter->failed = true;
}

static struct code_place place_in(const struct trail_counting *counting, const struct space *space,
				  uint64_t ip)
{
	const struct mapping *mapping = space_find(space, ip);

	if (counting->trail->has_common_mappings)
		mapping = mapping ? mapping_to_common(mapping, &ip)
				  : system_common_mapping(
					    counting->counter->traced->recording->system, ip);
	return (struct code_place){ .mapping = mapping, .ip = ip };
}

/* @from leads to what comes after the visit at @run, which lies before event @next. */
static void count_target(const struct trail_counting *counting, const struct counted_block *from,
			 const struct run *const *run, const struct trail_event *next)
{
	struct trace_counter *counter = counting->counter;

	if (run + 1 < counting->trail->runs.items + next->visits) {
		struct table_entry *entry = table_insert(&counter->targets, (uintptr_t)from,
							 (uintptr_t)run_first_block(run[1]));
		counter->failed |= !entry;
		if (entry)
			entry->number++;
		return;
	}
	/* Generated code is saved in the pause after the first branch to it. */
	const struct trail_event *owner = trail_pause_at(counting->trail, next) ? next : next - 1;
	uint64_t ip = next->kind == TRAIL_BRANCH && next->branch.by_instruction ? next->branch.to
										: next->ip;
	if (ip)
		counter_add_target(counter, from, place_in(counting, &owner->context.space, ip), 1);
}

/* A retpoline has no condition, and its return is the branch. One that is interrupted is missed. */
static void count_targets(const struct trail_counting *counting, const struct run *const *run,
			  const struct trail_event *next)
{
	const struct block *last = run_last_block(*run);
	unsigned retpoline = run_note_of(*run)->retpoline;

	if (UNLIKELY(retpoline)) {
		const struct counted_block *from = counted_block_of((*run)->blocks[retpoline - 1]);
		const struct run *const *end = counting->trail->runs.items + next->visits;
		while (run < end && run_last_block(*run)->class != INSN_RETURN)
			run++;
		if (run < end)
			count_target(counting, from, run, next);
	} else if ((last->class == INSN_INDIRECT_JUMP || last->class == INSN_INDIRECT_CALL) &&
		   counted_block_of(last)) {
		count_target(counting, counted_block_of(last), run, next);
	}
}

static NEVER_INLINE void check_filter(struct trail_counting *counting, uint64_t position)
{
	const struct thread *thread = counting->interval.thread;

	if (accepts(counting, thread, time_at(counting->counter, position)) ==
	    counting->interval.counted)
		return;
	end_interval(counting, position);
	begin_interval(counting, thread, position);
}

/* The visits between @before and the next event. */
static void count_row(struct trail_counting *counting, const struct trail_event *before)
{
	enum { PREFETCHED = 24 };
	const struct trail *trail = counting->trail;
	const struct run *const *run = trail->runs.items + before->visits;
	const struct run *const *row_end = trail->runs.items + before[1].visits;
	const struct run *const *end = trail->runs.items + trail->runs.count;

	if (!counting->interval.counted && !counting->watches_time)
		return;
	for (uint64_t position = before->instructions; run < row_end;
	     position += (*run++)->instructions) {
		if (LIKELY(end - run > PREFETCHED)) {
			__builtin_prefetch(run[PREFETCHED]);
			__builtin_prefetch(run_note_of(run[PREFETCHED]));
		}
		if (UNLIKELY(counting->watches_time)) {
			check_filter(counting, position);
			if (!counting->interval.counted)
				continue;
		}
		const struct run_note *note = run_note_of(*run);
		if (note->is_counted)
			count_visit(counting->counter, *run, position);
		if (!note->steps)
			continue;
		add_to_path(counting, note->steps);
		if (note->is_counted)
			count_targets(counting, run, before + 1);
	}
}

/* A conditional branch that leaves an address filter is an event, and is not marked in its run. */
static void count_branch_event(const struct trail_counting *counting,
			       const struct trail_event *event)
{
	const struct block *last = trail_block_before(counting->trail, event);
	struct trace_counter *counter = counting->counter;
	if (!last || !counting->interval.counted || !counter->traced->counts ||
	    last->class != INSN_CONDITIONAL || event->branch.to == block_end(last))
		return;

	struct counted_block *block =
		counter_owned_block(counter, counted_block_of(last), counter->owner);
	if (block)
		block->taken++;
}

/* A system call waits in its instruction. An interrupt or a fault comes before the next. */
static struct code_place place_of_stop(const struct trail_counting *counting,
				       const struct trail_event *event)
{
	const struct block *last = trail_block_before(counting->trail, event);
	bool is_branch = event->kind == TRAIL_BRANCH;

	if (is_branch && event->branch.by_instruction && last)
		return (struct code_place){ .mapping = last->mapping, .ip = block_last_ip(last) };
	const struct trail_event *owner =
		event->context.thread == event[-1].context.thread ? event : event - 1;
	return place_in(counting, &owner->context.space, event->ip);
}

static void count_event(struct trail_counting *counting, const struct trail_event *event)
{
	struct thread_interval *interval = &counting->interval;
	bool is_branch = event->kind == TRAIL_BRANCH;
	bool is_last = event == vec_last(&counting->trail->events);
	bool changes_thread = event->context.thread != interval->thread;
	bool ends_trace = is_branch && (event->branch.flags & BRANCH_TRACE_END);

	if (!is_branch && event->kind != TRAIL_GAP && !changes_thread && !is_last)
		return;
	if (is_branch && event->branch.by_instruction)
		count_branch_event(counting, event);
	/* A wait may lie within the filter's times though the run that led to it does not. */
	if (ends_trace && counting->watches_time && !interval->counted)
		check_filter(counting, event->instructions);

	interval->ends_in_gap = event->kind == TRAIL_GAP;
	const struct trail_pause *pause = trail_pause_at(counting->trail, event);
	if (pause)
		interval->pause = pause->times;
	if (event->instructions > counting->first_position || ends_trace || interval->ends_in_gap) {
		if (interval->counted && (ends_trace || changes_thread || is_last))
			interval->stop = counter_timed_instruction(counting->counter,
								   place_of_stop(counting, event));
		end_interval(counting, event->instructions);
	}

	counting->order = max_u64(counting->order, event->time);
	if (event_resumes_trace(event)) {
		time_at(counting->counter, event->instructions);
		interpolator_resume(&counting->counter->times);
	}
	begin_interval(counting, event->context.thread, event->instructions);
}

void counter_add_trail(struct trace_counter *counter, const struct trail *trail,
		       const struct chunk *chunk, struct interval_summary *summary)
{
	const struct traced_code *traced = counter->traced;
	const struct trail_event *event = trail->events.items;

	if (trail->code != counter->store)
		counter_use_store(counter, trail->code);
	if (!interpolator_start(&counter->times, trail, &traced->recording->trace)) {
		counter->failed = true;
		return;
	}
	struct trail_counting counting = {
		.counter = counter,
		.trail = trail,
		.chunk = chunk,
		.summary = summary,
		.watches_time = filter_changes_in(traced->options.filter, counter->times.at->time,
						  vec_last(&counter->times.points)->time),
		.order = max_u64(event->time, chunk->time),
	};
	begin_interval(&counting, event->context.thread, event->instructions);
	for (; event < vec_last(&trail->events); event++) {
		if (event[1].visits > event->visits)
			count_row(&counting, event);
		count_event(&counting, event + 1);
	}
}
