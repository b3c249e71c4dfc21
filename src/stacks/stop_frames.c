#include "stacks/stop_state.h"

size_t follower_leave_kernel(struct follower *follower)
{
	const frame_list *frames = &follower->stack->frames;
	struct thread_stop *stop = follower->stop;

	for (size_t count = frames->count; follower->user_exit.part_count && --count;) {
		const struct frame *entry = &frames->items[count];
		if (!(entry->flags & FRAME_KERNEL) ||
		    entry->saved_ip >= follower->pass->stitcher.kernel_start)
			continue;
		uint64_t ip = follower->user_exit.is_at_zero ? 0 : entry->saved_ip;
		follower->top = (struct stop_frame){ .ip = ip, .place = AT_INSTRUCTION };
		stop->kind =
			entry->return_ip == entry->saved_ip ? STOP_INTERRUPTED : STOP_IN_SYSCALL;
		stop->parts.count = follower->user_exit.part_count;
		vec_last(&stop->parts)->to = follower->user_exit.to;
		return count;
	}
	return frames->count;
}

static bool is_in_doubt(const struct follower *follower, const struct frame *frame)
{
	/* Only the translator tells which coroutine goes on. */
	return ((frame->flags & CALL_INFERRED) && frame->id > follower->last_given_id) ||
	       ((frame->flags & CALL_RESUMED) && !follower->recording->trace.is_translated);
}

/* Where the frame under @callee is. */
static struct stop_frame place_under(const struct frame *callee)
{
	if (callee->flags & (FRAME_SIGNAL | FRAME_KERNEL))
		return (struct stop_frame){ .ip = callee->saved_ip,
					    .place = callee->flags & FRAME_SIGNAL
							     ? AT_SIGNAL
							     : AT_INSTRUCTION };
	return (struct stop_frame){ .ip = callee->return_ip,
				    .place =
					    callee->return_ip ? AT_RETURN_ADDRESS : AT_UNKNOWN_IP };
}

static bool is_entry_function(const struct follower *follower, const struct stop_frame *frame)
{
	struct space space = space_at(follower, follower->stop->time);
	uint64_t ip = frame->ip - (frame->place == AT_RETURN_ADDRESS);
	const struct mapping *mapping = space_find(&space, ip);
	uint64_t start = function_range_at(follower->stop->profile.functions, mapping, ip).start;

	return start && addr_starts_program(&(struct code_addr){ .ip = start, .mapping = mapping });
}

static bool knows_root(const struct follower *follower)
{
	const struct thread *thread = follower->request->thread;
	const struct thread_stop *stop = follower->stop;
	const struct thread *leader =
		system_thread(follower->recording->system, thread->pid, stop->time);

	if (is_entry_function(follower, vec_last(&stop->frames)))
		return true;
	if (!stop->has_switched)
		return follower->origins[thread->index].has_root;
	/* The stack may have been started by any thread, at any time. */
	return follower->window->has_all_threads && !follower->had_gap &&
	       follower->origins[leader->index].was_born;
}

bool follower_keep_frames(struct follower *follower, size_t count)
{
	const struct stack *stack = follower->stack;
	const struct frame *frames = stack->frames.items;
	struct thread_stop *stop = follower->stop;
	bool is_inferred = false;

	for (size_t i = count; i--;) {
		bool is_top = i + 1 == count;
		struct stop_frame frame = is_top ? follower->top : place_under(&frames[i + 1]);
		/* A return shows which function it leads to, but not a gap. */
		is_inferred |= !is_top &&
			       (is_in_doubt(follower, &frames[i + 1]) ||
				((i || follower->had_gap) && is_in_doubt(follower, &frames[i])));
		frame.function = frame_function(&follower->pass->stitcher, &frames[i]);
		frame.is_inferred = is_inferred;
		if (!vec_push(&stop->frames, frame))
			return false;
		if (i && frames[i].start.time < follower->window->start_time)
			break;
	}
	stop->is_complete = stop->frames.count == count && knows_root(follower);
	stop->seen_frames =
		min_u64(stack->fresh - min_u64(stack->fresh, stack->frames.count - count) + 1,
			stop->frames.count);
	return true;
}
