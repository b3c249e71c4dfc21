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

#endif
