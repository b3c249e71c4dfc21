/* Lets a program write "self.data" as the kernel would with --call-graph dwarf, also under QEMU. A
 * sample is taken at probe(), and on x86-64 at every instruction while $STEP is set. The event
 * task-clock follows it with what backtrace() says. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenes.h"

enum { COPIED = 16384, MOST_FRAMES = 64, ATTR = 64, FEATURE = 80, ARCH = 6, PID = 100 };

#ifdef __x86_64__
#define MACHINE "x86_64"
#define MASK 0xff01ff
#define TRAP "int3"
#define SIGRETURN "mov $15, %rax\n syscall"
enum { REGISTERS = 17, SP = 7, PC = 8, TRAP_FLAG = 0x100 };

static void read_registers(ucontext_t *context, uint64_t *out)
{
	static const int order[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_RIP, REG_R8,	 REG_R9,  REG_R10,
				     REG_R11, REG_R12, REG_R13, REG_R14, REG_R15 };
	for (int i = 0; i < REGISTERS; i++)
		out[i] = context->uc_mcontext.gregs[order[i]];
	if (getenv("STEP"))
		context->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}
#else
#define MACHINE "aarch64"
#define MASK 0x1ffffffff
#define TRAP "brk 0"
#define SIGRETURN "mov x8, 139\n svc 0"
enum { REGISTERS = 33, SP = 31, PC = 32 };

static void read_registers(ucontext_t *context, uint64_t *out)
{
	context->uc_mcontext.pc += 4;
	memcpy(out, context->uc_mcontext.regs, REGISTERS * sizeof(*out));
}
#endif

static int file;
static uint64_t words[COPIED];
static size_t count;

static void put(const void *bytes, size_t size)
{
	words[count + size / 8] = 0;
	memcpy(words + count, bytes, size);
	count += (size + 7) / 8;
}

static void put_word(uint64_t word)
{
	words[count++] = word;
}

static void end_record(uint32_t type)
{
	words[0] = type | (uint64_t)PERF_RECORD_MISC_USER << 32 | (uint64_t)count * 8 << 48;
	if (write(file, words, count * 8) < 0)
		_exit(1);
	count = 1;
}

/* Without stdio, since any instruction may have been interrupted. Gives the end of the mapping that
 * holds @sp. */
static uint64_t write_maps(uint64_t sp)
{
	static char text[1 << 16];
	static size_t written_size;
	int maps = open("/proc/self/maps", O_RDONLY);
	size_t size = 0;
	for (ssize_t got; (got = read(maps, text + size, sizeof(text) - 1 - size)) > 0;)
		size += got;
	close(maps);
	text[size] = 0;

	uint64_t stack_end = sp;
	for (char *rest = text, *line; *(line = strsep(&rest, "\n"));) {
		uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);
		const char *path = strchr(line, '/') ? strchr(line, '/') : "//anon";
		if (sp >= start && sp < end)
			stack_end = end;
		if (line[3] != 'x' || size == written_size)
			continue;
		put_word(PID | (uint64_t)PID << 32);
		put_word(start);
		put_word(end - start);
		put_word(strtoull(line + 6, NULL, 16));
		put(path, strlen(path) + 1);
		end_record(PERF_RECORD_MMAP);
	}
	written_size = size;
	return stack_end;
}

static void start_sample(uint64_t id, uint64_t ip)
{
	put_word(id);
	put_word(ip);
	put_word(PID | (uint64_t)PID << 32);
}

static void take_sample(int number, siginfo_t *info, void *context)
{
	uint64_t registers[REGISTERS];
	void *frames[MOST_FRAMES];
	int depth = backtrace(frames, MOST_FRAMES);

	read_registers(context, registers);
	uint64_t used = write_maps(registers[SP]) - registers[SP];
	used = used < COPIED ? used : COPIED;
	start_sample(1, registers[PC]);
	put_word(0);
	put_word(PERF_SAMPLE_REGS_ABI_64);
	put(registers, sizeof(registers));
	put_word(COPIED);
	memcpy(words + count, (const void *)registers[SP], used);
	count += COPIED / 8;
	put_word(used);
	end_record(PERF_RECORD_SAMPLE);

	/* The first three are this function, sigreturn, and the sample's own place. */
	start_sample(2, registers[PC]);
	put_word(depth - 1);
	put_word(PERF_CONTEXT_USER);
	put_word(registers[PC]);
	for (int i = 3; i < depth; i++)
		put_word((uint64_t)frames[i] - 1);
	end_record(PERF_RECORD_SAMPLE);
}

/* As musl's, and the vdso's of aarch64, it has no unwind information. QEMU's own is in no file. */
void own_sigreturn(void);
__asm__(".text\n .globl own_sigreturn\n nop\n .type own_sigreturn, %function\n own_sigreturn: " SIGRETURN
	"\n"
	".size own_sigreturn, . - own_sigreturn");

static void install(int number, void *handler, unsigned long flags)
{
	enum { HAS_RESTORER = 0x4000000 };
	struct {
		void *handler;
		unsigned long flags;
		void (*restorer)(void);
		uint64_t mask;
	} action = { handler, flags | HAS_RESTORER, own_sigreturn, 0 };
	syscall(SYS_rt_sigaction, number, &action, NULL, sizeof(action.mask));
}

void handle_signal(int number, void (*handler)(int))
{
	install(number, handler, 0);
}

SCENE void probe(void)
{
	__asm__ volatile(TRAP : : : "memory");
}

__attribute__((constructor)) static void start_file(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.sample_period = 1,
					.sample_regs_user = MASK,
					.sample_stack_user = COPIED };
	void *frame;

	backtrace(&frame, 1); /* which loads its library */
	file = open("self.data", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (write(file, "PERFILE2\20\0\0\0\0\0\0\0", 16) < 0)
		_exit(1);
	count = 1;
	for (uint64_t id = 1; id <= 2; id++) {
		attr.config = id == 1 ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK;
		attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				   PERF_SAMPLE_CALLCHAIN |
				   (id == 1 ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0);
		put(&attr, sizeof(attr));
		put_word(id);
		end_record(ATTR);
	}
	put_word(ARCH);
	put("\14\0\0\0" MACHINE "\0\0\0\0\0\0", 16);
	end_record(FEATURE);
	install(SIGTRAP, take_sample, SA_SIGINFO);
}
