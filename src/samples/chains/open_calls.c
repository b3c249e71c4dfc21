#include "samples/chains/open_calls.h"

#include "image/unwind.h"
#include "pt/graph.h"

enum {
	MOST_OPEN_CALLS = 64 << 10, /* then the older half is forgotten */
	LONGEST_SEARCH = 4 << 10,
	LONGEST_THUNK = 32,
	SYSCALL_SIZE = 2, /* the kernel steps back over one to restart it */
};

static uint64_t find_function_start(const struct mapping *mapping, uint64_t ip)
{
	uint64_t offset = mapping_offset(mapping, ip);
	const struct symbol *symbol = image_symbol_at(mapping->image, offset);
	struct unwind_entry entry;
	if (symbol)
		return ip - (offset - symbol->start);
	return unwind_entry_at(mapping->image, offset, &entry) ? ip - (offset - entry.start) : 0;
}

uint64_t tracker_function_start(struct call_tracker *tracker, const struct mapping *mapping,
				uint64_t ip)
{
	if (!mapping || ip - mapping->start >= mapping->end - mapping->start)
		return 0;
	struct table_entry *known = table_insert(&tracker->starts, ip, (uintptr_t)mapping);
	tracker->failed |= !known;
	if (known && !known->number)
		known->number = find_function_start(mapping, ip) + 1;
	return known ? known->number - 1 : 0;
}

void tracker_push(struct call_tracker *tracker, open_calls *calls, struct open_call call)
{
	enum { HALF = MOST_OPEN_CALLS / 2 };

	if (UNLIKELY(calls->count == MOST_OPEN_CALLS)) {
		memcpy(calls->items, calls->items + HALF, HALF * sizeof(call));
		calls->count = HALF;
	}
	tracker->failed |= !vec_push(calls, call);
}

static size_t search_floor(const open_calls *calls)
{
	return calls->count - min_u64(calls->count, LONGEST_SEARCH);
}

bool calls_resume_at(open_calls *calls, uint64_t ip)
{
	for (size_t depth = calls->count; depth > search_floor(calls); depth--) {
		const struct open_call *call = &calls->items[depth - 1];
		if (call->resume_ip == ip ||
		    (call->is_exit && call->resume_ip == ip + SYSCALL_SIZE)) {
			calls->count = depth - 1;
			return true;
		}
	}
	return false;
}

static bool lands_at(const struct open_call *call, uint64_t ip)
{
	uint64_t bias = call->mapping->offset - call->mapping->start;
	return unwind_landing_pad(call->mapping->image, call->resume_ip + bias) == ip + bias;
}

/* The same for a call made by the function at @start, as a longjmp or an exception to @ip does. In
 * a recursive function, an exception's landing pad tells the calls apart. */
static bool unwind_to(struct call_tracker *tracker, open_calls *calls, uint64_t start, uint64_t ip)
{
	size_t found = 0;

	for (size_t depth = calls->count; depth > search_floor(calls); depth--) {
		const struct open_call *call = &calls->items[depth - 1];
		if (tracker_function_start(tracker, call->mapping, call->resume_ip - 1) != start)
			continue;
		bool lands = lands_at(call, ip);
		found = lands || !found ? depth : found;
		if (lands)
			break;
	}
	if (found)
		calls->count = found - 1;
	return found;
}

/* A return to the start of a function, or to code that has no known functions. */
static void return_to_start(open_calls *calls, const struct block *block, bool is_known)
{
	/* A signal handler and the 32-bit lazy binder leave by a return that has no call. */
	if (!calls->count || vec_last(calls)->is_exit || (is_known && block->mode != X86_MODE_64))
		return;
	bool is_retpoline = block->ip - vec_last(calls)->resume_ip < LONGEST_THUNK;
	if (is_retpoline || !is_known)
		calls->count--;
	else
		calls->count = 0; /* a coroutine starts */
}

/* For a jump or a return that is not to an open call. */
static void follow_leap(struct call_tracker *tracker, open_calls *calls, const struct block *block,
			const struct space *space, uint64_t to)
{
	uint64_t start = tracker_function_start(tracker, space_find(space, to), to);
	bool returns = block->class == X86_RETURN;

	if (!start || start == to) {
		if (returns)
			return_to_start(calls, block, start);
	} else if (start != tracker_function_start(tracker, block->mapping, block->ip) &&
		   !unwind_to(tracker, calls, start, to) && returns) {
		calls->count = 0; /* it is on another stack now */
	}
}

void tracker_follow(struct call_tracker *tracker, open_calls *calls,
		    const struct trail_slice *slice, const struct run_visit *visit, unsigned index)
{
	const struct block *block = visit->run->blocks[index];
	if (block_pushes_return(block)) {
		tracker_push(tracker, calls,
			     (struct open_call){ .resume_ip = block_end(block),
						 .mapping = block->mapping });
	} else if (block->class == X86_RETURN || block->class == X86_INDIRECT_JUMP) {
		uint64_t to = slice_target(slice, visit, index);
		if (block->class != X86_RETURN || !calls_resume_at(calls, to))
			follow_leap(tracker, calls, block, &slice->next[-1].context.space, to);
	}
}
