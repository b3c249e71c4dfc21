#include "translate/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "record/existing.h"

extern const uint8_t runtime_image[], runtime_image_end[];

enum { BOOTSTRAP_WORDS = 32, BASE_ALIGNMENT = 2 << 20 };

/* The kernel loads a position-independent program between these. Below that it puts nothing, and
 * the sanitizers' fixed layouts leave the room to the program. */
static const uint64_t lowest_program = 0x555555554000, highest_program = 0x570000000000;
static const uint64_t lowest_base = 0x550000000000 + SIZE_BELOW_BASE;

struct runtime_header runtime_header(void)
{
	struct runtime_header header;
	memcpy(&header, runtime_image, sizeof(header));
	return header;
}

unsigned long long *register_in(struct user_regs_struct *registers, enum x86_register number)
{
	unsigned long long *all[REGISTER_COUNT] = {
		&registers->rax, &registers->rcx, &registers->rdx, &registers->rbx,
		&registers->rsp, &registers->rbp, &registers->rsi, &registers->rdi,
		&registers->r8,	 &registers->r9,  &registers->r10, &registers->r11,
		&registers->r12, &registers->r13, &registers->r14, &registers->r15,
	};
	return all[number];
}

/* Just below the program if it is there, so that its data is within reach of the cache; otherwise
 * at a place that is as random as the stack's. 0 if there is no room. */
static uint64_t choose_base(const struct map_list *maps, uint64_t stack)
{
	uint64_t top = lowest_program - (stack >> 16) % (1 << 15) * BASE_ALIGNMENT;
	for (size_t i = maps->all.count; i--;) {
		uint64_t start = maps->all.items[i].start;
		if (start >= lowest_program && start < highest_program)
			top = start;
	}
	uint64_t base = (top - SIZE_ABOVE_BASE) & -(uint64_t)BASE_ALIGNMENT;
	for (size_t i = maps->all.count; i--;) {
		const struct perf_mmap *map = &maps->all.items[i];
		if (map->start < base + SIZE_ABOVE_BASE &&
		    map->start + map->length > base - SIZE_BELOW_BASE)
			base = (map->start - SIZE_ABOVE_BASE) & -(uint64_t)BASE_ALIGNMENT;
	}
	return base >= lowest_base && base < highest_program ? base : 0;
}

/* The end of the vdso is padding or section headers, which nothing reads. 0 if there is no vdso. */
static uint64_t place_for_bootstrap(const struct map_list *maps)
{
	vec_for_each(map, &maps->all)
		if (!strcmp(map->path, "[vdso]"))
			return map->start + map->length - BOOTSTRAP_WORDS * sizeof(uint64_t);
	return 0;
}

/* The state in which a thread goes on with no signal: a system call that was stopped starts again.
 * Gives the kernel's result for that call, or 0. */
static int32_t rewind_syscall(struct user_regs_struct *registers)
{
	int64_t result = (int64_t)registers->rax, number = (int64_t)registers->orig_rax;
	registers->orig_rax = -1;
	if (number < 0 || (result != RESTART_BY_BLOCK &&
			   (result > RESTART_BY_FLAG || result < RESTART_UNLESS_HANDLED)))
		return 0;
	registers->rip -= SYSCALL_LENGTH;
	registers->rax = result == RESTART_BY_BLOCK ? SYS_restart_syscall : number;
	return (int32_t)result;
}

/* The bootstrap */

static void put_move(struct text *code, enum x86_register number, uint64_t value)
{
	bool is_wide = value >> 32;
	if (is_wide || number >= R8)
		text_char(code, (char)(0x40 | is_wide << 3 | number >> 3));
	text_char(code, (char)(0xb8 | (number & 7)));
	text_bytes(code, &value, is_wide ? sizeof(uint64_t) : sizeof(uint32_t));
}

static void put_syscall(struct text *code, int number, const uint64_t *arguments, size_t count)
{
	static const enum x86_register in_order[] = { RDI, RSI, RDX, R10, R8, R9 };
	for (size_t i = 0; i < count; i++)
		put_move(code, in_order[i], arguments[i]);
	put_move(code, RAX, number);
	text_string(code, "\x0f\x05");
}

/* It maps memory for the runtime and makes the channel's file, and the recorder stops it there. If
 * the recorder has died instead, it goes on: closes the file, and returns to the program. Gives
 * the offset of its first instruction. */
