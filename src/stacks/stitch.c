#include "stacks/stitch.h"

/* A deeper stack is most likely one whose returns were not seen, and starts again. */
enum { DEEPEST_STACK = 2 << 20 };
/* How often a frame may be passed over by searches that go far down. */
enum { SEARCHES_PER_FRAME = 16 };

static struct stack *stack_of(struct stitcher *stitcher, const struct thread *thread, int32_t cpu)
{
	/* Each CPU has its own idle task, and its own unknown one. */
	struct table_entry *entry = table_insert(&stitcher->stacks_by_thread, thread->index,
						 thread->tid <= 0 ? cpu : 0);
	if (entry && !entry->pointer && vec_reserve(&stitcher->stacks, 1)) {
		struct stack *stack = entry->pointer = calloc(1, sizeof(*stack));
		if (stack) {
			*stack =
				(struct stack){ .thread = thread, .index = stitcher->stacks.count };
			stitcher->stacks.items[stitcher->stacks.count++] = stack;
		}
	}
	stitcher_need(stitcher, entry && entry->pointer);
	return entry ? entry->pointer : NULL;
}

static void give_gap(struct stitcher *stitcher, const struct stack *stack, uint64_t end_time)
{
	const struct call_sink *sink = stitcher->sink;
	struct call_gap gap = { .thread = stack->thread,
				.cpu = stack->cpu,
				.cause = stack->gap_cause,
				.start = stack->now,
				.end_time = end_time };

	if (sink && sink->gap && stack->counted && !stitcher->status)
		stitcher->status = sink->gap(sink->context, &gap, stitcher->err);
}

static void count_pause(struct stitcher *stitcher, const struct stack *stack, uint32_t path,
			struct pause_times times, uint64_t end_time)
{
	const struct call_sink *sink = stitcher->sink;
	struct call_pause pause = {
		.thread = stack->thread, .cpu = stack->cpu, .times = times, .end_time = end_time
	};
	if (!pause_times_sum(times))
		return;

	call_tree_add_pause(stitcher->tree, path, times);
	stitcher_need(stitcher, !stitcher->tree->failed);
	if (sink && sink->pause && !stitcher->status)
		stitcher->status = sink->pause(sink->context, &pause, stitcher->err);
}

/* Gives the time until @time to the top frame. */
static void count_wait(struct stitcher *stitcher, struct stack *stack, uint64_t time)
{
	uint32_t path = stack_top(stack)->path;
	uint64_t length = time - stack->now.time;
	struct pause_times times = pause_times_within(stack->pause, length);

	stitcher->tree->nodes.items[path].self.amount += length - times.recorder;
	pause_times_add(&stack->now.paused, times);
	count_pause(stitcher, stack, path, times, time);
}

/* Brings the stack to the start of @episode, over the time for which its thread was not traced. */
static void catch_up(struct stitcher *stitcher, struct stack *stack, const struct episode *episode,
		     const struct episode_source *source)
{
	uint64_t time = max_u64(stack->now.time, episode->start.time);
	bool missed = source->broken && stack->order <= source->break_order &&
		      stack->state != STACK_UNSEEN;

	if (missed) {
		stack->state = STACK_LOST;
		stack->gap_cause = stitcher->recording->pt.is_snapshot ? 0 : GAP_LOST_DATA;
		if (!stack->gap_cause)
			stack_pop_to(stitcher, stack, 0, CALL_NO_RETURN);
	}
	if (stack->state == STACK_LOST)
		give_gap(stitcher, stack, time);

	if (stack->counted && !episode->counted)
		stack_suspend(stitcher, stack, 0);
	if (stack->counted && episode->counted && stack->frames.count)
		count_wait(stitcher, stack, time);
	stack->pause = (struct pause_times){ 0 };
	stack->now.time = time;
	if (!stack->counted && episode->counted)
		stack_resume(stitcher, stack);

	stack->counted = episode->counted;
	stack->cpu = source->cpu;
	stack->order = max_u64(episode->order, source->broken ? source->break_order + 1 : 0);
}

/* From an episode's counters to its thread's. */
static struct counters in_thread(const struct stack *stack, const struct episode *episode,
				 struct counters counters)
{
	struct counters since = counters_since(episode->start, counters);
	pause_times_add(&since.paused, stack->now.paused);
	return (struct counters){ .time = max_u64(stack->now.time, counters.time),
				  .instructions = stack->now.instructions + since.instructions,
				  .branches = stack->now.branches + since.branches,
				  .cycles = stack->now.cycles + since.cycles,
				  .paused = since.paused };
}

