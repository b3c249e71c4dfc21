#include "profile/last.h"

#include "profile/last/latest_thread.h"
#include "profile/waits/roles.h"
#include "recording/thread_filter.h"

enum {
	FIRST_HISTORY = 128 << 10,
	HISTORY_GROWTH = 8,
	/* Code with no lines would otherwise be read to its start. */
	LONGEST_USUAL_HISTORY = 1 << 20,
	HISTORY_PER_STEP = 64,
};

struct last_search {
	const struct recording *recording;
	const struct last_options *options;
	struct last_moment *moment;
	struct stop_request request; /* that was tried last */
};

/* 1 if the trace has such a stop. @death and @signal may be NULL. */
static int try_stop(struct last_search *search, const struct thread *thread,
		    const struct death *death, const struct noted_signal *signal,
		    struct hind_error *err)
{
	const struct last_options *options = search->options;
	struct last_moment *moment = search->moment;
	bool before_handler = signal && signal != &death->fatal;

	search->request =
		(struct stop_request){ .thread = thread,
				       .time = before_handler ? signal->time : options->time,
				       .before_handler = before_handler,
				       .in_user_mode = death && options->time == END_OF_TIME,
				       .depth = options->depth,
				       .history_bytes = FIRST_HISTORY,
				       .progress = options->progress };
	TRY(stop_find(search->recording, &search->request, err, &moment->stop));
	if (!moment->stop.frames.count || (before_handler && !moment->stop.never_goes_on))
		return 0;

	moment->thread = thread;
	moment->death = death;
	moment->ends_before_death = death && !before_handler && options->time == END_OF_TIME &&
				    (death->is_past_trace ||
				     (signal && moment->stop.time + CLOCK_SLACK_NS < signal->time));
	moment->signal = moment->ends_before_death ? NULL : signal;
	return 1;
}

static int try_signal(struct last_search *search, const struct death *death,
		      const struct noted_signal *signal, struct hind_error *err)
{
	const struct recording *recording = search->recording;
	const struct last_options *options = search->options;
	const struct thread *thread = system_thread(recording->system, signal->tid, signal->time);
	bool stops_there =
		options->time == END_OF_TIME && (!options->at_end || signal == &death->fatal);

	if (signal->tid == -1 || thread->tid != signal->tid ||
	    !filter_accepts_thread_at(recording, options->history.filter, thread, signal->time))
		return 0;
	return try_stop(search, thread, death, stops_there ? signal : NULL, err);
}

/* @pid is as for latest_thread(). */
static int try_latest(struct last_search *search, int32_t pid, struct hind_error *err)
{
	const struct last_options *options = search->options;
	const struct thread *thread;
	TRY(latest_thread(search->recording, options->history.filter, pid, options->time, err,
			  &thread));
	if (!thread)
		return 0;

	size_t count;
	const struct death *deaths = perf_file_deaths(search->recording->file, &count);
	while (count && deaths[count - 1].pid != thread->pid)
		count--;
	const struct death *death =
		count && deaths[count - 1].fatal.number ? &deaths[count - 1] : NULL;
	bool is_killed = death && death->fatal.tid == -1 && options->time == END_OF_TIME;
	return try_stop(search, thread, death, is_killed ? &death->fatal : NULL, err);
}

static int try_death(struct last_search *search, const struct death *death, struct hind_error *err)
{
	/* Without a stop at its signal, nothing shows whether a handler was left long ago. */
	bool tries_handlers = search->options->time == END_OF_TIME && !search->options->at_end;
	int found = 0;

	for (size_t i = 0; tries_handlers && i < death->handled_count && !found; i++)
		found = try_signal(search, death, &death->handled[i], err);
	found = found ? found : try_signal(search, death, &death->fatal, err);
	for (size_t i = 0; !tries_handlers && i < death->handled_count && !found; i++)
		found = try_signal(search, death, &death->handled[i], err);
	search->moment->has_crashed = found > 0;
	return found || !death->fatal.number ? found : try_latest(search, death->pid, err);
}

/* @thread was the last to run in an emulated machine. */
static int try_panic(struct last_search *search, const struct thread *thread,
		     struct hind_error *err)
{
	enum { MOST_FRAMES_IN_PANIC = 32 };
	struct last_moment *moment = search->moment;
	struct stop_request request = { .thread = thread,
					.time = END_OF_TIME,
					.depth = MOST_FRAMES_IN_PANIC,
					.progress = search->options->progress };

	TRY(stop_find(search->recording, &request, err, &moment->stop));
	vec_for_each(frame, &moment->stop.frames)
		moment->has_panicked |= frame->function &&
					!strcmp(frame->function->name, "panic") &&
					function_is_in_kernel(frame->function);
	moment->has_crashed = moment->has_panicked;
	return moment->has_panicked ? try_stop(search, thread, NULL, NULL, err) : 0;
}

enum death_rank { DIED_OF_KILL, DIED_OF_CORE_SIGNAL, DIED_OF_FAULT };

static enum death_rank rank_of(const struct death *death)
{
	for (size_t i = 0; i < death->handled_count; i++)
		if (signal_is_fault(&death->handled[i]))
			return DIED_OF_FAULT;
	return signal_is_fault(&death->fatal) ? DIED_OF_FAULT
	       : signal_dumps_core(death->fatal.number) || death->handled_count
		       ? DIED_OF_CORE_SIGNAL
		       : DIED_OF_KILL;
}

/* A panic; or the first crash, since later ones often follow from it; or else the last kill. A
 * pipeline's SIGPIPE is no mishap. */
