/* The stacks that the translator notes in a thread's trace now and then: see pt/pause.h. */
#ifndef RECORDING_STACK_NOTES_H
#define RECORDING_STACK_NOTES_H

#include "recording/recording.h"

struct stack_note {
	struct chunk rest;     /* of the chunk that has it, from its place on */
	bool is_whole;	       /* else the thread had further calls open when it came into view */
	VEC(uint64_t) returns; /* innermost first */
};

/* 1 if @chunk has a note from before @ticks, and then gives its first. Reuses the memory
 * of @out. */
int stack_note_find(const struct recording *recording, const struct chunk *chunk, uint64_t ticks,
		    struct hind_error *err, struct stack_note *out);

static inline void stack_note_free(struct stack_note *note)
{
	vec_free(&note->returns);
}

#endif
