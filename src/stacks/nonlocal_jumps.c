#include "image/unwind.h"
#include "stacks/stack.h"

/* How far a search goes, so that a jump takes bounded time. */
enum { MOST_COMPARED = 64, MOST_CANDIDATES = 256 };

/* Why a frame may be the one that goes on; the later, the surer. */
enum clue { CLUE_NONE, CLUE_FUNCTION, CLUE_RETURN_ADDRESS, CLUE_SETJMP };

struct candidate {
	enum clue clue;
	int agreement;
	size_t depth;			   /* how many frames are left */
	struct suspended_stack *suspended; /* NULL for the running stack */
};

/* How many of @callers the first @depth frames would return to, or -1 if they contradict. */
static int agreement(const struct frame *frames, size_t depth, struct callers callers)
{
	int agreed = 0;

	for (size_t i = 0; i < min_u64(callers.count, MOST_COMPARED) && depth; i++) {
		const struct frame *frame = &frames[--depth];
		uint64_t return_ip =
			frame->flags & FRAME_INJECTED ? frame->saved_ip : frame->return_ip;
		if (!return_ip)
			break;
		if (return_ip != callers.items[i].ip && !(frame->flags & FRAME_CALLED_BY_JUMP))
			return -1;
		agreed++;
	}
	return agreed;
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

/* Nothing that is found later can be better. */
static bool is_certain(const struct candidate *candidate, struct callers callers)
{
	return candidate->clue > CLUE_FUNCTION &&
	       (size_t)candidate->agreement ==
		       min_u64(min_u64(callers.count, MOST_COMPARED), candidate->depth);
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

/* Without stack pointers, an earlier switch may have been given the frames that this one needs,
 * since they agreed as far as that returned. The stack that is left then has the other's. It can
 * still supply the outer frames, if it has the function that the known returns end in. */
enum { SUPPLIES_OUTER_FRAMES = -1, UNRELATED = -2 };

static size_t depth_of_last_caller(const struct stitcher *stitcher, const frame_list *frames,
				   struct callers callers)
{
	return callers.count
		       ? find_frame(stitcher, frames, callers.items[callers.count - 1].function,
				    (struct callers){ 0 })
		       : 0;
}

static void consider_key(const struct stitcher *stitcher, const struct suspended_key *key,
			 struct callers callers, struct candidate *best)
{
	int agreed = agreement(key->stack->frames.items, key->depth, callers);
	bool is_needed = !best->clue || best->agreement == UNRELATED;

	if (agreed < 0 &&
	    !(is_needed && depth_of_last_caller(stitcher, &key->stack->frames, callers)))
		agreed = UNRELATED;
	consider(best, (struct candidate){ .clue = key->kind == KEY_FUNCTION ? CLUE_FUNCTION
									     : CLUE_RETURN_ADDRESS,
					   .agreement = agreed,
					   .depth = key->depth,
					   .suspended = key->stack });
}

/* Whether the switch just made can lead to @suspended, as far as is known of both. */
static bool may_be_switched_to(const struct stack *stack, const struct suspended_stack *suspended)
{
	return (!suspended->goroutine || !stack->last_switch.source) &&
	       suspended->is_continuation ==
		       (stack->frames.count && stack_top(stack)->role == OCAML_RESUME);
}

static bool agrees_wholly(const struct candidate *candidate, struct callers callers)
{
	return candidate->suspended &&
	       (size_t)candidate->agreement == min_u64(callers.count, MOST_COMPARED);
}

/* The oldest comes first, since most schedulers take turns. */
static void consider_ring(const struct stitcher *stitcher, const struct stack *stack,
			  const struct suspended_key *oldest, struct callers callers,
			  struct candidate *best)
{
	const struct suspended_key *key = oldest;

	for (int i = 0; key && i < MOST_CANDIDATES; i++) {
		if (may_be_switched_to(stack, key->stack))
			consider_key(stitcher, key, callers, best);
		if ((key = key->newer) == oldest || agrees_wholly(best, callers))
			break;
	}
}

static void consider_suspended_at(const struct stitcher *stitcher, const struct stack *stack,
				  uint64_t ip, struct callers callers, struct candidate *best)
{
	size_t count = min_u64(callers.count, MOST_KEYED_CALLERS);
	uint64_t key = ip;

	for (size_t i = 0; i < count; i++)
		key = suspended_callers_key(key, callers.items[i].ip);
	if (count >= FEWEST_KEYED_CALLERS)
		consider_ring(stitcher, stack, suspended_find(stitcher, stack, KEY_CALLERS, key),
			      callers, best);
	if (!agrees_wholly(best, callers))
		consider_ring(stitcher, stack, suspended_find(stitcher, stack, KEY_ADDRESS, ip),
			      callers, best);
}

/* Those that were left with the stack pointer that has just been loaded. There are several if they
 * share a stack, or have ended. @to is NULL for a continuation, which can go on anywhere. */
static void consider_same_stack_pointer(const struct stitcher *stitcher, const struct stack *stack,
					const struct code_addr *to, struct callers callers,
					struct candidate *best)
{
	uint64_t pointer = stack->last_switch.after;

	for (uint64_t back = 0; pointer && back < 2; back++) {
		const struct suspended_key *oldest = suspended_find(
			stitcher, stack, KEY_STACK_POINTER, pointer / NEAR_STACK_POINTER - back);
		const struct suspended_key *near = oldest;
		/* One that was never continued has left its memory to the next. */
		for (int i = 0; near && i < MOST_CANDIDATES && (!i || near != oldest); i++) {
			near = near->older;
			if (pointer - near->stack->stack_pointer >= NEAR_STACK_POINTER)
				continue;
			vec_for_each(key, &near->stack->keys)
				if (to ? (key->kind == KEY_ADDRESS && key->value == to->ip) ||
						    (key->kind == KEY_FUNCTION &&
						     key->value == (uintptr_t)to->range.function &&
						     !addr_starts_function(to))
				       : key == near && near->stack->is_continuation &&
						    pointer == near->stack->stack_pointer)
					consider_key(stitcher, key, callers, best);
		}
	}
}

struct suspended_stack *stack_choose_continuation(const struct stitcher *stitcher,
						  const struct stack *stack, struct callers callers)
{
	struct candidate best = { 0 };

	consider_same_stack_pointer(stitcher, stack, NULL, (struct callers){ 0 }, &best);
	if (best.suspended || stack->last_switch.after)
		return best.suspended;
	if (callers.count) {
		struct callers outer = { .items = callers.items + 1, .count = callers.count - 1 };
		consider_suspended_at(stitcher, stack, callers.items->ip, outer, &best);
	}
	/* With no return to go by, it was most likely given an exception at once. */
	struct suspended_stack *chosen = best.suspended ? best.suspended : stack->last_suspended;
	return chosen && chosen->is_continuation ? chosen : NULL;
}

/* The frames of @suspended, or else the running ones. */
static void consider_frames(const struct stitcher *stitcher, struct stack *stack,
			    struct suspended_stack *suspended, const struct code_addr *to,
			    struct callers callers, struct candidate *best)
{
	const struct frame *frames = suspended ? suspended->frames.items : stack->frames.items;
	size_t count = suspended ? suspended->frames.count : stack->frames.count;

	for (size_t depth = count, found = 0;
	     found < MOST_CANDIDATES && !is_certain(best, callers) &&
	     (suspended || stack_may_search(stack, depth));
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
						     .depth = depth,
						     .suspended = suspended });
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
	for (size_t depth = stack->frames.count; depth-- > 1 && stack_may_search(stack, depth);) {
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
		const struct function *function =
			i ? callers.items[i - 1].function : to->range.function;
		struct frame *frame = stack_push(
			stitcher, stack, function, i < callers.count ? callers.items[i].ip : 0,
			(was_called ? 0 : CALL_NO_CALL) | (i ? CALL_INFERRED : 0));
		if (frame && i)
			frame->role = role_of_name(function->name);
	}
}

void stack_correct(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to,
		   struct callers callers)
{
	if (agreement(stack->frames.items, stack->frames.count, callers) >= 0)
		return;

	/* Any other coroutine that is in that function is the next best source of outer frames. */
	const struct suspended_stack *other = stitcher->all_suspended.all.newest;
	bool lacks_caller = !depth_of_last_caller(stitcher, &stack->frames, callers);
	if (!lacks_caller && callers.count > MOST_COMPARED)
		frames_copy(stitcher, &stack->before_gap, &stack->frames);
	for (int i = 0; lacks_caller && other && i < MOST_CANDIDATES; i++, other = other->older) {
		if (other->pid == stack->thread->pid && !other->is_continuation &&
		    depth_of_last_caller(stitcher, &other->frames, callers)) {
			frames_copy(stitcher, &stack->before_gap, &other->frames);
			break;
		}
	}
	stack_recover(stitcher, stack, to, callers);
	stack->before_gap.count = 0;
}

static void go_to(struct stitcher *stitcher, struct stack *stack, const struct candidate *chosen)
{
	if (chosen->suspended) {
		resume_suspended(stitcher, stack, chosen->suspended, chosen->depth);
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

/* Where the recorder or a runtime's own code says that a switch leads, if either does. */
static struct candidate known_destination(struct stitcher *stitcher, struct stack *stack,
					  const struct code_addr *to, struct callers callers)
{
	struct suspended_stack *goroutine = goroutines_find(stitcher, stack, to);
	struct candidate best = { 0 };

	if (goroutine)
		consider_frames(stitcher, stack, goroutine, to, callers, &best);
	else
		consider_same_stack_pointer(stitcher, stack, to, callers, &best);
	return best;
}

static struct candidate likely_destination(const struct stitcher *stitcher, struct stack *stack,
					   const struct code_addr *to, struct callers callers,
					   bool switched)
{
	struct candidate best = { 0 };
	/* Two coroutines that switch in one function return to the same address. */
	bool suspended_first = switched && stack_top(stack)->return_ip == to->ip;

	if (suspended_first)
		consider_suspended_at(stitcher, stack, to->ip, callers, &best);
	consider_frames(stitcher, stack, NULL, to, callers, &best);
	if (!suspended_first && !is_certain(&best, callers))
		consider_suspended_at(stitcher, stack, to->ip, callers, &best);
	if (!addr_starts_function(to) && best.clue <= CLUE_FUNCTION) {
		struct candidate running = best;
		best = (struct candidate){ 0 };
		consider_ring(stitcher, stack,
			      suspended_find(stitcher, stack, KEY_FUNCTION,
					     (uintptr_t)to->range.function),
			      callers, &best);
		if (running.clue)
			consider(&best, running);
	}
	return best;
}

static void jump_nonlocally(struct stitcher *stitcher, struct stack *stack,
			    const struct code_addr *to, struct callers callers, bool switched)
{
	struct candidate best = { 0 };

	if (switched)
		best = known_destination(stitcher, stack, to, callers);
	if (!best.clue)
		best = likely_destination(stitcher, stack, to, callers, switched);

	/* A stack that is not known is better than one that is known to be wrong. */
	if (best.clue && (best.agreement >= 0 || !switched)) {
		go_to(stitcher, stack, &best);
	} else if (best.suspended) {
		resume_suspended(stitcher, stack, best.suspended, best.depth);
		stack_correct(stitcher, stack, to, callers);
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
	bool switched = stack->frames.count && frame_may_switch(stack_top(stack));
	size_t landing = depth_of_landing(stack, to);

	if (landing)
		stack_pop_to(stitcher, stack, landing, CALL_NO_RETURN | CALL_UNWOUND);
	else
		jump_nonlocally(stitcher, stack, to, callers, switched);

	stack_settle(stitcher, stack, to);
	if (stack->frames.count)
		stack_top(stack)->flags &= ~FRAME_SWITCHED;
	if (switched)
		stack->goroutine = stack->last_switch.source;
	stack->last_switch = (struct stack_switch){ 0 };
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
	size_t depth = depth_of_last_caller(stitcher, &stack->before_gap, callers);
	if (!depth)
		return false;

	stack_pop_to(stitcher, stack, 0, CALL_NO_RETURN);
	stack->before_gap.count = depth;
	frames_copy(stitcher, &stack->frames, &stack->before_gap);
	stack->before_gap.count = 0;
	stack_resume(stitcher, stack, 0);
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
