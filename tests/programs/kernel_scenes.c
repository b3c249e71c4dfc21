/* Has the kernel do things whose number is known. Each argument names a scene. */
#define _GNU_SOURCE
#include <linux/bpf.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SCENE __attribute__((noipa)) static void

static volatile int sink;
static sigjmp_buf escape;

SCENE mark_early(void)
{
	sink++;
}

SCENE mark_middle(void)
{
	sink++;
}

SCENE mark_late(void)
{
	sink++;
}

SCENE mark_generated(void)
{
	sink++;
}

SCENE ask_priority(int count)
{
	while (count--)
		sink += (int)syscall(SYS_getpriority, 0, 0);
}

SCENE leave_handler(int signal)
{
	siglongjmp(escape, signal);
}

/* Three of each. */
SCENE trap(void)
{
	signal(SIGSEGV, leave_handler);
	signal(SIGFPE, leave_handler);
	signal(SIGTRAP, leave_handler);
	for (volatile int i = 0; i < 3; i++) {
		if (!sigsetjmp(escape, 1))
			__asm__ volatile("movl $0, 8");
		if (!sigsetjmp(escape, 1))
			__asm__ volatile("xor %%ecx, %%ecx; div %%ecx" : : : "eax", "ecx", "edx");
		if (!sigsetjmp(escape, 1))
			__asm__ volatile("int3");
	}
}

SCENE bad_store(void)
{
	__asm__ volatile("movl $0, 8");
}

SCENE first_try(void)
{
	bad_store();
	sink++;
}

SCENE second_try(void)
{
	bad_store();
	sink++;
}

/* The fault that kills it is at the same instruction and depth as one that it survives. */
SCENE crash(void)
{
	signal(SIGSEGV, leave_handler);
	if (!sigsetjmp(escape, 1))
		first_try();
	signal(SIGSEGV, SIG_DFL);
	second_try();
	sink++;
}

SCENE nap(void)
{
	struct timespec time = { .tv_nsec = 50000000 };
	nanosleep(&time, NULL);
	clock_gettime(CLOCK_MONOTONIC, &time);
	sink++;
}

static void *work(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	ask_priority(2);
	return unused;
}

SCENE calls(void)
{
	pthread_t thread;
	ask_priority(7);
	trap();
	nap();
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
}

/* Writes a function that calls its argument @count times, and runs it. */
static void generate(unsigned char *code, int count)
{
	static const char start[] = "\x53\x48\x89\xfb", call[] = "\xff\xd3", end[] = "\x5b\xc3";
	mprotect(code, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
	unsigned char *at = mempcpy(code, start, 4);
	while (count--)
		at = mempcpy(at, call, 2);
	memcpy(at, end, 2);
	((void (*)(void (*)(void)))code)(mark_generated);
}

/* 1 + 2 + 2 + 3 calls of mark_generated(). */
SCENE jit(void)
{
	unsigned char *code = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	generate(code, 1);
	generate(code, 2);
	if (!fork()) {
		((void (*)(void (*)(void)))code)(mark_generated);
		_exit(0);
	}
	wait(NULL);
	generate(code, 3);
}

/* A socket filter that asks for @count random numbers, and sees one packet. Gives the program. */
static int filter_packet(const char *name, int count)
{
	struct bpf_insn code[16] = { 0 };
	for (int i = 0; i < count; i++)
		code[i] = (struct bpf_insn){ .code = BPF_JMP | BPF_CALL,
					     .imm = BPF_FUNC_get_prandom_u32 };
	code[count] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 99 };
	code[count + 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				.insn_cnt = count + 2,
				.insns = (unsigned long)code,
				.license = (unsigned long)"GPL" };
	snprintf(load.prog_name, sizeof(load.prog_name), "%s", name);
	int program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load)), ends[2];
	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) ||
	    setsockopt(ends[1], SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)) ||
	    write(ends[0], "", 1) != 1)
		exit(1);
	close(ends[0]);
	close(ends[1]);
	return program;
}

/* The kernel frees the first in the meantime, and may give its place to the second. */
SCENE bpf(void)
{
	close(filter_packet("first", 2));
	nap();
	nap();
	close(filter_packet("second", 3));
}

/* It is pinned, and so is still there however late a recorder in the guest looks. */
SCENE held_bpf(void)
{
	union bpf_attr pin = { .pathname = (unsigned long)"/sys/fs/bpf/held",
			       .bpf_fd = filter_packet("held", 1) };
	if (syscall(SYS_bpf, BPF_OBJ_PIN, &pin, offsetof(union bpf_attr, file_flags)))
		exit(1);
}

SCENE marks(void)
{
	mark_early();
	for (int i = 0; i < 3000; i++)
		sink += getppid();
	mark_middle();
	ask_priority(1);
	mark_late();
}

SCENE load_module(const char *path)
{
	FILE *file = fopen(path, "r");
	if (!file || syscall(SYS_finit_module, fileno(file), "", 0))
		exit(1);
	fclose(file);
}

int main(int count, char **words)
{
	for (int i = 1; i < count; i++) {
		if (!strcmp(words[i], "calls"))
			calls();
		else if (!strcmp(words[i], "crash"))
			crash();
		else if (!strcmp(words[i], "jit"))
			jit();
		else if (!strcmp(words[i], "bpf"))
			bpf();
		else if (!strcmp(words[i], "held-bpf"))
			held_bpf();
		else if (!strcmp(words[i], "marks"))
			marks();
		else if (!strcmp(words[i], "load"))
			load_module(words[++i]);
		else if (!strcmp(words[i], "unload") && syscall(SYS_delete_module, words[++i], 0))
			return 1;
	}
	return 0;
}
