/* The program's system calls. Most are only logged and made. A few would show the runtime or break
 * it, and are emulated or make the process leave. Others change what the runtime has to know. */
#ifndef TRANSLATE_RUNTIME_SYSCALLS_H
#define TRANSLATE_RUNTIME_SYSCALLS_H

#include "translate/runtime/system.h"

struct program_syscall {
	int number;
	uint64_t arguments[EVENT_MOST_DATA];
};

/* For the instruction of @length bytes at the thread's `ip`. */
void handle_syscall(struct runtime_thread *thread, unsigned length);

/* In syscall_effects.c. */

/* Why translation cannot go on past @call. */
enum leave_reason obstacle_in_syscall(const struct runtime_thread *thread,
				      const struct program_syscall *call);
/* Takes in what @call has changed. */
void note_syscall_result(struct runtime_thread *thread, const struct program_syscall *call,
			 int64_t result);

#endif
