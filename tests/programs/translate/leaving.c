/* Each scene does something that cannot be translated, and then shows that all still works. */
#include "scenes.h"

#include <asm/prctl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <ucontext.h>

static volatile long counter, is_over;
static char signal_stack[1 << 16];
static int pipe_ends[2];
static pthread_t others[2];

static void count(int signal, siginfo_t *info, void *context)
{
	char here;
	counter += 1 + 100 * (&here > signal_stack && &here < signal_stack + sizeof(signal_stack));
	if (counter > 4)
		((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~0x100;
}

static void *spin(void *unused)
{
	while (!is_over)
		continue;
	return NULL;
}

static void *wait_for_byte(void *unused)
{
	char byte;
	return (void *)read(pipe_ends[0], &byte, 1);
}

static void before(void)
{
	sigaltstack(&(stack_t){ signal_stack, 0, sizeof(signal_stack) }, NULL);
	handle(SIGUSR1, count, SA_ONSTACK);
	handle(SIGTRAP, count, 0);
	if (!getenv("THREADS") || pipe(pipe_ends))
		return;
	others[0] = start_thread(spin, NULL);
	others[1] = start_thread(wait_for_byte, NULL);
}

static void after(void)
{
	void *result;
	raise(SIGUSR1);
	SHOW(counter);
	if (!others[0])
		return;
	is_over = write(pipe_ends[1], "x", 1);
	pthread_join(others[0], NULL);
	pthread_join(others[1], &result);
	SHOW(result);
}

static void gs(void)
{
	static long block[2] = { 5, 6 };
	long value;
	before();
	syscall(SYS_arch_prctl, ARCH_SET_GS, block);
	__asm__ volatile("mov %%gs:8, %0" : "=r"(value));
	SHOW(value);
	after();
}

static void gs_prefix(void)
{
	long value;
	before();
	__asm__ volatile("mov %%gs:(%1), %0" : "=r"(value) : "r"(&is_over));
	SHOW(value);
	after();
}

static void far_branch(void)
{
	before();
	__asm__ volatile(
		"sub $128, %%rsp; pushq $0x33; lea 1f(%%rip), %%rax; push %%rax; lretq; 1: add $128, %%rsp"
		:
		:
		: "rax");
	after();
}

static void single_steps(void)
{
	before();
	__asm__ volatile(
		"sub $128, %rsp; pushfq; orq $0x100, (%rsp); popfq; nop; nop; nop; nop; nop; nop; add $128, %rsp");
	after();
}

static void seccomp(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_arch_prctl, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sigaltstack, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	before();
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	SHOW(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
		     &(struct sock_fprog){ 5, steps }));
	after();
}

static void debugged(void)
{
	pid_t child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execl("/bin/true", "true", NULL);
	}
	SHOW(status_of(child));
	ptrace(PTRACE_CONT, child, 0, 0);
	SHOW(status_of(child));
}

static void execute_only(void)
{
	uint8_t *page = map_pages(1, PROT_READ | PROT_WRITE);
	before();
	memcpy(page, "\xb8\x09\0\0\0\xc3", 6);
	mprotect(page, 4096, PROT_EXEC);
	SHOW(((int (*)(void))page)());
	after();
}

static void no_writable_code(void)
{
	enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
	before();
	SHOW(prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0));
	after();
}

static void no_memory(void)
{
	char text[400];
	before();
	setrlimit(RLIMIT_AS, &(struct rlimit){ 1 << 20, RLIM_INFINITY });
	if (!fork())
		_exit(0);
	SHOW(wait(NULL) > 0);
	SHOW(snprintf(text, sizeof(text), "%f", 1e300));
	setrlimit(RLIMIT_AS, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	after();
}

/* The highest anonymous mapping that is far below the translator's shared memory, if any. */
static char *find_table(size_t *size)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	uintptr_t shared = 0, found = 0;
	char line[512], *rest;
	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "memfd:hindtrace"))
			shared = strtoul(line, NULL, 16);
	for (rewind(maps); fgets(line, sizeof(line), maps);) {
		uintptr_t start = strtoul(line, &rest, 16);
		if (strstr(line, " rw-p 00000000 00:00 ") && start + (2UL << 30) < shared) {
			found = start;
			*size = strtoul(rest + 1, NULL, 16) - start;
		}
	}
	fclose(maps);
	return (char *)found;
}

/* As the memory test in a crash report of Redis does, but in one instruction: the table goes away
 * once the process has left. */
static void overwrites_table(void)
{
	size_t size = 0;
	char *table = find_table(&size);
	__asm__ volatile("rep stosb" : "+D"(table), "+c"(size) : "a"(0xff) : "memory");
	before();
	after();
}

SCENES(SCENE(gs), SCENE(gs_prefix), SCENE(far_branch), SCENE(single_steps), SCENE(seccomp),
       SCENE(debugged), SCENE(execute_only), SCENE(no_writable_code), SCENE(no_memory),
       SCENE(overwrites_table))
