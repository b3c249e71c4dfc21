#include "record/software/deaths.h"

#include <sys/wait.h>

#include "record/software/sideband.h"

enum { MOST_DEATHS = 1024, MOST_OPEN_HANDLERS = 256 };

struct noted_signal signal_of_info(int32_t tid, int32_t number, int32_t code, uint64_t detail,
				   uint64_t tsc)
{
	struct noted_signal signal = { .tid = tid, .number = number, .code = code, .time = tsc };
	if (signal_has_address(&signal))
		signal.address = detail;
	if (code == SI_USER || code == SI_TKILL || code == SI_QUEUE)
		signal.sender = (int32_t)detail;
	return signal;
}

#define remove_at(vec, index)                                       \
	memmove((vec)->items + (index), (vec)->items + (index) + 1, \
		(--(vec)->count - (index)) * sizeof(*(vec)->items))

/* Handlers */

void deaths_see_handler(struct death_log *log, struct open_handler handler)
{
	/* One whose frame is used again was left by a longjmp. */
	for (size_t i = log->handlers.count; handler.frame && i--;)
		if (log->handlers.items[i].frame == handler.frame &&
		    log->handlers.items[i].signal.tid == handler.signal.tid)
			remove_at(&log->handlers, i);
	if (log->handlers.count == MOST_OPEN_HANDLERS)
		remove_at(&log->handlers, 0);
	log->failed |= !vec_push(&log->handlers, handler);
}

void deaths_see_handler_end(struct death_log *log, int32_t tid, uint64_t frame, uint64_t top_word)
{
	const struct open_handler *all = log->handlers.items;
	size_t at = log->handlers.count;
	while (at-- && (all[at].signal.tid != tid || all[at].state != HANDLER_RUNS ||
			all[at].frame != frame))
		continue;
	if (at == SIZE_MAX)
		return;

	struct open_handler ended = all[at];
	remove_at(&log->handlers, at);
	if (!signal_is_fault(&ended.signal))
		return;
	/* A call to address 0 has its return address on the stack already. */
	ended.state =
		frame && (top_word == ended.ip || !ended.ip) ? HANDLER_MADE_CALL : HANDLER_RETURNED;
	ended.frame = 0;
	for (size_t i = log->handlers.count; i--;) {
		if (all[i].state != ended.state || all[i].pid != ended.pid ||
		    (all[i].signal.tid != tid && ended.state != HANDLER_MADE_CALL))
			continue;
		/* One thread's reports may be read long after another's. */
		if (all[i].signal.time > ended.signal.time)
			return;
		remove_at(&log->handlers, i);
	}
	log->failed |= !vec_push(&log->handlers, ended);
}

/* @fatal is NULL for a process that exits. */
static bool may_be_cause(const struct open_handler *handler, int32_t pid,
			 const struct noted_signal *fatal)
{
	const struct noted_signal *taken = &handler->signal;

	if (handler->pid != pid || !signal_dumps_core(taken->number))
		return false;
	return handler->state != HANDLER_RETURNED ||
	       (fatal && fatal->number == taken->number &&
		(fatal->sender == pid ||
		 (fatal->tid == taken->tid && fatal->address == taken->address)));
}

/* Deaths */

static struct logged_death *find_death(const struct death_log *log, int32_t pid)
{
	for (size_t i = log->deaths.count; i--;)
		if (log->deaths.items[i].death.pid == pid && !log->deaths.items[i].is_closed)
			return &log->deaths.items[i];
	return NULL;
}

/* The oldest that is no crash goes, or else the latest crash. */
static void make_room(struct death_log *log)
{
	size_t at = 0;
	while (at + 1 < log->deaths.count &&
	       signal_dumps_core(log->deaths.items[at].death.fatal.number))
		at++;
	remove_at(&log->deaths, at);
}

/* NULL when out of memory. */
static struct death *death_of(struct death_log *log, int32_t pid)
{
	struct logged_death *known = find_death(log, pid);
	struct death death = { .pid = pid, .fatal = { .tid = -1, .code = SIGNAL_CODE_UNKNOWN } };
	if (known)
		return &known->death;
	if (log->deaths.count == MOST_DEATHS)
		make_room(log);
	if (vec_push(&log->deaths, (struct logged_death){ .death = death }))
		return &vec_last(&log->deaths)->death;
	log->failed = true;
	return NULL;
}

