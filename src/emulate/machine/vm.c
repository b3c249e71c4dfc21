#include "emulate/machine/vm.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "record/signals.h"

enum {
	LONGEST_CONSOLE = 4 << 20,
	CONSOLE_READ_SIZE = 4096,
	LONGEST_WAIT_MS = 250,
};

/* In place of GRACE_NS, since the guest is much slower than the host. */
#define GUEST_GRACE_NS (5 * (uint64_t)NS_PER_SECOND)

/* After the first, the guest is woken to see whether it is alive. */
#define USUAL_SILENCE_NS (5 * (uint64_t)NS_PER_SECOND)
#define LONGEST_SILENCE_NS (30 * (uint64_t)NS_PER_SECOND)

static int take_signals(struct vm *vm, struct hind_error *err)
{
	sigset_t signals = steering_signals(), blocked = signals;
	sigaddset(&blocked, SIGTTIN); /* a job in the background then has no input */
	pthread_sigmask(SIG_BLOCK, &blocked, &vm->callers_mask);
	vm->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return vm->signal_fd < 0 ? fail_errno(err, "cannot wait for signals") : 0;
}

static int map_channel(struct vm *vm, int fd, struct hind_error *err)
{
	void *memory = fd < 0 || ftruncate(fd, sizeof(*vm->channel))
			       ? MAP_FAILED
			       : mmap(NULL, sizeof(*vm->channel), PROT_READ | PROT_WRITE,
				      MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return fail_errno(err, "cannot share memory with QEMU");
	vm->channel = memory;
	vm->channel->version = MACHINE_CHANNEL_VERSION;
	vm->channel->recorder = getpid();
	return 0;
}

/* In a process group of its own, so that a terminal's signals reach only the program. Gives 0 or an
 * errno value. */
static int spawn(struct vm *vm, char *const *words, const int *kept, size_t kept_count)
{
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &vm->callers_mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&actions);
	int error =
		posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	for (int fd = STDOUT_FILENO; !error && fd <= STDERR_FILENO; fd++)
		error = posix_spawn_file_actions_adddup2(&actions, vm->log_fd, fd);
	for (size_t i = 0; !error && i < kept_count; i++)
		if (kept[i] >= 0)
			error = posix_spawn_file_actions_adddup2(&actions, kept[i], kept[i]);
	if (!error)
		error = posix_spawn(&vm->qemu, words[0], &actions, &attributes, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error;
}

int vm_start(struct vm *vm, const struct qemu_request *request, struct hind_error *err)
{
	*vm = (struct vm){ .console_fd = -1, .wake_fd = -1, .log_fd = -1, .awaited_input = -1 };
	TRY(take_signals(vm, err));
	AUTO_CLOSE int memory = memfd_create("channel", MFD_CLOEXEC);
	TRY(map_channel(vm, memory, err));
	int console[2];
	vm->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	vm->log_fd = memfd_create("log", MFD_CLOEXEC);
	if (vm->wake_fd < 0 || vm->log_fd < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, console))
		return fail_errno(err, "cannot connect to QEMU");
	vm->console_fd = console[0];
	AUTO_CLOSE int far_end = console[1];

	struct qemu_links links = { .channel = memory, .wake = vm->wake_fd, .console = far_end };
	AUTO(launch_free) struct launch launch = { 0 };
	TRY(qemu_command(request, &links, &launch, err));
	int kept[] = { memory, vm->wake_fd, far_end, request->kernel_fd, request->initramfs_fd };
	errno = spawn(vm, launch.arguments.items, kept, COUNT_OF(kept));
	if (!errno)
		return 0;
	vm->qemu = 0;
	return fail_errno(err, "cannot run %s (from the package qemu-system-x86)", request->qemu);
}

static void end_for(struct vm *vm, enum vm_end reason)
{
	if (!vm->end)
		vm->end = reason;
}

static void read_trace(struct vm *vm)
{
	if (!vm->trace || vm->status)
		return;
	vm->status = cpu_trace_read(vm->trace, vm->channel, &vm->error);
	if (vm->status)
		vm->end = VM_FAILED;
}

