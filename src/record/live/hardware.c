#include "record/live/hardware.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "record/live/kcore.h"
#include "record/live/preamble.h"
#include "record/plan/trace_unit.h"
#include "record/signals.h"

/* The kernel wakes us for a ring that is filling. The slow ones are still written this often, and
 * sooner while a trigger waits to hear of new code, or a file must be opened before it is gone. */
enum { ROUND_INTERVAL_MS = 250, COPY_INTERVAL_MS = 20, TRIGGER_INTERVAL_MS = 5 };

/* Waking for each call of a busy function would fill the file with our own context switches. */
enum { PAUSE_AFTER_HITS_US = 250 };

struct live_session {
	struct plan *plan;
	const struct hardware_options *options;
	struct hardware_result *result;

	sigset_t callers_mask;
	VEC(struct pollfd) waits; /* signals, then the target's tasks, then the other rings */
	size_t task_waits, live_tasks;
	uint64_t deadline; /* for the program to end; 0 if it has not been told to */
	bool done;

	struct workload workload;
	struct evlist evlist;
	struct destination destination;
	struct preamble preamble;
	struct build_ids build_ids;
	struct trigger trigger;
	struct call_timer timer;
	struct collector collector;
};

static int take_signals(struct live_session *session, struct hind_error *err)
{
	sigset_t signals = steering_signals();
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, TRIGGER_SIGNAL);
	pthread_sigmask(SIG_BLOCK, &signals, &session->callers_mask);
	if (!vec_push(&session->waits, (struct pollfd){ .fd = -1, .events = POLLIN }))
		return fail_memory(err);
	session->waits.items[0].fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return session->waits.items[0].fd < 0 ? fail_errno(err, "cannot wait for signals") : 0;
}

static bool next_signal(const struct live_session *session, struct signalfd_siginfo *signal)
{
	return read(session->waits.items[0].fd, signal, sizeof(*signal)) == sizeof(*signal);
}

static void give_back_signals(struct live_session *session)
{
	if (session->waits.count && session->waits.items[0].fd >= 0) {
		for (struct signalfd_siginfo signal; next_signal(session, &signal);)
			continue;
		close(session->waits.items[0].fd);
	}
	vec_free(&session->waits);
	pthread_sigmask(SIG_SETMASK, &session->callers_mask, NULL);
}

static bool times_calls(const struct live_session *session)
{
	return session->plan->request->slower_than_ns;
}

static int open_events(struct live_session *session, struct hind_error *err)
{
	struct plan *plan = session->plan;
	int32_t only = plan->target == TARGET_COMMAND ? session->workload.pid : -1;
	id_list threads = plan->target == TARGET_TASKS ? plan->threads
						       : (id_list){ .items = &only, .count = 1 };
	int status = evlist_open(session->options->kernel, plan, &threads, err, &session->evlist);
	session->result->refused = session->evlist.refused;
	if (status || !times_calls(session))
		return status;
	status = call_timer_open(session->options->kernel, plan, only, err, &session->timer);
	session->result->refused = status;
	return status;
}

/* A descriptor hangs up when its thread and that thread's children have ended. */
static int list_waits(struct live_session *session, struct hind_error *err)
{
	const struct evlist *evlist = &session->evlist;
	for (int others = 0; others < 2; others++) {
		vec_for_each(descriptor, &evlist->descriptors) {
			bool is_task = descriptor->event->tracks && descriptor->place.tid >= 0;
			bool owns_ring =
				evlist->outlets.items[descriptor->place.idx].fd == descriptor->fd;
			if ((others ? owns_ring && !is_task : is_task) &&
			    !vec_push(&session->waits,
				      (struct pollfd){ .fd = descriptor->fd, .events = POLLIN }))
				return fail_memory(err);
		}
		if (!others)
			session->task_waits = session->live_tasks = session->waits.count - 1;
	}
	vec_for_each(ring, &session->timer.uprobes.rings)
		if (!vec_push(&session->waits, (struct pollfd){ .fd = ring->fd, .events = POLLIN }))
			return fail_memory(err);
	return 0;
}

static int start_file(struct live_session *session, struct hind_error *err)
{
	const struct hardware_options *options = session->options;
	const struct plan *plan = session->plan;
	struct destination *destination = &session->destination;
	TRY(destination_open(options->output, plan->request->kcore, err, destination));
	if (plan->request->kcore)
		TRY(kcore_save(plan->host,
			       path_of("%s/" KCORE_FOLDER, destination->folder.text).text, err));
	TRY(preamble_write(&session->evlist, destination, options->command_line, err,
			   &session->preamble));

	struct perf_writer *writer = session->preamble.writer;
	/* All that a whole machine maps is too much to copy, unless a trace needs it. */
	bool copies_files = options->build_id_cache && !options->no_build_ids &&
			    (plan->target != TARGET_CPUS || plan->aux_mode != AUX_MODE_NONE);
	session->build_ids = (struct build_ids){ .host = plan->host,
						 .writer = writer,
						 .cache_folder = options->build_id_cache,
						 .copies_files = copies_files };
	session->collector = (struct collector){
		.evlist = &session->evlist,
		.writer = writer,
		.origin = &session->preamble.origin,
		.build_ids = options->no_build_ids ? NULL : &session->build_ids,
		.trigger = &session->trigger,
		.totals = &session->result->totals,
	};
	return 0;
}

