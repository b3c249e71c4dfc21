/* Starts or attaches, and serves the programs and the user's signals until the recording ends. */
#include "translate/translate.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "record/signals.h"
#include "translate/attach.h"
#include "translate/calls.h"
#include "translate/code_map.h"
#include "translate/detach.h"
#include "translate/execs.h"
#include "translate/launch.h"
#include "translate/rounds.h"
#include "translate/tsc.h"
#include "translate/wait_status.h"

enum {
	MOST_ENCODERS = 16,
	/* A program that has just asked something will soon ask again. */
	ALERT_NS = 200000,
	/* The kernel's rings of context switches ring no bell. */
	LONGEST_NAP_MS = 10,
	DETACHING_NAP_MS = 1,
	WRITE_INTERVAL_NS = 500000000,
};
/* For the child of a fork to be heard from, after which it has to leave. */
static const uint64_t patience_ns = 10ULL * NS_PER_SECOND;

struct translation_session {
	struct tasks tasks;
	struct workload workload;
	sigset_t signals, callers_mask;
	int signal_fd;
	struct rlimit callers_files;

	bool is_done;
	uint64_t deadline; /* for the program to end; 0 if it has not been told to */
	uint64_t alert_until, next_write;
	bool may_sleep; /* the programs know to ring */
};

static bool attaches(const struct translation_session *session)
{
	return session->tasks.options->processes.count;
}

/* A process that is attached would stall with the recorder, and is not the terminal's to stop. */
static const int stop_signals[] = { SIGTSTP, SIGTTIN, SIGTTOU };

static bool is_stop_signal(int signal)
{
	for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
		if (stop_signals[i] == signal)
			return true;
	return false;
}

/* Waiting */

static void serve_signal(struct translation_session *session, const struct signalfd_siginfo *signal,
			 bool *wants_snapshot)
{
	if (signal->ssi_signo == SNAPSHOT_SIGNAL) {
		*wants_snapshot = true;
	} else if (signal->ssi_signo == SIGCHLD) {
		/* A command beside -p only sets the duration. */
		if (attaches(session) && session->workload.pid) {
			workload_wait(&session->workload, WNOHANG);
			session->is_done |= !session->workload.pid;
		}
	} else if (attaches(session)) {
		session->is_done |= !is_stop_signal((int)signal->ssi_signo);
	} else {
		/* A terminal sends it to the program too. */
		if (signal->ssi_code != SI_KERNEL && session->workload.pid)
			kill(session->workload.pid, (int)signal->ssi_signo);
		if (!session->deadline)
			session->deadline = monotonic_ns() + GRACE_NS;
	}
}

static void wait_for_events(struct translation_session *session, int timeout_ms,
			    bool *wants_snapshot)
{
	struct epoll_event events[16];
	struct signalfd_siginfo signal;
	eventfd_t rings;
	for (int i = epoll_wait(session->tasks.poll_fd, events, COUNT_OF(events), timeout_ms);
	     i-- > 0;) {
		if (events[i].data.ptr == &session->signal_fd) {
			while (read(session->signal_fd, &signal, sizeof(signal)) > 0)
				serve_signal(session, &signal, wants_snapshot);
		} else if (events[i].data.ptr == &session->tasks.bell_fd) {
			eventfd_read(session->tasks.bell_fd, &rings);
		} else {
			((struct translated_process *)events[i].data.ptr)->has_died = true;
		}
	}
}

static void announce_sleep(struct translation_session *session, bool sleeps)
{
	if (sleeps || session->may_sleep)
		vec_for_each(space, &session->tasks.spaces)
			(*space)->channel->header->recorder_sleeps = sleeps;
	session->may_sleep = sleeps;
}

/* Ends of processes */

static int take_last_snapshot(struct tasks *tasks, struct hind_error *err)
{
	struct software_result *result = &tasks->result->software;
	struct round_outcome outcome;
	if (tasks->is_ending)
		return 0;
	int status = read_round(tasks, true, err, &outcome);
	tasks->is_ending = true;
	if (result->trigger == TRIGGER_REACHED)
		return status;
	result->trigger = tasks->has_found_trigger ? TRIGGER_NOT_REACHED : TRIGGER_NOT_FOUND;
	if (tasks->trace.snapshot_size)
		take_snapshot(tasks, SNAPSHOT_NOW);
	return status;
}

static bool is_last_target(const struct tasks *tasks, const struct translated_process *process)
{
	vec_for_each(other, &tasks->processes)
		if (*other != process && (*other)->is_target)
			return false;
	return process->is_target;
}

static int bury(struct translation_session *session, struct translated_process *process,
		struct hind_error *err)
{
	struct tasks *tasks = &session->tasks;
	TRY(read_last_logs(tasks, process, LOGS_KILLED, err));
	if (is_last_target(tasks, process)) {
		tasks->result->targets_have_ended =
			attaches(session) && !session->is_done && !tasks->is_ending;
		session->is_done = true;
		/* While its threads still have whole windows of their own. */
		TRY(take_last_snapshot(tasks, err));
	}
	bool is_own_child = process->pid == session->workload.pid;
	if (is_own_child)
		workload_wait(&session->workload, 0);
	deaths_see_status(&tasks->trace.deaths, process->pid,
			  is_own_child ? session->workload.wait_status
				       : wait_status_of(process->pid, process->pidfd),
			  !process->space || process->space->has_left);
	remove_process(tasks, process);
	return 0;
}

