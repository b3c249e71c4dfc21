/* Every kind of instruction that the translator treats in its own way, with live flags and
 * registers around each. The state at each instruction is the same in every round. With WRITABLE,
 * it is translated as generated code. */
#ifdef WRITABLE
	.section .writable_text, "awx"
#else
	.text
#endif
	.balign 4096

/* uint64_t run_sequences(uint64_t padding) */
	.globl run_sequences
	.type run_sequences, @function
run_sequences:
	.irp register, rbx, rbp, r12, r13, r14, r15
	push %\register
	.endr
	mov %rsp, callers_stack(%rip)
	mov %rdi, padding(%rip)
	lea stack_top(%rip), %rsp
	.set value, 0x1111
	.irp register, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	mov $value, %\register
	.set value, value + 0x1357
	.endr
	movq $7, word(%rip)
	movq %rbx, %xmm1
	cmp %rax, %rcx
	call sequences
	.irp register, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	lea (%\register, %rax, 2), %rax
	.endr
	add word(%rip), %rax
	movq %xmm1, %rcx
	add %rcx, %rax
	mov callers_stack(%rip), %rsp
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret
	.size run_sequences, . - run_sequences

	.globl sequences, sequences_end
	.type sequences, @function
sequences:
	mov $39, %eax /* getpid */
	syscall
	mov $0x7f, %eax
	mov $0x4321, %r11d

	/* It logs a byte a lap, and so decides which of the checks below takes the stamp. */
	mov padding(%rip), %rcx
1:	loop 1b

	/* Conditionals, with each flag set and clear. */
	add $1, %al
	jo 1f
	ud2
1:	jns 9f
	jc 9f
	stc
	jnc 9f
	jz 9f
	adc %r11, %rbx

	/* A loop whose check can stand before the instruction that sets its flags, */
	mov $3, %edx
1:	rcl $1, %rbp
	sub $1, %edx
	jnz 1b
	/* and one whose flags are always live. */
	mov $3, %edx
	stc
1:	adc %rsi, %rdi
	dec %edx
	jnz 1b

	mov $2, %ecx
1:	jrcxz 2f
	lea 5(%r8), %r8
	loopne 1b
	loope 1b
2:	xor %ecx, %ecx
	jecxz 1f
	ud2

	/* r11 in each place where an instruction can name it. */
1:	lea 3(%r11), %r11
	lea (%rax, %r11, 2), %r9
	push %r11
	xchg %r11, %r10
	pop %r11
	bswap %r11
	cmp %r11, %r12
	jae 1f
	inc %r11
1:	movq %r11, %xmm2
	paddq %xmm2, %xmm1

	/* Operands that are relative to the instruction pointer. */
	add word(%rip), %rbp
	xor %rsi, word(%rip)
	cmpq $5, word(%rip)
	mov word(%rip), %dh
	sbb word(%rip), %r11
	imul $3, word(%rip), %r13
	lea word(%rip), %r14
	lea word(%rip), %r15d
	paddq pair(%rip), %xmm1
	pushq word(%rip)
	popq scratch(%rip)

	/* Calls and returns, under live flags. */
	mov $0x80, %al
	add $0x80, %al
	call .Lleaf
	call 1f
1:	pop %r15
	lea .Lleaf(%rip), %rax
	mov %rax, pointer(%rip)
	call *%rax
	call *pointer(%rip)
	mov %rax, %r11
	call *%r11
	lea pointer(%rip), %r11
	call *(%r11)
	mov %rax, -8(%rsp)
	call *-8(%rsp)
	mov %rax, %rcx
	call *%rcx
	push %rbx
	push %rbx
	call .Lreleasing
	seto %r12b

	/* Jumps. */
	lea 1f(%rip), %rdx
	jmp *%rdx
	ud2
1:	lea 1f(%rip), %r11
	mov %r11, pointer(%rip)
	jmp *pointer(%rip)
	ud2
1:	lea 1f(%rip), %rax
	push %rax
	ret
1:	jmp 2f
1:	jmp 3f
2:	jmp 1b

	/* Loads of the stack pointer, which are logged. */
3:	mov %rsp, scratch(%rip)
	mov scratch(%rip), %rsp
	mov %rsp, %r11
	mov %r11, %rsp
	lea scratch(%rip), %r11
	mov (%r11), %rsp
	mov %r11, %rax
	mov (%rax), %rsp
	mov %rsp, %rax
	{load} mov %rax, %rsp

	pushq $0x8d7
	popfq
	std
	lea scratch(%rip), %rdi
	stosb
	cld
	lea .Lleaf(%rip), %rdi
	ret
9:	ud2

.Lleaf:	adc $1, %r8
	ret

.Lreleasing:
	add %r9, %r10
	ret $16
sequences_end:
	.size sequences, . - sequences

	.data
	.balign 16
pair:	.quad 1, 2
word:	.quad 0
scratch: .quad 0
pointer: .quad 0
padding: .quad 0
callers_stack: .quad 0
	.balign 16
	.skip 65536
stack_top:

	.section .note.GNU-stack, "", @progbits