/* Hangs the episode's tree under @path. */
static void graft(struct stitcher *stitcher, const struct call_node *nodes, size_t first,
		  size_t end, uint32_t path, bool counted)
{
	uint32_t *paths = stitcher->paths.items;

	for (size_t i = first; i < end; i++) {
		if (i > first)
			path = call_tree_child(stitcher->tree, paths[nodes[i].parent - first],
					       nodes[i].function);
		paths[i - first] = path;
		if (counted) {
			stitcher->tree->nodes.items[path].calls += nodes[i].calls;
			weight_add(&stitcher->tree->nodes.items[path].self, nodes[i].self);
		}
	}
}

static void add_episode(struct stitcher *stitcher, struct stack *stack, const struct digest *digest,
			const struct episode *episode)
{
	static const struct episode none;
	const struct episode *before = episode > digest->episodes.items ? episode - 1 : &none;
	stitcher_need(
		stitcher,
		vec_reserve(&stitcher->paths, episode->nodes_end - before->nodes_end) &&
			vec_reserve(&stack->frames, episode->frames_end - before->frames_end));
	if (stitcher->status)
		return;

	struct frame *top = stack_top(stack);
	top->flags |= episode->outer.flags;
	if (episode->outer.saved_ip && !(top->flags & (FRAME_SIGNAL | FRAME_KERNEL)))
		top->saved_ip = episode->outer.saved_ip;
	graft(stitcher, digest->tree.nodes.items, before->nodes_end, episode->nodes_end, top->path,
	      episode->counted);
	stitcher_need(stitcher, !stitcher->tree->failed);

	for (size_t i = before->pauses_end; episode->counted && i < episode->pauses_end; i++) {
		const struct inner_pause *pause = &digest->pauses.items[i];
		count_pause(stitcher, stack, stitcher->paths.items[pause->path - before->nodes_end],
			    pause->times, pause->end_time);
	}
	for (size_t i = before->calls_end; i < episode->calls_end; i++) {
		struct call call = digest->calls.items[i];
		uint64_t end_time = max_u64(stack->now.time, call.start.time + call.spent.time);
		call.id += stitcher->ids;
		call.parent_id = call.parent_id ? call.parent_id + stitcher->ids : top->id;
		call.thread = stack->thread;
		call.cpu = stack->cpu;
		call.path = stitcher->paths.items[call.path - before->nodes_end];
		call.start = in_thread(stack, episode, call.start);
		call.spent.time = end_time - call.start.time;
		stitcher_give_call(stitcher, &call);
	}
	for (size_t i = before->frames_end; i < episode->frames_end; i++, stack->fresh++) {
		struct frame frame = digest->frames.items[i];
		frame.id += stitcher->ids;
		frame.path = stitcher->paths.items[frame.path - before->nodes_end];
		frame.start = in_thread(stack, episode, frame.start);
		stack->frames.items[stack->frames.count++] = frame;
	}
	stack->search_credit += SEARCHES_PER_FRAME * (episode->frames_end - before->frames_end);
	stitcher->ids += episode->ids;
	stack->now = in_thread(stack, episode, episode->end);
}

void stitch_episode(struct stitcher *stitcher, const struct digest *digest,
		    const struct episode *episode, struct episode_source *source)
{
	if (episode->turn.kind == TURN_BREAK) {
		source->broken = source->started || stitcher->recording->pt.is_snapshot;
		source->started = true;
		source->break_order = episode->order;
	}
	if (!episode->ran && (episode->turn.kind == TURN_NONE || episode->turn.kind == TURN_BREAK))
		return;
	struct stack *stack = stack_of(stitcher, episode->thread, source->cpu);
	if (!stack)
		return;

	if (episode->ran || episode->turn.kind != TURN_GAP)
		catch_up(stitcher, stack, episode, source);
	if (episode->ran) {
		/* With the kernel traced, a thread comes in with no event of its own. */
		if (stack->frames.count > DEEPEST_STACK)
			stack_start_afresh(stitcher, stack, &episode->entry);
		else if (!stack->frames.count || stack->state != STACK_RUNNING)
			stack_find_again(stitcher, stack, &episode->entry);
		stack->state = STACK_RUNNING;
		add_episode(stitcher, stack, digest, episode);
	} else {
		stack->now.branches += episode->end.branches - episode->start.branches;
	}
	stack_take_turn(stitcher, stack, &episode->turn);
}

void stitch_finish(struct stitcher *stitcher)
{
	vec_for_each(stack, &stitcher->stacks) {
		stack_pop_to(stitcher, *stack, 0, CALL_NO_RETURN);
		vec_free(&(*stack)->frames);
		vec_free(&(*stack)->at_fork);
		vec_free(&(*stack)->adrift);
		free(*stack);
	}
	parking_clear(stitcher);
	vec_free(&stitcher->stacks);
	vec_free(&stitcher->paths);
	table_free(&stitcher->stacks_by_thread);
}
