#include "samples/synth/state.h"

/* By visit, and one more: the instructions before it, since the start of the trail. With these, a
 * search finds the next sample, and the visits on the way are never touched. */
typedef VEC(uint32_t) visit_counts;

static int count_visits(void *context, unsigned worker, struct decoded_trail *decoded,
			struct hind_error *err)
{
	(void)context;
	(void)worker;
	if (!decoded->summary)
		decoded->summary = calloc(1, sizeof(visit_counts));
	visit_counts *counts = decoded->summary;
	if (!counts || !vec_reserve(counts, decoded->trail.visits.count + 1) || !counts->items)
		return fail_memory(err);

	uint32_t *count = counts->items, sum = *count = 0;
	vec_for_each(visit, &decoded->trail.visits)
		*++count = sum += visit->run->instructions;
	return 0;
}

static void free_counts(void *summary)
{
	vec_free((visit_counts *)summary);
	free(summary);
}

struct summarizer walk_summarizer(void)
{
	return (struct summarizer){ .summarize = count_visits, .free_summary = free_counts };
}

static uint64_t count_at_event(const struct synth *synth, const struct trail_event *event)
{
	return synth->queue->chunk_start.instructions + event->instructions;
}

static uint64_t count_at_visit(const struct synth *synth, const struct run_visit *visit)
{
	const struct decoded_trail *decoded = synth->merged.decoded;
	const visit_counts *counts = decoded->summary;
	return count_at_event(synth, decoded->trail.events.items) +
	       counts->items[visit - decoded->trail.visits.items];
}

static const struct timing *next_timing(const struct synth *synth)
{
	const struct trail *trail = &synth->merged.decoded->trail;
	size_t next = synth->queue->next_timing;
	return next < trail->timings.count ? &trail->timings.items[next] : NULL;
}

static uint64_t count_at_timing(const struct synth *synth, const struct timing *timing)
{
	return timing ? synth->queue->chunk_start.instructions + timing->instructions : NEVER_DUE;
}

static void pass_timing(struct synth *synth, const struct timing *timing)
{
	struct queue_state *queue = synth->queue;

	period_set_clock(&queue->sampling, count_at_timing(synth, timing), timing->time);
	queue->cycles_read = queue->chunk_start.cycles + timing->cycles;
	queue->cycles_fresh |= timing->counts_cycles;
	queue->next_timing++;
}

static void pass_timings_until(struct synth *synth, uint64_t count)
{
	for (const struct timing *timing;
	     count_at_timing(synth, timing = next_timing(synth)) <= count;)
		pass_timing(synth, timing);
}

static uint64_t next_due(struct synth *synth)
{
	struct queue_state *queue = synth->queue;

	if (!queue->due) {
		pass_timings_until(synth, queue->now.instructions);
		queue->due = period_due(&queue->sampling, queue->now.instructions);
	}
	return queue->due;
}

/* Goes on to instruction @count. */
static uint32_t reach(struct queue_state *queue, uint64_t count)
{
	bool is_due = count == queue->due;

	queue->now.instructions = count;
	queue->due = 0;
	if (is_due)
		period_sampled(&queue->sampling, count);
	return is_due ? PERIODIC_KINDS : 0;
}

static bool cycles_always_exact(const struct synth *synth)
{
	return synth->options.itrace.approximate_ipc || !synth->recording->trace.counts_cycles;
}

void walk_settle_cycles(struct synth *synth)
{
	struct queue_state *queue = synth->queue;

	if (queue->cycles_fresh || synth->options.itrace.approximate_ipc)
		queue->now.cycles = queue->cycles_read;
	synth->point.cycles_exact = queue->cycles_fresh || cycles_always_exact(synth);
	queue->cycles_fresh = false;
}

/* A count of cycles belongs to the first branch that the next packet decides. Unless that is a
 * point, no sample can be tied to it. */
static void decide_first_branch(struct synth *synth)
{
	struct queue_state *queue = synth->queue;
	const struct run_visit *visit = synth->walk.visit;

	synth->walk.tsc = max_u64(synth->walk.tsc, visit->time);
	bool was_deferred = queue->chunk_start.cycles + visit->cycles != queue->cycles_read;
	if (synth->counts_cycles && !was_deferred) {
		queue->cycles_fresh &= synth->point.kinds != 0;
		walk_settle_cycles(synth);
	}
}

/* The count up to which nothing is due. */
static uint64_t quiet_until(struct synth *synth)
{
	for (uint64_t from = synth->queue->now.instructions; from < synth->walk.end;) {
		pass_timings_until(synth, from);
		uint64_t until =
			min_u64(count_at_timing(synth, next_timing(synth)), synth->walk.end);
		uint64_t quiet = period_quiet_until(&synth->queue->sampling);
		if (quiet < until)
			return max_u64(quiet, from);
		from = until;
	}
	return synth->walk.end;
}

static void skip_quiet_visits(struct synth *synth)
{
	const struct trail_slice *slice = &synth->merged.slice;
	struct slice_walk *walk = &synth->walk;
	if (synth->counts_cycles || (synth->made & KIND_BIT(SYNTH_BRANCH)))
		return;

	uint64_t quiet = quiet_until(synth);
	const struct run_visit *last = walk->visit;
	if (last == slice->end || count_at_visit(synth, last + 1) > quiet)
		return;
	for (size_t count = slice->end - last + 1; count > 1; count -= count / 2)
		if (count_at_visit(synth, last + count / 2) <= quiet)
			last += count / 2;

	struct thread_stack *stack = synth->keeps_stacks ? synth_stack_to_extend(synth) : NULL;
	if (stack)
		thread_stack_add_visits(stack, slice, walk->visit, last);
	walk->visit = last;
	walk->tsc = max_u64(walk->tsc, last[-1].time);
	synth->queue->now.instructions = walk->block_start = count_at_visit(synth, last);
	synth->queue->due = 0;
}