static bool says_halted(const char *text, size_t size)
{
	static const char *const last_words[] = { "reboot: System halted", "reboot: Power down",
						  "reboot: Power off", "---[ end Kernel panic" };
	for (size_t i = 0; i < COUNT_OF(last_words); i++) {
		const char *found = memmem(text, size, last_words[i], strlen(last_words[i]));
		if (found && memchr(found, '\n', text + size - found))
			return true;
	}
	return false;
}

/* False if nothing was waiting. */
static bool read_console(struct vm *vm)
{
	struct text *console = &vm->console;
	char bytes[CONSOLE_READ_SIZE];
	ssize_t count = recv(vm->console_fd, bytes, sizeof(bytes), MSG_DONTWAIT);
	if (!count || (count < 0 && errno == ECONNRESET))
		end_for(vm, VM_EXITED);
	if (count <= 0)
		return false;
	if (console->size > LONGEST_CONSOLE) {
		console->size -= LONGEST_CONSOLE / 2;
		memmove(console->bytes, console->bytes + LONGEST_CONSOLE / 2, console->size);
	}
	for (ssize_t i = 0; i < count; i++)
		if (bytes[i] != '\r' && bytes[i])
			text_char(console, bytes[i]);
	size_t recent = min_u64(console->size, count + 256);
	if (recent && memchr(bytes, '\n', count) &&
	    says_halted(console->bytes + console->size - recent, recent))
		end_for(vm, VM_HALTED);
	return true;
}