static int choose_stop(struct last_search *search, struct hind_error *err)
{
	size_t count;
	const struct recording *recording = search->recording;
	const struct death *deaths = perf_file_deaths(recording->file, &count);
	const struct thread *last_in_guest = NULL;

	if (recording->trace.traces_kernel && recording_is_emulated(recording) &&
	    search->options->time == END_OF_TIME)
		TRY(latest_thread(recording, search->options->history.filter, ANY_PROCESS_OR_IDLE,
				  END_OF_TIME, err, &last_in_guest));
	int found = last_in_guest ? try_panic(search, last_in_guest, err) : 0;

	for (int rank = DIED_OF_FAULT; rank >= DIED_OF_KILL; rank--) {
		for (size_t i = 0; i < count && !found; i++) {
			const struct death *death =
				&deaths[rank == DIED_OF_KILL ? count - 1 - i : i];
			if ((int)rank_of(death) == rank && death->fatal.number != SIGPIPE)
				found = try_death(search, death, err);
		}
	}
	/* Neither idleness nor the recorder's own process says how the program ended. */
	if (!found && last_in_guest && last_in_guest->pid <= GUEST_INIT_PID)
		found = try_latest(search, DESCENDANTS_OF_INIT, err);
	return found ? found : try_latest(search, ANY_PROCESS, err);
}

static int read_history(struct last_search *search, struct hind_error *err)
{
	struct last_moment *moment = search->moment;
	struct history_options options = search->options->history;
	uint64_t steps = min_u64(max_u64(options.call_count, options.line_count), UINT32_MAX);

	options.adds_stop =
		moment->stop.kind == STOP_INTERRUPTED && search->options->time == END_OF_TIME;
	options.most_bytes = options.dsos || options.functions
				     ? UINT64_MAX
				     : max_u64(LONGEST_USUAL_HISTORY, steps * HISTORY_PER_STEP);
	for (uint64_t bytes_read = 0;;) {
		moment->stop.bytes_read += bytes_read;
		named_places_free(&moment->places);
		moment->places =
			(struct named_places){ .functions = moment->stop.profile.functions };
		TRY(history_read(search->recording, &moment->stop, &options, &moment->places, err,
				 &moment->history));
		if (!moment->history.is_cut_short || moment->stop.has_all_parts ||
		    search->request.history_bytes >=
			    min_u64(options.most_bytes, search->recording->streams.size))
			return 0;

		bytes_read = moment->stop.bytes_read;
		search->request.history_bytes *= HISTORY_GROWTH;
		TRY(stop_find(search->recording, &search->request, err, &moment->stop));
		if (!moment->stop.frames.count)
			return fail(
				err, HIND_ERR_FORMAT,
				"%s gave other calls when it was read again; if it is being written, "
				"wait until that ends",
				search->recording->name);
	}
}

/* False when out of memory. */
static bool add_frame(struct last_moment *moment, struct stop_frame frame)
{
	uint64_t ip = frame.ip - (frame.place == AT_RETURN_ADDRESS);
	const struct mapping *mapping =
		frame.place == AT_UNKNOWN_IP ? NULL : space_find(&moment->history.space, ip);
	const struct named_place *place = named_place_at(&moment->places, mapping, ip);

	if (place && frame.place != AT_UNKNOWN_IP)
		frame.function = place->function;
	return place &&
	       vec_push(&moment->frames, (struct last_frame){ .at = frame, .place = place });
}

static bool list_frames(struct last_moment *moment, size_t depth)
{
	const struct history *history = &moment->history;
	struct stop_frame top = moment->stop.frames.items[0];
	if (top.place == AT_UNKNOWN_IP)
		top = (struct stop_frame){ .ip = history->next_ip, .place = AT_INSTRUCTION };

	const struct mapping *mapping = space_find(&history->space, top.ip);
	bool is_call =
		history->last_class == INSN_CALL || history->last_class == INSN_INDIRECT_CALL;
	bool added = add_frame(moment, top);
	moment->is_nowhere = !(mapping && mapping->executable) && top.ip == history->next_ip &&
			     !insn_is_far(history->last_class);
	if (moment->is_nowhere && !is_call)
		added &= add_frame(moment, (struct stop_frame){ .ip = history->last_ip,
								.place = AT_INSTRUCTION });
	for (size_t i = 1; i < moment->stop.frames.count && added; i++)
		added = add_frame(moment, moment->stop.frames.items[i]);

	moment->is_cut = depth && moment->frames.count + !moment->stop.is_complete > depth;
	if (moment->is_cut)
		moment->frames.count = depth;
	return added;
}

int last_moment_find(const struct recording *recording, const struct last_options *options,
		     struct hind_error *err, struct last_moment *out)
{
	struct last_search search = { .recording = recording, .options = options, .moment = out };
	int found = choose_stop(&search, err);
	TRY(found);
	if (!found)
		return fail(err, HIND_ERR_FORMAT,
			    "%s has no code that could be followed for such a thread and time; "
			    "hindtrace info lists its threads, its times and its missing files",
			    recording->name);

	TRY(read_history(&search, err));
	if (!list_frames(out, options->depth))
		return fail_memory(err);
	uint64_t until;
	out->comm = system_comm(recording->system, out->thread,
				out->stop.time ? out->stop.time : END_OF_TIME, &until);
	TRY(function_set_finish(out->places.functions, err));
	return image_set_check(recording->images, err);
}

void last_moment_free(struct last_moment *moment)
{
	vec_free(&moment->frames);
	history_free(&moment->history);
	named_places_free(&moment->places);
	stop_free(&moment->stop);
}