/* Sideband is on while /proc is read, so that no mapping falls between the two. An earlier
 * recording is not disturbed until there is something to replace it. */
static int start_target(struct live_session *session, struct hind_error *err)
{
	const struct plan *plan = session->plan;
	struct trigger trigger = { .kernel = session->options->kernel,
				   .host = plan->host,
				   .function = plan->request->trigger,
				   .timer = times_calls(session) ? &session->timer : NULL };
	if (plan->target == TARGET_TASKS)
		session->trigger = trigger;
	TRY(evlist_enable(&session->evlist, true, err));
	TRY(collect_existing(&session->collector, err));
	/* Events start a moment before the exec renames it. perf has this name for it. */
	pid_t program = session->workload.pid;
	if (program)
		perf_write_comm(
			session->preamble.writer, &session->preamble.origin,
			&(struct perf_comm){ .pid = program, .tid = program, .name = "perf-exec" });
	TRY(perf_writer_flush(session->preamble.writer, err));
	TRY(evlist_enable(&session->evlist, false, err));

	if (plan->target != TARGET_TASKS) {
		session->trigger = trigger;
		if (session->workload.is_held)
			TRY(trigger_release(&session->trigger, &session->workload, err));
	} else if (session->workload.is_held) {
		TRY(workload_release(&session->workload, err));
	}
	return destination_publish(&session->destination, err);
}

static int serve_trigger(struct live_session *session, bool running, struct hind_error *err)
{
	if (!session->trigger.found || times_calls(session) || session->result->trigger_reached)
		return 0;
	session->result->trigger_reached = true;
	session->done |= !session->workload.name;
	int status = collect_snapshot(&session->collector, running, err);
	trigger_close(&session->trigger);
	return status;
}

/* The calls that are heard of together share a snapshot. */
static int serve_timer(struct live_session *session, bool running, struct hind_error *err)
{
	struct slow_calls *calls = &session->result->slow_calls;
	struct held_snapshots *held = &session->collector.held;
	if (!times_calls(session))
		return 0;
	TRY(call_timer_read(&session->timer, err));
	uint64_t snapshot = 0;
	vec_for_each(call, &session->timer.returned) {
		if (!slow_calls_count(calls, slow_call_length(call)))
			continue;
		if (!snapshot)
			TRY(collect_held_snapshot(&session->collector, running, err));
		call->snapshot = snapshot = held->taken;
		struct slow_call dropped;
		if (!slow_calls_keep(calls, call, &dropped))
			return fail_memory(err);
		held_snapshots_retain(held, snapshot);
		held_snapshots_release(held, dropped.snapshot);
		session->result->trigger_reached = true;
	}
	held_snapshots_release(held, snapshot);
	calls->untimed = session->timer.begun - calls->returned;
	return running ? call_timer_learn(&session->timer, err) : 0;
}

/* A ring's snapshots must be in order in the file, so while some are held, all are. */
static int take_snapshot(struct live_session *session, bool running, struct hind_error *err)
{
	return (times_calls(session) ? collect_held_snapshot
				     : collect_snapshot)(&session->collector, running, err);
}

static void ask_to_end(struct live_session *session, const struct signalfd_siginfo *signal)
{
	session->done |= !session->workload.pid || session->deadline;
	/* A terminal sends it to the program too. */
	if (session->workload.pid && signal->ssi_code != SI_KERNEL)
		kill(session->workload.pid, (int)signal->ssi_signo);
	session->deadline = monotonic_ns() + GRACE_NS;
}

static int serve_signals(struct live_session *session, bool running, struct hind_error *err)
{
	for (struct signalfd_siginfo signal; next_signal(session, &signal);) {
		int number = (int)signal.ssi_signo;
		if (number == TRIGGER_SIGNAL)
			TRY(serve_trigger(session, running, err));
		else if (number == SNAPSHOT_SIGNAL && session->plan->aux_mode == AUX_MODE_SNAPSHOT)
			TRY(take_snapshot(session, running, err));
		else if (number != SNAPSHOT_SIGNAL && number != SIGCHLD)
			ask_to_end(session, &signal);
	}
	return 0;
}