static void wake_guest(struct vm *vm)
{
	send(vm->console_fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void serve_signals(struct vm *vm)
{
	for (struct signalfd_siginfo signal; read(vm->signal_fd, &signal, sizeof(signal)) > 0;) {
		if (signal.ssi_signo == SNAPSHOT_SIGNAL) {
			if (vm->trace)
				cpu_trace_snapshot(vm->trace);
			continue;
		}
		if (!vm->has_program)
			end_for(vm, VM_INTERRUPTED);
		vm->signal = (int)signal.ssi_signo;
		vm->signal_is_from_terminal = signal.ssi_code == SI_KERNEL;
		if (!vm->grace_ns)
			vm->grace_ns = GUEST_GRACE_NS;
		wake_guest(vm);
	}
}

/* A guest that has taken the signal is alive, and can kill a program that ignores it. */
static void end_grace(struct vm *vm, bool awaits_output)
{
	if (awaits_output || vm->signal || vm->has_killed) {
		end_for(vm, awaits_output ? VM_INTERRUPTED : VM_HUNG);
		return;
	}
	vm->has_killed = true;
	vm->signal = SIGKILL;
	vm->grace_ns = GUEST_GRACE_NS;
	wake_guest(vm);
}

/* Of one round of serve(). The time for which the recorder was itself stopped or stalled does not
 * count against the guest. */
static uint64_t waited_since(uint64_t start)
{
	return min_u64(monotonic_ns() - start, LONGEST_WAIT_MS * (NS_PER_SECOND / 1000));
}

static void watch_for_hang(struct vm *vm, uint64_t waited_ns)
{
	uint64_t before = vm->silence_ns;
	vm->silence_ns = cpu_trace_is_in_user_mode(vm->trace) ? 0 : before + waited_ns;
	if (before < USUAL_SILENCE_NS && vm->silence_ns >= USUAL_SILENCE_NS)
		wake_guest(vm);
	if (vm->silence_ns > LONGEST_SILENCE_NS)
		end_for(vm, VM_HUNG);
}

/* Waits for anything to happen. Gives whether @output, which may be -1, can be written to. */
static bool serve(struct vm *vm, int output)
{
	enum { WAKE, CONSOLE, SIGNALS, INPUT, OUTPUT };
	struct pollfd waits[] = {
		[WAKE] = { .fd = vm->wake_fd, .events = POLLIN },
		[CONSOLE] = { .fd = vm->console_fd, .events = POLLIN },
		[SIGNALS] = { .fd = vm->signal_fd, .events = POLLIN },
		[INPUT] = { .fd = vm->awaited_input, .events = POLLIN },
		[OUTPUT] = { .fd = output, .events = POLLOUT },
	};
	uint64_t start = monotonic_ns();
	bool is_in_grace = vm->grace_ns;
	poll(waits, COUNT_OF(waits), LONGEST_WAIT_MS);
	eventfd_t count;
	if (waits[WAKE].revents)
		eventfd_read(vm->wake_fd, &count);
	read_trace(vm);
	if (waits[CONSOLE].revents)
		read_console(vm);
	if (waits[SIGNALS].revents)
		serve_signals(vm);
	if (waits[INPUT].revents) {
		vm->awaited_input = -1;
		wake_guest(vm);
	}
	if (is_in_grace && !(vm->grace_ns -= min_u64(vm->grace_ns, waited_since(start))))
		end_grace(vm, output >= 0);
	return waits[OUTPUT].revents;
}

bool vm_await_output(struct vm *vm, int fd)
{
	while (!vm->end && !serve(vm, fd))
		continue;
	return !vm->end;
}

static bool await_request(struct vm *vm)
{
	vm->silence_ns = 0;
	while (!vm->end && vm->channel->requests == vm->channel->orders) {
		uint64_t start = monotonic_ns();
		serve(vm, -1);
		if (vm->has_watchdog)
			watch_for_hang(vm, waited_since(start));
	}
	return !vm->end;
}

uint64_t vm_put(struct vm *vm, const void *bytes, size_t size)
{
	size_t at = vm->data_used;
	if (size > MAILBOX_DATA_SIZE - at)
		return MAILBOX_DATA + MAILBOX_DATA_SIZE;
	if (bytes)
		memcpy(vm->channel->data + at, bytes, size);
	else
		memset(vm->channel->data + at, 0, size);
	vm->data_used = align_up(at + size, sizeof(uint64_t));
	return MAILBOX_DATA + at;
}

uint64_t vm_put_string(struct vm *vm, const char *string)
{
	return vm_put(vm, string, strlen(string) + 1);
}

void *vm_bytes(const struct vm *vm, uint64_t address)
{
	return vm->channel->data + (address - MAILBOX_DATA);
}

int64_t vm_order(struct vm *vm, enum order_kind kind, uint32_t number, const uint64_t arguments[6])
{
	struct machine_channel *channel = vm->channel;
	size_t data_size = vm->data_used;
	vm->data_used = 0;
	if (!await_request(vm))
		return -ESHUTDOWN;
	channel->mailbox = (struct mailbox){ .kind = kind, .number = number };
	memcpy(channel->mailbox.arguments, arguments, sizeof(channel->mailbox.arguments));
	channel->data_size = data_size;
	channel->orders++;
	channel_wake(&channel->plugin_sleeps);
	return await_request(vm) ? channel->mailbox.result : -ESHUTDOWN;
}

int vm_fail(int64_t result, const char *action, struct hind_error *err)
{
	errno = (int)-result;
	return fail_errno(err, "cannot %s in the guest", action);
}

void vm_stop(struct vm *vm)
{
	if (!vm->qemu)
		return;
	if (vm->end != VM_EXITED)
		kill(vm->qemu, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(vm->qemu, &vm->qemu_status, 0));
	vm->qemu = 0;
	enum vm_end end = vm->end;
	while (read_console(vm))
		continue;
	vm->end = end;
	read_trace(vm);
}

void vm_read_log(const struct vm *vm, struct text *out)
{
	char bytes[CONSOLE_READ_SIZE];
	ssize_t count = pread(vm->log_fd, bytes, sizeof(bytes), 0);
	text_bytes(out, bytes, count < 0 ? 0 : count);
}

void vm_close(struct vm *vm)
{
	vm->trace = NULL;
	vm_stop(vm);
	if (vm->channel)
		munmap(vm->channel, sizeof(*vm->channel));
	for (struct signalfd_siginfo signal; read(vm->signal_fd, &signal, sizeof(signal)) > 0;)
		continue;
	const int fds[] = { vm->console_fd, vm->wake_fd, vm->signal_fd, vm->log_fd };
	for (size_t i = 0; i < COUNT_OF(fds); i++)
		close_at_scope_end(&fds[i]);
	text_free(&vm->console);
	pthread_sigmask(SIG_SETMASK, &vm->callers_mask, NULL);
}
