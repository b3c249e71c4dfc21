/* Holding threads with ptrace. It is used only for the moments of injecting and detaching, so a
 * program can be debugged, or debug others, at all other times. */
#ifndef TRANSLATE_TRACEE_H
#define TRANSLATE_TRACEE_H

#include <sys/user.h>

#include "base/error.h"
#include "base/vec.h"
#include "record/settings.h"

/* A thread that is stopped, as it will be when it is released. */
struct tracee {
	int32_t tid;
	struct user_regs_struct registers;
	uint64_t signal_mask;
	bool is_in_group_stop; /* by SIGSTOP or the like; only tracees_stop() finds that out */
};

typedef VEC(struct tracee) tracee_list;

/* All that return a bool leave errno set when they fail. */

MUST_USE bool tracee_seize(int32_t tid);
/* Stops a thread that is seized. Signals that come first are passed on. */
MUST_USE bool tracee_interrupt(int32_t tid);
/* 1 if it has stopped, with a @status as from waitpid(); 0 if not; -1 if it is gone. One that has
 * died is reaped, unless it is the recorder's own child. */
int tracee_poll(int32_t tid, int *status);
/* Passes on a stop that waitpid() has reported as @status, and that is not ours. */
void tracee_pass_stop(int32_t tid, int status);
MUST_USE bool tracee_load(int32_t tid, struct tracee *out);
MUST_USE bool tracee_store(const struct tracee *tracee);
/* Stores its state, and lets it go. */
void tracee_release(const struct tracee *tracee);
/* For one that has been killed while it was held. Its parent does not hear of that before. */
void tracee_reap(int32_t tid);

/* Seizes and stops all threads of @pid. A system call that this interrupts is set to restart. After
 * a failure, none is held. */
MUST_USE bool tracees_stop(int32_t pid, tracee_list *out);
void tracees_release(tracee_list *list);

/* Lets it run until its next system call has been made, and gives the result. */
MUST_USE bool tracee_finish_syscall(int32_t tid, int64_t *result);
/* Has it make one, by the instruction at @address. It must be interrupted again before it is
 * released, or the kernel would not restart a call of its own. */
MUST_USE bool tracee_syscall(const struct tracee *tracee, uint64_t address,
			     const uint64_t number_and_arguments[5]);
MUST_USE bool tracee_interrupt_again(int32_t tid);

MUST_USE bool tracee_read(int32_t tid, uint64_t address, void *bytes, size_t size);
MUST_USE bool tracee_write(int32_t tid, uint64_t address, const void *bytes, size_t size);
/* Also to memory that is not writable. @count is in words. */
MUST_USE bool tracee_patch(int32_t tid, uint64_t address, const uint64_t *words, size_t count);

/* The line @key of /proc/@tid/status. */
struct setting status_line(int32_t tid, const char *key);
/* The last number on that line, or 0. @count, which may be NULL, gets how many it has. */
int64_t status_number(int32_t tid, const char *key, int *count);
/* A thread that has ended, or is just ending, has no memory. */
bool is_ending(int32_t tid);
/* By SIGSTOP or the like, and not by a tracer. */
bool is_stopped_by_signal(int32_t pid);

#endif
