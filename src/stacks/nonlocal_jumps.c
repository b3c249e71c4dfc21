#include "image/unwind.h"
#include "stacks/stack.h"

/* How far a search goes, so that a jump takes bounded time. */
enum { MOST_COMPARED = 64, MOST_CANDIDATES = 256, MOST_SEARCHED = 4096 };

/* Why a frame may be the one that goes on; the later, the surer. */
enum clue { CLUE_NONE, CLUE_FUNCTION, CLUE_RETURN_ADDRESS, CLUE_SETJMP };

struct candidate {
	enum clue clue;
	int agreement;
	size_t depth;			       /* how many frames are left */
	const struct suspended_key *suspended; /* NULL for the running stack */
};

/* How many of @callers the first @depth frames would return to, or -1 if they contradict. */
static int agreement(const struct frame *frames, size_t depth, struct callers callers)
{
	int agreed = 0;

	for (size_t i = 0; i < min_u64(callers.count, MOST_COMPARED) && depth; i++) {
		uint64_t return_ip = frames[--depth].return_ip;
		if (!return_ip)
			break;
		if (return_ip != callers.items[i].ip)
			return -1;
		agreed++;
	}
	return agreed;
}

/* Nothing that is found later can be better. */
static bool is_certain(const struct candidate *candidate, struct callers callers)
{
	return candidate->clue > CLUE_FUNCTION &&
	       (size_t)candidate->agreement ==
		       min_u64(min_u64(callers.count, MOST_COMPARED), candidate->depth);
}

/* Whether a search may go on down to @depth. A long one spends the credit that the stack earned as
 * it grew, so one jump can unwind any depth, and many jumps on a deep stack stay cheap.
 */
static bool may_search(struct stack *stack, size_t depth)
{
	if (stack->frames.count - depth <= MOST_SEARCHED)
		return true;
	return stack->search_credit && stack->search_credit--;
}

/* Of equal ones, the first stays. */
static void consider(struct candidate *best, struct candidate candidate)
{
	bool is_weak = candidate.clue == CLUE_FUNCTION, best_is_weak = best->clue == CLUE_FUNCTION;
	bool better;

	if (best->clue == CLUE_NONE)
		better = true;
	else if ((candidate.agreement < 0) != (best->agreement < 0))
		better = best->agreement < 0;
	else if (is_weak != best_is_weak)
		better = best_is_weak;
	else if (candidate.agreement != best->agreement)
		better = candidate.agreement > best->agreement;
	else
		better = candidate.clue > best->clue;
	if (better)
		*best = candidate;
}

/* The oldest comes first, since most schedulers take turns. */
static void consider_suspended(const struct stitcher *stitcher, const struct stack *stack,
			       uint64_t value, enum clue clue, struct callers callers,
			       struct candidate *best)
{
	const struct suspended_key *oldest = suspended_find(stitcher, stack, value), *key = oldest;

	for (int i = 0; key && i < MOST_CANDIDATES; i++) {
		int agreed = agreement(key->stack->frames.items, key->depth, callers);
		consider(best, (struct candidate){ .clue = clue,
						   .agreement = agreed,
						   .depth = key->depth,
						   .suspended = key });
		if ((key = key->newer) == oldest ||
		    (size_t)agreed == min_u64(callers.count, MOST_COMPARED))
			break;
	}
}

static void consider_running(const struct stitcher *stitcher, struct stack *stack,
			     const struct code_addr *to, struct callers callers,
			     struct candidate *best)
{
	const struct frame *frames = stack->frames.items;
	size_t count = stack->frames.count;

