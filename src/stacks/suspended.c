#include "stacks/stack.h"

/* A coroutine that has ended looks like one that is suspended, so the oldest are given up. */
enum { MOST_SUSPENDED_FRAMES = 512 << 10, KEYED_FRAMES = 16 };

static bool add_key(struct suspended_stack *suspended, uint64_t value, size_t depth)
{
	return !value || vec_push(&suspended->keys, (struct suspended_key){ .value = value,
									    .stack = suspended,
									    .depth = depth });
}

/* It can go on at the return from the function that switched, inside that function, or at a
 * setjmp. Go's scheduler runs on top of the function that switched. */
static bool make_keys(const struct stitcher *stitcher, struct suspended_stack *suspended)
{
	size_t count = suspended->frames.count;
	bool fits =
		add_key(suspended,
			(uintptr_t)frame_function(stitcher, vec_last(&suspended->frames)), count);

	for (size_t i = count; fits && i-- > count - min_u64(count, KEYED_FRAMES);) {
		const struct frame *frame = &suspended->frames.items[i];
		if (i + 1 == count || (frame->flags & FRAME_SWITCHED))
			fits = add_key(suspended, frame->return_ip, i);
		if (!(frame->flags & (FRAME_SIGNAL | FRAME_KERNEL)))
			fits = fits && add_key(suspended, frame->saved_ip, i + 1);
	}
	return fits;
}

/* Stands in the table for a ring that has become empty. */
static bool is_ring(const struct suspended_stacks *all_suspended, const void *pointer)
{
	return pointer && pointer != all_suspended;
}

static bool link_key(struct suspended_stacks *all_suspended, struct suspended_key *key)
{
	struct table_entry *entry =
		table_insert(&all_suspended->by_key, key->value, key->stack->pid);
	if (!entry)
		return false;

	if (!is_ring(all_suspended, entry->pointer))
		entry->pointer = key->older = key->newer = key;
	struct suspended_key *oldest = entry->pointer;
	key->newer = oldest;
	key->older = oldest->older;
	key->older->newer = oldest->older = key;
	return true;
}

static void unlink_key(struct suspended_stacks *all_suspended, const struct suspended_key *key)
{
	if (!key->newer)
		return;
	struct table_entry *entry =
		table_probe(&all_suspended->by_key, key->value, key->stack->pid);
	if (entry->pointer == key)
		entry->pointer = key->newer == key ? (void *)all_suspended : key->newer;
	key->older->newer = key->newer;
	key->newer->older = key->older;
}

/* Gives its frames, which the caller frees. */
static frame_list remove_suspended(struct suspended_stacks *all_suspended,
				   struct suspended_stack *suspended)
{
	frame_list frames = suspended->frames;

	vec_for_each(key, &suspended->keys)
		unlink_key(all_suspended, key);
	*(suspended->older ? &suspended->older->newer : &all_suspended->oldest) = suspended->newer;
	*(suspended->newer ? &suspended->newer->older : &all_suspended->newest) = suspended->older;
	all_suspended->frame_count -= frames.count;
	vec_free(&suspended->keys);
	free(suspended);
	return frames;
}

static void give_up_oldest(struct stitcher *stitcher)
{
	frame_list frames =
		remove_suspended(&stitcher->all_suspended, stitcher->all_suspended.oldest);
	frames_abandon(stitcher, frames.items, frames.count);
	vec_free(&frames);
}

void suspend_frames(struct stitcher *stitcher, struct stack *stack, size_t depth)
{
	struct suspended_stacks *all_suspended = &stitcher->all_suspended;
	size_t count = stack->frames.count - depth;
	if (!count)
		return;

	while (all_suspended->oldest && all_suspended->frame_count + count > MOST_SUSPENDED_FRAMES)
		give_up_oldest(stitcher);
	stack_suspend(stitcher, stack, depth, CALL_SUSPENDED);
	stack->frames.count = depth;

	struct suspended_stack *suspended = calloc(1, sizeof(*suspended));
	stitcher_need(stitcher, suspended);
	if (!suspended)
		return;
	suspended->pid = stack->thread->pid;
	suspended->older = all_suspended->newest;
	*(all_suspended->newest ? &all_suspended->newest->newer : &all_suspended->oldest) =
		suspended;
	all_suspended->newest = suspended;

	bool fits = vec_reserve(&suspended->frames, count);
	if (fits) {
		memcpy(suspended->frames.items, stack->frames.items + depth,
		       count * sizeof(struct frame));
		all_suspended->frame_count += suspended->frames.count = count;
		fits = make_keys(stitcher, suspended);
	}
	vec_for_each(key, &suspended->keys)
		fits = fits && link_key(all_suspended, key);
	stitcher_need(stitcher, fits);
}

const struct suspended_key *suspended_find(const struct stitcher *stitcher,
					   const struct stack *stack, uint64_t value)
{
	const void *oldest =
		table_pointer(&stitcher->all_suspended.by_key, value, stack->thread->pid);
	return is_ring(&stitcher->all_suspended, oldest) ? oldest : NULL;
}

void resume_suspended(struct stitcher *stitcher, struct stack *stack,
		      const struct suspended_key *key)
{
	size_t depth = key->depth;
	frame_list frames = remove_suspended(&stitcher->all_suspended, key->stack);

	suspend_frames(stitcher, stack, 0);
	frames_abandon(stitcher, frames.items + depth, frames.count - depth);
	frames.count = depth;
	vec_free(&stack->frames);
	stack->frames = frames;
	stack_resume(stitcher, stack);
	vec_for_each(frame, &stack->frames)
		frame->flags |= CALL_INFERRED | CALL_RESUMED;
}

void suspended_clear(struct stitcher *stitcher)
{
	while (stitcher->all_suspended.oldest)
		give_up_oldest(stitcher);
	table_free(&stitcher->all_suspended.by_key);
}
