/* What each of the program's instructions becomes. */
#ifndef TRANSLATE_RUNTIME_SEQUENCES_H
#define TRANSLATE_RUNTIME_SEQUENCES_H

#include "translate/runtime/emit.h"

/* A check sees whether the log has grown enough for a stamp, or for a visit to the runtime. */
enum check_kind {
	CHECK_NONE,
	CHECK_QUICK, /* only for an instruction that `replaces_flags` */
	CHECK_KEEPING_FLAGS,
};

struct treatment {
	uint8_t check;		/* enum check_kind */
	bool target_must_check; /* before its first direct branch */
	bool logs_switch;	/* it loads the stack pointer */
	bool counts_laps;	/* a direct jump or call pauses the trace at its target */
};

/* Where indirect branches to the fragment's address come in. It goes first. */
void emit_target_entry(struct emitter *emitter);
/* Leaves the cache unless the program's memory at @first->ip still has these @size bytes, and the
 * thread has logged @version of the code. */
void emit_comparison(struct emitter *emitter, const struct instruction *first, size_t size,
		     uint32_t version);
/* Pauses the trace before the instruction at @ip. */
void emit_lap(struct emitter *emitter, uint64_t ip);
/* For @size bytes of instructions that do not branch, and need no change. */
void emit_unchanged(struct emitter *emitter, const struct instruction *first, size_t size);
void emit_instruction(struct emitter *emitter, const struct instruction *instruction,
		      struct treatment treatment);
/* Goes on at @ip, in another fragment. */
void emit_continuation(struct emitter *emitter, uint64_t ip);

#endif
