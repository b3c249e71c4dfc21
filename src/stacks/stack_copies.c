#include "stacks/stack.h"

void stitcher_visit_frames(struct stitcher *stitcher, frames_visitor *visit, void *context)
{
	struct suspended_list *lists[] = { &stitcher->all_suspended.waiting,
					   &stitcher->all_suspended.all };

	vec_for_each(stack, &stitcher->stacks) {
		visit(context, &(*stack)->frames);
		visit(context, &(*stack)->before_gap);
		vec_for_each(fork, &(*stack)->forks)
			visit(context, &fork->frames);
	}
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (struct suspended_stack *stack = lists[i]->oldest; stack; stack = stack->newer)
			visit(context, &stack->frames);
}

static void copy_stack(struct stitcher *to, const struct stack *from)
{
	struct stack *stack = vec_reserve(&to->stacks, 1) ? malloc(sizeof(*stack)) : NULL;
	stitcher_need(to, stack);
	if (!stack)
		return;

	*stack = *from;
	to->stacks.items[to->stacks.count++] = stack;
	stack->last_suspended = NULL;
	frames_clone(to, &stack->frames, &from->frames);
	frames_clone(to, &stack->before_gap, &from->before_gap);
	memset(&stack->forks, 0, sizeof(stack->forks));
	vec_for_each(fork, &from->forks) {
		struct fork_frames copy = { .time = fork->time, .end_time = fork->end_time };
		stitcher_need(to, vec_push(&stack->forks, copy));
		if (!to->status)
			frames_clone(to, &vec_last(&stack->forks)->frames, &fork->frames);
	}
}

struct path_copier {
	struct stitcher *to;
	const struct call_tree *from;
	struct table copies; /* by path */
	VEC(uint32_t) missing;
};

static uint32_t copy_path(struct path_copier *copier, uint32_t path)
{
	const struct call_node *nodes = copier->from->nodes.items;
	struct stitcher *to = copier->to;
	uint32_t copy = CALL_TREE_ROOT;

	copier->missing.count = 0;
	for (; path && !to->status && !(copy = table_number(&copier->copies, path, 0));
	     path = nodes[path].parent)
		stitcher_need(to, vec_push(&copier->missing, path));
	while (copier->missing.count && !to->status) {
		path = copier->missing.items[--copier->missing.count];
		copy = call_tree_child(to->tree, copy, nodes[path].function);
		struct table_entry *entry = table_insert(&copier->copies, path, 0);
		stitcher_need(to, entry && !to->tree->failed);
		if (entry)
			entry->number = copy;
	}
	return copy;
}

static void copy_paths(void *copier, frame_list *frames)
{
	vec_for_each(frame, frames)
		frame->path = copy_path(copier, frame->path);
}

void stitcher_copy(struct stitcher *to, const struct stitcher *from)
{
	to->ids = from->ids;
	to->breaks = from->breaks;
	vec_for_each(stack, &from->stacks)
		copy_stack(to, *stack);
	for (struct table_entry *old = NULL;
	     !to->status && (old = table_next(&from->stacks_by_thread, old));) {
		struct table_entry *entry =
			table_insert(&to->stacks_by_thread, old->key, old->subkey);
		stitcher_need(to, entry);
		if (entry)
			entry->pointer = to->stacks.items[((struct stack *)old->pointer)->index];
	}
	suspended_copy(to, from);

	struct path_copier copier = { .to = to, .from = from->tree };
	stitcher_visit_frames(to, copy_paths, &copier);
	table_free(&copier.copies);
	vec_free(&copier.missing);
}

static void uncount_frames(void *context, frame_list *frames)
{
	(void)context;
	vec_for_each(frame, frames) {
		frame->flags &= ~FRAME_COUNTED;
		frame->earlier_time = 0;
	}
}

void stitcher_uncount(struct stitcher *stitcher)
{
	stitcher_visit_frames(stitcher, uncount_frames, NULL);
	vec_for_each(stack, &stitcher->stacks)
		(*stack)->counted = false;
}
