#include "stacks/stack.h"

/* A coroutine that has ended looks like one that is suspended, so the oldest are given up. */
enum { MOST_SUSPENDED_FRAMES = 512 << 10, KEYED_FRAMES = 16 };

static bool add_key(struct suspended_stack *suspended, enum key_kind kind, uint64_t value,
		    size_t depth)
{
	struct suspended_key key = {
		.kind = kind, .value = value, .stack = suspended, .depth = depth
	};
	return !value || vec_push(&suspended->keys, key);
}

/* For the return from the frame at @depth. */
static bool add_return_keys(struct suspended_stack *suspended, size_t depth)
{
	const struct frame *frames = suspended->frames.items;
	uint64_t key = frames[depth].return_ip;
	bool fits = add_key(suspended, KEY_ADDRESS, key, depth);

	for (size_t count = 1; count <= min_u64(depth, MOST_KEYED_CALLERS); count++) {
		key = suspended_callers_key(key, frame_resume_ip(&frames[depth - count]));
		if (count >= FEWEST_KEYED_CALLERS)
			fits = fits && add_key(suspended, KEY_CALLERS, key, depth);
	}
	return fits;
}

/* It can go on at the return from a function that switched, inside the last function, or at a
 * setjmp. */
static bool make_keys(const struct stitcher *stitcher, struct suspended_stack *suspended)
{
	size_t count = suspended->frames.count;
	const struct function *last = frame_function(stitcher, vec_last(&suspended->frames));
	bool fits = add_key(suspended, KEY_FUNCTION, (uintptr_t)last, count) &&
		    add_key(suspended, KEY_GOROUTINE, suspended->goroutine, count) &&
		    add_key(suspended, KEY_STACK_POINTER,
			    suspended->stack_pointer / NEAR_STACK_POINTER, count);

	for (size_t i = count; fits && i-- > count - min_u64(count, KEYED_FRAMES);) {
		const struct frame *frame = &suspended->frames.items[i];
		if (i + 1 == count || (frame->flags & FRAME_SWITCHED))
			fits = add_return_keys(suspended, i);
		if (!(frame->flags & (FRAME_SIGNAL | FRAME_KERNEL)))
			fits = fits && add_key(suspended, KEY_ADDRESS, frame->saved_ip, i + 1);
	}
	return fits;
}

static uint64_t subkey_of(enum key_kind kind, int32_t pid)
{
	return (uint64_t)kind << 32 | (uint32_t)pid;
}

static bool link_key(struct suspended_stacks *all_suspended, struct suspended_key *key)
{
	struct table_entry *entry = table_insert(&all_suspended->by_key, key->value,
						 subkey_of(key->kind, key->stack->pid));
	if (!entry)
		return false;

	if (!entry->pointer)
		entry->pointer = key->older = key->newer = key;
	struct suspended_key *oldest = entry->pointer;
	key->newer = oldest;
	key->older = oldest->older;
	key->older->newer = oldest->older = key;
	return true;
}

static void unlink_key(struct suspended_stacks *all_suspended, const struct suspended_key *key)
{
	uint64_t subkey = subkey_of(key->kind, key->stack->pid);

	if (key->newer == key) {
		table_remove(&all_suspended->by_key, key->value, subkey);
	} else if (key->newer) {
		struct table_entry *entry = table_probe(&all_suspended->by_key, key->value, subkey);
		if (entry->pointer == key)
			entry->pointer = key->newer;
		key->older->newer = key->newer;
		key->newer->older = key->older;
	}
}

static void enlist(struct suspended_list *list, struct suspended_stack *suspended)
{
	suspended->list = list;
	suspended->older = list->newest;
	suspended->newer = NULL;
	*(list->newest ? &list->newest->newer : &list->oldest) = suspended;
	list->newest = suspended;
	list->frame_count += suspended->frames.count;
}

static void delist(const struct suspended_stack *suspended)
{
	struct suspended_list *list = suspended->list;

	*(suspended->older ? &suspended->older->newer : &list->oldest) = suspended->newer;
	*(suspended->newer ? &suspended->newer->older : &list->newest) = suspended->older;
	list->frame_count -= suspended->frames.count;
}

/* Gives its frames, which the caller frees. */
static frame_list remove_suspended(struct suspended_stacks *all_suspended,
				   struct suspended_stack *suspended)
{
	frame_list frames = suspended->frames;

