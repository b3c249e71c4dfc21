/* What a software recorder notes in a trace. Each note is the payload of an MNT packet, which other
 * decoders skip. Most are about a pause, and lie between its TIP.PGD and the next TIP.PGE.
 * docs/translation.md describes the format. */
#ifndef PT_PAUSE_H
#define PT_PAUSE_H

#include "base/core.h"

enum pause_note {
	/* The value is the TSC ticks of this pause that went to that. No tick counts twice. */
	PAUSE_TRANSLATING = 1, /* and all the recorder's other work inside the program */
	PAUSE_RING_FULL,
	PAUSE_OFF_CPU,
	/* The pause is a futex system call, and the value is that argument of it. */
	PAUSE_FUTEX_ADDRESS,
	PAUSE_FUTEX_OPERATION,
	/* Outside a pause, and in this order: the fields of a struct stack_switch. */
	SWITCH_SOURCE,
	SWITCH_BEFORE,
	SWITCH_AFTER,
	/* One of the first two follows a PSB+, or the TIP.PGE after it, and counts the calls that
	 * are open there. Each then has a note with its return address, the innermost first. */
	STACK_WHOLE = 16,
	STACK_PART, /* the thread had more when it came into view */
	STACK_RETURN,

	/* The pause is a system call: see struct system_call. The emulator writes these too. */
	NOTE_SYSCALL = 32, /* its number above 32 bits of its first argument */
	NOTE_ARGUMENTS,	   /* 24 bits of the second above 32 of the third */
	NOTE_DELAY,	   /* ticks from the start of the pause to that of the call */
	NOTE_DETAIL,
	NOTE_RESULT, /* 32 bits, and above them whether the emulator saw it block */
	/* The thread was off the processor at some point in this time of the recorder's. */
	NOTE_RECORDER_SINCE,
	NOTE_RECORDER_UNTIL,
	/* The emulator's two clocks at one moment. A system call has only the second. */
	NOTE_VIRTUAL_TIME,
	NOTE_REAL_TIME,
};

enum { PAUSE_VALUE_BITS = 56, DEEPEST_STACK_NOTE = 2048 };

/* How FEATURE_CPUDESC starts in such a recording. */
#define TRANSLATOR_DESCRIPTION "hindtrace translator"
#define EMULATOR_DESCRIPTION "hindtrace emulator"
/* In it, this promises that after a branch that has a packet, the first MTC or TSC packets outside
 * a PSB+ are one for each direct call that follows, if that is not to the very next instruction. */
#define STAMPS_AT_CALLS "stamps at calls"

static inline uint64_t pause_value(uint64_t payload)
{
	return payload & ((1ULL << PAUSE_VALUE_BITS) - 1);
}

static inline enum pause_note pause_note_of(uint64_t payload)
{
	return (enum pause_note)(payload >> PAUSE_VALUE_BITS);
}

static inline uint64_t pause_payload(enum pause_note note, uint64_t value)
{
	return (uint64_t)note << PAUSE_VALUE_BITS | pause_value(value);
}

#endif
