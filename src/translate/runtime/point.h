/* How to get the program's own state back, at any instruction of the cache.
 *
 * One instruction of the program becomes several, and a signal can fall between any two. So each
 * fragment has a list of points, in the order of its code. A point holds from its place until the
 * next one. It says which instruction of the program is to run next, and what has to be undone. */
#ifndef TRANSLATE_RUNTIME_POINT_H
#define TRANSLATE_RUNTIME_POINT_H

#include "translate/runtime/state.h"

enum point_kind {
	POINT_PLAIN,
	POINT_COPIED,	    /* the program's own bytes: `ip` advances with the code */
	POINT_POPPED,	    /* a return has taken its target off the stack */
	POINT_BRANCHED,	    /* an indirect branch is done, and rax holds its target */
	POINT_FLAGS_IN_AX,  /* as lahf and seto put them */
	POINT_READING_CODE, /* the same; a fault here means that the program's code has gone */
	POINT_TRAPPED,	    /* just after an instruction such as int3 */
	/* A check has overwritten the flags, which cannot be undone. But the program's next
	 * instruction replaces them, and a stub has a copy of it. `ip` is that stub's offset. */
	POINT_FLAGS_LOST,
};

struct point {
	int64_t ip : 34;      /* from that of the fragment */
	uint64_t code : 14;   /* from the start of the fragment */
	uint64_t kind : 4;    /* enum point_kind */
	uint64_t logged : 5;  /* bytes of log for the instruction at `ip` */
	uint64_t scratch : 4; /* a register whose value is in the thread's state, unless it is 0 */
	uint64_t rax_is_saved : 1, rcx_is_saved : 1;
	uint64_t r11_is_programs : 1; /* and the log pointer is in the thread's state */
};

/* The registers with which a signal found the thread. */
struct machine_state {
	uint64_t registers[REGISTER_COUNT];
	uint64_t ip, flags;
};

enum point_kind point_kind_at(const struct runtime_process *process, uint64_t address);
bool is_fragment_address(const struct runtime_process *process, uint64_t address);

/* For a @state inside a fragment: makes the thread's state the program's, rewinds its log to
 * match, and gives the kind of point. For POINT_FLAGS_LOST it only moves @state to the stub. */
enum point_kind recover_state(struct runtime_thread *thread, struct machine_state *state);

#endif