/* Of two threads that crash at once, the first stays. */
void deaths_see_fatal(struct death_log *log, int32_t pid, struct noted_signal signal)
{
	struct death *death = death_of(log, pid);
	if (death && (death->fatal.tid == -1 || signal.time < death->fatal.time))
		death->fatal = signal;
}

void deaths_see_survival(struct death_log *log, int32_t pid)
{
	const struct logged_death *known = find_death(log, pid);
	size_t at = known ? known - log->deaths.items : 0;
	if (known)
		remove_at(&log->deaths, at);
}

void deaths_see_exit(struct death_log *log, int32_t pid, uint8_t status)
{
	bool has_handler = false;
	vec_for_each(handler, &log->handlers)
		has_handler |= may_be_cause(handler, pid, NULL);

	struct death *death = status && has_handler ? death_of(log, pid) : NULL;
	if (death)
		death->exit_status = status;
}

void deaths_see_status(struct death_log *log, int32_t pid, int wait_status, bool is_past_trace)
{
	struct death *death = WIFSIGNALED(wait_status) ? death_of(log, pid) : NULL;
	if (!death || death->fatal.tid != -1)
		return;
	death->fatal.number = WTERMSIG(wait_status);
	death->is_past_trace |= is_past_trace;
}

void deaths_see_child(struct death_log *log, int32_t pid, int wait_status, uint64_t tsc)
{
	deaths_see_status(log, pid, wait_status, false);
	struct logged_death *known = WIFSIGNALED(wait_status) ? find_death(log, pid) : NULL;
	if (known)
		known->reaped_at = tsc;
}

/* Gives it the latest of its process's handlers. */
static void close_death(const struct death_log *log, struct logged_death *logged)
{
	struct death *death = &logged->death;

	logged->is_closed = true;
	vec_for_each(handler, &log->handlers) {
		if (!may_be_cause(handler, death->pid, &death->fatal))
			continue;
		if (death->handled_count == MOST_HANDLED_SIGNALS)
			memmove(death->handled, death->handled + 1,
				--death->handled_count * sizeof(*death->handled));
		death->handled[death->handled_count++] = handler->signal;
	}
}

void deaths_see_new_process(struct death_log *log, int32_t pid, uint64_t tsc)
{
	struct logged_death *earlier = find_death(log, pid);
	if (earlier && earlier->reaped_at <= tsc)
		close_death(log, earlier);
	for (size_t i = log->handlers.count; i--;)
		if (log->handlers.items[i].pid == pid)
			remove_at(&log->handlers, i);
}

static void convert_time(const struct perf_time_conv *clock, struct noted_signal *signal)
{
	if (signal->time)
		signal->time = perf_time_of_ticks(clock, signal->time);
}

void deaths_write(struct trace_file *file)
{
	struct perf_time_conv clock = processor_clock(&file->processor);
	struct software_result *result = file->result;

	vec_for_each(logged, &file->deaths.deaths) {
		struct death *death = &logged->death;
		if (!logged->is_closed)
			close_death(&file->deaths, logged);
		/* Then no snapshot is taken at the end. */
		death->is_past_trace |= result->trigger == TRIGGER_REACHED;
		convert_time(&clock, &death->fatal);
		for (size_t i = 0; i < death->handled_count; i++)
			convert_time(&clock, &death->handled[i]);
		perf_write_death(file->writer, file->events.list.items[TRACKING_EVENT].ids[0],
				 death);

		if (!signal_dumps_core(death->fatal.number) && !death->handled_count)
			continue;
		if (result->crash_count < COUNT_OF(result->crashes))
			result->crashes[result->crash_count] = *death;
		result->crash_count++;
	}
	file->out_of_memory |= file->deaths.failed;
}

void deaths_free(struct death_log *log)
{
	vec_free(&log->deaths);
	vec_free(&log->handlers);
}
