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

struct history {
	struct histories *all;
	const void *stream;
	VEC(struct past_call) calls;
	uint32_t calls_dropped;
	uint64_t branch_count;
	uint32_t ring_mask;
	struct past_branch ring[];
};

void histories_free(struct histories *histories)
{
	for (struct table_entry *entry = NULL;
	     (entry = table_next(&histories->by_thread, entry));) {
		struct history *history = entry->pointer;
		vec_free(&history->calls);
		free(history);
	}
	table_free(&histories->by_thread);
}

struct history *history_of(struct histories *histories, const struct thread *thread, int32_t cpu)
{
	struct table_entry *entry =
		table_insert(&histories->by_thread, thread->index, thread->tid ? 0 : cpu);
	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;

	size_t ring_size = 1;
	while (ring_size < histories->branches_kept)
		ring_size *= 2;
	struct history *history = calloc(1, sizeof(*history) + ring_size * sizeof(*history->ring));
	if (history) {
		history->all = histories;
		history->ring_mask = ring_size - 1;
	}
	return entry->pointer = history;
}

void history_follow(struct history *history, const void *stream)
{
	if (stream != history->stream)
		history->calls.count = history->calls_dropped = history->branch_count = 0;
	history->stream = stream;
}

static void push_call(struct history *history, struct past_call call)
{
	enum { HALF = MOST_CALLS / 2 };

	if (UNLIKELY(history->calls.count == MOST_CALLS)) {
		memcpy(history->calls.items, history->calls.items + HALF, HALF * sizeof(call));
		history->calls.count = HALF;
		history->calls_dropped += HALF;
	}
	if (!vec_push(&history->calls, call))
		history->all->out_of_memory = true;
}

/* A return to an address that no open call has changes nothing. */
static void return_to(struct history *history, uint64_t address)
{
	size_t floor = history->calls.count - min_u64(history->calls.count, LONGEST_SEARCH);

	for (size_t depth = history->calls.count; depth > floor; depth--) {
		if (history->calls.items[depth - 1].return_address == address) {
			history->calls.count = depth - 1;
			return;
		}
	}
}

static void follow_call(struct history *history, struct past_branch branch, unsigned size)
{
	uint64_t next = branch.from + size;

	if (branch.flags & BRANCH_CALL) {
		if (branch.to && branch.to != next)
			push_call(history, (struct past_call){ .return_address = next,
							       .left_trace = branch.flags &
									     BRANCH_TRACE_END });
	} else if (branch.flags & (BRANCH_RETURN | BRANCH_TRACE_BEGIN)) {
		return_to(history, branch.to);
	}

	bool resumes = (branch.flags & (BRANCH_CALL | BRANCH_TRACE_BEGIN)) == BRANCH_TRACE_BEGIN;
	while (resumes && history->calls.count && vec_last(&history->calls)->left_trace)
		history->calls.count--;
}

static void remember(struct history *history, struct past_branch branch)
{
	history->ring[history->branch_count++ & history->ring_mask] = branch;
}

void history_add(struct history *history, uint64_t from, uint64_t to, uint32_t flags, unsigned size)
{
	struct past_branch branch = { .from = from, .to = to, .flags = flags };

	remember(history, branch);
	if (history->all->keeps_calls)
		follow_call(history, branch, size);
}

static struct past_branch branch_in(const struct trail_slice *slice, const struct run_visit *visit,
				    unsigned index, uint32_t flags)
{
	return (struct past_branch){ .from = block_last_ip(visit->run->blocks[index]),
				     .to = slice_target(slice, visit, index),
				     .flags = flags };
}

static void follow_calls(struct history *history, const struct trail_slice *slice,
			 const struct run_visit *visit)
{
	for (unsigned taken = visit->run->taken; taken; taken &= taken - 1) {
		unsigned index = __builtin_ctz(taken);
		const struct block *block = visit->run->blocks[index];
		if (block->class >= X86_CALL)
			follow_call(history,
				    branch_in(slice, visit, index, branch_flags_of(block->class)),
				    block->last_length);
	}
}