	for (size_t depth = count, found = 0;
	     found < MOST_CANDIDATES && !is_certain(best, callers) && may_search(stack, depth);
	     depth--) {
		enum clue clue = CLUE_NONE;
		if (depth && frames[depth - 1].saved_ip == to->ip)
			clue = CLUE_SETJMP;
		else if (depth < count && frames[depth].return_ip == to->ip)
			clue = CLUE_RETURN_ADDRESS;
		else if (depth &&
			 frame_function(stitcher, &frames[depth - 1]) == to->range.function &&
			 !addr_starts_function(to))
			clue = CLUE_FUNCTION;

		if (clue)
			consider(best,
				 (struct candidate){ .clue = clue,
						     .agreement = agreement(frames, depth, callers),
						     .depth = depth });
		found += clue > CLUE_FUNCTION;
		if (!depth)
			break;
	}
}

/* How many frames are left when an exception lands at @to, or 0 if none would land there. */
static size_t depth_of_landing(struct stack *stack, const struct code_addr *to)
{
	const struct mapping *mapping = to->mapping;
	struct unwind_entry entry;
	if (!mapping)
		return 0;

	uint64_t bias = mapping->start - mapping->offset;
	if (!unwind_entry_at(mapping->image, to->ip - bias, &entry) || !entry.handlers)
		return 0;
	for (size_t depth = stack->frames.count; depth-- > 1 && may_search(stack, depth);) {
		const struct frame *callee = &stack->frames.items[depth];
		/* With -fnon-call-exceptions, a signal handler can throw. */
		uint64_t offset =
			(callee->flags & FRAME_SIGNAL ? callee->saved_ip + 1 : callee->return_ip) -
			bias;
		if (offset > entry.start && offset <= entry.end &&
		    unwind_landing_pad(mapping->image, offset) == to->ip - bias)
			return depth;
	}
	return 0;
}

/* Opens frames for the first @count of @callers, and then for the code at @to. */
static void push_callers(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to,
			 struct callers callers, size_t count)
{
	for (size_t i = count + 1; i--;) {
		bool was_called = !i && addr_starts_function(to);
		stack_push(stitcher, stack, i ? callers.items[i - 1].function : to->range.function,
			   i < callers.count ? callers.items[i].ip : 0,
			   (was_called ? 0 : CALL_NO_CALL) | (i ? CALL_INFERRED : 0));
	}
}

static void go_to(struct stitcher *stitcher, struct stack *stack, const struct candidate *chosen)
{
	if (chosen->suspended) {
		resume_suspended(stitcher, stack, chosen->suspended);
		return;
	}

	/* A function that switched stacks and then called may have started a coroutine. */
	bool may_resume = false;
	for (size_t i = chosen->depth; i + 1 < stack->frames.count; i++)
		may_resume |= stack->frames.items[i].flags & FRAME_SWITCHED;
	if (may_resume || (chosen->clue == CLUE_SETJMP && stack->frames.count > chosen->depth + 1 &&
			   stack->frames.items[stack->frames.count - 2].saved_ip))
		suspend_frames(stitcher, stack, chosen->depth);

	bool returns =
		chosen->clue == CLUE_RETURN_ADDRESS && chosen->depth + 1 == stack->frames.count;
	stack_pop_to(stitcher, stack, chosen->depth, returns ? 0 : CALL_NO_RETURN | CALL_UNWOUND);
}

static void jump_nonlocally(struct stitcher *stitcher, struct stack *stack,
			    const struct code_addr *to, struct callers callers, bool switched)
{
	struct candidate best = { 0 };

	/* Two coroutines that switch in one function return to the same address. */
	if (switched)
		consider_suspended(stitcher, stack, to->ip, CLUE_RETURN_ADDRESS, callers, &best);
	consider_running(stitcher, stack, to, callers, &best);
	if (!switched)
		consider_suspended(stitcher, stack, to->ip, CLUE_RETURN_ADDRESS, callers, &best);
	if (!addr_starts_function(to) && best.clue <= CLUE_FUNCTION) {
		struct candidate running = best;
		best = (struct candidate){ 0 };
		consider_suspended(stitcher, stack, (uintptr_t)to->range.function, CLUE_FUNCTION,
				   callers, &best);
		if (running.clue)
			consider(&best, running);
	}

	/* A stack that is not known is better than one that is known to be wrong. */
	if (best.clue && (best.agreement >= 0 || !switched)) {
		go_to(stitcher, stack, &best);
	} else if (switched) {
		suspend_frames(stitcher, stack, 0);
		push_callers(stitcher, stack, to, callers, callers.count);
	} else if (!to->range.is_part) {
		stack_replace(stitcher, stack, to->range.function, CALL_BY_JUMP);
	}
}

