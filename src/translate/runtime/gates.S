/* See gates.h. In translated code r11 points into the log, and %gs at the thread's state. The
 * runtime's stack starts just below that state.
 *
 * A signal may fall on any instruction here. The thread then runs on to resume(), which delivers
 * it. So each way back to the program looks for a caught signal, and from that look to its last
 * instruction it changes nothing, so that catch_signal() can send the thread back. */
#include <asm/unistd.h>

#include "translate/log_format.h"
#include "translate/runtime/layout.h"

#define SAVED_RAX %gs:THREAD_REGISTER(0)
#define SAVED_RCX %gs:THREAD_REGISTER(1)
#define SAVED_RDX %gs:THREAD_REGISTER(2)
#define SAVED_RSP %gs:THREAD_REGISTER(4)

.macro label name
	.globl \name
	.hidden \name
\name:
.endm

/* Applies a macro to each register but rax, rcx, rsp and r11, which all need care. */
.macro each_plain_register action
	\action rdx, 2
	\action rbx, 3
	\action rbp, 5
	\action rsi, 6
	\action rdi, 7
	\action r8, 8
	\action r9, 9
	\action r10, 10
	\action r12, 12
	\action r13, 13
	\action r14, 14
	\action r15, 15
.endm

.macro save register, number
	mov %\register, %gs:8 * \number
.endm

.macro load register, number
	mov %gs:8 * \number, %\register
.endm

/* lahf and seto put the six arithmetic flags in ax. This puts them back. */
.macro flags_from_ax
	add $127, %al
	sahf
.endm

/* C needs the direction flag and the alignment check off. */
.macro clear_flags
	pushq $2
	popfq
.endm

.macro call_on_empty_stack function
	mov %gs:THREAD_SELF, %rsp
	mov %rsp, %rdi
	clear_flags
	call \function
.endm

.macro save_caller
	.irp register, rbx, rbp, r12, r13, r14, r15
	push %\register
	.endr
	mov %rsp, %gs:THREAD_CALLER_STACK
.endm

	.section .header, "ax"
label runtime_base
	.long start - runtime_base
	.long syscall_instruction - runtime_base

	.text
start:
	call_on_empty_stack start_thread

/* Out of the cache */

label changed_code_gate
	flags_from_ax
	jmp save_the_rest

label missing_target_gate
	mov %rax, %gs:THREAD_TARGET
	movl $MISSING_TARGET, %gs:THREAD_EXIT
	jmp save_the_rest

label stamp_to_runtime
	mov %gs:THREAD_STAMP_FLAGS, %eax
	flags_from_ax
	mov SAVED_RDX, %rdx
	jmp save_the_rest

label exit_gate
	mov %rax, SAVED_RAX
	mov %rcx, SAVED_RCX
save_the_rest:
	each_plain_register save
	mov %r11, %gs:THREAD_LOG
	mov %rsp, SAVED_RSP
	mov %gs:THREAD_SELF, %rsp
	pushfq
	popq %gs:THREAD_FLAGS
	call_on_empty_stack handle_exit

/* Logs the time and the place, and shows the recorder how far the log goes. Each way in leaves the
 * place in rcx, and where to go on in rdx. */

.macro save_for_stamp
	mov %rax, %gs:THREAD_TARGET
	mov %rdx, SAVED_RDX
	lahf
	seto %al
	mov %eax, %gs:THREAD_STAMP_FLAGS
.endm

	.p2align 6
label stamp_gate_at_target
	movl $STAMP_AT_TARGET, %gs:THREAD_EXIT
	mov %rax, %rcx
	save_for_stamp
	/* No stamp may stand between a branch and the fault that it is about to cause. */
	lea -1(%rcx), %rax
	shr $47, %rax
	jnz stamp_to_runtime
	movzwl %cx, %edx
	lea runtime_base + TARGETS_OFFSET(%rip), %rax
	mov (%rax, %rdx, 8), %rdx
	jmp take_stamp

label stamp_gate
	mov %rcx, SAVED_RCX
label stamp_gate_with_rcx_saved
	mov %rax, SAVED_RAX
	save_for_stamp
	mov %gs:THREAD_EXIT, %edx
	shl $EXIT_SIZE_BITS, %rdx
	lea runtime_base + EXITS_OFFSET(%rip), %rax
	mov EXIT_IP(%rax, %rdx), %rcx
	mov EXIT_SITE(%rax, %rdx), %edx
	lea CODE_OFFSET - EXITS_OFFSET(%rax, %rdx), %rdx

