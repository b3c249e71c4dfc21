/* Starts QEMU, and serves it and the user's signals until the program ends. */
#include "emulate/emulate.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "emulate/launch.h"
#include "emulate/release.h"
#include "emulate/tasks.h"
#include "record/program_path.h"
#include "record/signals.h"

#define QEMU_NAME "qemu-x86_64"

enum {
	/* Less than this in a round is not worth another without a nap. */
	BUSY_WORDS = RING_WORDS / 8,
	SHORTEST_NAP_NS = 500000,
	LONGEST_NAP_NS = 16000000,
	/* A round looks at every thread, and this keeps that a small part of the time. */
	NAP_NS_PER_THREAD = 1000,
	WRITE_INTERVAL_NS = 500000000,
};

struct emulation {
	const struct software_options *options;
	const struct emulator_paths *paths;
	struct software_result *result;
	struct emulator_faults *faults;
	struct launch launch;
	struct channel *channel;
	int channel_id;
	struct trace_file trace;
	struct recorded_code code;
	struct emulated_tasks tasks;

	sigset_t signals, callers_mask;
	pid_t child;	   /* 0 once it has been waited for */
	uint64_t deadline; /* for the program to end; 0 if it has not been told to */
};

static int prepare_program(struct launch *launch, char *const *command, struct hind_error *err)
{
	struct path path;
	TRY(require_program(command[0], err, &path));
	launch->path = arena_string(&launch->strings, path.text);
	if (!launch->path)
		return fail_memory(err);
	for (char *const *word = command; *word; word++)
		if (!vec_push(&launch->arguments, *word))
			return fail_memory(err);
	for (char **entry = environ; entry && *entry; entry++)
		if (!vec_push(&launch->environment, *entry))
			return fail_memory(err);
	return launch_resolve(launch, err);
}

/* Unlike a file in memory, System V memory needs no descriptor in the program, survives a change of
 * its root, and does not count against a file size limit. */
static int open_channel(struct emulation *session, struct hind_error *err)
{
	int id = shmget(IPC_PRIVATE, sizeof(struct channel), IPC_CREAT | SHM_NORESERVE | 0600);
	void *memory = id < 0 ? NULL : shmat(id, NULL, 0);
	int status = 0;
	if (!memory || (intptr_t)memory == -1)
		status = fail_errno(err,
				    "cannot reserve %zu GiB of addresses to share with QEMU (see "
				    "ulimit -v and the kernel.shmmax setting)",
				    sizeof(struct channel) >> 30);
	if (id >= 0)
		shmctl(id, IPC_RMID, NULL);
	TRY(status);
	session->channel = memory;
	session->channel_id = id;
	session->channel->version = CHANNEL_VERSION;
	if (!life_begin(&session->channel->recorder_life))
		return fail(err, HIND_ERR_SYSTEM,
			    "cannot emulate: this system has no robust mutexes");
	return 0;
}

static int find_emulator(struct emulation *session, struct hind_error *err)
{
	const struct emulator_paths *paths = session->paths;
	const char *name = paths->qemu ? paths->qemu : QEMU_NAME;
	if (!realpath(find_program(name).text, session->channel->qemu))
		return fail(err, HIND_ERR_SYSTEM,
			    "cannot emulate: %s is not found; install the package qemu-user", name);
	if (!realpath(paths->plugin, session->channel->plugin))
		return fail_errno(err, "cannot emulate: reinstall hindtrace, which lacks %s",
				  paths->plugin);
	session->channel->qemu_release = ask_qemu_release(session->channel->qemu);
	return 0;
}

static void take_signals(struct emulation *session)
{
	session->signals = steering_signals();
	pthread_sigmask(SIG_BLOCK, &session->signals, &session->callers_mask);
}

/* Returns 0 or an errno value. */
static int spawn(struct emulation *session)
{
	const struct launch *launch = &session->launch;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &session->callers_mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	int error = 0;
	if (session->trace.destination.output.fd == STDOUT_FILENO)
		error = standard_error_is_closed()
				? posix_spawn_file_actions_addclose(&actions, STDOUT_FILENO)
				: posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO,
								   STDOUT_FILENO);
	if (!error)
		error = posix_spawn(&session->child, launch->path, &actions, &attributes,
				    launch->arguments.items, launch->environment.items);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error;
}

static int start_program(struct emulation *session, struct hind_error *err)
{
	struct ring *ring;
	TRY(tasks_expect_program(&session->tasks, err, &ring));
	if (session->launch.obstacle)
		channel_add_notice(
			session->channel, NOTICE_BLAME, session->launch.path,
			"ran without the privileges of its file (set-user-ID or the like), "
			"which QEMU cannot give it");
	TRY(launch_wrap(&session->launch, session->channel, session->channel_id, ring, err));
	errno = spawn(session);
	if (!errno)
		return 0;
	session->child = 0;
	return fail_errno(err, "cannot run %s (from the package qemu-user)", session->launch.path);
}

static bool next_signal(const struct emulation *session, siginfo_t *signal)
{
	return sigtimedwait(&session->signals, signal, &(struct timespec){ 0 }) > 0;
}

static void serve_signal(struct emulation *session, const siginfo_t *signal)
{
	if (signal->si_signo == SNAPSHOT_SIGNAL) {
		tasks_write(&session->tasks);
		return;
	}
	/* A terminal sends it to the program too. */
	if (signal->si_code != SI_KERNEL && session->child)
		kill(session->child, signal->si_signo);
	if (!session->deadline)
		session->deadline = monotonic_ns() + GRACE_NS;
}

static void wait_for_child(struct emulation *session, int flags)
{
	pid_t ended = waitpid(session->child, &session->result->wait_status, flags);
	if (ended > 0 || (ended < 0 && errno != EINTR))
		session->child = 0;
}

