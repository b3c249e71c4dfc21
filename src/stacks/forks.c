#include "stacks/stack.h"

/* A parent can fork many times before its first child runs. */
enum { MOST_FORKS = 256, MOST_FORK_FRAMES = 64 << 10 };

static void make_room(struct stack *stack)
{
	size_t kept = 0, frames = stack->frames.count, count = stack->forks.count;
	struct fork_frames *forks = stack->forks.items;

	while (kept < min_u64(count, MOST_FORKS - 1) &&
	       (frames += forks[count - kept - 1].frames.count) <= MOST_FORK_FRAMES)
		kept++;
	for (size_t i = 0; i < count - kept; i++)
		vec_free(&forks[i].frames);
	if (kept)
		memmove(forks, forks + count - kept, kept * sizeof(*forks));
	stack->forks.count = kept;
}

void forks_note_system_call(struct stitcher *stitcher, struct stack *stack,
			    const struct span_end *ending)
{
	if (!stack->frames.count || !frame_function(stitcher, stack_top(stack))->forks)
		return;

	struct fork_frames fork = { .time = trace_sample_time(&stitcher->recording->trace,
							      ending->ticks) };
	make_room(stack);
	stitcher_need(stitcher, vec_push(&stack->forks, fork));
	if (!stitcher->status)
		frames_copy(stitcher, &vec_last(&stack->forks)->frames, &stack->frames);
}

void forks_note_return(struct stack *stack)
{
	if (stack->forks.count && !vec_last(&stack->forks)->end_time)
		vec_last(&stack->forks)->end_time = stack->now.time;
}

/* The kernel dates a child near the end of its fork, so the next one can start within the slack. */
static bool is_too_late(const struct stack *parent, size_t index, uint64_t fork_time)
{
	const struct fork_frames *fork = &parent->forks.items[index];
	return fork->time > fork_time + CLOCK_SLACK_NS || (index && fork[-1].end_time > fork_time);
}

void forks_inherit_frames(struct stitcher *stitcher, struct stack *stack)
{
	const struct thread *child = stack->thread, *parent = child->parent;
	const struct stack *parents = parent && parent->pid != child->pid
					      ? stitcher_find_stack(stitcher, parent, 0)
					      : NULL;

	for (size_t i = parents ? parents->forks.count : 0; i--;) {
		if (!child->fork_time || !is_too_late(parents, i, child->fork_time)) {
			frames_copy(stitcher, &stack->frames, &parents->forks.items[i].frames);
			stack_resume(stitcher, stack, 0);
			return;
		}
	}
}

bool forks_lead_to(const struct stitcher *stitcher, struct callers callers)
{
	for (size_t i = 0; i < callers.count; i++)
		if (callers.items[i].ip < stitcher->kernel_start)
			return callers.items[i].function->forks;
	return false;
}

void forks_free(struct stack *stack)
{
	vec_for_each(fork, &stack->forks)
		vec_free(&fork->frames);
	vec_free(&stack->forks);
}
