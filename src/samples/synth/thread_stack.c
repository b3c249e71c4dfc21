#include "samples/synth/thread_stack.h"

enum {
	/* Calls that never return pile up under these rules. The oldest are only counted. */
	MOST_CALLS = 64 << 10,
	LONGEST_SEARCH = 4 << 10,
};

struct past_call {
	uint64_t return_address;
	bool left_trace;
};

struct past_branch {
	uint64_t from, to;
	uint32_t flags;
};

struct thread_stack {
	struct thread_stacks *all;
	const void *stream;
	VEC(struct past_call) calls;
	uint32_t calls_dropped;
	uint64_t branch_count;
	uint32_t ring_mask;
	struct past_branch ring[];
};

void thread_stacks_free(struct thread_stacks *thread_stacks)
{
	for (struct table_entry *entry = NULL;
	     (entry = table_next(&thread_stacks->by_thread, entry));) {
		struct thread_stack *stack = entry->pointer;
		vec_free(&stack->calls);
		free(stack);
	}
	table_free(&thread_stacks->by_thread);
}

struct thread_stack *thread_stack_of(struct thread_stacks *thread_stacks,
				     const struct thread *thread, int32_t cpu)
{
	struct table_entry *entry =
		table_insert(&thread_stacks->by_thread, thread->index, thread->tid ? 0 : cpu);
	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;

	size_t ring_size = 1;
	while (ring_size < thread_stacks->branches_kept)
		ring_size *= 2;
	struct thread_stack *stack = calloc(1, sizeof(*stack) + ring_size * sizeof(*stack->ring));
	if (stack) {
		stack->all = thread_stacks;
		stack->ring_mask = ring_size - 1;
	}
	return entry->pointer = stack;
}

void thread_stack_follow(struct thread_stack *stack, const void *stream)
{
	if (stream != stack->stream)
		stack->calls.count = stack->calls_dropped = stack->branch_count = 0;
	stack->stream = stream;
}

static void push_call(struct thread_stack *stack, struct past_call call)
{
	enum { HALF = MOST_CALLS / 2 };

	if (UNLIKELY(stack->calls.count == MOST_CALLS)) {
		memcpy(stack->calls.items, stack->calls.items + HALF, HALF * sizeof(call));
		stack->calls.count = HALF;
		stack->calls_dropped += HALF;
	}
	if (!vec_push(&stack->calls, call))
		stack->all->out_of_memory = true;
}

/* A return to an address that no open call has changes nothing. */
static void return_to(struct thread_stack *stack, uint64_t address)
{
	size_t floor = stack->calls.count - min_u64(stack->calls.count, LONGEST_SEARCH);

	for (size_t depth = stack->calls.count; depth > floor; depth--) {
		if (stack->calls.items[depth - 1].return_address == address) {
			stack->calls.count = depth - 1;
			return;
		}
	}
}

static void follow_call(struct thread_stack *stack, struct past_branch branch, unsigned size)
{
	uint64_t next = branch.from + size;

	if (branch.flags & BRANCH_CALL) {
		if (branch.to && branch.to != next)
			push_call(stack, (struct past_call){ .return_address = next,
							     .left_trace = branch.flags &
									   BRANCH_TRACE_END });
	} else if (branch.flags & (BRANCH_RETURN | BRANCH_TRACE_BEGIN)) {
		return_to(stack, branch.to);
	}

	bool resumes = (branch.flags & (BRANCH_CALL | BRANCH_TRACE_BEGIN)) == BRANCH_TRACE_BEGIN;
	while (resumes && stack->calls.count && vec_last(&stack->calls)->left_trace)
		stack->calls.count--;
}

static void remember(struct thread_stack *stack, struct past_branch branch)
{
	stack->ring[stack->branch_count++ & stack->ring_mask] = branch;
}

void thread_stack_add(struct thread_stack *stack, uint64_t from, uint64_t to, uint32_t flags,
		      unsigned size)
{
	struct past_branch branch = { .from = from, .to = to, .flags = flags };

	remember(stack, branch);
	if (stack->all->keeps_calls)
		follow_call(stack, branch, size);
}

static struct past_branch branch_in(const struct trail_slice *slice, const struct run_visit *visit,
				    struct run_branch branch, uint32_t flags)
{
	return (struct past_branch){ .from = block_last_ip(branch.block),
				     .to = slice_target(slice, visit, branch.index),
				     .flags = flags };
}

static void follow_calls(struct thread_stack *stack, const struct trail_slice *slice,
			 const struct run_visit *visit)
{
	for_each_branch(branch, visit->run, run_branches(visit->run)) {
		uint8_t class = branch.block->class;
		if (class == INSN_CALL || insn_is_indirect(class))
			follow_call(stack, branch_in(slice, visit, branch, branch_flags_of(class)),
				    branch.block->last_length);
	}
}

