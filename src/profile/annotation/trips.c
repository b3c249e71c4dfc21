/* Follows each call of the function through its loops. Only the function's own blocks are seen. A
 * block belongs to the innermost open call that can go on there, and else begins a new one: that
 * holds for recursion, signals and interrupts alike.
 *
 * After a switch of stacks, any call of the process may be the next to go on. If two wait at one
 * place they cannot be told apart, and their loops stay out of the distribution. */
#include "profile/annotation/steps.h"

enum {
	/* A deeper stack is most likely one whose returns were not seen, and starts again. */
	MOST_OPEN_CALLS = 2 << 20,
	LONGEST_SEARCH = 64,
};

struct open_loop {
	uint64_t trips;
	bool is_whole; /* it has been followed since its entry */
};

/* It has an open loop for each loop that holds its instruction. */
struct followed_call {
	uint32_t last; /* the instruction that it ran last */
	bool taken;
};

struct call_stack {
	VEC(struct followed_call) calls;
	VEC(struct open_loop) loops;
};

/* The calls that waited at one place when their stacks were left. */
struct parked_calls {
	struct followed_call call;
	uint64_t count;
	struct open_loop loops[DEEPEST_LOOP];
};

typedef VEC(struct parked_calls) parking;

/* A block's instructions in the function, and the steps between them that change a loop. */
struct block_course {
	bool is_known;
	uint32_t first, last; /* NO_INDEX if it has none */
	uint32_t first_step, end_step;
};

struct loop_step {
	uint32_t from, to;
};

struct trip_counter {
	struct annotation *annotation;
	const struct flow_graph *graph;
	struct trip_source source;
	VEC(struct block_course) courses; /* by the number of a block */
	VEC(struct loop_step) steps;
	VEC(struct call_stack) stacks; /* by the number of a taker */
	struct table process_numbers;
	VEC(parking) parkings;
	struct table entries; /* by loop and trips */
	bool failed;
};

static void trip_counter_free(struct trip_counter *counter)
{
	vec_for_each(stack, &counter->stacks) {
		vec_free(&stack->calls);
		vec_free(&stack->loops);
	}
	vec_for_each(parked, &counter->parkings)
		vec_free(parked);
	vec_free(&counter->stacks);
	vec_free(&counter->parkings);
	vec_free(&counter->courses);
	vec_free(&counter->steps);
	table_free(&counter->process_numbers);
	table_free(&counter->entries);
}

static const struct flow_node *node_of(const struct trip_counter *counter, uint32_t instruction)
{
	const struct flow_node *nodes = counter->graph->nodes.items;
	return &nodes[nodes[instruction].first_version];
}

static uint32_t loop_at(const struct trip_counter *counter, uint32_t instruction)
{
	return instruction == NO_INDEX ? NO_INDEX
				       : counter->annotation->instructions.items[instruction].loop;
}

static uint32_t depth_of(const struct trip_counter *counter, uint32_t loop)
{
	return loop == NO_INDEX ? 0 : counter->annotation->loops.items[loop].depth;
}

static bool changes_loop(const struct trip_counter *counter, struct loop_step step)
{
	return loop_at(counter, step.from) != loop_at(counter, step.to) ||
	       node_of(counter, step.to)->is_head;
}

static void count_trip(struct call_stack *stack, struct annotated_loop *loop)
{
	vec_last(&stack->loops)->trips++;
	loop->trips++;
}

static void leave_loop(struct trip_counter *counter, struct call_stack *stack, uint32_t index,
		       uint32_t from)
{
	struct annotated_loop *loop = &counter->annotation->loops.items[index];

	if (node_of(counter, from)->closes >> (loop->depth - 1) & 1)
		count_trip(stack, loop);
	struct open_loop left = stack->loops.items[--stack->loops.count];
	struct table_entry *entry =
		left.is_whole ? table_insert(&counter->entries, index, left.trips) : NULL;
	if (entry)
		entry->number++;
	counter->failed |= left.is_whole && !entry;
}

