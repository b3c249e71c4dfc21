/* Runs sequences.S over and over, and notes the context of each SIGUSR1. */
#define _GNU_SOURCE
#include "sequences.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

uint64_t run_sequences(uint64_t padding);
extern char sequences[], sequences_end[];

static volatile struct sequences_board *board;

static void note_context(int signal, siginfo_t *info, void *context)
{
	static const int places[16] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
					REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
					REG_R12, REG_R13, REG_R14, REG_R15 };
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	volatile struct program_state *state = &board->contexts[board->signals++ % KEPT_CONTEXTS];
	for (int i = 0; i < 16; i++)
		state->registers[i] = registers[places[i]];
	state->ip = registers[REG_RIP];
	state->flags = registers[REG_EFL];
	__asm__ volatile("pxor %%xmm1, %%xmm1" : : : "xmm1");
}

static void do_nothing(int signal)
{
}

/* Has the runtime translate, drop and ask, so that signals fall in those parts of it too. */
static void churn(void)
{
	uint8_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (uint8_t i = 0; i < 4; i++) {
		/* mov $i, %eax; jmp next; test %eax, %eax; jz next; ret */
		const uint8_t function[] = { 0xb8, i, 0, 0, 0, 0xeb, 0, 0x85, 0xc0, 0x74, 0, 0xc3 };
		memcpy(code, function, sizeof(function));
		board->wrong_rounds += ((int (*)(void))code)() != i;
	}
	munmap(code, 4096);
	signal(SIGURG, do_nothing);
	raise(SIGURG);
}

int main(void)
{
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED,
		     open("board", O_RDWR), 0);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_sigaction = note_context, .sa_flags = SA_SIGINFO },
		  NULL);
	signal(SIGUSR2, do_nothing);
	uint64_t expected = run_sequences(1);
	board->rounds = board->padding = 1;
	board->start = (uintptr_t)sequences;
	board->end = (uintptr_t)sequences_end;
	board->pid = getpid();
	while (!board->goes)
		usleep(1000);

	for (raise(SIGUSR2); !board->stops; raise(SIGUSR2)) {
		for (uint64_t i = 0; i < board->rounds_per_batch; i++) {
			uint64_t padding = board->fixed_padding ? board->fixed_padding
								: 1 + i % LONGEST_PADDING;
			board->wrong_rounds += run_sequences(padding) != expected;
			board->padding += padding;
			board->rounds++;
		}
		churn();
	}
	return 0;
}