	vec_for_each(key, &suspended->keys)
		unlink_key(all_suspended, key);
	delist(suspended);
	if (suspended->suspender->last_suspended == suspended)
		suspended->suspender->last_suspended = NULL;
	vec_free(&suspended->keys);
	free(suspended);
	return frames;
}

void suspended_give_up(struct stitcher *stitcher, struct suspended_stack *suspended)
{
	frame_list frames = remove_suspended(&stitcher->all_suspended, suspended);
	frames_abandon(stitcher, frames.items, frames.count);
	vec_free(&frames);
}

static uint64_t stop_ip(const struct suspended_stack *suspended)
{
	return vec_last(&suspended->frames)->return_ip;
}

/* Coroutines that have ended all stop at an address from which none goes on. They must not push out
 * one that only waits for long. */
static void make_room(struct stitcher *stitcher, size_t count)
{
	struct suspended_stacks *all_suspended = &stitcher->all_suspended;
	struct suspended_list *all = &all_suspended->all, *waiting = &all_suspended->waiting;

	while ((all->oldest || waiting->oldest) &&
	       all->frame_count + waiting->frame_count + count > MOST_SUSPENDED_FRAMES) {
		struct suspended_stack *oldest = all->oldest;
		if (!oldest || waiting->frame_count > MOST_SUSPENDED_FRAMES / 4 * 3) {
			suspended_give_up(stitcher, waiting->oldest);
		} else if (table_number(&all_suspended->resumed_at, stop_ip(oldest), 0)) {
			delist(oldest);
			enlist(waiting, oldest);
		} else {
			suspended_give_up(stitcher, oldest);
		}
	}
}

static void suspend(struct stitcher *stitcher, struct stack *stack, size_t depth,
		    struct suspended_stack known)
{
	size_t count = stack->frames.count - depth;

	stack->last_suspended = NULL;
	if (!count || (stack->frames.items[depth].flags & FRAME_SCHEDULER)) {
		stack_pop_to(stitcher, stack, depth, CALL_NO_RETURN);
		return;
	}
	make_room(stitcher, count);
	stack_suspend(stitcher, stack, depth, CALL_SUSPENDED);
	stack->frames.count = depth;

	struct suspended_stack *suspended = malloc(sizeof(*suspended));
	stitcher_need(stitcher, suspended && vec_reserve(&known.frames, count));
	if (!suspended || !known.frames.items) {
		free(suspended);
		return;
	}
	*suspended = known;
	suspended->pid = stack->thread->pid;
	suspended->suspender = stack;
	suspended->frames.count = count;
	memcpy(suspended->frames.items, stack->frames.items + depth, count * sizeof(struct frame));
	if (depth) {
		suspended->frames.items->flags |= FRAME_DETACHED;
		suspended->frames.items->return_ip = 0;
	}
	enlist(&stitcher->all_suspended.all, suspended);
	stack->last_suspended = suspended;

	bool fits = make_keys(stitcher, suspended);
	vec_for_each(key, &suspended->keys)
		fits = fits && link_key(&stitcher->all_suspended, key);
	stitcher_need(stitcher, fits);
}

void suspend_frames(struct stitcher *stitcher, struct stack *stack, size_t depth)
{
	suspend(stitcher, stack, depth,
		(struct suspended_stack){ .stack_pointer = stack->last_switch.before });
}

/* Its stack may move meanwhile, so its pointer tells nothing. */
void suspend_goroutine(struct stitcher *stitcher, struct stack *stack)
{
	suspend(stitcher, stack, 0,
		(struct suspended_stack){
			.goroutine = stack->goroutine,
			.hint = stack->goroutine ? hints_set_aside(stitcher->hints, stack->index)
						 : (struct hint_place){ 0 },
			.fresh = stack->fresh });
	stack->goroutine = 0;
}

const struct suspended_key *suspended_find(const struct stitcher *stitcher,
					   const struct stack *stack, enum key_kind kind,
					   uint64_t value)
{
	return table_pointer(&stitcher->all_suspended.by_key, value,
			     subkey_of(kind, stack->thread->pid));
}

static frame_list take_frames(struct stitcher *stitcher, struct suspended_stack *suspended)
{
	stitcher_need(stitcher,
		      table_intern(&stitcher->all_suspended.resumed_at, stop_ip(suspended), 0));
	return remove_suspended(&stitcher->all_suspended, suspended);
}