take_stamp:
	cmp %gs:THREAD_LOG_LIMIT, %r11
	jae stamp_to_runtime
	mov %rcx, %gs:THREAD_IP
	mov %rdx, %gs:THREAD_DESTINATION
	rdtsc
	mov %eax, 8(%r11)
	mov %edx, 12(%r11)
	lea LOG_STAMP(, %rcx, 1 << LOG_TAG_BITS), %rcx
	mov %rcx, (%r11)
	add $LOG_STAMP_SIZE, %r11

	/* The recorder has these lines in its own cache, from clearing them. */
	.set ahead, LOG_STAMP_PERIOD
	.rept LOG_STAMP_PERIOD / 64
	prefetchw ahead(%r11)
	.set ahead, ahead + 64
	.endr
	lea LOG_STAMP_PERIOD(%r11), %rdx
	mov %rdx, %gs:THREAD_NEXT_STAMP
	lea runtime_base + TARGETS_OFFSET + 8 * TARGET_BUCKETS(%rip), %rax
	shr $3, %rax
	sub %rdx, %rax
	mov %rax, %gs:THREAD_TABLE_BIAS
	mov %gs:THREAD_POSITION_BIAS, %rax
	add %r11, %rax
	mov %gs:THREAD_SLOT, %rdx
	mov %rax, (%rdx)

label stamp_return_begin
	cmpq $0, %gs:THREAD_SIGNAL_FRAME
	jne stamp_to_runtime
	mov %gs:THREAD_STAMP_FLAGS, %eax
	flags_from_ax
	mov %gs:THREAD_TARGET, %rax
	mov SAVED_RCX, %rcx
	mov SAVED_RDX, %rdx
	jmp *%gs:THREAD_DESTINATION
label stamp_return_end

/* Into the cache */

label enter_cache
label entering_begin
	cmpq $0, %gs:THREAD_SIGNAL_FRAME
	jne resume_afresh
	pushq %gs:THREAD_FLAGS
	popfq
	each_plain_register load
	mov %gs:THREAD_TARGET, %rax
	mov SAVED_RCX, %rcx
	mov %gs:THREAD_LOG, %r11
	mov SAVED_RSP, %rsp
	jmp *%gs:THREAD_DESTINATION
label entering_end

label resume_afresh
	call_on_empty_stack resume

label raise_fault
label raising_begin
	cmpq $0, %gs:THREAD_SIGNAL_FRAME
	jne resume_afresh
label raising_instruction
	hlt
label raising_end

/* Into the kernel */

label make_program_syscall
	save_caller
label syscall_begin
	cmpq $0, %gs:THREAD_SIGNAL_FRAME
	jne syscall_not_made
	each_plain_register load
	mov SAVED_RAX, %rax
	mov SAVED_RSP, %rsp
	/* The instruction sets rcx, which tells a call to restart from one not yet made. */
	xor %ecx, %ecx
label syscall_instruction
	syscall
label syscall_end
	xor %edx, %edx
return_to_caller:
	mov %gs:THREAD_CALLER_STACK, %rsp
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret

label syscall_not_made
	mov $1, %edx
	jmp return_to_caller

label syscall_to_restart
	mov $2, %edx
	jmp return_to_caller

/* The child has its parent's %gs at first, so its own state comes in rbx. */
label make_program_clone
	save_caller
	mov %rdi, %rcx
	each_plain_register load
	mov %rcx, %rbx
	mov SAVED_RAX, %rax
	mov SAVED_RSP, %rsp
	syscall
	test %rax, %rax
	jnz return_to_caller
	mov %rsp, THREAD_REGISTER(4)(%rbx)
	mov %rbx, %rsp
	mov %rbx, %rdi
	call start_child

label exit_thread
	movb $2, (%rdi)
	mov %esi, %edi
	mov $__NR_exit, %eax
	syscall

/* Signals */

label signal_gate
	mov %rsp, %rsi
	mov %gs:THREAD_SELF, %rdi
	and $-16, %rsp
	clear_flags
	call catch_signal

label return_from_signal
	mov %rdi, %rsp
	mov $__NR_rt_sigreturn, %eax
	syscall

.macro load_from_rax register, number
	mov 8 * \number(%rax), %\register
.endm

/* Only iretq loads the stack pointer, the flags and the instruction pointer in one step. */
label jump_with_state
	mov %ss, %eax
	push %rax
	pushq THREAD_REGISTER(4)(%rdi)
	push %rdx
	mov %cs, %eax
	push %rax
	push %rsi
	/* It faults if the nested-task flag is set, which a program can do. */
	clear_flags
	mov %rdi, %rax
	each_plain_register load_from_rax
	load_from_rax rcx, 1
	load_from_rax r11, 11
	load_from_rax rax, 0
	iretq

	.section .note.GNU-stack, "", @progbits
