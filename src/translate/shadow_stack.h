/* The return addresses of a thread's open calls. Now and then they go into its trace, after a PSB+,
 * so that a reader can start there with the whole stack: see pt/pause.h.
 *
 * They are exact as long as every return goes to the latest of them. A longjmp or an exception
 * leaves them in doubt until the function that it led to returns. After anything else, such as a
 * switch to a coroutine, the stack is lost for good. */
#ifndef TRANSLATE_SHADOW_STACK_H
#define TRANSLATE_SHADOW_STACK_H

#include "base/vec.h"
#include "pt/encoder.h"

/* In place of a return address. Under the first is the address at which the thread was stopped. */
enum { SHADOW_HANDLER = 1, SHADOW_JUMP };

/* All zero is an empty one that writes no notes. */
struct shadow_stack {
	VEC(uint64_t) returns; /* outermost first, after some zeros */
	bool is_lost;
	bool is_whole;		      /* the thread had no open calls when it came into view */
	uint64_t spacing, since_note; /* in bytes of trace */
};

/* Keeps the memory. @snapshot_size is 0 if all the trace is kept. */
void shadow_stack_restart(struct shadow_stack *stack, bool is_whole, uint64_t snapshot_size);
/* Gives the latest return address, or a zero, with room for @calls after it. As many as an encoder
 * remembers can be taken off unchecked. NULL when out of memory. */
uint64_t *shadow_stack_top(struct shadow_stack *stack, size_t calls);

/* For a return to another address than that at @top. Gives the new top. */
uint64_t *shadow_stack_return(struct shadow_stack *stack, uint64_t *top, uint64_t target);
/* The stack pointer is about to be loaded. */
void shadow_stack_switch(struct shadow_stack *stack, struct pt_encoder *encoder, uint64_t before,
			 uint64_t after);
void shadow_stack_enter_handler(struct shadow_stack *stack, uint64_t stopped_at);
void shadow_stack_leave_handler(struct shadow_stack *stack, uint64_t resumes_at);
/* Call it after each PSB+, once tracing is on, with the bytes since the one before. */
void shadow_stack_see_psb(struct shadow_stack *stack, struct pt_encoder *encoder, uint64_t bytes);

#endif
