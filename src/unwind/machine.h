/* What unwinding needs to know of a processor and of Linux on it. Registers have DWARF numbers. */
#ifndef UNWIND_MACHINE_H
#define UNWIND_MACHINE_H

#include "perfdata/header.h"
#include "system/system.h"

/* The program counter has no such number on x86-64, so it gets aarch64's. */
enum { REGISTER_PC = 32, UNWOUND_REGISTERS = 48, NO_REGISTER = UNWOUND_REGISTERS };

/* How far a function without unwind information has come, as far as its code shows. */
enum frame_stage {
	CODE_IN_BODY,
	CODE_WITHOUT_FRAME,  /* at its first instruction or its last: all is as at the call */
	CODE_AFTER_SYSCALL,  /* the wrapper of a system call mostly has no frame either */
	CODE_AFTER_FP_SAVED, /* it has saved the frame pointer, and is about to set it */
};

struct unwind_machine {
	uint8_t sp, fp;
	uint8_t link; /* where a call leaves its return address, or NO_REGISTER for the stack */
	uint64_t address_mask; /* takes off the signature that a return address may have */

	/* The registers in the order of perf's mask, and in that of a signal's context. */
	const uint8_t *sampled, *in_signal_context;
	size_t sampled_count, signal_context_count;
	uint64_t signal_context_offset; /* from the stack pointer, once the handler has returned */
	uint8_t sigreturn_offsets[3];	/* of each of its instructions, and of its end */

	enum frame_stage (*place_of)(const struct mapping *mapping, uint64_t address);
	/* Where the direct call before @return_address goes, or 0 if there is none. */
	uint64_t (*call_target)(const struct mapping *mapping, uint64_t return_address);
};

/* NULL if the copied stacks of this @event cannot be unwound. */
const struct unwind_machine *unwind_machine_of(const struct perf_header *header,
					       const struct perf_event *event);

#endif
