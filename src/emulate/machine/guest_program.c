#include "emulate/machine/guest_program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>

#include "base/prefix.h"
#include "emulate/machine/guest_files.h"
#include "emulate/machine/guest_setup.h"

enum { PIPE_SIZE = 64 << 10 };

static void close_end(struct vm *vm, int *fd)
{
	guest_close(vm, *fd);
	*fd = -1;
}

/* One pipe then keeps the order of the two. */
static bool outputs_are_one(void)
{
	struct stat output, errors;
	return !fstat(STDOUT_FILENO, &output) && !fstat(STDERR_FILENO, &errors) &&
	       output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

static int open_pipes(struct guest_program *program, struct hind_error *err)
{
	struct vm *vm = program->vm;
	program->ours[STDERR_FILENO] = program->its[STDERR_FILENO] = -1;
	for (int stream = 0; stream < STREAM_COUNT - outputs_are_one(); stream++) {
		uint64_t room = vm_put(vm, NULL, 2 * sizeof(int));
		int64_t result = vm_call(vm, SYS_pipe2, room, O_CLOEXEC);
		if (result < 0)
			return vm_fail(result, "make a pipe", err);
		const int *ends = vm_bytes(vm, room);
		program->ours[stream] = ends[stream == STDIN_FILENO];
		program->its[stream] = ends[stream != STDIN_FILENO];
		vm_call(vm, SYS_fcntl, program->ours[stream], F_SETFL, O_NONBLOCK);
	}
	return 0;
}

static void mask_child_signal(struct vm *vm, int how)
{
	uint64_t mask = 1 << (SIGCHLD - 1);
	vm_call(vm, SYS_rt_sigprocmask, how, vm_put(vm, &mask, sizeof(mask)), 0, sizeof(mask));
}

static int open_wakers(struct guest_program *program, struct hind_error *err)
{
	struct vm *vm = program->vm;
	program->doorbell = guest_open(vm, "/dev/ttyS0", O_RDWR | O_NOCTTY | O_NONBLOCK);
	if (program->doorbell < 0)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "the guest has no /dev/ttyS0; build the kernel with "
			    "CONFIG_SERIAL_8250_CONSOLE");
	/* The kernel's structure is the start of this one. */
	struct termios raw = { .c_cflag = B115200 | CS8 | CREAD | CLOCAL, .c_cc[VMIN] = 1 };
	vm_call(vm, SYS_ioctl, program->doorbell, TCSETS, vm_put(vm, &raw, sizeof(raw)));

	uint64_t mask = 1 << (SIGCHLD - 1);
	mask_child_signal(vm, SIG_BLOCK);
	program->child_signals =
		(int)vm_call(vm, SYS_signalfd4, -1, vm_put(vm, &mask, sizeof(mask)), sizeof(mask),
			     SFD_CLOEXEC | SFD_NONBLOCK);
	if (program->child_signals < 0)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "the kernel lacks CONFIG_SIGNALFD; build it with that");
	return 0;
}

static void take_host_input(struct guest_program *program)
{
	struct pollfd wait = { .fd = STDIN_FILENO, .events = POLLIN };
	if (program->input.size || program->input_has_ended || poll(&wait, 1, 0) <= 0)
		return;
	char *room = text_reserve(&program->input, PIPE_SIZE);
	ssize_t count = room ? read(STDIN_FILENO, room, PIPE_SIZE) : 0;
	if (count > 0)
		program->input.size = count;
	else
		program->input_has_ended = !count || (errno != EAGAIN && errno != EINTR);
}

/* As much as the pipe takes. */
static void pass_input(struct guest_program *program)
{
	struct vm *vm = program->vm;
	struct text *input = &program->input;
	int *end = &program->ours[STDIN_FILENO];
	while (*end >= 0) {
		take_host_input(program);
		if (!input->size && !program->input_has_ended)
			return;
		int64_t count =
			input->size ? vm_call(vm, SYS_write, *end,
					      vm_put(vm, input->bytes, input->size), input->size)
				    : 0;
		if (count == -EAGAIN)
			return;
		if (count <= 0) {
			close_end(vm, end);
			return;
		}
		input->size -= count;
		memmove(input->bytes, input->bytes + count, input->size);
	}
}

int guest_program_fork(struct guest_program *program, struct hind_error *err)
{
	struct vm *vm = program->vm;
	TRY(open_pipes(program, err));
	TRY(open_wakers(program, err));
	pass_input(program);
	/* So output is out before a crash that follows it, and a signal gets past a
	 * busy program. */
	struct sched_param priority = { .sched_priority = 99 };
	vm_call(vm, SYS_sched_setscheduler, 0, SCHED_FIFO | SCHED_RESET_ON_FORK,
		vm_put(vm, &priority, sizeof(priority)));

	/* The parent sleeps until the exec, so only one of them takes orders. */
	int64_t result = vm_call(vm, SYS_clone, CLONE_VFORK | SIGCHLD);
	if (result < 0)
		return vm_fail(result, "start a process", err);
	program->pid = (int32_t)vm_call(vm, SYS_setsid, 0);
	mask_child_signal(vm, SIG_UNBLOCK);
	for (int stream = 0; stream < STREAM_COUNT; stream++)
		vm_call(vm, SYS_dup3, program->its[program->its[stream] < 0 ? stream - 1 : stream],
			stream);
	return 0;
}

/* Gives the address of the list. */
static uint64_t put_words(struct vm *vm, const word_list *words)
{
	uint64_t list = vm_put(vm, NULL, (words->count + 1) * sizeof(uint64_t));
	for (size_t i = 0; list < MAILBOX_DATA + MAILBOX_DATA_SIZE && i < words->count; i++)
		((uint64_t *)vm_bytes(vm, list))[i] = vm_put_string(vm, words->items[i]);
	return list;
}

