/* A call that is still open. */
#ifndef STACKS_FRAME_H
#define STACKS_FRAME_H

#include "arch/instruction.h"
#include "stacks/calls.h"

/* These go on from enum call_flag and enum call_detail. */
enum frame_flag {
	CALL_FLAGS = 0x0f,
	CALL_DETAILS = 0xf0,
	FRAME_THUNK = 1 << 8,	   /* a call on its way through a thunk, with no function yet */
	FRAME_SWITCHED = 1 << 9,   /* it has loaded the stack pointer, and not loaded it back */
	FRAME_SIGNAL = 1 << 10,	   /* the kernel entered it, and will go on at `saved_ip` */
	FRAME_SIGRETURN = 1 << 11, /* and the handler has returned */
	FRAME_KERNEL = 1 << 12,	   /* a system call or an interrupt, from `saved_ip` */
	FRAME_COUNTED = 1 << 13,   /* some of its time has passed the filter */
	FRAME_RESTORED = 1 << 14,  /* it has undone any earlier FRAME_SWITCHED */
	FRAME_DETACHED = 1 << 15,  /* a coroutine's first, whose caller has gone on without it */
	FRAME_SCHEDULER = 1 << 16, /* the first of a stack that never goes on once it is left */
	FRAME_INJECTED = 1 << 17,  /* a FRAME_SIGNAL that may be a call which a handler set up */
	FRAME_RAISES = 1 << 18,	   /* see IDIOM_RAISES */
	FRAME_PUSHED_RETURN = 1 << 19, /* see IDIOM_PUSHES_RETURN */
	FRAME_CALLED_BY_JUMP =
		1 << 20, /* after that; so `return_ip` is only somewhere in the caller */
	FRAME_DEOPTIMIZED = 1 << 21,  /* interpreted frames take its place when it goes on */
	FRAME_RETURN_JUMPS = 1 << 22, /* see IDIOM_REDIRECTS_RETURN */
	FRAME_RETURN_HOOK = 1 << 23,  /* a kernel function returned to its start */
};

struct frame {
	uint32_t path;
	uint32_t flags;
	int32_t height;	    /* in generated code: see struct height_change */
	int16_t tries;	    /* the handlers that OCaml code has linked into it */
	uint8_t role;	    /* enum function_role */
	uint64_t id;	    /* a FRAME_THUNK has that of the frame under it */
	uint64_t return_ip; /* 0 if unknown */
	uint64_t saved_ip;  /* if no flag says otherwise: where its last setjmp returned to */
	struct counters start;
	uint64_t earlier_time; /* that it had run before it was last suspended */
};

/* Where the code under @frame goes on, or 0 if that is unknown. */
static inline uint64_t frame_resume_ip(const struct frame *frame)
{
	return frame->flags & FRAME_SIGNAL ? frame->saved_ip : frame->return_ip;
}

/* V8's baseline code starts by calling a builtin that builds its frame, or else drops its return
 * address and goes on in optimised code. No C function is called from an unaligned stack. @frame is
 * leaving code that is not generated for @target, which is. */
static inline bool frame_is_prologue(const struct frame *frame, const struct function *caller,
				     const struct function *target)
{
	enum { MOST_INSTRUCTIONS_BEFORE = 4 };

	return !frame[-1].height && !(frame->flags & CALL_FLAGS) &&
	       frame->start.instructions - frame[-1].start.instructions <=
		       MOST_INSTRUCTIONS_BEFORE &&
	       caller->image &&
	       (caller->image == target->image || image_is_generated(caller->image));
}

/* Whether a branch out of @frame may lead to another stack. */
static inline bool frame_may_switch(const struct frame *frame)
{
	return frame->flags & (FRAME_SWITCHED | FRAME_DETACHED);
}

#endif
