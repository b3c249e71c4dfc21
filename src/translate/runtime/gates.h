/* The routines and labels of gates.S, through which a thread passes between translated code, the
 * runtime's C and the kernel. */
#ifndef TRANSLATE_RUNTIME_GATES_H
#define TRANSLATE_RUNTIME_GATES_H

#include "translate/runtime/state.h"

/* Declared so, they are addressed relative to the code and need no relocation. */
#pragma GCC visibility push(hidden)

extern uint8_t runtime_base[];

/* Where exit stubs and failed look-ups go. */
extern uint8_t exit_gate[], changed_code_gate[], missing_target_gate[];
extern uint8_t stamp_gate[], stamp_gate_with_rcx_saved[], stamp_gate_at_target[];

/* Loads the program's registers, but `target` in rax and the log in r11, and jumps to
 * `destination`. If a signal has been caught, it calls resume() instead. */
_Noreturn void enter_cache(void);
/* Calls resume() on an empty stack. */
_Noreturn void resume_afresh(void);
/* Causes a SIGSEGV, unless another signal comes first. */
_Noreturn void raise_fault(void);

enum syscall_outcome { SYSCALL_DONE, SYSCALL_NOT_MADE, SYSCALL_TO_RESTART };

struct syscall_result {
	int64_t value;
	uint64_t outcome;
};

/* Makes a system call with all the program's registers, unless a signal has been caught. */
struct syscall_result make_program_syscall(void);
/* The same for one that makes a task, while signals are blocked. The child calls start_child(). */
int64_t make_program_clone(struct runtime_thread *child);
/* Stores BLOCK_FREE at @use, and ends the thread without touching its stack again. */
_Noreturn void exit_thread(_Atomic uint8_t *use, int status);

/* The kernel's handler for all signals that are wrapped. It calls catch_signal(). */
extern uint8_t signal_gate[];
/* rt_sigreturn(), with the stack pointer at @context. */
_Noreturn void return_from_signal(void *context);
/* Loads every register, the flags and the instruction pointer. */
_Noreturn void jump_with_state(const uint64_t registers[REGISTER_COUNT], uint64_t ip,
			       uint64_t flags);

/* A signal that falls from a `_begin` to before its `_end` sends the thread elsewhere. */
extern uint8_t entering_begin[], entering_end[];
extern uint8_t raising_begin[], raising_instruction[], raising_end[];
extern uint8_t stamp_return_begin[], stamp_return_end[], stamp_to_runtime[];
extern uint8_t syscall_begin[], syscall_instruction[], syscall_end[];
extern uint8_t syscall_not_made[], syscall_to_restart[];

/* What gates.S calls. */
_Noreturn void start_thread(struct runtime_thread *thread);
_Noreturn void start_child(struct runtime_thread *thread);
_Noreturn void handle_exit(struct runtime_thread *thread);
_Noreturn void resume(struct runtime_thread *thread);
_Noreturn void catch_signal(struct runtime_thread *thread, struct signal_frame *frame);

#pragma GCC visibility pop

#endif
