#include "stacks/stitch.h"

/* A deeper stack is most likely one whose returns were not seen, and starts again. */
enum { DEEPEST_STACK = 2 << 20 };
/* How often a frame may be passed over by searches that go far down. */
enum { SEARCHES_PER_FRAME = 16 };

static struct stack *stack_of(struct stitcher *stitcher, const struct thread *thread, int32_t cpu)
{
	struct table_entry *entry =
		table_insert(&stitcher->stacks_by_thread, thread->index, stack_subkey(thread, cpu));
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

	if (sink && sink->gap && (stack->counted || sink->span) && !stitcher->status)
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
	stitcher_give_cost(stitcher, stack, (struct added_cost){ .path = path, .paused = times });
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
	if (length > times.recorder)
		stitcher_give_cost(stitcher, stack,
				   (struct added_cost){ .path = path,
							.self.amount = length - times.recorder });
	pause_times_add(&stack->now.paused, times);
	count_pause(stitcher, stack, path, times, time);
}

/* Brings the stack to the start of @span, over the time for which its thread was not traced. */
static void catch_up(struct stitcher *stitcher, struct stack *stack,
		     const struct balanced_span *span, const struct span_source *source)
{
	uint64_t time = max_u64(stack->now.time, span->start.time);
	bool missed = source->broken && stack->order <= source->break_order &&
		      stack->state != STACK_UNSEEN;

	if (missed) {
		stack->state = STACK_LOST;
		stack->gap_cause = stitcher->recording->trace.is_snapshot ? 0 : GAP_LOST_DATA;
		if (!stack->gap_cause)
			stack_pop_to(stitcher, stack, 0, CALL_NO_RETURN);
	}
	if (stack->state == STACK_LOST)
		give_gap(stitcher, stack, time);

	if (stack->counted && !span->counted)
		stack_suspend(stitcher, stack, 0, 0);
	if (stack->counted && span->counted && stack->frames.count)
		count_wait(stitcher, stack, time);
	stack->pause = (struct pause_times){ 0 };
	stack->now.time = time;
	if (!stack->counted && span->counted)
		stack_resume(stitcher, stack, 0);

	stack->counted = span->counted;
	stack->cpu = source->cpu;
	stack->order = max_u64(span->order, source->broken ? source->break_order + 1 : 0);
}

/* From a span's counters to its thread's. */
static struct counters in_thread(const struct stack *stack, const struct balanced_span *span,
				 struct counters counters)
{
	struct counters since = counters_since(span->start, counters);
	pause_times_add(&since.paused, stack->now.paused);
	return (struct counters){ .time = max_u64(stack->now.time, counters.time),
				  .instructions = stack->now.instructions + since.instructions,
				  .branches = stack->now.branches + since.branches,
				  .cycles = stack->now.cycles + since.cycles,
				  .paused = since.paused };
}

/* Hangs the span's tree, which is its @count @nodes from number @first, under @path. */
static void attach_tree(struct stitcher *stitcher, const struct span_node *nodes, size_t first,
			size_t count, uint32_t path, bool counted)
{
	enum { SLOTS_AHEAD = 16, NODES_AHEAD = 8 };
	struct call_tree *tree = stitcher->tree;
	uint32_t *paths = stitcher->paths.items;

	paths[0] = tree->nodes.items[path].hash;
	for (size_t i = 1; i < count; i++)
		paths[i] = call_path_hash(paths[nodes[i].parent - first], nodes[i].function);
	for (size_t i = 0; i < count; i++) {
		call_tree_prefetch(tree, paths[min_u64(i + SLOTS_AHEAD, count - 1)],
				   paths[min_u64(i + NODES_AHEAD, count - 1)]);
		if (i)
			path = call_tree_child(tree, paths[nodes[i].parent - first],
					       nodes[i].function);
		paths[i] = path;
		if (counted) {
			tree->nodes.items[path].calls += nodes[i].calls;
			weight_add(&tree->nodes.items[path].self, nodes[i].self);
		}
	}
}

/* The same for its list of functions. */
static void attach_list(struct stitcher *stitcher, const struct span_node *nodes, size_t count,
			uint32_t path)
{
	stitcher->paths.items[0] = path;
	weight_add(&stitcher->tree->nodes.items[path].self, nodes->self);
	for (size_t i = 1; i < count; i++)
		stitcher->paths.items[i] =
			call_tree_add_function(stitcher->tree,
					       (struct call_node){ .function = nodes[i].function,
								   .parent = path,
								   .calls = nodes[i].calls,
								   .self = nodes[i].self },
					       nodes[i].total);
}