static void start_again(struct stitcher *stitcher, struct stack *stack, size_t depth)
{
	stack_resume(stitcher, stack, depth);
	for (size_t i = depth; i < stack->frames.count; i++)
		stack->frames.items[i].flags |= CALL_INFERRED | CALL_RESUMED;
}

void resume_suspended(struct stitcher *stitcher, struct stack *stack,
		      struct suspended_stack *suspended, size_t depth)
{
	frame_list frames = take_frames(stitcher, suspended);

	suspend_frames(stitcher, stack, 0);
	frames_abandon(stitcher, frames.items + depth, frames.count - depth);
	frames.count = depth;
	vec_free(&stack->frames);
	stack->frames = frames;
	start_again(stitcher, stack, 0);
}

/* @path, with its part up to @from replaced by @to. Inlined functions may lie between. */
static uint32_t move_path(struct call_tree *tree, uint32_t path, uint32_t from, uint32_t to)
{
	const struct function *functions[MOST_INLINED + 1];
	size_t count = 0;

	for (; path > from && count < COUNT_OF(functions); path = tree->nodes.items[path].parent)
		functions[count++] = tree->nodes.items[path].function;
	while (count--)
		to = call_tree_child(tree, to, functions[count]);
	return to;
}

void resume_on_top(struct stitcher *stitcher, struct stack *stack,
		   struct suspended_stack *suspended)
{
	struct call_tree *tree = stitcher->tree;
	frame_list frames = take_frames(stitcher, suspended);
	size_t depth = stack->frames.count - 1;
	uint32_t from = tree->nodes.items[frames.items->path].parent;
	uint32_t to = tree->nodes.items[stack_top(stack)->path].parent;

	frames.items->flags &= ~(FRAME_DETACHED | FRAME_CALLED_BY_JUMP);
	frames.items->flags |= stack_top(stack)->flags & FRAME_CALLED_BY_JUMP;
	frames.items->return_ip = stack_top(stack)->return_ip;
	stack_pop_to(stitcher, stack, depth, CALL_REPLACED);
	stitcher_need(stitcher, vec_reserve(&stack->frames, frames.count));
	for (size_t i = 0; i < frames.count && !stitcher->status; i++) {
		struct frame frame = frames.items[i];
		frame.path = to = move_path(tree, frame.path, from, to);
		from = frames.items[i].path;
		stack->frames.items[stack->frames.count++] = frame;
	}
	stitcher_need(stitcher, !tree->failed);
	vec_free(&frames);
	start_again(stitcher, stack, depth);
}

void suspended_clear(struct stitcher *stitcher)
{
	struct suspended_stacks *all_suspended = &stitcher->all_suspended;

	while (all_suspended->waiting.oldest)
		suspended_give_up(stitcher, all_suspended->waiting.oldest);
	while (all_suspended->all.oldest)
		suspended_give_up(stitcher, all_suspended->all.oldest);
	table_free(&all_suspended->by_key);
	table_free(&all_suspended->resumed_at);
}

static void copy_list(struct stitcher *to, struct suspended_list *list,
		      const struct suspended_list *from)
{
	for (const struct suspended_stack *old = from->oldest; old && !to->status;
	     old = old->newer) {
		struct suspended_stack *copy = malloc(sizeof(*copy));
		stitcher_need(to, copy);
		if (!copy)
			return;
		*copy = *old;
		memset(&copy->keys, 0, sizeof(copy->keys));
		frames_clone(to, &copy->frames, &old->frames);
		copy->suspender = to->stacks.items[old->suspender->index];
		if (old->suspender->last_suspended == old)
			copy->suspender->last_suspended = copy;
		enlist(list, copy);

		vec_for_each(key, &old->keys)
			stitcher_need(to, add_key(copy, key->kind, key->value, key->depth));
		vec_for_each(key, &copy->keys)
			stitcher_need(to, link_key(&to->all_suspended, key));
	}
}

/* Those that wait are the older, so the keys get their order again. */
void suspended_copy(struct stitcher *to, const struct stitcher *from)
{
	const struct suspended_stacks *old = &from->all_suspended;

	copy_list(to, &to->all_suspended.waiting, &old->waiting);
	copy_list(to, &to->all_suspended.all, &old->all);
	for (struct table_entry *entry = NULL; (entry = table_next(&old->resumed_at, entry));)
		stitcher_need(to, table_intern(&to->all_suspended.resumed_at, entry->key, 0));
}