/* The host's folder for temporary files is read-only. */
static bool list_words(char *const *command, struct launch *out)
{
	bool complete = vec_push(&out->environment, "TMPDIR=" GUEST_SCRATCH);
	for (char **entry = environ; complete && entry && *entry; entry++)
		if (!has_prefix(*entry, "TMPDIR="))
			complete = vec_push(&out->environment, *entry);
	for (; complete && *command; command++)
		complete = vec_push(&out->arguments, *command);
	return complete;
}

int guest_program_exec(struct guest_program *program, const char *path, char *const *command,
		       struct hind_error *err)
{
	struct vm *vm = program->vm;
	AUTO(launch_free) struct launch words = { 0 };
	if (!list_words(command, &words))
		return fail_memory(err);
	vm->has_program = true;
	/* After a success, the answer is the parent's. */
	int64_t result =
		vm_call(vm, SYS_execve, vm_put_string(vm, path), put_words(vm, &words.arguments),
			put_words(vm, &words.environment));
	if (result == -ENOENT)
		return fail(err, HIND_ERR_SYSTEM,
			    "cannot run %s in the guest: it or its loader is missing there; keep "
			    "both outside /dev, /proc and /sys",
			    path);
	if (result < 0 && !vm->end)
		return vm_fail(result, path_of("run %s", path).text, err);
	for (int stream = 0; stream < STREAM_COUNT; stream++)
		close_end(vm, &program->its[stream]);
	return 0;
}

/* In pieces that a pipe takes without blocking, so that signals are still served. */
static bool write_to_host(struct vm *vm, int fd, const char *bytes, size_t size)
{
	while (size && vm_await_output(vm, fd)) {
		ssize_t count = write(fd, bytes, min_u64(size, PIPE_BUF));
		if (count < 0 && errno != EINTR && errno != EAGAIN)
			return false;
		bytes += count < 0 ? 0 : count;
		size -= count < 0 ? 0 : count;
	}
	return true;
}

/* Gives whether there was any. If the host takes no more, the program meets a closed pipe. */
static bool pass_output(struct guest_program *program, int stream)
{
	struct vm *vm = program->vm;
	if (program->ours[stream] < 0)
		return false;
	uint64_t room = vm_put(vm, NULL, PIPE_SIZE);
	int64_t count = vm_call(vm, SYS_read, program->ours[stream], room, PIPE_SIZE);
	if (count != -EAGAIN &&
	    (count <= 0 || !write_to_host(vm, stream, vm_bytes(vm, room), count)))
		close_end(vm, &program->ours[stream]);
	return count > 0;
}

static void discard_input(struct vm *vm, int fd)
{
	size_t size = 4 * sizeof(struct signalfd_siginfo);
	vm_call(vm, SYS_read, fd, vm_put(vm, NULL, size), size);
}

static void reap_children(struct guest_program *program)
{
	struct vm *vm = program->vm;
	discard_input(vm, program->child_signals);
	while (!program->has_ended) {
		uint64_t status = vm_put(vm, NULL, sizeof(int));
		int64_t pid = vm_call(vm, SYS_wait4, -1, status, WNOHANG);
		if (pid <= 0)
			return;
		program->has_ended = pid == program->pid;
		if (program->has_ended)
			program->wait_status = (int)load_u32(vm_bytes(vm, status));
	}
}

static void pass_signal(struct guest_program *program)
{
	struct vm *vm = program->vm;
	int signal = vm->signal;
	vm->signal = 0;
	if (signal)
		vm_call(vm, SYS_kill, vm->signal_is_from_terminal ? -program->pid : program->pid,
			signal);
}

void guest_program_serve(struct guest_program *program)
{
	enum { DOORBELL = STREAM_COUNT, CHILDREN };
	struct vm *vm = program->vm;
	while (!program->has_ended && !vm->end) {
		int input = program->ours[STDIN_FILENO];
		struct pollfd waits[] = {
			[STDIN_FILENO] = { .fd = program->input.size ? input : -1,
					   .events = POLLOUT },
			[STDOUT_FILENO] = { .fd = program->ours[STDOUT_FILENO], .events = POLLIN },
			[STDERR_FILENO] = { .fd = program->ours[STDERR_FILENO], .events = POLLIN },
			[DOORBELL] = { .fd = program->doorbell, .events = POLLIN },
			[CHILDREN] = { .fd = program->child_signals, .events = POLLIN },
		};
		vm->awaited_input = input >= 0 && !program->input.size ? STDIN_FILENO : -1;
		uint64_t list = vm_put(vm, waits, sizeof(waits));
		vm_call(vm, SYS_ppoll, list, COUNT_OF(waits));
		vm->awaited_input = -1;
		if (vm->end)
			return;
		memcpy(waits, vm_bytes(vm, list), sizeof(waits));

		for (int stream = STDOUT_FILENO; stream < STREAM_COUNT; stream++)
			if (waits[stream].revents)
				pass_output(program, stream);
		if (waits[DOORBELL].revents)
			discard_input(vm, program->doorbell);
		if (waits[DOORBELL].revents || waits[STDIN_FILENO].revents)
			pass_input(program);
		pass_signal(program);
		if (waits[CHILDREN].revents)
			reap_children(program);
	}
}

void guest_program_finish(struct guest_program *program)
{
	struct vm *vm = program->vm;
	vm->grace_ns = 0;
	vm_call(vm, SYS_kill, -1, SIGKILL);
	for (int stream = STDOUT_FILENO; stream < STREAM_COUNT; stream++)
		while (pass_output(program, stream))
			continue;
	vm_call(vm, SYS_sync, 0);
}

void guest_program_free(struct guest_program *program)
{
	text_free(&program->input);
}
