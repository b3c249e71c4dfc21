/* The length of an x86 instruction and how it branches: all that following a trace needs. */
#ifndef ARCH_X86_INSTRUCTION_H
#define ARCH_X86_INSTRUCTION_H

#include "base/core.h"

enum { X86_LONGEST_INSTRUCTION = 15 };

enum x86_mode { X86_MODE_64, X86_MODE_32, X86_MODE_16 };

enum x86_class {
	X86_PLAIN,
	X86_CONDITIONAL, /* jcc, loop, jrcxz */
	X86_JUMP,
	X86_CALL,
	/* From here on, the target is not in the code. */
	X86_INDIRECT_JUMP, /* JMPABS too, which sends a TIP */
	X86_INDIRECT_CALL,
	X86_RETURN,
	X86_FAR_JUMP,
	X86_FAR_CALL,
	X86_FAR_RETURN,
	X86_INTERRUPT,	      /* int n, int3, int1 */
	X86_INTERRUPT_RETURN, /* iret, uiret, erets, eretu */
	X86_SYSCALL,	      /* syscall, sysenter */
	X86_SYSRET,	      /* sysret, sysexit */
	X86_VM_ENTRY,	      /* vmlaunch, vmresume */
};

struct x86_instruction {
	uint8_t length;
	uint8_t class;	      /* enum x86_class */
	int32_t displacement; /* of a direct branch, from the next instruction */
};

/* False if the @size bytes at @code do not start with a whole instruction. */
bool x86_decode(const uint8_t *code, size_t size, enum x86_mode mode, struct x86_instruction *out);

/* Straight-line code up to and including its first branch. */
struct x86_stretch {
	uint32_t instructions;
	uint32_t size;
	struct x86_instruction last;
};

/* Decodes until a branch, @most instructions, an instruction that starts at or after @stop, or
 * bytes that are no instruction. Reads only the @size bytes at @code. */
void x86_scan(const uint8_t *code, size_t size, size_t stop, uint32_t most, enum x86_mode mode,
	      struct x86_stretch *out);

#endif