static uint64_t instructions_in_blocks(const struct run *run, unsigned count)
{
	uint64_t instructions = 0;
	while (count)
		instructions += run->blocks[--count]->instructions;
	return instructions;
}

static uint64_t slice_end_count(const struct synth *synth, const struct trail_slice *slice)
{
	const struct trail_event *next = slice->next;
	uint64_t end = count_at_visit(synth, slice->end);

	if (slice->ends_at_timing) {
		const struct run *run = slice->end->run;
		end += run->timed_block < run->count
			       ? instructions_in_blocks(run, run->timed_block + 1) - 1
			       : run->instructions;
	}
	bool event_has_last = next->kind == TRAIL_BRANCH && next->branch.by_instruction;
	return min_u64(end, count_at_event(synth, next) - event_has_last);
}

void walk_begin(struct synth *synth)
{
	const struct trail_slice *slice = &synth->merged.slice;
	struct slice_walk *walk = &synth->walk;

	walk->visit = slice->first;
	walk->index = slice->starts_at_timing ? walk->visit->run->timed_block : 0;
	walk->block_start = count_at_visit(synth, walk->visit) +
			    instructions_in_blocks(walk->visit->run, walk->index);
	walk->end = slice_end_count(synth, slice);
	walk->tsc = slice->time;
	walk->measured = NULL;
	if (!slice->starts_at_timing)
		skip_quiet_visits(synth);
}

static void stop_inside(struct synth *synth, const struct block *block, unsigned number)
{
	struct slice_walk *walk = &synth->walk;

	if (walk->measured != block) {
		uint8_t lengths[UINT8_MAX];
		block_lengths(block, lengths);
		for (unsigned i = 0; i < block->instructions; i++)
			walk->offsets[i + 1] = walk->offsets[i] + lengths[i];
		walk->measured = block;
	}
	synth->point.from = block->ip + walk->offsets[number];
	synth->point.code_size = walk->offsets[number + 1] - walk->offsets[number];
}

static void finish_block(struct synth *synth, const struct block *block)
{
	struct slice_walk *walk = &synth->walk;
	struct sample_point *point = &synth->point;
	const struct run *run = walk->visit->run;

	point->from = block_last_ip(block);
	point->code_size = block->last_length;
	point->flags |= branch_flags_of(block->class);
	if (run_branch_at(run, walk->index)) {
		point->kinds |= KIND_BIT(SYNTH_BRANCH);
		point->to = slice_target(&synth->merged.slice, walk->visit, walk->index);
	}
	if (walk->index++ == run->timed_block)
		decide_first_branch(synth);
	walk->block_start += block->instructions;
}

bool walk_on(struct synth *synth)
{
	struct slice_walk *walk = &synth->walk;
	struct queue_state *queue = synth->queue;
	struct sample_point *point = &synth->point;

	while (queue->now.instructions < walk->end) {
		if (walk->index == walk->visit->run->count) {
			walk->visit++;
			walk->index = 0;
			skip_quiet_visits(synth);
			continue;
		}

		const struct block *block = walk->visit->run->blocks[walk->index];
		uint64_t last = walk->block_start + block->instructions;
		uint64_t stop = min_u64(last, next_due(synth));
		if (stop > walk->end)
			break;

		*point = (struct sample_point){ .kinds = reach(queue, stop),
						.flags = synth->context->flags,
						.block = block,
						.cycles_exact = cycles_always_exact(synth) };
		if (stop < last)
			stop_inside(synth, block, stop - walk->block_start - 1);
		else
			finish_block(synth, block);
		if (stop == queue->toggling_count && !point->to)
			point->flags ^= BRANCH_INTERRUPTS_OFF | BRANCH_INTERRUPTS_TOGGLED;
		point->code_ip = point->from;
		point->tsc = walk->tsc;
		if (point->kinds)
			return true;
	}
	queue->now.instructions = walk->end;
	return false;
}

uint32_t walk_to_event(struct synth *synth)
{
	const struct trail_event *event = synth->merged.event;
	const struct decoded_trail *decoded = synth->merged.decoded;
	struct queue_state *queue = synth->queue;
	uint32_t kinds = 0;

	if (event->kind == TRAIL_BRANCH && event->branch.by_instruction) {
		next_due(synth);
		kinds = reach(queue, count_at_event(synth, event));
	}
	for (const struct timing *timing; (timing = next_timing(synth)) &&
					  decoded->trail.events.items + timing->events <= event;)
		pass_timing(synth, timing);
	/* perf reads its clock on the way to an interrupt even if no instruction lies before it. */
	if (event->kind == TRAIL_BRANCH && event->branch.from && !event->branch.by_instruction)
		period_due(&queue->sampling, queue->now.instructions);

	if (event->kind == TRAIL_GAP)
		queue->now.cycles = queue->cycles_read;
	if (event == vec_last(&decoded->trail.events)) {
		queue->next_timing = 0;
		if (decoded->ends_chunk)
			queue->chunk_start =
				(struct counts){ .instructions = count_at_event(synth, event),
						 .cycles = queue->cycles_read };
	}
	return kinds;
}