static int tidy_up(struct translation_session *session, struct hind_error *err)
{
	struct tasks *tasks = &session->tasks;
	for (size_t i = 0; i < tasks->processes.count;) {
		struct translated_process *process = tasks->processes.items[i];
		if (process->pidfd < 0 && kill(process->pid, 0) && errno == ESRCH)
			process->has_died = true;
		if (process->has_died)
			TRY(bury(session, process, err));
		else
			i++;
	}
	for (size_t i = tasks->spaces.count; i--;) {
		struct address_space *space = tasks->spaces.items[i];
		if (space->is_unwanted || (!space->processes.count &&
					   monotonic_ns() > space->creator.since + patience_ns))
			release_space(tasks, space, space->is_unwanted);
	}
	return 0;
}

/* One turn of the loop */

static int serve_once(struct translation_session *session, struct hind_error *err,
		      bool *is_detaching)
{
	struct tasks *tasks = &session->tasks;
	struct round_outcome outcome;
	bool wants_snapshot = false;

	TRY(read_round(tasks, false, err, &outcome));
	size_t space_count = tasks->spaces.count, exec_count = tasks->execs.count;
	TRY(serve_execs(tasks, err));
	TRY(serve_detaches(tasks, err, is_detaching));

	uint64_t now = monotonic_ns();
	if (outcome.had_messages || tasks->spaces.count != space_count ||
	    tasks->execs.count != exec_count)
		session->alert_until = now + ALERT_NS;
	/* It sleeps only after a whole round for which the programs knew to ring. */
	bool is_idle = !outcome.is_busy && now > session->alert_until,
	     sleeps = is_idle && session->may_sleep;
	if (!sleeps)
		announce_sleep(session, is_idle);
	wait_for_events(session,
			!sleeps		? 0
			: *is_detaching ? DETACHING_NAP_MS
					: LONGEST_NAP_MS,
			&wants_snapshot);
	if (sleeps)
		announce_sleep(session, false);
	TRY(tidy_up(session, err));

	if (wants_snapshot && tasks->trace.snapshot_size && !tasks->is_ending) {
		TRY(read_round(tasks, true, err, &outcome));
		take_snapshot(tasks, SNAPSHOT_NOW);
	}
	if (now > session->next_write || wants_snapshot) {
		write_traces(tasks);
		session->next_write = now + WRITE_INTERVAL_NS;
	}
	session->is_done |= session->deadline && now > session->deadline;
	return 0;
}

/* With no program to wait for, nothing more would be kept. */
static bool has_served_its_trigger(const struct tasks *tasks)
{
	const struct software_options *options = tasks->options->software;
	return !options->command[0] && !options->slower_than &&
	       tasks->result->software.trigger == TRIGGER_REACHED;
}

static int serve(struct translation_session *session, struct hind_error *err)
{
	bool is_detaching;
	/* An earlier recording is not disturbed until there is something to replace it. */
	TRY(destination_publish(&session->tasks.trace.destination, err));
	session->alert_until = monotonic_ns() + ALERT_NS;
	while (!session->is_done && !has_served_its_trigger(&session->tasks))
		TRY(serve_once(session, err, &is_detaching));
	return take_last_snapshot(&session->tasks, err);
}

/* Whatever still runs goes on natively. */
static int detach_all(struct translation_session *session, struct hind_error *err)
{
	enum { UNHEARD_CHILD_NS = 200000000 };
	struct tasks *tasks = &session->tasks;
	bool is_detaching;
	tasks->is_ending = true;
	for (uint64_t start = monotonic_ns(); tasks->spaces.count;) {
		for (size_t i = tasks->spaces.count; i--;) {
			struct address_space *space = tasks->spaces.items[i];
			if (!space->processes.count && monotonic_ns() > start + UNHEARD_CHILD_NS)
				release_space(tasks, space, false);
			else
				begin_detach(space);
		}
		TRY(serve_once(session, err, &is_detaching));
	}
	vec_for_each(process, &tasks->processes) {
		char name[NAME_SIZE];
		if ((*process)->is_target || attaches(session))
			continue;
		name_program((*process)->pid, name);
		software_result_add_left_behind(&tasks->result->software, name, (*process)->pid);
	}
	return 0;
}

/* The session */

static int listen_to(const struct translation_session *session, int *fd, struct hind_error *err)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = fd };
	if (*fd < 0 || epoll_ctl(session->tasks.poll_fd, EPOLL_CTL_ADD, *fd, &event))
		return fail_errno(err, "cannot wait for the program");
	return 0;
}

