/* A walk up one copied stack, and its steps from a frame to the caller. For this folder only. */
#ifndef UNWIND_WALK_H
#define UNWIND_WALK_H

#include "image/frame_rules.h"
#include "unwind/machine.h"

enum frame_origin {
	BY_INTERRUPT, /* a sample or a signal, so its address is no return address */
	BY_RETURN_ADDRESS,
	BY_FRAME_POINTER, /* a return address too, but perhaps a stray value */
};

struct stack_walk {
	const struct unwind_machine *machine;
	const struct layout *layout;
	const uint8_t *copy;
	uint64_t copy_start, copy_size;
	uint64_t unread; /* the last address that was wanted and not in the copy */

	/* The present frame. */
	uint64_t registers[UNWOUND_REGISTERS + 1];
	uint64_t known; /* a bit for each of those */
	const struct mapping *mapping;
	enum frame_origin came_by;
	bool sp_may_be_low; /* the step to it did not know how large the last frame was */
};

enum step_result { STEP_TAKEN, STEP_AT_OUTERMOST, STEP_FAILED };

static inline bool walk_knows(const struct stack_walk *walk, uint64_t number)
{
	return number < UNWOUND_REGISTERS && (walk->known >> number & 1);
}

static inline void walk_set(struct stack_walk *walk, unsigned number, uint64_t value)
{
	walk->registers[number] = value;
	walk->known |= UINT64_C(1) << number;
}

/* False if the copy lacks the word at @address. */
static inline bool walk_read(struct stack_walk *walk, uint64_t address, uint64_t *out)
{
	uint64_t at = address - walk->copy_start;
	if (UNLIKELY(at >= walk->copy_size || walk->copy_size - at < sizeof(*out))) {
		walk->unread = address;
		return false;
	}
	*out = load_u64(walk->copy + at);
	return true;
}

/* Each of these gives the walk its caller's registers, but not its mapping. */

enum step_result step_by_rule(struct stack_walk *walk, const struct frame_rule *rule);
/* From the code that a signal's handler returns to. */
enum step_result step_over_signal(struct stack_walk *walk);
/* From code that has no unwind information. */
enum step_result step_by_frame_pointer(struct stack_walk *walk);

/* The value of one of @rule's expressions. False if it cannot be had. @cfa is NULL while that is
 * what is sought. */
bool walk_evaluate(struct stack_walk *walk, const struct frame_rule *rule,
		   const struct value_rule *value, const uint64_t *cfa, uint64_t *out);

#endif