/* Either end is NO_INDEX outside the function. The stack has room for all loops. */
static void take_step(struct trip_counter *counter, struct call_stack *stack, struct loop_step step)
{
	struct annotated_loop *loops = counter->annotation->loops.items;
	uint32_t kept = loop_at(counter, step.from), entered = loop_at(counter, step.to);

	for (; kept != NO_INDEX && !loop_holds(counter->annotation, kept, entered);
	     kept = loops[kept].parent)
		leave_loop(counter, stack, kept, step.from);
	if (kept != NO_INDEX && kept == entered && node_of(counter, step.to)->is_head)
		count_trip(stack, &loops[kept]);
	for (; entered != kept; entered = loops[entered].parent) {
		loops[entered].entries++;
		stack->loops.items[stack->loops.count++] = (struct open_loop){ .is_whole = true };
	}
}

static void learn_course(struct trip_counter *counter, const struct counted_block *block,
			 struct block_course *course)
{
	const struct trip_source *source = &counter->source;
	struct code_place place = block->place;
	struct insn decoded;

	*course = (struct block_course){ .is_known = true,
					 .first = NO_INDEX,
					 .last = NO_INDEX,
					 .first_step = counter->steps.count };
	for (unsigned i = 0; i < block->instructions; i++, place.ip += decoded.length) {
		place_decode(place, isa_of_mode(block->mode), &decoded);
		struct code_place own = source->move ? source->move(source->context, place) : place;
		struct loop_step step = { .from = course->last,
					  .to = annotation_instruction_at(counter->annotation,
									  own) };
		if (step.to == NO_INDEX)
			continue;
		if (step.from == NO_INDEX)
			course->first = step.to;
		else if (changes_loop(counter, step))
			counter->failed |= !vec_push(&counter->steps, step);
		course->last = step.to;
	}
	course->end_step = counter->steps.count;
}

/* Where a direct jump or a conditional one has led: NO_INDEX if out of the function. */
static uint32_t outcome_of(const struct trip_counter *counter, struct followed_call call)
{
	const struct annotation *annotation = counter->annotation;
	uint32_t first_target = annotation->instructions.items[call.last].first_target;

	return call.taken ? annotation->targets.items[first_target].instruction
			  : counter->graph->nodes.items[call.last].next;
}

static enum insn_class class_of(const struct trip_counter *counter, struct followed_call call)
{
	return counter->annotation->instructions.items[call.last].decoded.class;
}

static bool may_go_on_at(const struct trip_counter *counter, struct followed_call call,
			 uint32_t instruction)
{
	const struct flow_node *from = node_of(counter, call.last);
	const struct flow_node *to = node_of(counter, instruction);

	if (class_of(counter, call) == INSN_CONDITIONAL)
		return node_of(counter, outcome_of(counter, call)) == to;
	for (uint32_t at = from->first_edge; at < from->end_edge; at++)
		if (counter->graph->edges.items[at].to == to->first_version)
			return true;
	/* The kernel restarts a system call that was interrupted. */
	return class_of(counter, call) == INSN_SYSCALL && from == to;
}

static bool has_left(const struct trip_counter *counter, struct followed_call call)
{
	const struct flow_node *from = node_of(counter, call.last);

	return class_of(counter, call) == INSN_CONDITIONAL ? outcome_of(counter, call) == NO_INDEX
							   : from->first_edge == from->end_edge;
}

static void finish_call(struct trip_counter *counter, struct call_stack *stack)
{
	struct followed_call call = stack->calls.items[--stack->calls.count];
	take_step(counter, stack, (struct loop_step){ .from = call.last, .to = NO_INDEX });
}

static void drop_call(const struct trip_counter *counter, struct call_stack *stack)
{
	uint32_t last = stack->calls.items[--stack->calls.count].last;
	stack->loops.count -= depth_of(counter, loop_at(counter, last));
}

