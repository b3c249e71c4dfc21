#include <pthread.h>

#include "stacks/summary_state.h"

/* The calls of any further functions all pass. */
enum { MOST_FUNCTIONS = 1 << 20 };

struct longest_lengths {
	uint32_t beyond[SLOWEST_CALLS]; /* one more than each; 0 for none */
};

/* The workers share it, so that their number adds nothing to the calls that pass. */
struct slowest_lengths {
	pthread_mutex_t lock;
	VEC(struct longest_lengths) by_function;
	_Atomic uint32_t least[MOST_FUNCTIONS]; /* that a call needs to be among them */
};

struct slowest_lengths *slowest_lengths_create(void)
{
	struct slowest_lengths *slowest = calloc(1, sizeof(*slowest));
	if (slowest)
		pthread_mutex_init(&slowest->lock, NULL);
	return slowest;
}

void slowest_lengths_destroy(struct slowest_lengths *slowest)
{
	if (!slowest)
		return;
	pthread_mutex_destroy(&slowest->lock);
	vec_free(&slowest->by_function);
	free(slowest);
}

/* Without the memory for it, only more calls pass than need to. */
static NEVER_INLINE void note_length(struct slowest_lengths *slowest, uint32_t function,
				     uint64_t length)
{
	pthread_mutex_lock(&slowest->lock);
	if (vec_extend_to(&slowest->by_function, function + 1ULL)) {
		uint32_t *rising = slowest->by_function.items[function].beyond;
		uint32_t beyond = min_u64(length + 1, UINT32_MAX);
		size_t at = 0;
		for (; at + 1 < SLOWEST_CALLS && rising[at + 1] < beyond; at++)
			rising[at] = rising[at + 1];
		rising[at] = max_u64(rising[at], beyond);
		atomic_store_explicit(&slowest->least[function], rising[0], memory_order_relaxed);
	}
	pthread_mutex_unlock(&slowest->lock);
}

static ALWAYS_INLINE bool is_among_slowest(struct slowest_lengths *slowest, uint32_t function,
					   uint64_t length)
{
	if (UNLIKELY(function >= MOST_FUNCTIONS))
		return true;
	if (LIKELY(length < atomic_load_explicit(&slowest->least[function], memory_order_relaxed)))
		return false;
	note_length(slowest, function, length);
	return true;
}

void summary_keep_short_calls(struct summary_state *state)
{
	state->failed |= !vec_push(&state->summary->short_calls, state->short_calls);
	state->short_calls.count = 0;
}

/* Of the @frames, those of thunks are no calls. Any far down are under all of the calls. */
static NEVER_INLINE void note_depth(struct summary_state *state, uint32_t frames)
{
	enum { NEAR = 64 };
	uint32_t depth = frames;

	for (uint32_t i = 1; i < min_u64(frames, NEAR); i++)
		depth -= ((state->top - i)->flags & FRAME_THUNK) != 0;
	if (depth > state->short_calls.depth) {
		state->short_calls.depth = depth;
		state->short_calls.path = state->top->path;
	}
}

static ALWAYS_INLINE void count_short_call(struct summary_state *state, uint64_t start,
					   uint64_t end, uint64_t shortest)
{
	struct short_calls *calls = &state->short_calls;
	uint32_t depth = state->top - state->worker->frames.items;

	if (UNLIKELY(!calls->count || (end ^ (calls->start + calls->length)) >= shortest)) {
		if (calls->count)
			summary_keep_short_calls(state);
		*calls = (struct short_calls){ .start = start };
	}
	calls->start = min_u64(calls->start, start);
	calls->length = end - calls->start;
	calls->count++;
	if (UNLIKELY(depth > calls->depth))
		note_depth(state, depth);
}

bool summary_call_passes(struct summary_state *state, uint32_t function)
{
	const struct call_filter *call_filter = state->worker->sink->call_filter;
	const struct counters *entry = &state->top->start, *now = &state->now;
	uint64_t start = entry->time, end = now->time;

	if (UNLIKELY(call_filter->timeless)) {
		start = entry->instructions;
		end = now->instructions;
	} else if (end < call_filter->from || start > call_filter->to) {
		return false;
	}
	if (call_filter->has_tid && call_filter->tid != state->span.thread->tid)
		return false;

	uint64_t shortest = atomic_load_explicit(&call_filter->shortest, memory_order_relaxed);
	uint64_t length = end - start, recorder = now->paused.recorder - entry->paused.recorder;
	if (length >= shortest ||
	    (call_filter->slowest &&
	     is_among_slowest(call_filter->slowest, function, length - recorder)))
		return true;
	count_short_call(state, start, end, shortest);
	return false;
}

uint64_t stitched_clock(const struct stitched_span *span, uint64_t clock, bool timeless)
{
	return timeless ? span->start.instructions + (clock - span->own->start.instructions)
			: max_u64(span->start.time, clock);
}

size_t stitched_short_count(const struct stitched_span *span)
{
	return span->own->short_calls_end - span->before->short_calls_end;
}

struct short_calls stitched_short_calls(const struct stitched_span *span, size_t index,
					bool timeless)
{
	struct short_calls calls =
		span->summary->short_calls.items[span->before->short_calls_end + index];
	uint64_t end = stitched_clock(span, calls.start + calls.length, timeless);

	calls.start = stitched_clock(span, calls.start, timeless);
	calls.length = end - calls.start;
	calls.path = span->paths[calls.path - span->before->nodes_end];
	return calls;
}
