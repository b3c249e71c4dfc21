#include "stacks/stack.h"

static bool leads_to_user(const struct stitcher *stitcher, const struct span_end *ending)
{
	return system_is_user_ip(stitcher->recording->system, ending->to.ip) &&
	       !(ending->flags & BRANCH_TRACE_END);
}

bool ending_enters_user_code(const struct stitcher *stitcher, const struct span_end *ending)
{
	return ending->kind == END_BY_EVENT &&
	       !system_is_user_ip(stitcher->recording->system, ending->from) &&
	       leads_to_user(stitcher, ending);
}

static uint64_t time_of(const struct stitcher *stitcher, const struct span_end *ending)
{
	return trace_time(&stitcher->recording->trace, ending->ticks);
}

static void end_exit(struct stitcher *stitcher, struct stack *stack, uint64_t time, bool certain)
{
	/* A checkpoint may have an exit open that was told to another sink. */
	if (stack->exit.is_open && !stitcher->status && stitcher->sink && stitcher->sink->exit_end)
		stitcher->sink->exit_end(stitcher->sink->context, stack->thread, time, certain);
	stack->exit.is_open = false;
}

/* An address filter also ends the trace at jumps and returns, which do not come back. */
static bool is_exit(const struct stitcher *stitcher, const struct span_end *ending)
{
	bool comes_back =
		ending->flags & (BRANCH_CALL | BRANCH_ASYNC) || ending->next_ip == ending->from;
	return ending->kind == END_BY_EVENT && comes_back &&
	       system_is_user_ip(stitcher->recording->system, ending->from) &&
	       !leads_to_user(stitcher, ending);
}

void exits_before(struct stitcher *stitcher, struct stack *stack, const struct span_end *ending)
{
	/* Missing kernel code hides nothing of user mode. */
	if (ending->kind == END_BY_BREAK ||
	    (ending->kind == END_BY_GAP && ending->cause != GAP_NO_CODE))
		end_exit(stitcher, stack, time_of(stitcher, ending), false);
	if (!is_exit(stitcher, ending))
		return;

	struct user_exit exit = { .thread = stack->thread,
				  .time = time_of(stitcher, ending),
				  .resume_ip = ending->next_ip,
				  .is_system_call = ending->flags & BRANCH_SYSCALL,
				  .space = ending->space,
				  .frames = stack->frames.items,
				  .frame_count = stack->frames.count };
	end_exit(stitcher, stack, exit.time, false);
	if (!stitcher->status)
		stitcher->status =
			stitcher->sink->exit(stitcher->sink->context, &exit, stitcher->err);
	stack->exit.is_open = true;
	stack->exit.resume_ip = exit.resume_ip;
	stack->exit.breaks = stitcher->breaks;
	stack->was_found_again = false;
}

/* A thread comes back where it left, or in a signal handler, a callback or a new program. Anywhere
 * else, it has run unseen. */
void exits_after(struct stitcher *stitcher, struct stack *stack, const struct span_end *ending)
{
	if (!stack->exit.is_open || !ending_enters_user_code(stitcher, ending))
		return;

	uint64_t ip = ending->to.ip, resume_ip = stack->exit.resume_ip;
	bool fits = !stack->was_found_again || ip == resume_ip || ip + SYSCALL_SIZE == resume_ip;
	end_exit(stitcher, stack, time_of(stitcher, ending),
		 (fits && stack->exit.breaks == stitcher->breaks) ||
			 addr_starts_program(&ending->to));
}

void exits_finish(struct stitcher *stitcher, struct stack *stack)
{
	end_exit(stitcher, stack, END_OF_TIME,
		 !stitcher->recording->trace.is_snapshot && stack->exit.breaks == stitcher->breaks);
}