/* @loops is NULL if they are not known. */
static void push_call(const struct trip_counter *counter, struct call_stack *stack,
		      struct followed_call call, const struct open_loop *loops)
{
	stack->calls.items[stack->calls.count++] = call;
	for (uint32_t i = 0; i < depth_of(counter, loop_at(counter, call.last)); i++)
		stack->loops.items[stack->loops.count++] =
			loops ? loops[i] : (struct open_loop){ 0 };
}

/* NULL when out of memory. */
static parking *parking_of(struct trip_counter *counter, struct path_taker taker)
{
	uint64_t number = table_intern(&counter->process_numbers, (uint32_t)taker.pid, 0);
	bool fits = number && vec_extend_to(&counter->parkings, number);

	counter->failed |= !fits;
	return fits ? &counter->parkings.items[number - 1] : NULL;
}

static void forget_loops(struct parked_calls *parked)
{
	memset(parked->loops, 0, sizeof(parked->loops));
}

static void park_calls(struct trip_counter *counter, struct path_taker taker,
		       struct call_stack *stack)
{
	parking *all = stack->calls.count ? parking_of(counter, taker) : NULL;

	while (all && stack->calls.count) {
		struct followed_call call = *vec_last(&stack->calls);
		size_t loops_end = stack->loops.count, at = 0;
		drop_call(counter, stack);
		while (at < all->count && (all->items[at].call.last != call.last ||
					   all->items[at].call.taken != call.taken))
			at++;
		if (!vec_extend_to(all, at + 1)) {
			counter->failed = true;
			return;
		}
		struct parked_calls *parked = &all->items[at];
		parked->call = call;
		if (parked->count++)
			forget_loops(parked);
		else
			memcpy(parked->loops, stack->loops.items + stack->loops.count,
			       (loops_end - stack->loops.count) * sizeof(*parked->loops));
	}
}

/* False if none can go on at @instruction. */
static bool unpark_call(struct trip_counter *counter, struct path_taker taker,
			struct call_stack *stack, uint32_t instruction)
{
	parking *all = parking_of(counter, taker);
	struct parked_calls *found = NULL;

	for (size_t at = 0; all && at < all->count; at++) {
		struct parked_calls *parked = &all->items[at];
		if (!parked->count || !may_go_on_at(counter, parked->call, instruction))
			continue;
		if (found) {
			forget_loops(found);
			forget_loops(parked);
		}
		found = parked;
	}
	if (found) {
		found->count--;
		push_call(counter, stack, found->call, found->loops);
	}
	return found;
}

/* Brings the call that goes on at @instruction to the top. False if there is none. */
static bool find_call(struct trip_counter *counter, struct path_taker taker,
		      struct call_stack *stack, uint32_t instruction)
{
	size_t count = stack->calls.count;

	if (count && may_go_on_at(counter, *vec_last(&stack->calls), instruction))
		return true;
	if (count && class_of(counter, *vec_last(&stack->calls)) == INSN_INDIRECT_JUMP)
		finish_call(counter, stack);
	if (node_of(counter, instruction)->is_entry)
		return false;

	count = stack->calls.count;
	for (size_t at = count; at && count - at < LONGEST_SEARCH; at--) {
		if (!may_go_on_at(counter, stack->calls.items[at - 1], instruction))
			continue;
		while (stack->calls.count > at)
			drop_call(counter, stack);
		return true;
	}
	return unpark_call(counter, taker, stack, instruction);
}

static void take_block(struct trip_counter *counter, struct path_taker taker,
		       struct call_stack *stack, const struct block_course *course, bool taken)
{
	struct loop_step step = { .from = NO_INDEX, .to = course->first };

