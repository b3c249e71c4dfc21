/* Decides which function owned each byte of each copy of one page. A compiler may have put several
 * at one address, one after another. No clock is trusted: the compiler's need not be the
 * recording's, and copies are dated early. So the choice goes by order and by bytes. */
#ifndef SYSTEM_JIT_MATCH_H
#define SYSTEM_JIT_MATCH_H

#include "system/model.h"

struct jit_history {
	VEC(struct saved_page *) copies; /* those that one process made, oldest first */
	VEC(struct jit_function *)
	functions;		/* all that touch the page, oldest first; never none */
	size_t inherited_count; /* how many of them the process's ancestors listed */
};

/* Room to work in. NULL when out of memory; release it with free(). */
struct jit_matcher *jit_matcher_create(void);

/* Whether functions of different names share an address, with no bytes to tell them apart. */
bool jit_is_guesswork(struct jit_matcher *matcher, const struct jit_history *history);
/* Gives each copy its `ranges`, from @arena. False when out of memory. */
MUST_USE bool jit_match(struct jit_matcher *matcher, const struct jit_history *history,
			struct arena *arena);

#endif