/* The path of @frame, which a span has left open on top of @stack. */
static uint32_t path_of_open_frame(struct stitcher *stitcher, const struct stack *stack,
				   const struct frame *frame, const struct trail_summary *summary,
				   size_t first_node)
{
	if (!stitcher->lists_functions)
		return stitcher->paths.items[frame->path - first_node];
	if (frame->flags & FRAME_THUNK)
		return stack_top(stack)->path;
	return call_tree_child(stitcher->tree, stack_top(stack)->path,
			       summary->nodes.items[frame->path].function);
}

static void take_news(struct frame *frame, const struct balanced_span *span)
{
	const struct frame *news = &span->outer;

	if (news->flags & FRAME_RESTORED)
		frame->flags &= ~FRAME_SWITCHED;
	frame->flags ^= news->flags & FRAME_SWITCHED;
	frame->flags |= news->flags & ~FRAME_SWITCHED;
	frame->height = height_after(frame->height, span->outer_height);
	/* The start of a try may not have been seen. */
	frame->tries = frame->tries + news->tries > 0 ? frame->tries + news->tries : 0;
	if (news->saved_ip && !(frame->flags & (FRAME_SIGNAL | FRAME_KERNEL)))
		frame->saved_ip = news->saved_ip;
}

static void give_span(struct stitcher *stitcher, const struct stack *stack,
		      const struct trail_summary *summary, const struct balanced_span *span,
		      const struct balanced_span *before, const struct chunk *chunk)
{
	const struct call_sink *sink = stitcher->sink;
	if (!sink || !sink->span || stitcher->status)
		return;

	struct stitched_span stitched = { .thread = stack->thread,
					  .cpu = stack->cpu,
					  .chunk = chunk,
					  .start = stack->now,
					  .summary = summary,
					  .own = span,
					  .before = before,
					  .tree = stitcher->tree,
					  .paths = stitcher->paths.items };
	stitcher->status = sink->span(sink->context, &stitched, stitcher->err);
}

static void give_costs(struct stitcher *stitcher, const struct stack *stack,
		       const struct span_node *nodes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		stitcher_give_cost(stitcher, stack,
				   (struct added_cost){ .path = stitcher->paths.items[i],
							.calls = nodes[i].calls,
							.self = nodes[i].self });
}

static void add_span(struct stitcher *stitcher, struct stack *stack,
		     const struct trail_summary *summary, const struct balanced_span *span,
		     const struct chunk *chunk)
{
	static const struct balanced_span none;
	const struct balanced_span *before = span > summary->spans.items ? span - 1 : &none;
	stitcher_need(stitcher,
		      vec_reserve(&stitcher->paths, span->nodes_end - before->nodes_end) &&
			      vec_reserve(&stack->frames, span->frames_end - before->frames_end));
	if (stitcher->status)
		return;

	struct frame *top = stack_top(stack);
	take_news(top, span);
	const struct span_node *nodes = summary->nodes.items + before->nodes_end;
	size_t node_count = span->nodes_end - before->nodes_end;
	if (!stitcher->lists_functions)
		attach_tree(stitcher, nodes, before->nodes_end, node_count, top->path,
			    span->counted);
	else if (span->counted)
		attach_list(stitcher, nodes, node_count, top->path);
	stitcher_need(stitcher, !stitcher->tree->failed);
	if (span->counted && stitcher->sink && stitcher->sink->cost)
		give_costs(stitcher, stack, nodes, node_count);

	for (size_t i = before->pauses_end; span->counted && i < span->pauses_end; i++) {
		const struct inner_pause *pause = &summary->pauses.items[i];
		count_pause(stitcher, stack, stitcher->paths.items[pause->path - before->nodes_end],
			    pause->times, pause->end_time);
	}
	for (size_t i = before->calls_end; i < span->calls_end; i++) {
		struct call call = summary->calls.items[i];
		uint64_t end_time = max_u64(stack->now.time, call.start.time + call.spent.time);
		call.id += stitcher->ids;
		call.parent_id = call.parent_id ? call.parent_id + stitcher->ids : top->id;
		call.thread = stack->thread;
		call.cpu = stack->cpu;
		call.path = stitcher->paths.items[call.path - before->nodes_end];
		call.start = in_thread(stack, span, call.start);
		call.spent.time = end_time - call.start.time;
		stitcher_give_call(stitcher, &call);
	}
	for (size_t i = before->frames_end; i < span->frames_end; i++, stack->fresh++) {
		struct frame frame = summary->frames.items[i];
		frame.id = frame.id ? frame.id + stitcher->ids : top->id;
		frame.path =
			path_of_open_frame(stitcher, stack, &frame, summary, before->nodes_end);
		frame.start = in_thread(stack, span, frame.start);
		stack->frames.items[stack->frames.count++] = frame;
	}
	stack->search_credit += SEARCHES_PER_FRAME * (span->frames_end - before->frames_end);
	stitcher_need(stitcher, !stitcher->tree->failed);
	give_span(stitcher, stack, summary, span, before, chunk);
	stitcher->ids += span->ids;
	stitcher->long_calls += span->long_calls;
	stack->now = in_thread(stack, span, span->end);
}