static int wait_for_news(struct live_session *session, struct hind_error *err)
{
	struct pollfd *waits = session->waits.items;
	int interval = session->trigger.function ? TRIGGER_INTERVAL_MS
		       : session->build_ids.copies_files || session->plan->request->kcore
			       ? COPY_INTERVAL_MS
			       : ROUND_INTERVAL_MS;
	if (session->timer.uprobes.ready)
		usleep(PAUSE_AFTER_HITS_US);
	if (session->timer.uprobes.hits.count > session->timer.uprobes.ready)
		interval = 0;
	if (session->options->kernel->wait(waits, session->waits.count, interval) < 0)
		return errno == EINTR ? 0 : fail_errno(err, "cannot wait for the kernel's buffers");
	for (size_t i = 1; i < session->waits.count; i++) {
		if (waits[i].revents & (POLLHUP | POLLERR | POLLNVAL)) {
			waits[i].fd = -1;
			session->live_tasks -= i <= session->task_waits;
		}
	}
	return 0;
}

static bool has_ended(struct live_session *session)
{
	workload_wait(&session->workload, WNOHANG);
	return session->done || (session->deadline && monotonic_ns() > session->deadline) ||
	       (session->workload.name && !session->workload.pid) ||
	       (session->plan->target == TARGET_TASKS && !session->live_tasks);
}

static int serve(struct live_session *session, struct hind_error *err)
{
	while (!has_ended(session)) {
		TRY(wait_for_news(session, err));
		TRY(serve_timer(session, true, err));
		TRY(serve_signals(session, true, err));
		TRY(collect_round(&session->collector, true, err));
		TRY(trigger_follow_ifuncs(&session->trigger, err));
	}
	evlist_disable(&session->evlist);
	TRY(serve_timer(session, false, err));
	TRY(serve_signals(session, false, err));
	if (session->plan->aux_mode == AUX_MODE_SNAPSHOT && !session->result->trigger_reached)
		TRY(take_snapshot(session, false, err));
	TRY(collect_round(&session->collector, false, err));
	return write_held_snapshots(&session->collector, err);
}

static void wait_for_copies(struct live_session *session)
{
	struct hind_error err;
	if (build_ids_finish(&session->build_ids, &err))
		advise(session->plan->adviser, ADVICE_WARNING, "%s", err.message);
}

static void warn_of_unseen_calls(const struct live_session *session)
{
	const struct plan *plan = session->plan;
	if ((session->trigger.watches_part || session->timer.watches_part) &&
	    (times_calls(session) || !session->result->trigger_reached))
		advise(plan->adviser, ADVICE_WARNING,
		       "not all the code of %s could be watched, so calls may have been missed; use "
		       "--translate",
		       plan->request->trigger);
	if (session->timer.losses)
		advise(plan->adviser, ADVICE_WARNING,
		       "calls of %s came faster than they could be timed, so some were missed; raise "
		       "the buffer with -m, or use --translate",
		       plan->request->trigger);
}

static int run(struct live_session *session, struct hind_error *err)
{
	char *const *command = session->plan->request->command;
	const struct event *aux = plan_aux_event(session->plan);
	TRY(take_signals(session, err));
	struct workload_setup setup = { .mask = session->callers_mask,
					.ignores_sigchld = session->options->ignores_sigchld,
					.spare_stdout = !strcmp(session->options->output, "-"),
					.flag = aux ? aux->unit->workload_flag : NULL };
	if (command[0])
		TRY(workload_prepare(command, &setup, err, &session->workload));
	TRY(open_events(session, err));
	TRY(list_waits(session, err));
	TRY(start_file(session, err));
	TRY(start_target(session, err));

	int status = serve(session, err);
	int finished = perf_writer_finish(session->preamble.writer, status ? NULL : err);
	wait_for_copies(session);
	return status ? status : finished;
}

int hardware_record(struct plan *plan, const struct hardware_options *options,
		    struct hind_error *err, struct hardware_result *result)
{
	*result = (struct hardware_result){
		.slow_calls = { .slower_than_ns = plan->request->slower_than_ns,
				.keep = plan->request->keep },
	};
	AUTO_FREE struct live_session *session = calloc(1, sizeof(*session));
	if (!session)
		return fail_memory(err);
	*session = (struct live_session){ .plan = plan, .options = options, .result = result };
	int status = run(session, err);

	warn_of_unseen_calls(session);
	result->trigger_found = session->trigger.found;
	trigger_close(&session->trigger);
	call_timer_close(&session->timer);
	collector_free(&session->collector);
	build_ids_free(&session->build_ids);
	preamble_free(&session->preamble);
	destination_close(&session->destination);
	evlist_close(&session->evlist);
	/* The file is complete by now, so the user can safely interrupt the wait. */
	give_back_signals(session);
	bool outlived_tasks = session->workload.pid && !session->deadline;
	workload_end(&session->workload);
	result->wait_status = outlived_tasks ? 0 : session->workload.wait_status;
	return status;
}