void history_add_visits(struct history *history, const struct trail_slice *slice,
			const struct run_visit *first, const struct run_visit *end)
{
	for (const struct run_visit *visit = first; history->all->keeps_calls && visit < end;
	     visit++)
		follow_calls(history, slice, visit);

	/* Earlier branches would be overwritten before anybody looks. */
	const struct run_visit *visit = end;
	for (uint32_t count = 0; visit > first && count < history->all->branches_kept;)
		count += (--visit)->run->branches;
	uint32_t flags = slice->next[-1].context.flags;
	for (; visit < end; visit++)
		for (unsigned taken = visit->run->taken; taken; taken &= taken - 1)
			remember(history, branch_in(slice, visit, __builtin_ctz(taken), flags));
}

uint32_t history_depth(const struct history *history)
{
	return history->calls_dropped + history->calls.count;
}

static uint64_t marker_for(const struct history *history, uint64_t address)
{
	return address < history->all->kernel_start ? CONTEXT_USER : CONTEXT_KERNEL;
}

/* Appends the calls below @depth to the @count entries of @chain. */
static size_t append_calls(const struct history *history, size_t depth, uint64_t *chain,
			   size_t count, size_t room)
{
	for (uint64_t marker = count ? chain[0] : 0; depth; depth--) {
		uint64_t address = history->calls.items[depth - 1].return_address;
		bool changes_side = marker_for(history, address) != marker;
		if (count + changes_side >= room)
			break;
		if (changes_side)
			chain[count++] = marker = marker_for(history, address);
		chain[count++] = address;
	}
	return count;
}

static size_t start_chain(const struct history *history, uint64_t ip, uint64_t *chain)
{
	chain[0] = marker_for(history, ip);
	chain[1] = ip;
	return 2;
}

size_t history_chain(const struct history *history, uint64_t ip, uint64_t *chain, size_t room)
{
	return append_calls(history, history->calls.count, chain, start_chain(history, ip, chain),
			    room);
}

size_t history_chain_before(const struct history *history, uint64_t ip, uint64_t *chain,
			    size_t room)
{
	size_t depth = history->calls.count;

	/* The interrupt is an open call too, which returns to @ip. */
	for (; depth; depth--) {
		uint64_t address = history->calls.items[depth - 1].return_address;
		if (address == ip || address < history->all->kernel_start)
			break;
	}
	size_t count = append_calls(history, depth, chain, 0, room);
	return count ? count : start_chain(history, ip, chain);
}

static size_t branches_known(const struct history *history)
{
	return min_u64(history->branch_count, history->all->branches_kept);
}

/* @age is 0 for the newest. */
static const struct past_branch *branch_aged(const struct history *history, size_t age)
{
	return &history->ring[(history->branch_count - 1 - age) & history->ring_mask];
}

static size_t copy_branches(const struct history *history, size_t age, struct perf_branch *branches,
			    size_t room)
{
	size_t count = min_u64(branches_known(history) - age, room);

	for (size_t i = 0; i < count; i++) {
		const struct past_branch *branch = branch_aged(history, age + i);
		branches[i] = (struct perf_branch){
			.from = branch->from,
			.to = branch->to,
			.in_transaction = !!(branch->flags & BRANCH_IN_TX),
			.aborted = !!(branch->flags & BRANCH_TX_ABORT),
		};
	}
	return count;
}

size_t history_branches(const struct history *history, struct perf_branch *branches, size_t room)
{
	return copy_branches(history, 0, branches, room);
}

static bool came_before(const struct history *history, size_t age, uint64_t ip)
{
	const struct past_branch *branch = branch_aged(history, age);
	uint64_t kernel_start = history->all->kernel_start;

	if (branch->to && branch->to < kernel_start)
		return true;
	bool leads_to_ip = age && branch->to <= ip && ip <= branch_aged(history, age - 1)->from;
	return ip >= kernel_start && (leads_to_ip || branch->from < kernel_start);
}

size_t history_branches_before(const struct history *history, uint64_t ip,
			       struct perf_branch *branches, size_t room)
{
	size_t age = 0;

	while (age < branches_known(history) && !came_before(history, age, ip))
		age++;
	return copy_branches(history, age, branches, room);
}
