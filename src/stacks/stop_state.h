/* A pass on its way to a stop: see stacks/stop.h. */
#ifndef STACKS_STOP_STATE_H
#define STACKS_STOP_STATE_H

#include "stacks/pass_state.h"
#include "stacks/stop.h"

struct thread_origin {
	bool was_born; /* the pass has seen its program start, or the clone that made it */
	bool has_root; /* and its outermost frame is still known */
	uint64_t last_id_at_birth;
};

struct follower {
	const struct recording *recording; /* with only the window's chunks */
	const struct stop_request *request;
	const struct stop_window *window;
	struct thread_stop *stop;
	struct stack_pass *pass;

	struct stack *stack;	       /* the thread's, or NULL */
	struct thread_origin *origins; /* by thread */
	/* The frames up to this one are from a note or a fork, and are certain whatever their
	 * flags. */
	uint64_t last_given_id;
	bool had_gap, follows_gap, stopped_early;
	struct stop_frame top;
	bool is_at_zero; /* a branch has led to address 0, and its fault is still to come */
	struct {
		size_t part_count;
		uint64_t to;
		bool is_at_zero;
	} user_exit; /* the latest */
	struct {
		size_t depth;
		uint64_t resume_ip;
		uint64_t last_seen; /* in the thread's instructions */
	} handler;		    /* that follows the stop */
};

static inline struct space space_at(const struct follower *follower, uint64_t time)
{
	uint64_t until;
	return system_code_space(follower->recording->system, follower->request->thread,
				 time ? time : END_OF_TIME, &until);
}

/* stop_frames.c. The thread has frames. */

/* Leaves out what it has done since it last entered the kernel. Gives how many frames are left. */
size_t follower_leave_kernel(struct follower *follower);
/* Gives the stop the first @count of them. False when out of memory. */
bool follower_keep_frames(struct follower *follower, size_t count);

#endif
