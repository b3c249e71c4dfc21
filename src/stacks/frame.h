/* A call that is still open. */
#ifndef STACKS_FRAME_H
#define STACKS_FRAME_H

#include "stacks/calls.h"

/* These go on from enum call_flag and enum call_detail. */
enum frame_flag {
	CALL_FLAGS = 0x0f,
	CALL_DETAILS = 0xf0,
	FRAME_THUNK = 1 << 8,	   /* a call on its way through a thunk, with no function yet */
	FRAME_SWITCHED = 1 << 9,   /* it has loaded the stack pointer */
	FRAME_SIGNAL = 1 << 10,	   /* the kernel entered it, and will go on at `saved_ip` */
	FRAME_SIGRETURN = 1 << 11, /* and the handler has returned */
	FRAME_KERNEL = 1 << 12,	   /* a system call or an interrupt, from `saved_ip` */
	FRAME_COUNTED = 1 << 13,   /* some of its time has passed the filter */
};

struct frame {
	uint32_t path;
	uint16_t flags;
	uint64_t id;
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

#endif
