/* What each of the program's instructions becomes. */
#ifndef RECORD_TRANSLATOR_RUNTIME_SEQUENCES_H
#define RECORD_TRANSLATOR_RUNTIME_SEQUENCES_H

#include "record/translator/runtime/emit.h"

/* A check sees whether the log has grown enough for a stamp, or for a visit to the runtime. */
enum check_kind {
	CHECK_NONE,
	CHECK_QUICK, /* only for an instruction that `replaces_flags` */
	CHECK_KEEPING_FLAGS,
};

/* Where indirect branches to the fragment's address come in. It goes first. */
void emit_target_entry(struct emitter *emitter);
/* Leaves the cache unless the program's memory at @first->ip still has these @size bytes, and the
 * thread has logged @version of the code. */
void emit_comparison(struct emitter *emitter, const struct instruction *first, size_t size,
		     uint32_t version);
/* Pauses the trace before the instruction at @ip. */
void emit_lap(struct emitter *emitter, uint64_t ip);
/* With @counts_laps, a direct jump or call does that at its target. */
void emit_instruction(struct emitter *emitter, const struct instruction *instruction,
		      enum check_kind check, bool counts_laps);
/* Goes on at @ip, in another fragment. */
void emit_continuation(struct emitter *emitter, uint64_t ip);

#endif
