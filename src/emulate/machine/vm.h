/* QEMU with its guest, in which the recorder can make system calls.
 *
 * While it waits for one, it reads the trace and the console, and serves the user's signals. Once
 * the guest has ended or something has failed, every call gives -ESHUTDOWN, and `end` says why. */
#ifndef EMULATE_MACHINE_VM_H
#define EMULATE_MACHINE_VM_H

#include <signal.h>
#include <sys/syscall.h>

#include "emulate/machine/cpu_trace.h"
#include "emulate/machine/qemu_command.h"

enum vm_end {
	VM_RUNS,
	VM_EXITED,	/* QEMU did, as it does when the kernel panics or restarts */
	VM_HALTED,	/* the console says that the kernel has stopped for good */
	VM_INTERRUPTED, /* by a signal, before the program or while its output was not taken */
	VM_HUNG,	/* the kernel does not answer, or not even SIGKILL ended the program */
	VM_FAILED,	/* the recorder did: see `error` */
};

struct vm {
	struct machine_channel *channel;
	pid_t qemu; /* 0 once it has been waited for */
	int qemu_status;
	int console_fd, wake_fd, signal_fd, log_fd;
	sigset_t callers_mask;
	struct text console;
	size_t data_used;

	/* The caller sets these when it has them. */
	struct cpu_trace *trace;
	bool has_program, has_watchdog;
	int awaited_input; /* a descriptor or -1 */

	/* Input, or a signal for the program, wakes the guest with a byte on its console. Whoever
	 * passes the signal on sets it to 0. */
	int signal;
	bool signal_is_from_terminal, has_killed;
	uint64_t grace_ns;   /* that is left for the program to end in; 0 before a signal */
	uint64_t silence_ns; /* since the guest was last seen in user mode */

	enum vm_end end;
	int status;
	struct hind_error error;
};

/* Blocks the signals that steer a recording. Needs vm_close() after a failure too. */
int vm_start(struct vm *vm, const struct qemu_request *request, struct hind_error *err);
/* Ends QEMU, and reads what is left of the trace and the console. */
void vm_stop(struct vm *vm);
void vm_close(struct vm *vm);
/* What QEMU printed. */
void vm_read_log(const struct vm *vm, struct text *out);

/* These give the address of a copy in the guest, for the next call. @bytes may be NULL for zeros.
 * A copy that does not fit gets an address at which the call fails. */
uint64_t vm_put(struct vm *vm, const void *bytes, size_t size);
uint64_t vm_put_string(struct vm *vm, const char *string);
/* What the call left there. It is valid until the next vm_put(). */
void *vm_bytes(const struct vm *vm, uint64_t address);

/* Gives the result, which is a negative errno value after a failure. */
int64_t vm_order(struct vm *vm, enum order_kind kind, uint32_t number, const uint64_t arguments[6]);
#define vm_call(vm, number, ...) vm_order(vm, ORDER_SYSCALL, number, (uint64_t[6]){ __VA_ARGS__ })

/* Waits until @fd can be written to. False if the guest has ended. */
bool vm_await_output(struct vm *vm, int fd);

/* For a call that gave @result: "cannot ACTION in the guest: CAUSE". */
int vm_fail(int64_t result, const char *action, struct hind_error *err);

#endif