static int open_descriptors(struct translation_session *session, struct hind_error *err)
{
	/* Each process takes two. The program has been forked, and keeps the limit that it had. */
	struct rlimit raised = { .rlim_cur = session->callers_files.rlim_max,
				 .rlim_max = session->callers_files.rlim_max };
	setrlimit(RLIMIT_NOFILE, &raised);
	session->tasks.poll_fd = epoll_create1(EPOLL_CLOEXEC);
	session->tasks.bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	session->signal_fd = signalfd(-1, &session->signals, SFD_CLOEXEC | SFD_NONBLOCK);
	TRY(listen_to(session, &session->tasks.bell_fd, err));
	return listen_to(session, &session->signal_fd, err);
}

static int open_recording(struct tasks *tasks, struct tsc_reading first, struct hind_error *err)
{
	struct software_processor processor =
		describe_processor(first, tasks->options->stamps_calls);
	processor.has_switches = !tasks->options->no_switch_events;
	TRY(trace_file_open(&tasks->trace, tasks->options->software, &processor,
			    &tasks->result->software, err));
	TRY(recorded_code_open(&tasks->code, &tasks->trace, err));
	return pool_create(affordable_workers(min_u64(usable_processors(), MOST_ENCODERS)), err,
			   &tasks->pool);
}

static int start(struct translation_session *session, struct hind_error *err)
{
	struct tasks *tasks = &session->tasks;
	const struct software_options *options = tasks->options->software;
	struct tsc_reading first = read_both_clocks();
	const char *privilege = NULL;

	struct workload_setup setup = { .mask = session->callers_mask,
					.ignores_sigchld = options->ignores_sigchld,
					.spare_stdout = !strcmp(options->output, "-") };
	/* A command that sets the duration must not stop without the recorder. */
	if (attaches(session))
		sigaddset(&setup.mask, SIGTSTP);
	if (options->command[0])
		TRY(workload_prepare(options->command, &setup, err, &session->workload));
	TRY(open_descriptors(session, err));
	vec_for_each(pid, &tasks->options->processes)
		TRY(check_attachable(tasks, *pid, err));
	if (!attaches(session))
		TRY(load_program(tasks, &session->workload, err, &privilege));
	TRY(open_recording(tasks, first, err));
	if (!attaches(session))
		return start_program(tasks, &session->workload, privilege, err);
	vec_for_each(pid, &tasks->options->processes)
		TRY(attach_process(tasks, *pid, err));
	return session->workload.pid ? workload_release(&session->workload, err) : 0;
}

/* @status is that of the run; its error is the one to keep. */
static int finish(struct translation_session *session, int status, struct hind_error *err)
{
	struct tasks *tasks = &session->tasks;
	int detached = detach_all(session, status ? NULL : err);
	status = status ? status : detached;
	tasks_free(tasks);
	if (!tasks->trace.writer || tasks->result->refused)
		return status;
	int finished = trace_file_finish(&tasks->trace, status ? NULL : err);
	return status ? status : finished;
}

static void close_session(struct translation_session *session)
{
	struct tasks *tasks = &session->tasks;
	struct signalfd_siginfo signal;
	pool_destroy(tasks->pool);
	forget_triggers(tasks);
	switch_rings_close(&tasks->switches);
	recorded_code_close(&tasks->code);
	trace_file_close(&tasks->trace);
	while (session->signal_fd >= 0 && read(session->signal_fd, &signal, sizeof(signal)) > 0)
		continue;
	close_at_scope_end(&session->signal_fd);
	close_at_scope_end(&tasks->bell_fd);
	close_at_scope_end(&tasks->poll_fd);
	setrlimit(RLIMIT_NOFILE, &session->callers_files);

	/* The file is complete by now, so the user can safely interrupt the wait. */
	pthread_sigmask(SIG_SETMASK, &session->callers_mask, NULL);
	bool is_only_a_timer = attaches(session) && session->workload.pid;
	workload_end(&session->workload);
	tasks->result->software.wait_status = is_only_a_timer ? 0 : session->workload.wait_status;
}

int translate_record(const struct translate_options *options, struct hind_error *err,
		     struct translate_result *result)
{
	struct translation_session session = {
		.tasks = { .options = options,
			   .result = result,
			   .trace_lock = PTHREAD_MUTEX_INITIALIZER,
			   .poll_fd = -1,
			   .bell_fd = -1 },
		.signals = steering_signals(),
		.signal_fd = -1,
	};
	*result = (struct translate_result){
		.slow_calls = { .slower_than_ns = options->software->slower_than,
				.keep = options->software->keep },
		.has_unsteady_clock = !tsc_is_steady(),
	};
	getrlimit(RLIMIT_NOFILE, &session.callers_files);
	sigaddset(&session.signals, SIGCHLD);
	for (size_t i = 0; attaches(&session) && i < COUNT_OF(stop_signals); i++)
		sigaddset(&session.signals, stop_signals[i]);
	pthread_sigmask(SIG_BLOCK, &session.signals, &session.callers_mask);

	int status = start(&session, err);
	status = finish(&session, status ? status : serve(&session, err), err);
	close_session(&session);
	return status;
}
