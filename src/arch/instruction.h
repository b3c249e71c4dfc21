/* The length of an instruction and how it branches, in terms that suit any processor. The examples
 * are those of x86. */
#ifndef ARCH_INSTRUCTION_H
#define ARCH_INSTRUCTION_H

#include "base/core.h"

enum { LONGEST_INSTRUCTION = 15 };

enum code_mode { CODE_MODE_64, CODE_MODE_32, CODE_MODE_16 };

enum insn_class {
	INSN_PLAIN,
	INSN_CONDITIONAL, /* jcc, loop, jrcxz */
	INSN_JUMP,
	INSN_CALL,
	INSN_INDIRECT_JUMP, /* JMPABS too, since a trace gives its target */
	INSN_INDIRECT_CALL,
	INSN_RETURN,
	INSN_FAR_JUMP,
	INSN_FAR_CALL,
	INSN_FAR_RETURN,
	INSN_INTERRUPT,	       /* int n, int3, int1 */
	INSN_INTERRUPT_RETURN, /* iret, uiret, erets, eretu */
	INSN_SYSCALL,	       /* syscall, sysenter */
	INSN_SYSRET,	       /* sysret, sysexit */
	INSN_VM_ENTRY,	       /* vmlaunch, vmresume */
};

struct insn {
	uint8_t length;
	uint8_t class;	      /* enum insn_class */
	int32_t displacement; /* of a direct branch, from the next instruction */
};

/* Only these know the order of the classes. */

static inline bool insn_may_fall_through(enum insn_class class)
{
	return class <= INSN_CONDITIONAL;
}

/* A branch whose target is in the code. */
static inline bool insn_is_direct(enum insn_class class)
{
	return class != INSN_PLAIN && class < INSN_INDIRECT_JUMP;
}

/* Any other branch, returns and far ones included. */
static inline bool insn_is_indirect(enum insn_class class)
{
	return class >= INSN_INDIRECT_JUMP;
}

/* It may change the privilege level or the mode. */
static inline bool insn_is_far(enum insn_class class)
{
	return class >= INSN_FAR_JUMP;
}

/* A retpoline or a return thunk calls a few bytes ahead, changes the stack there, and returns. */
enum thunk_exit {
	NO_THUNK,
	THUNK_JUMPS,   /* it overwrites the return address, so the return is an indirect jump */
	THUNK_RETURNS, /* it drops the return address, so the return is its caller's */
};

/* What a block does with the stack pointer, besides pushing and popping. */
enum stack_load {
	STACK_RESTORED = 1 << 0, /* it is loaded from a register that calls keep */
	STACK_SWITCHED = 1 << 1, /* it is then loaded from elsewhere, so another stack may follow */
};

/* Instructions by which a language's runtime handles frames in its own way. */
enum runtime_idiom {
	NO_IDIOM,
	IDIOM_ENTERS_TRY, /* OCaml links an exception handler into the frame */
	IDIOM_LEAVES_TRY,
	IDIOM_RAISES,		/* the next indirect branch goes to the last of those */
	IDIOM_PUSHES_RETURN,	/* an interpreter's next indirect jump is a call */
	IDIOM_REDIRECTS_RETURN, /* a retpoline's next return, in a later block, is a jump */
	/* Those from here on add or drop frames. */
	IDIOM_LEAVES_CALLER, /* V8 drops the frame under this one, and returns into other code */
	IDIOM_RUNS_VIRTUAL_THREAD, /* HotSpot marks the frame that one runs on top of */
	IDIOM_THAWS_FRAMES,	   /* and brings back more of its frames */
	IDIOM_DEOPTIMIZES,	   /* HotSpot drops a compiled frame */
	IDIOM_UNPACKS_FRAME,	   /* and builds an interpreted one in its place */
};

/* The height of a frame is the number of bytes that lie on top of its return address. Generated
 * code can take that address off the stack, and the height is then this. */
enum { HEIGHT_WITHOUT_RETURN = -8, GREATEST_HEIGHT = 1 << 24 };

/* Code changes a height by `added`, but leaves it at `least` or more. */
struct height_change {
	int32_t added, least;
};

static inline struct height_change height_change_by(int32_t bytes)
{
	return (struct height_change){ .added = bytes, .least = HEIGHT_WITHOUT_RETURN };
}

static inline int32_t height_sum(int32_t a, int32_t b)
{
	int32_t sum = a + b;
	return sum > GREATEST_HEIGHT	? GREATEST_HEIGHT
	       : sum < -GREATEST_HEIGHT ? -GREATEST_HEIGHT
					: sum;
}

static inline int32_t height_after(int32_t height, struct height_change change)
{
	int32_t sum =
		change.added == -GREATEST_HEIGHT ? change.least : height_sum(height, change.added);
	return sum > change.least ? sum : change.least;
}

static inline struct height_change height_change_then(struct height_change first,
						      struct height_change second)
{
	bool forgets = first.added == -GREATEST_HEIGHT || second.added == -GREATEST_HEIGHT;
	return (struct height_change){ .added = forgets ? -GREATEST_HEIGHT
							: height_sum(first.added, second.added),
				       .least = height_after(first.least, second) };
}

#endif
