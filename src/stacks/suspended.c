#include "stacks/stack.h"

/* A coroutine that has ended looks like one that is suspended, so the oldest are given up. */
enum { MOST_PARKED_FRAMES = 512 << 10, KEYED_FRAMES = 16 };

static bool add_key(struct parked_stack *parked, uint64_t value, size_t depth)
{
	return !value ||
	       vec_push(&parked->keys,
			(struct parked_key){ .value = value, .stack = parked, .depth = depth });
}

/* It can go on at the return from the function that switched, inside that function, or at a
 * setjmp. Go's scheduler runs on top of the function that switched. */
static bool make_keys(const struct stitcher *stitcher, struct parked_stack *parked)
{
	size_t count = parked->frames.count;
	bool fits = add_key(parked, (uintptr_t)frame_function(stitcher, vec_last(&parked->frames)),
			    count);

	for (size_t i = count; fits && i-- > count - min_u64(count, KEYED_FRAMES);) {
		const struct frame *frame = &parked->frames.items[i];
		if (i + 1 == count || (frame->flags & FRAME_SWITCHED))
			fits = add_key(parked, frame->return_ip, i);
		if (!(frame->flags & (FRAME_SIGNAL | FRAME_KERNEL)))
			fits = fits && add_key(parked, frame->saved_ip, i + 1);
	}
	return fits;
}

/* Stands in the table for a ring that has become empty. */
static bool is_ring(const struct parking *parking, const void *pointer)
{
	return pointer && pointer != parking;
}

static bool link_key(struct parking *parking, struct parked_key *key)
{
	struct table_entry *entry = table_insert(&parking->by_key, key->value, key->stack->pid);
	if (!entry)
		return false;

	if (!is_ring(parking, entry->pointer))
		entry->pointer = key->older = key->newer = key;
	struct parked_key *oldest = entry->pointer;
	key->newer = oldest;
	key->older = oldest->older;
	key->older->newer = oldest->older = key;
	return true;
}

static void unlink_key(struct parking *parking, const struct parked_key *key)
{
	if (!key->newer)
		return;
	struct table_entry *entry = table_probe(&parking->by_key, key->value, key->stack->pid);
	if (entry->pointer == key)
		entry->pointer = key->newer == key ? (void *)parking : key->newer;
	key->older->newer = key->newer;
	key->newer->older = key->older;
}

/* Gives its frames, which the caller frees. */
static frame_list remove_parked(struct parking *parking, struct parked_stack *parked)
{
	frame_list frames = parked->frames;

	vec_for_each(key, &parked->keys)
		unlink_key(parking, key);
	*(parked->older ? &parked->older->newer : &parking->oldest) = parked->newer;
	*(parked->newer ? &parked->newer->older : &parking->newest) = parked->older;
	parking->frame_count -= frames.count;
	vec_free(&parked->keys);
	free(parked);
	return frames;
}

static void give_up_oldest(struct stitcher *stitcher)
{
	frame_list frames = remove_parked(&stitcher->parking, stitcher->parking.oldest);
	frames_abandon(stitcher, frames.items, frames.count);
	vec_free(&frames);
}

void park(struct stitcher *stitcher, struct stack *stack, size_t depth)
{
	struct parking *parking = &stitcher->parking;
	size_t count = stack->frames.count - depth;
	if (!count)
		return;

	while (parking->oldest && parking->frame_count + count > MOST_PARKED_FRAMES)
		give_up_oldest(stitcher);
	stack_suspend(stitcher, stack, depth);
	stack->frames.count = depth;

	struct parked_stack *parked = calloc(1, sizeof(*parked));
	stitcher_need(stitcher, parked);
	if (!parked)
		return;
	parked->pid = stack->thread->pid;
	parked->older = parking->newest;
	*(parking->newest ? &parking->newest->newer : &parking->oldest) = parked;
	parking->newest = parked;

	bool fits = vec_reserve(&parked->frames, count);
	if (fits) {
		memcpy(parked->frames.items, stack->frames.items + depth,
		       count * sizeof(struct frame));
		parking->frame_count += parked->frames.count = count;
		fits = make_keys(stitcher, parked);
	}
	vec_for_each(key, &parked->keys)
		fits = fits && link_key(parking, key);
	stitcher_need(stitcher, fits);
}

const struct parked_key *parked_find(const struct stitcher *stitcher, const struct stack *stack,
				     uint64_t value)
{
	const void *oldest = table_pointer(&stitcher->parking.by_key, value, stack->thread->pid);
	return is_ring(&stitcher->parking, oldest) ? oldest : NULL;
}

void unpark(struct stitcher *stitcher, struct stack *stack, const struct parked_key *key)
{
	size_t depth = key->depth;
	frame_list frames = remove_parked(&stitcher->parking, key->stack);

	park(stitcher, stack, 0);
	frames_abandon(stitcher, frames.items + depth, frames.count - depth);
	frames.count = depth;
	vec_free(&stack->frames);
	stack->frames = frames;
	stack_resume(stitcher, stack);
	vec_for_each(frame, &stack->frames)
		frame->flags |= CALL_INFERRED;
}

void parking_clear(struct stitcher *stitcher)
{
	while (stitcher->parking.oldest)
		give_up_oldest(stitcher);
	table_free(&stitcher->parking.by_key);
}