void thread_stack_add_visits(struct thread_stack *stack, const struct trail_slice *slice,
			     const struct run_visit *first, const struct run_visit *end)
{
	for (const struct run_visit *visit = first; stack->all->keeps_calls && visit < end; visit++)
		follow_calls(stack, slice, visit);

	/* Earlier branches would be overwritten before anybody looks. */
	const struct run_visit *visit = end;
	for (uint32_t count = 0; visit > first && count < stack->all->branches_kept;)
		count += (--visit)->run->branches;
	uint32_t flags = slice->next[-1].context.flags;
	for (; visit < end; visit++)
		for_each_branch(branch, visit->run, run_branches(visit->run))
			remember(stack, branch_in(slice, visit, branch, flags));
}

uint32_t thread_stack_depth(const struct thread_stack *stack)
{
	return stack->calls_dropped + stack->calls.count;
}

static uint64_t marker_for(const struct thread_stack *stack, uint64_t address)
{
	return address < stack->all->kernel_start ? CONTEXT_USER : CONTEXT_KERNEL;
}

/* Appends the calls below @depth to the @count entries of @chain. */
static size_t append_calls(const struct thread_stack *stack, size_t depth, uint64_t *chain,
			   size_t count, size_t room)
{
	for (uint64_t marker = count ? chain[0] : 0; depth; depth--) {
		uint64_t address = stack->calls.items[depth - 1].return_address;
		bool changes_side = marker_for(stack, address) != marker;
		if (count + changes_side >= room)
			break;
		if (changes_side)
			chain[count++] = marker = marker_for(stack, address);
		chain[count++] = address;
	}
	return count;
}

static size_t start_chain(const struct thread_stack *stack, uint64_t ip, uint64_t *chain)
{
	chain[0] = marker_for(stack, ip);
	chain[1] = ip;
	return 2;
}

size_t thread_stack_chain(const struct thread_stack *stack, uint64_t ip, uint64_t *chain,
			  size_t room)
{
	return append_calls(stack, stack->calls.count, chain, start_chain(stack, ip, chain), room);
}

size_t thread_stack_chain_before(const struct thread_stack *stack, uint64_t ip, uint64_t *chain,
				 size_t room)
{
	size_t depth = stack->calls.count;

	/* The interrupt is an open call too, which returns to @ip. */
	for (; depth; depth--) {
		uint64_t address = stack->calls.items[depth - 1].return_address;
		if (address == ip || address < stack->all->kernel_start)
			break;
	}
	size_t count = append_calls(stack, depth, chain, 0, room);
	return count ? count : start_chain(stack, ip, chain);
}

static size_t branches_known(const struct thread_stack *stack)
{
	return min_u64(stack->branch_count, stack->all->branches_kept);
}

/* @age is 0 for the newest. */
static const struct past_branch *branch_aged(const struct thread_stack *stack, size_t age)
{
	return &stack->ring[(stack->branch_count - 1 - age) & stack->ring_mask];
}

static size_t copy_branches(const struct thread_stack *stack, size_t age,
			    struct perf_branch *branches, size_t room)
{
	size_t count = min_u64(branches_known(stack) - age, room);

	for (size_t i = 0; i < count; i++) {
		const struct past_branch *branch = branch_aged(stack, age + i);
		branches[i] = (struct perf_branch){
			.from = branch->from,
			.to = branch->to,
			.in_transaction = !!(branch->flags & BRANCH_IN_TX),
			.aborted = !!(branch->flags & BRANCH_TX_ABORT),
		};
	}
	return count;
}

size_t thread_stack_branches(const struct thread_stack *stack, struct perf_branch *branches,
			     size_t room)
{
	return copy_branches(stack, 0, branches, room);
}

static bool came_before(const struct thread_stack *stack, size_t age, uint64_t ip)
{
	const struct past_branch *branch = branch_aged(stack, age);
	uint64_t kernel_start = stack->all->kernel_start;

	if (branch->to && branch->to < kernel_start)
		return true;
	bool leads_to_ip = age && branch->to <= ip && ip <= branch_aged(stack, age - 1)->from;
	return ip >= kernel_start && (leads_to_ip || branch->from < kernel_start);
}

size_t thread_stack_branches_before(const struct thread_stack *stack, uint64_t ip,
				    struct perf_branch *branches, size_t room)
{
	size_t age = 0;

	while (age < branches_known(stack) && !came_before(stack, age, ip))
		age++;
	return copy_branches(stack, age, branches, room);
}