	if (find_call(counter, taker, stack, course->first)) {
		step.from = vec_last(&stack->calls)->last;
		if (step.from != step.to ||
		    class_of(counter, *vec_last(&stack->calls)) != INSN_SYSCALL)
			take_step(counter, stack, step);
	} else if (node_of(counter, course->first)->is_entry) {
		push_call(counter, stack, (struct followed_call){ .last = NO_INDEX }, NULL);
		take_step(counter, stack, step);
	} else {
		push_call(counter, stack, (struct followed_call){ .last = course->first }, NULL);
	}
	for (uint32_t at = course->first_step; at < course->end_step; at++)
		take_step(counter, stack, counter->steps.items[at]);

	*vec_last(&stack->calls) = (struct followed_call){ .last = course->last, .taken = taken };
	if (has_left(counter, *vec_last(&stack->calls)))
		finish_call(counter, stack);
}

static bool lose_calls(void *context, struct path_taker taker)
{
	struct trip_counter *counter = context;
	parking *all = parking_of(counter, taker);

	if (taker.number < counter->stacks.count)
		counter->stacks.items[taker.number].calls.count =
			counter->stacks.items[taker.number].loops.count = 0;
	for (size_t at = 0; all && at < all->count; at++)
		forget_loops(&all->items[at]);
	return all;
}

static bool take_path_step(struct trip_counter *counter, struct path_taker taker,
			   struct call_stack *stack, const struct path_step *step)
{
	if (!step->block) {
		park_calls(counter, taker, stack);
		return true;
	}
	if (stack->calls.count == MOST_OPEN_CALLS)
		stack->calls.count = stack->loops.count = 0;
	if (!vec_extend_to(&counter->courses, step->block->number + 1ULL) ||
	    !vec_reserve(&stack->calls, 1) || !vec_reserve(&stack->loops, DEEPEST_LOOP))
		return false;

	struct block_course *course = &counter->courses.items[step->block->number];
	if (!course->is_known)
		learn_course(counter, step->block, course);
	if (course->first != NO_INDEX && !counter->failed)
		take_block(counter, taker, stack, course, step->taken);
	return true;
}

static bool take_path_steps(void *context, struct path_taker taker, const struct path_step *steps,
			    size_t count, uint32_t times)
{
	struct trip_counter *counter = context;
	if (!vec_extend_to(&counter->stacks, taker.number + 1ULL))
		return false;

	for (; times; times--)
		for (size_t i = 0; i < count; i++)
			if (!take_path_step(counter, taker, &counter->stacks.items[taker.number],
					    &steps[i]))
				return false;
	return !counter->failed;
}

static int by_trips(const void *a, const void *b)
{
	return compare_u64(((const struct trip_count *)a)->trips,
			   ((const struct trip_count *)b)->trips);
}

static void settle_distribution(struct annotated_loop *loop)
{
	struct trip_count *counts = loop->distribution.items;
	size_t kept = 0;

	vec_sort(&loop->distribution, by_trips);
	vec_for_each(count, &loop->distribution) {
		if (kept && counts[kept - 1].trips == count->trips)
			counts[kept - 1].entries += count->entries;
		else
			counts[kept++] = *count;
	}
	loop->distribution.count = kept;
}

int annotation_count_trips(struct annotation *annotation, const struct flow_graph *graph,
			   struct trip_source source, struct hind_error *err)
{
	AUTO(trip_counter_free)
	struct trip_counter counter = { .annotation = annotation,
					.graph = graph,
					.source = source };
	struct path_visitor visitor = { .steps = take_path_steps,
					.lost = lose_calls,
					.context = &counter };

	TRY(traced_code_follow(source.traced, &visitor, err));
	for (struct table_entry *entry = NULL; (entry = table_next(&counter.entries, entry));) {
		struct annotated_loop *loop = &annotation->loops.items[entry->key];
		loop->whole_entries += entry->number;
		if (!vec_push(&loop->distribution, (struct trip_count){ .trips = entry->subkey,
									.entries = entry->number }))
			return fail_memory(err);
	}
	vec_for_each(loop, &annotation->loops)
		settle_distribution(loop);
	return 0;
}