static size_t write_bootstrap(struct text *code, uint64_t address, const struct tracee *thread,
			      uint64_t start, uint64_t size)
{
	static const enum x86_register used[] = { RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11 };
	static const char file_name[] = "hindtrace";
	struct user_regs_struct registers = thread->registers;
	rewind_syscall(&registers);
	text_bytes(code, &thread->signal_mask, sizeof(thread->signal_mask));
	text_bytes(code, file_name, sizeof(file_name));
	size_t entry = code->size;

	uint64_t mapping[] = { start,
			       size,
			       PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
			       UINT32_MAX,
			       0 };
	uint64_t file[] = { address + sizeof(thread->signal_mask), MFD_CLOEXEC };
	uint64_t mask[] = { SIG_SETMASK, address, 0, sizeof(thread->signal_mask) };
	put_syscall(code, SYS_mmap, mapping, COUNT_OF(mapping));
	put_syscall(code, SYS_memfd_create, file, COUNT_OF(file));
	text_string(code, "\x89\xc7"); /* mov %eax, %edi */
	put_syscall(code, SYS_close, NULL, 0);
	put_syscall(code, SYS_rt_sigprocmask, mask, COUNT_OF(mask));
	for (size_t i = 0; i < COUNT_OF(used); i++)
		put_move(code, used[i], *register_in(&registers, used[i]));
	text_bytes(code, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
	text_bytes(code, &registers.rip, sizeof(registers.rip));
	return entry;
}

struct injection {
	tracee_list *threads;
	uint64_t base, bootstrap;
	uint64_t replaced[BOOTSTRAP_WORDS];
	bool was_running;
	bool has_run; /* the first thread has made system calls for us */
	int64_t channel_fd;
};

static int run_bootstrap(struct injection *injection, struct hind_error *err)
{
	const struct tracee *first = &injection->threads->items[0];
	uint64_t start = thread_block_address(injection->base, injection->threads->count - 1);
	uint64_t words[BOOTSTRAP_WORDS] = { 0 };
	AUTO_TEXT struct text code = { 0 };
	struct tracee runner = { .tid = first->tid,
				 .registers = first->registers,
				 .signal_mask = UINT64_MAX };
	int64_t mapped;

	runner.registers.orig_rax = -1;
	runner.registers.rip =
		injection->bootstrap + write_bootstrap(&code, injection->bootstrap, first, start,
						       injection->base + CHANNEL_OFFSET - start);
	if (code.failed || code.size > sizeof(words))
		return fail_memory(err);
	memcpy(words, code.bytes, code.size);
	if (!tracee_read(first->tid, injection->bootstrap, injection->replaced, sizeof(words)) ||
	    !tracee_patch(first->tid, injection->bootstrap, words, BOOTSTRAP_WORDS))
		return fail_errno(err, "the recorder may not write to its memory");
	injection->has_run = true;
	if (!tracee_store(&runner) || !tracee_finish_syscall(first->tid, &mapped))
		return fail_errno(err, "it cannot map memory that is writable and executable");
	if (!tracee_finish_syscall(first->tid, &injection->channel_fd))
		return fail_errno(err, "it cannot make a file in memory");
	return 0;
}

/* The runtime */

static bool write_process(const struct injection *injection)
{
	int32_t tid = injection->threads->items[0].tid;
	int own_depth, depth;
	status_number(getpid(), "NSpid", &own_depth);
	status_number(tid, "NSpid", &depth);
	struct runtime_start start = { .channel_fd = (int32_t)injection->channel_fd,
				       .thread_count = injection->threads->count,
				       .has_foreign_ids = depth != own_depth,
				       .was_running = injection->was_running };
	return tracee_write(tid, injection->base, runtime_image,
			    runtime_image_end - runtime_image) &&
	       tracee_write(tid, injection->base + PROCESS_OFFSET, &start, sizeof(start));
}

static bool write_thread(uint64_t base, uint32_t index, const struct tracee *tracee)
{
	uint64_t address = thread_state_address(base, index);
	struct user_regs_struct registers = tracee->registers;
	struct runtime_thread state = { .index = index, .signal_mask = tracee->signal_mask };
	state.restart_result = rewind_syscall(&registers);
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		state.registers[i] = *register_in(&registers, i);
	state.ip = registers.rip;
	state.flags = registers.eflags;
	memcpy(&state.self, &address, sizeof(address));
	return tracee_write(tracee->tid, address, &state, sizeof(state));
}

static int install(struct tasks *tasks, struct translated_process *process,
		   struct injection *injection, uint64_t tsc, struct hind_error *err)
{
	tracee_list *threads = injection->threads;
	bool is_written = write_process(injection);
	for (size_t i = 0; is_written && i < threads->count; i++)
		is_written = write_thread(injection->base, i, &threads->items[i]);
	if (!is_written)
		return fail_errno(err, "the recorder may not write to its memory");

	struct channel_file *channel;
	struct path path =
		path_of("/proc/%d/fd/%d", threads->items[0].tid, (int)injection->channel_fd);
	TRY(channel_file_open(path.text, tasks->bell_fd, err, &channel));
	channel->header->stamps_calls = tasks->options->stamps_calls;
	channel->header->times_trigger = tasks->options->software->slower_than;
	struct address_space *space =
		add_space(tasks, channel, FIRST_PROCESS_SLOT, injection->base, tsc);
	channel_file_release(channel);
	if (!space || !enter_space(process, space))
		return fail_memory(err);
	space->was_attached = injection->was_running;

	for (size_t i = 0; i < threads->count; i++) {
		struct user_regs_struct *registers = &threads->items[i].registers;
		registers->rip = injection->base + runtime_header().start;
		registers->gs_base = thread_state_address(injection->base, i);
		registers->orig_rax = -1;
		threads->items[i].signal_mask = UINT64_MAX;
	}
	return 0;
}

/* Takes back what the bootstrap did, by its last system call instruction. */
static void undo_bootstrap(const struct injection *injection)
{
	const struct tracee *first = &injection->threads->items[0];
	struct tracee now;
	if (!tracee_load(first->tid, &now))
		return;
	uint64_t instruction = now.registers.rip - SYSCALL_LENGTH;
	uint64_t start = thread_block_address(injection->base, injection->threads->count - 1);
	uint64_t unmap[5] = { SYS_munmap, start, injection->base + CHANNEL_OFFSET - start };
	uint64_t close_file[5] = { SYS_close, injection->channel_fd };
	bool is_mapped = now.registers.orig_rax == SYS_memfd_create;
	if ((!is_mapped || tracee_syscall(first, instruction, unmap)) && injection->channel_fd >= 0)
		(void)!tracee_syscall(first, instruction, close_file);
	(void)!tracee_interrupt_again(first->tid);
}

/* Whether the recorder whose runtime has this @state in thread @tid still holds its mutex. */
static bool has_recorder(int32_t tid, const struct runtime_thread *state)
{
	enum { OWNER_AT = offsetof(struct channel_header, recorder_life) };
	uint64_t base = (uintptr_t)state->self - thread_state_address(0, state->index);
	struct runtime_start start;
	uint32_t owner;
	if (tracee_read(tid, base + CHANNEL_OFFSET + OWNER_AT, &owner, sizeof(owner)))
		return owner & FUTEX_TID_MASK;

	/* Until one of its threads has run, the process has only a descriptor of the channel. */
	if (!tracee_read(tid, base + PROCESS_OFFSET, &start, sizeof(start)))
		return false;
	AUTO_CLOSE int fd =
		open(path_of("/proc/%d/fd/%d", tid, start.channel_fd).text, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && pread(fd, &owner, sizeof(owner), OWNER_AT) == sizeof(owner) &&
	       owner & FUTEX_TID_MASK;
}

static int refuse_for_gs(const struct tracee *thread, struct hind_error *err)
{
	uint64_t address = thread->registers.gs_base;
	struct runtime_thread state;
	if (!tracee_read(thread->tid, address, &state, sizeof(state)) ||
	    (uintptr_t)state.self != address)
		return fail(err, HIND_ERR_FORMAT, "it uses the %%gs register");
	if (has_recorder(thread->tid, &state))
		return fail(err, HIND_ERR_FORMAT, "it is being recorded already");
	return fail(err, HIND_ERR_FORMAT,
		    "an earlier recorder ended without detaching, and thread %d has not run since; "
		    "it goes native when its system call returns, so wake it and try again",
		    thread->tid);
}

static int check_threads(const tracee_list *threads, uint64_t vdso, struct hind_error *err)
{
	vec_for_each(thread, threads) {
		if (thread->registers.cs != CODE_SEGMENT_64 || (vdso && vdso <= UINT32_MAX))
			return fail(err, HIND_ERR_FORMAT, "it is 32-bit code");
		if (thread->registers.gs_base || thread->registers.gs)
			return refuse_for_gs(thread, err);
		if (thread->registers.eflags & (TRAP_FLAG | ALIGNMENT_CHECK))
			return fail(err, HIND_ERR_FORMAT,
				    "it single-steps itself, or has alignment checks on");
	}
	if (threads->count > MOST_SLOTS / 2)
		return fail(err, HIND_ERR_FORMAT, "it has over %d threads", MOST_SLOTS / 2);
	return 0;
}

int inject_runtime(struct tasks *tasks, struct translated_process *process, tracee_list *threads,
		   bool was_running, uint64_t tsc, struct hind_error *err)
{
	const struct tracee *first = &threads->items[0];
	AUTO_MAP_LIST struct map_list maps = { 0 };
	TRY(map_list_read(&maps, &(struct host){ .proc = "/proc" }, first->tid, err));
	struct injection injection = { .threads = threads,
				       .base = choose_base(&maps, first->registers.rsp),
				       .bootstrap = place_for_bootstrap(&maps),
				       .was_running = was_running,
				       .channel_fd = -1 };
	TRY(check_threads(threads, injection.bootstrap, err));
	if (!maps.all.count)
		return fail(
			err, HIND_ERR_FORMAT,
			"the recorder may not read its memory, as for a file that can only be executed");
	if (!injection.bootstrap)
		return fail(err, HIND_ERR_UNSUPPORTED, "it has no vdso");
	if (!injection.base)
		return fail(err, HIND_ERR_FORMAT, "it uses the addresses that the recorder needs");

	int status = run_bootstrap(&injection, err);
	if (!status)
		status = install(tasks, process, &injection, tsc, err);
	if (!injection.has_run)
		return status;
	if (status)
		undo_bootstrap(&injection);
	/* The thread is out of the bootstrap before that goes. */
	(void)!(tracee_store(first) &&
		tracee_patch(first->tid, injection.bootstrap, injection.replaced, BOOTSTRAP_WORDS));
	return status;
}
