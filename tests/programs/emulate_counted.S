/* Small programs whose every instruction can be counted by eye. -DNAME picks one; the comments
 * give the running total. */
#define EXIT mov $231, %eax; xor %edi, %edi; syscall /* 3 instructions */

/* 6 instructions. The handler returns through `restorer`, which has 2. */
#define HANDLE(number) \
	mov $13, %eax; mov $number, %edi; lea action(%rip), %rsi; xor %edx, %edx; \
	mov $8, %r10d; syscall

#define SAVED_RIP 168 /* in a ucontext */

	.text
	.globl _start
_start:
#if defined LOOP
	mov $1000, %ecx		/* 1 */
1:	call leaf		/* 4 a round */
	dec %ecx
	jnz 1b			/* 4001 */
	call 2f
2:	pop %rax		/* 4003 */
	lea leaf(%rip), %rax
	call *%rax		/* 4006 */
	EXIT			/* 4009 */
leaf:	ret

#elif defined RECURSION
	mov $200, %ecx		/* deeper than the return stack */
	call deeper		/* 2 */
	EXIT			/* 2 + 199 * 4 + 3 + 3 = 804 */
deeper:	dec %ecx
	jz 1f
	call deeper
1:	ret

#elif defined ENDLESS_RECURSION
	nop
	mov $9, %eax; xor %edi, %edi; mov $8192, %esi; mov $3, %edx; mov $0x22, %r10d
	mov $-1, %r8; xor %r9d, %r9d; syscall	/* 9 */
	mov %rax, %rdi; mov $10, %eax; mov $4096, %esi; xor %edx, %edx; syscall	/* 14 */
	lea 8192(%rdi), %rsp	/* room for 512 calls above a guard page */
	call ping		/* 16 */
ping:	nop			/* 5 a round of two calls */
	call pong
pong:	jmp 1f
1:	nop
	call ping		/* 16 + 255 * 5 + 4 = 1295, and this one faults */

#elif defined REPEAT
	lea buffer(%rip), %rdi
	mov $100000, %ecx
	rep stosb		/* 3 */
	rep stosb		/* no rounds at all */
	mov $3, %ebx		/* 5 */
1:	lea buffer(%rip), %rsi	/* 6 a round */
	mov %rsi, %rdi
	mov $50, %ecx
	repe cmpsq
	dec %ebx
	jnz 1b			/* 23 */
	EXIT			/* 26 */

#elif defined PAGE_CROSSING
	mov $10, %ecx
	jmp 1f			/* 2 */
	.balign 4096
	.skip 4090
1:	nop			/* 7 a round */
	movabs $1, %rax		/* crosses */
	jmp 2f
	.balign 4096
	.skip 4090
2:	nop
	nop
	dec %ecx
	jnz 1b			/* crosses; 72 */
	EXIT			/* 75 */

#elif defined LONG_BLOCK
	.rept 3000
	inc %rax
	.endr
	EXIT			/* 3003 */

#elif defined SIGNAL
	HANDLE(10)		/* 6 */
	mov $39, %eax
	syscall			/* 8 */
	mov %eax, %edi
	mov $10, %esi
	mov $62, %eax
	syscall			/* 12, then 2 + 2 */
	EXIT			/* 19 */
handler:
	nop
	ret

#elif defined FAULT_SKIPPED
	HANDLE(11)		/* 6 */
	mov $3, %ebx		/* 7 */
1:	xor %eax, %eax		/* 5 a round, and 4 for the signal */
	nop
	mov (%rax), %eax	/* never completes */
	nop
	dec %ebx
	jnz 1b			/* 34 */
	EXIT			/* 37 */
handler:
	addq $2, SAVED_RIP(%rdx)
	ret

#elif defined FAULT_REPAIRED
	HANDLE(8)		/* 6 */
	xor %ecx, %ecx
	xor %edx, %edx
	call 1f			/* 9 */
	EXIT			/* 9 + 3 + 4 + 3 = 19 */
1:	nop
	div %ecx		/* completes the second time */
	ret
handler:
	incq SAVED_RIP - 16(%rdx) /* rcx */
	ret

#elif defined BREAKPOINT
	HANDLE(5)		/* 6 */
	int3			/* 7, then 1 + 2 */
	EXIT			/* 13 */
handler:
	ret

#elif defined HANDLER_CALLED
	HANDLE(10)		/* 6 */
	lea handler(%rip), %rax
	mov %rsp, %rdx		/* as if it were a context */
	call *%rax		/* 9 + 1 */
	EXIT			/* 13 */
handler:
	ret

#elif defined CRASH
	xor %eax, %eax
	nop
	nop			/* 3 */
	mov (%rax), %eax
	nop
	EXIT

#elif defined ILLEGAL
	nop
	nop			/* 2 */
	ud2
	EXIT

#elif defined NULL_CALL
	xor %eax, %eax
	call *%rax		/* 2 */
	EXIT

#elif defined WILD_RETURN
	push $0x1234
	ret			/* 2 */

#elif defined KILLED
	mov $39, %eax
	syscall
	mov %eax, %edi
	mov $9, %esi
	mov $62, %eax
	syscall			/* 6 */
	EXIT

#elif defined SELF_MODIFYING
	mov $10, %eax		/* mprotect */
	lea _start(%rip), %rdi
	mov $4096, %esi
	mov $7, %edx
	syscall			/* 5 */
	nop
	movw $0x9090, 1f(%rip)	/* 7 */
1:	ud2			/* is two nops by now: 9 */
	EXIT			/* 12 */
#endif

#if defined SIGNAL || defined FAULT_SKIPPED || defined FAULT_REPAIRED || defined BREAKPOINT || \
	defined HANDLER_CALLED
restorer:
	mov $15, %eax
	syscall

	.data
action:	.quad handler, 0x04000004 /* SA_RESTORER | SA_SIGINFO */, restorer, 0
#endif

	.bss
buffer:	.skip 100000

	.section .note.GNU-stack, "", @progbits
