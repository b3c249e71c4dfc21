/* Fires a signal at every instruction that the translator has emitted, and at those of its runtime.
 * The test is the program's debugger: it puts a breakpoint on each, and delivers the signal in the
 * breakpoint's place. The truth is a native run, stepped one instruction at a time. */
#include "support/reported.h"
#include "support/translation.h"

#ifdef __x86_64__
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "arch/x86/decode.h"
#include "base/table.h"
#include "image/binary.h"
#include "programs/translate/sequences.h"
#include "translate/inject.h"
#include "translate/runtime/emit.h"

/* The arithmetic flags and the direction. */
enum { COMPARED_FLAGS = 0xcd5, INT3 = 0xcc };

enum place_kind { IN_FRAGMENT, IN_STUB, IN_RUNTIME, PLACE_KINDS };

struct signal_place {
	uint64_t address;
	enum place_kind kind;
	uint8_t byte;
	bool is_armed, is_reached, has_had_signal;
};

struct subject {
	volatile struct sequences_board *board;
	pid_t child, pid;
	int memory;
	uint64_t base;
	VEC(struct signal_place) places;
	struct table by_address;
};

static void launch(struct subject *subject, const char *command)
{
	AUTO_CLOSE int fd = open(scratch("board"), O_RDWR | O_CREAT | O_TRUNC, 0600);
	assert_int_equal(ftruncate(fd, sizeof(*subject->board)), 0);
	*subject = (struct subject){ .board = mmap(NULL, sizeof(*subject->board),
						   PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) };
	const char *line = format("cd '%s' && HOME=. exec %s", scratch(""), command);
	subject->child = fork();
	if (!subject->child) {
		personality(ADDR_NO_RANDOMIZE);
		execl("/bin/sh", "sh", "-c", line, NULL);
		_exit(127);
	}
	while (!subject->board->pid) {
		assert_int_equal(waitpid(subject->child, NULL, WNOHANG), 0);
		usleep(1000);
	}
	subject->pid = subject->board->pid;
	assert_int_equal(ptrace(PTRACE_SEIZE, subject->pid, 0, PTRACE_O_EXITKILL), 0);
	subject->memory = open(format("/proc/%d/mem", subject->pid), O_RDWR);
	subject->board->goes = true;
}

/* Gives the signal that it stops with. */
static int next_stop(const struct subject *subject, struct tracee *state)
{
	int status;
	assert_int_equal(waitpid(subject->pid, &status, __WALL), subject->pid);
	assert_true(WIFSTOPPED(status));
	assert_true(tracee_load(subject->pid, state));
	return WSTOPSIG(status);
}

static void finish(struct subject *subject)
{
	int status;
	subject->board->stops = true;
	assert_int_equal(ptrace(PTRACE_DETACH, subject->pid, 0, 0), 0);
	assert_int_equal(waitpid(subject->child, &status, 0), subject->child);
	assert_int_equal(status, 0);
	assert_int_equal(subject->board->wrong_rounds, 0);
	close(subject->memory);
	vec_free(&subject->places);
	table_free(&subject->by_address);
}

static bool is_in_sequences(const struct subject *subject, uint64_t ip)
{
	return subject->board->start <= ip && ip < subject->board->end;
}

/* Only a system call's own results differ from run to run: the pid, and the trap flag in r11. */
static uint64_t hash_state(struct program_state state, pid_t pid)
{
	state.flags &= COMPARED_FLAGS;
	if (state.registers[RAX] == (uint64_t)pid && state.registers[RCX] == state.ip)
		state.registers[RAX] = 0;
	if (state.registers[RCX] - (state.ip - 5) <= 5)
		state.registers[R11] &= COMPARED_FLAGS;
	return hash_bytes(&state, sizeof(state));
}

/* Gives the instructions of a round, less those of its padding. */
static uint64_t learn_native_states(struct table *states)
{
	struct subject subject;
	struct tracee now;
	uint64_t count = 0;
	launch(&subject, "./sequences");
	subject.board->rounds_per_batch = 1;
	subject.board->fixed_padding = LONGEST_PADDING;
	assert_int_equal(next_stop(&subject, &now), SIGUSR2);
	do {
		assert_int_equal(ptrace(PTRACE_SINGLESTEP, subject.pid, 0, 0), 0);
		assert_int_equal(next_stop(&subject, &now), SIGTRAP);
		struct program_state state = { .ip = now.registers.rip,
					       .flags = now.registers.eflags };
		for (size_t i = 0; i < REGISTER_COUNT; i++)
			state.registers[i] = *register_in(&now.registers, i);
		if (is_in_sequences(&subject, state.ip))
			count +=
				table_intern(states, state.ip, hash_state(state, subject.pid)) != 0;
	} while (!count || is_in_sequences(&subject, now.registers.rip));

	now.registers.eflags &= ~TRAP_FLAG;
	assert_true(tracee_store(&now));
	finish(&subject);
	munmap((void *)subject.board, sizeof(*subject.board));
	return count - LONGEST_PADDING;
}