void stack_jump_nonlocally(struct stitcher *stitcher, struct stack *stack,
			   const struct code_addr *to, struct callers callers)
{
	bool switched = stack->frames.count && (stack_top(stack)->flags & FRAME_SWITCHED);
	size_t landing = depth_of_landing(stack, to);

	if (landing)
		stack_pop_to(stitcher, stack, landing, CALL_NO_RETURN | CALL_UNWOUND);
	else
		jump_nonlocally(stitcher, stack, to, callers, switched);

	stack_settle(stitcher, stack, to);
	if (stack->frames.count)
		stack_top(stack)->flags &= ~FRAME_SWITCHED;
}

/* The depth of the nearest frame that can be @function's, with @callers under it; or 0. */
static size_t find_frame(const struct stitcher *stitcher, const frame_list *frames,
			 const struct function *function, struct callers callers)
{
	size_t count = frames->count;

	for (size_t depth = count; depth > count - min_u64(count, MOST_SEARCHED); depth--)
		if (frame_function(stitcher, &frames->items[depth - 1]) == function &&
		    agreement(frames->items, depth, callers) >= 0)
			return depth;
	return 0;
}

/* Nothing after a gap ties the code to these frames. Of several such stacks, the one that lived
 * longest most likely holds the thread's root. */
static void keep_before_gap(struct stitcher *stitcher, struct stack *stack)
{
	uint64_t age = stack->now.instructions - stack->frames.items->start.instructions;

	if (!stack->before_gap.count || age > stack->before_gap_age) {
		frames_copy(stitcher, &stack->before_gap, &stack->frames);
		stack->before_gap_age = age;
	}
}

/* Takes back the frames from before a gap, if the code is going to return into one of them. */
static bool rejoin(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to,
		   struct callers callers)
{
	size_t depth = callers.count ? find_frame(stitcher, &stack->before_gap,
						  callers.items[callers.count - 1].function,
						  (struct callers){ 0 })
				     : 0;
	if (!depth)
		return false;

	stack_pop_to(stitcher, stack, 0, CALL_NO_RETURN);
	stack->before_gap.count = depth;
	frames_copy(stitcher, &stack->frames, &stack->before_gap);
	stack->before_gap.count = 0;
	stack_resume(stitcher, stack);
	vec_for_each(frame, &stack->frames)
		frame->flags |= CALL_INFERRED;
	push_callers(stitcher, stack, to, callers, callers.count - 1);
	return true;
}

void stack_recover(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to,
		   struct callers callers)
{
	if (rejoin(stitcher, stack, to, callers))
		return;

	/* The frames under the innermost function that was there before the gap most likely still
	 * are. A function that is only just starting was not there. */
	size_t depth = 0, new_frames = addr_starts_function(to);
	for (; new_frames <= min_u64(callers.count, MOST_COMPARED); new_frames++) {
		struct callers rest = { .items = callers.count ? callers.items + new_frames : NULL,
					.count = callers.count - new_frames };
		depth = find_frame(stitcher, &stack->frames,
				   new_frames ? callers.items[new_frames - 1].function
					      : to->range.function,
				   rest);
		if (depth)
			break;
	}

	if (!depth && stack->frames.count)
		keep_before_gap(stitcher, stack);
	stack_pop_to(stitcher, stack, depth, CALL_NO_RETURN);
	for (size_t i = depth; i-- && !(stack->frames.items[i].flags & CALL_INFERRED);)
		stack->frames.items[i].flags |= CALL_INFERRED;
	if (!depth)
		push_callers(stitcher, stack, to, callers, callers.count);
	else if (new_frames)
		push_callers(stitcher, stack, to, callers, new_frames - 1);
}