static void take_break(struct stitcher *stitcher, const struct balanced_span *span,
		       struct span_source *source, bool tells_exits)
{
	struct stack *own = tells_exits && source->cpu == -1
				    ? stitcher_find_stack(stitcher, span->thread, source->cpu)
				    : NULL;
	if (own)
		exits_before(stitcher, own, &span->ending);
	stitcher->breaks += source->started && source->cpu != -1;
	source->broken = source->started || stitcher->recording->trace.is_snapshot;
	source->started = true;
	source->break_order = span->order;
}

/* Whether it was left by the switch from which a thread never comes back. */
static bool has_died(const struct stitcher *stitcher, const struct stack *stack)
{
	enum { FRAMES_OF_SWITCH = 4 };

	for (size_t i = 1; i <= min_u64(stack->frames.count, FRAMES_OF_SWITCH); i++) {
		const struct function *function =
			frame_function(stitcher, &stack->frames.items[stack->frames.count - i]);
		if (function && !strcmp(function->name, "do_task_dead"))
			return true;
	}
	return false;
}

/* Whether a switch has brought in another thread than the one that left @stack. Each that finishes
 * its exit after it has lost its id counts as the unknown one, and one that execs takes the id of
 * its dead leader. */
static bool is_another_thread(const struct stitcher *stitcher, const struct stack *stack,
			      const struct balanced_span *span, const struct span_source *source)
{
	return source->thread && source->thread != span->thread &&
	       span->entry.ip >= stitcher->kernel_start &&
	       (span->thread->tid == -1 || has_died(stitcher, stack));
}

void stitch_span(struct stitcher *stitcher, const struct trail_summary *summary,
		 const struct balanced_span *span, struct span_source *source)
{
	bool tells_exits = stitcher->sink && stitcher->sink->exit;
	if (span->ending.kind == END_BY_BREAK)
		take_break(stitcher, span, source, tells_exits);
	bool is_empty =
		!span->ran && (span->ending.kind == END_PLAIN || span->ending.kind == END_BY_BREAK);
	if (is_empty && !span->stack_switch.after)
		return;
	struct stack *stack = stack_of(stitcher, span->thread, source->cpu);
	if (stack && span->stack_switch.after)
		stack->last_switch = span->stack_switch;
	if (!stack || is_empty)
		return;

	if (span->ran || span->ending.kind != END_BY_GAP)
		catch_up(stitcher, stack, span, source);
	if (span->ran) {
		/* With the kernel traced, a thread comes in with no event of its own. */
		if (stack->frames.count > DEEPEST_STACK ||
		    is_another_thread(stitcher, stack, span, source))
			stack_start_afresh(stitcher, stack, &span->entry);
		else if (!stack->frames.count || stack->state != STACK_RUNNING)
			stack_find_again(stitcher, stack, &span->entry);
		stack->state = STACK_RUNNING;
		source->thread = span->thread;
		add_span(stitcher, stack, summary, span, source->chunk);
	} else {
		if (stack->frames.count)
			take_news(stack_top(stack), span);
		stack->now.branches += span->end.branches - span->start.branches;
	}
	if (tells_exits)
		exits_before(stitcher, stack, &span->ending);
	stack_end_span(stitcher, stack, &span->ending);
	if (tells_exits)
		exits_after(stitcher, stack, &span->ending);
}

void stitch_finish(struct stitcher *stitcher)
{
	suspended_clear(stitcher);
	vec_for_each(stack, &stitcher->stacks) {
		exits_finish(stitcher, *stack);
		if ((*stack)->state == STACK_LOST && stitcher->sink && stitcher->sink->span)
			give_gap(stitcher, *stack, (*stack)->now.time);
		stack_pop_to(stitcher, *stack, 0, CALL_NO_RETURN);
		vec_free(&(*stack)->frames);
		forks_free(*stack);
		vec_free(&(*stack)->before_gap);
		free(*stack);
	}
	vec_free(&stitcher->stacks);
	vec_free(&stitcher->paths);
	vec_free(&stitcher->callers);
	table_free(&stitcher->stacks_by_thread);
}

void stitch_abandon(struct stitcher *stitcher)
{
	stitcher->status = HIND_ERR_CANCELLED;
	stitch_finish(stitcher);
}