static int read_reports(struct emulation *session, struct hind_error *err)
{
	TRY(tasks_read(&session->tasks, err));
	/* An earlier recording is not disturbed until there is something to replace it. */
	return session->tasks.has_started ? destination_publish(&session->trace.destination, err)
					  : 0;
}

static int serve(struct emulation *session, struct hind_error *err)
{
	struct emulated_tasks *tasks = &session->tasks;
	uint64_t next_write = 0, nap = SHORTEST_NAP_NS;
	while (session->child) {
		siginfo_t signal;
		bool signalled = next_signal(session, &signal);
		pid_t child = session->child;
		wait_for_child(session, WNOHANG);
		if (!session->child)
			deaths_see_status(&session->trace.deaths, child,
					  session->result->wait_status, false);
		tasks->words_read = 0;
		session->channel->recorder_sleeps = 1;
		TRY(read_reports(session, err));
		if (signalled)
			serve_signal(session, &signal);

		uint64_t now = monotonic_ns();
		if (session->deadline && now > session->deadline)
			break;
		if (now > next_write && !session->trace.snapshot_size) {
			tasks_write(tasks);
			next_write = now + WRITE_INTERVAL_NS;
		}
		uint64_t shortest =
			max_u64(SHORTEST_NAP_NS, tasks->thread_count * NAP_NS_PER_THREAD);
		nap = min_u64(tasks->words_read ? shortest : 2 * nap, LONGEST_NAP_NS);
		if (session->child && tasks->words_read < BUSY_WORDS)
			channel_sleep(&session->channel->recorder_sleeps, nap);
	}
	if (tasks->has_started)
		return 0;
	if (session->deadline)
		return fail(err, HIND_ERR_CANCELLED, "interrupted before the program started");
	return fail(
		err, HIND_ERR_UNSUPPORTED,
		"cannot emulate: %s did not load our plugin; install the package qemu-user in "
		"a build with plugins (a static one has none), or name another QEMU, 7.2 to 11, "
		"in HINDTRACE_QEMU, or use --translate",
		session->channel->qemu);
}

/* The program could have written over the notice, so nothing in it is trusted. */
static void take_notice(struct emulation *session, struct notice *notice)
{
	struct emulator_faults *faults = session->faults;
	uint32_t count = notice->is_written ? notice->count : 0;
	notice->name[sizeof(notice->name) - 1] = notice->text[sizeof(notice->text) - 1] = '\0';
	if (notice->kind == NOTICE_UNTRACED)
		for (uint32_t i = 0; i < count; i++)
			software_result_add_untraced(session->result, notice->name, notice->text,
						     UNTRACED_WHOLLY);
	else if (count && faults->count < COUNT_OF(faults->texts))
		snprintf(faults->texts[faults->count++], sizeof(faults->texts[0]), "%s %s",
			 notice->name, notice->text);
	else
		faults->unlisted += count;
}

static void take_notices(struct emulation *session)
{
	struct channel *channel = session->channel;
	for (size_t i = 0; i < min_u64(channel->notice_count, CHANNEL_NOTICES); i++)
		take_notice(session, &channel->notices[i]);
	session->result->untraced_unlisted += channel->other_notices[NOTICE_UNTRACED].count;
	session->faults->unlisted += channel->other_notices[NOTICE_BLAME].count;
}

/* @status is that of the run; its error is the one to keep. */
static int finish_recording(struct emulation *session, int status, struct hind_error *err)
{
	struct software_result *result = session->result;
	session->channel->closed = true;
	result->untraced_threads = session->channel->untraced_threads;
	take_notices(session);
	tasks_stop(&session->tasks, session->child);
	if (result->trigger != TRIGGER_REACHED) {
		result->trigger =
			session->tasks.trigger.found ? TRIGGER_NOT_REACHED : TRIGGER_NOT_FOUND;
		tasks_write(&session->tasks);
	}
	tasks_end(&session->tasks);
	int finished = trace_file_finish(&session->trace, status ? NULL : err);
	return status ? status : finished;
}

/* The file is complete by now, so the user can safely interrupt the wait. */
static void end_program(struct emulation *session)
{
	if (session->child)
		terminate_program(session->child);
	for (siginfo_t signal; next_signal(session, &signal);)
		continue;
	pthread_sigmask(SIG_SETMASK, &session->callers_mask, NULL);
	while (session->child)
		wait_for_child(session, 0);
}

static int run(struct emulation *session, struct hind_error *err)
{
	const struct software_options *options = session->options;
	TRY(prepare_program(&session->launch, options->command, err));
	TRY(open_channel(session, err));
	TRY(find_emulator(session, err));
	TRY(trace_file_open(&session->trace, options, &emulated_processor, session->result, err));
	TRY(recorded_code_open(&session->code, &session->trace, err));
	session->tasks = (struct emulated_tasks){ .channel = session->channel,
						  .trace = &session->trace,
						  .code = &session->code,
						  .result = session->result,
						  .trigger.name = options->trigger };
	int status = start_program(session, err);
	return finish_recording(session, status ? status : serve(session, err), err);
}

int emulate_record(const struct software_options *options, const struct emulator_paths *paths,
		   struct hind_error *err, struct software_result *result,
		   struct emulator_faults *faults)
{
	struct emulation session = {
		.options = options, .paths = paths, .result = result, .faults = faults
	};
	*faults = (struct emulator_faults){ 0 };
	*result = (struct software_result){ 0 };
	take_signals(&session);
	int status = run(&session, err);
	recorded_code_close(&session.code);
	trace_file_close(&session.trace);
	end_program(&session);
	if (session.channel) {
		pthread_mutex_unlock(&session.channel->recorder_life);
		shmdt(session.channel);
	}
	launch_free(&session.launch);
	return status;
}
