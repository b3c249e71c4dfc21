/* Finds a software recorder's notes on system calls, without following the code. Only the packets
 * around them are parsed, so it takes a small part of the time that decoding does. */
#ifndef PT_SYSCALL_NOTES_H
#define PT_SYSCALL_NOTES_H

#include "flow/system_call.h"

/* For one queue. The caller may set the first, and leaves the rest zero. */
struct syscall_scanner {
	bool wants_marks;
	bool is_in_call;
	struct system_call call;
	uint64_t tsc;		       /* of the last TSC packet */
	uint64_t recorder_ticks;       /* at the end of the call's pause */
	uint64_t since;		       /* the first of a pair of notes */
	uint64_t stop_start, stop_end; /* of a RECORDER_STOP that follows the call */
};

/* Appends the calls that end in @bytes, which start with a PSB of about the time @tsc. False when
 * out of memory. */
MUST_USE bool syscall_scanner_read(struct syscall_scanner *scanner, const uint8_t *bytes,
				   size_t size, uint64_t tsc, system_call_list *out);
/* The stream ends, and @is_cut if another follows. Appends the call that is under way. */
MUST_USE bool syscall_scanner_end(struct syscall_scanner *scanner, bool is_cut,
				  system_call_list *out);

#endif