static void read_subject(const struct subject *subject, uint64_t address, void *bytes, size_t size)
{
	assert_int_equal(pread(subject->memory, bytes, size, (off_t)address), size);
}

/* Each instruction from @start on. Code is padded with zeros, which no sequence starts with. */
static void add_places(struct subject *subject, uint64_t start, uint64_t end, enum place_kind kind)
{
	for (uint64_t at = start; at < end;) {
		uint8_t code[2 * X86_LONGEST_INSTRUCTION];
		struct insn instruction = { .length = 1 };
		read_subject(subject, at, code, sizeof(code));
		if (code[0] || kind == IN_RUNTIME) {
			assert_true(x86_decode(code, sizeof(code), CODE_MODE_64, &instruction));
			assert_true(vec_push(&subject->places,
					     (struct signal_place){ .address = at,
								    .kind = kind,
								    .byte = code[0] }));
			assert_int_equal(table_intern(&subject->by_address, at, 0),
					 subject->places.count);
		}
		at += instruction.length;
	}
}

static void find_places(struct subject *subject, uint64_t thread_state)
{
	AUTO_FREE struct runtime_process *process = malloc(sizeof(*process));
	subject->base = thread_state + THREAD_STATE_SIZE;
	read_subject(subject, subject->base + PROCESS_OFFSET, process, sizeof(*process));
	const struct runtime_arena *arenas = process->arenas;

	for (uint32_t i = 0; i < process->fragment_count; i++) {
		struct fragment pair[2];
		read_subject(subject, (uintptr_t)arenas[ARENA_FRAGMENTS].start + i * sizeof(*pair),
			     pair, sizeof(pair));
		uint64_t end =
			i + 1 < process->fragment_count ? pair[1].code : arenas[ARENA_CODE].used;
		if (is_in_sequences(subject, pair[0].ip))
			add_places(subject, subject->base + CODE_OFFSET + pair[0].code,
				   subject->base + CODE_OFFSET + end, IN_FRAGMENT);
	}
	for (size_t i = 0; i < arenas[ARENA_STUBS].used / STUB_SIZE; i++) {
		struct cache_exit exit;
		uint64_t stub = subject->base + STUBS_OFFSET + i * STUB_SIZE;
		read_subject(subject, subject->base + EXITS_OFFSET + i * sizeof(exit), &exit,
			     sizeof(exit));
		if (is_in_sequences(subject, exit.ip))
			add_places(subject, stub, stub + STUB_SIZE, IN_STUB);
	}
	AUTO(binary_close) struct binary runtime = { 0 };
	elf_version(EV_CURRENT);
	assert_int_equal(binary_open(BUILD_DIR "/generated/runtime.elf", &runtime), 0);
	add_places(subject, subject->base + runtime_header().start,
		   subject->base + binary_section_named(&runtime, ".text").header.sh_size,
		   IN_RUNTIME);
}

static void set_armed(const struct subject *subject, struct signal_place *place, bool is_armed)
{
	uint8_t byte = is_armed ? INT3 : place->byte;
	if (place->is_armed != is_armed)
		assert_int_equal(pwrite(subject->memory, &byte, 1, (off_t)place->address), 1);
	place->is_armed = is_armed;
}

/* Each breakpoint is hit once. Where signals are blocked, none can fall. */
static void run_batch(struct subject *subject, bool fires)
{
	struct tracee now;
	for (int signal = 0;;) {
		assert_int_equal(ptrace(PTRACE_CONT, subject->pid, 0, signal), 0);
		signal = next_stop(subject, &now);
		if (signal == SIGUSR2)
			return;
		if (signal != SIGTRAP)
			continue;
		uint64_t number = table_number(&subject->by_address, --now.registers.rip, 0);
		assert_true(number);
		struct signal_place *place = &subject->places.items[number - 1];
		bool is_blocked = now.signal_mask & signal_bit(SIGUSR1);
		set_armed(subject, place, false);
		assert_true(tracee_store(&now));
		place->is_reached |= !is_blocked;
		place->has_had_signal |= fires && !is_blocked;
		signal = fires && !is_blocked ? SIGUSR1 : 0;
	}
}

/* A signal changes the way that the thread goes next, so each batch arms only one in @odds of the
 * places. Gives how many are still due. */
static size_t fire_at_some(struct subject *subject, bool in_runtime, uint64_t odds, uint64_t *seed)
{
	size_t left = 0;
	vec_for_each(place, &subject->places) {
		bool is_due = place->is_reached && !place->has_had_signal &&
			      (place->kind == IN_RUNTIME) == in_runtime;
		left += is_due;
		set_armed(subject, place, is_due && !random_below(seed, odds));
	}
	run_batch(subject, true);
	return left;
}

