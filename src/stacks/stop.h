/* One thread's stack at one moment, from as little of the trace as will settle it.
 *   stop_search.c  which chunks to read
 *   stop.c         a pass over them that stops at that moment
 *   stop_frames.c  the stack there, and how far it is known */
#ifndef STACKS_STOP_H
#define STACKS_STOP_H

#include "recording/stack_notes.h"
#include "stacks/pass.h"

struct stop_request {
	const struct thread *thread;
	uint64_t time; /* END_OF_TIME for the end of its trace */
	/* A signal came at `time`: stop before its handler. */
	bool before_handler;
	bool in_user_mode;	/* go back to where the thread entered a kernel that is traced */
	size_t depth;		/* so many frames are enough; 0 asks for all */
	uint64_t history_bytes; /* read at least this much of the trace before the moment */
	struct progress progress;
};

struct stop_frame {
	const struct function *function;
	uint64_t ip;
	enum {
		AT_UNKNOWN_IP,
		AT_INSTRUCTION, /* the thread stopped, or entered the kernel, there */
		AT_SIGNAL,	/* the same, and the frame before this one is a handler's */
		AT_RETURN_ADDRESS,
	} place;
	bool is_inferred;
};

/* Instructions [from, to) of a chunk, which one thread ran. */
struct thread_part {
	const struct chunk *chunk;
	uint64_t from, to;
	bool follows_gap;
};

enum stop_kind { STOP_RUNNING, STOP_IN_SYSCALL, STOP_INTERRUPTED, STOP_AT_GAP };

/* All zero is an empty one. */
struct thread_stop {
	/* Innermost first; none if the thread ran nothing. If the first has no address, the thread
	 * was where its last instruction led. */
	VEC(struct stop_frame) frames;
	bool is_complete;   /* the last frame has no caller */
	bool has_switched;  /* stacks, so that other threads or later returns may matter */
	size_t seen_frames; /* so many of the first depend on nothing before their calls */
	enum stop_kind kind;
	uint64_t time;	    /* of the last that was seen of the thread */
	bool never_goes_on; /* with `before_handler`: these frames are where they were at its end */

	VEC(struct thread_part) parts; /* what led there, oldest first */
	bool has_all_parts;	       /* more `history_bytes` would give no more */
	uint64_t bytes_read;

	struct profile profile; /* has the functions */
	chunk_list chunks;
};

/* Frees what @out had. */
int stop_find(const struct recording *recording, const struct stop_request *request,
	      struct hind_error *err, struct thread_stop *out);
void stop_free(struct thread_stop *stop);

/* For stop_search.c. */

struct stop_window {
	const struct stack_note *note; /* of the first chunk, or NULL */
	uint64_t start_time;  /* before this, the thread may have run in chunks that are left out */
	bool is_whole;	      /* no earlier chunk of these queues is left out */
	bool has_all_threads; /* of the process */
};

/* Fills in @stop, which has only its `chunks`. */
int stop_follow(const struct recording *recording, const struct stop_request *request,
		const struct stop_window *window, struct hind_error *err, struct thread_stop *stop);

#endif