/* Some of the runtime's places are reached only now and then, so not all of those can be
 * asked for. */
static void fire_everywhere(struct subject *subject, size_t fired[PLACE_KINDS])
{
	enum { MOST_BATCHES = 400, AT_ONCE_IN_RUNTIME = 30 };
	uint64_t seed = 11;
	vec_for_each(place, &subject->places)
		set_armed(subject, place, true);
	run_batch(subject, false);

	for (int batch = 0; fire_at_some(subject, false, 2, &seed); batch++)
		assert_true(batch < MOST_BATCHES);
	subject->board->rounds_per_batch = 4;
	size_t left = subject->places.count;
	for (int batch = 0; left && batch < MOST_BATCHES; batch++)
		left = fire_at_some(subject, true, 1 + left / AT_ONCE_IN_RUNTIME, &seed);
	vec_for_each(place, &subject->places) {
		set_armed(subject, place, false);
		fired[place->kind] += place->has_had_signal;
	}
}

static void check_contexts(const struct subject *subject, const struct table *native)
{
	assert_true(subject->board->signals < KEPT_CONTEXTS);
	for (uint64_t i = 0; i < subject->board->signals; i++) {
		struct program_state state = subject->board->contexts[i];
		uint64_t lowest = subject->base - SIZE_BELOW_BASE;
		if (state.ip - lowest < SIZE_BELOW_BASE + SIZE_ABOVE_BASE ||
		    state.registers[RSP] - lowest < SIZE_BELOW_BASE + SIZE_ABOVE_BASE)
			fail_test("a handler saw the runtime's address %#llx",
				  (unsigned long long)state.ip);
		if (is_in_sequences(subject, state.ip) &&
		    !table_number(native, state.ip, hash_state(state, subject->pid)))
			fail_test(
				"at sequences+%#llx, a handler saw a state that never occurs natively",
				(unsigned long long)(state.ip - subject->board->start));
	}
}

static void stress(const char *library_flags, const char *program_flags, const char *options)
{
	struct table native = { 0 };
	struct subject subject;
	struct tracee now;
	size_t fired[PLACE_KINDS] = { 0 };
	need_translation();
	run_ok("cc %s -o part '" TRANSLATED_PROGRAMS "/sequences.S' 2>&1 && "
	       "cc -O1 %s -o sequences '" TRANSLATED_PROGRAMS "/sequences.c' ./part 2>&1",
	       library_flags, program_flags);
	uint64_t per_round = learn_native_states(&native);

	launch(&subject,
	       format(BUILD_DIR "/hindtrace record --translate -q %s ./sequences", options));
	subject.board->rounds_per_batch = LONGEST_PADDING;
	assert_int_equal(next_stop(&subject, &now), SIGUSR2);
	run_batch(&subject, false);
	find_places(&subject, now.registers.gs_base);
	fire_everywhere(&subject, fired);
	check_contexts(&subject, &native);
	finish(&subject);

	print_message(
		"signals at %zu instructions of fragments, %zu of stubs and %zu of the runtime\n",
		fired[IN_FRAGMENT], fired[IN_STUB], fired[IN_RUNTIME]);
	assert_true(fired[IN_FRAGMENT] > 2 * per_round && fired[IN_STUB] > 10 &&
		    fired[IN_RUNTIME] > 1000);
	assert_int_equal(subject.board->signals,
			 fired[IN_FRAGMENT] + fired[IN_STUB] + fired[IN_RUNTIME]);
	assert_decodes();
	assert_int_equal(reported_sum("", "sequences", "self_instructions"),
			 subject.board->rounds * per_round + subject.board->padding);
	munmap((void *)subject.board, sizeof(*subject.board));
	table_free(&native);
}
#else
static void stress(const char *library_flags, const char *program_flags, const char *options)
{
	need_translation();
}
#endif

static void program_near_the_cache(void **state)
{
	stress("-c", "-fPIE -pie", "");
}

static void program_at_low_addresses(void **state)
{
	stress("-c", "-no-pie", "");
}

static void library_far_from_the_cache(void **state)
{
	stress("-shared", "-fPIC -pie", "");
}

static void generated_code(void **state)
{
	stress("-c -DWRITABLE", "-fPIE -pie", "");
}

static void stamps_at_calls(void **state)
{
	stress("-c", "-fPIE -pie", "--timing calls");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(program_near_the_cache),
		cmocka_unit_test(program_at_low_addresses),
		cmocka_unit_test(library_far_from_the_cache),
		cmocka_unit_test(generated_code),
		cmocka_unit_test(stamps_at_calls),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
