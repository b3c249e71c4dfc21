#include "record/software/snapshots.h"

#include "record/software/window.h"

enum {
	SNAPSHOTS_OF_ENDED_THREADS = 8,
	/* What the windows' sideband may take, besides the code that is mapped now. */
	BASIC_BUDGET = 32 << 20,
	BUDGET_IN_SNAPSHOTS = 16,
	LEAST_GROWTH_TO_TIDY = 1 << 20,
};

struct snapshot {
	uint64_t rank;
	window_list windows;
	bool is_written; /* then only its rank is left */
};

struct snapshots {
	struct backlog backlog;
	uint64_t tidy_size; /* of the backlog, when it was last tidied */

	/* The threads that have ended since a snapshot was last written, oldest first. */
	window_list ended;
	size_t first_ended;
	uint64_t ended_size;

	VEC(struct snapshot) held;
	struct snapshot taking;
};

int snapshots_open(struct trace_file *file, struct hind_error *err)
{
	file->snapshots = calloc(1, sizeof(*file->snapshots));
	if (!file->snapshots)
		return fail_memory(err);
	file->backlog = &file->snapshots->backlog;
	file->backlog->file = file;
	return 0;
}

static void compact_ended(struct snapshots *snapshots)
{
	window_list *ended = &snapshots->ended;
	ended->count -= snapshots->first_ended;
	if (ended->count)
		memmove(ended->items, ended->items + snapshots->first_ended,
			ended->count * sizeof(struct window *));
	snapshots->first_ended = 0;
}

static void release_ended(struct snapshots *snapshots)
{
	compact_ended(snapshots);
	windows_release(&snapshots->ended);
	snapshots->ended_size = 0;
}

void snapshots_close(struct trace_file *file)
{
	struct snapshots *snapshots = file->snapshots;
	if (!snapshots)
		return;
	release_ended(snapshots);
	vec_for_each(snapshot, &snapshots->held)
		windows_release(&snapshot->windows);
	vec_free(&snapshots->held);
	windows_release(&snapshots->taking.windows);
	backlog_free(&snapshots->backlog);
	free(snapshots);
}

static uint64_t budget_of(const struct trace_file *file)
{
	return BASIC_BUDGET + BUDGET_IN_SNAPSHOTS * file->snapshot_size;
}

/* The start of the last @length of time up to @end. */
static uint64_t before(uint64_t end, uint64_t length)
{
	return end - min_u64(end, length);
}

static void need_windows(struct backlog *backlog, const window_list *windows)
{
	vec_for_each(window, windows)
		backlog_need(backlog, (*window)->thread, &(*window)->active, 0);
}

static bool is_too_old(const struct backlog *backlog, const struct window *ended, uint64_t length)
{
	return vec_last(&ended->active)->until < before(backlog->newest, length);
}

/* What is needed if no window but those of snapshots is longer than @length of time. */
static void need_all(struct snapshots *snapshots, uint64_t length)
{
	struct backlog *backlog = &snapshots->backlog;
	need_windows(backlog, &snapshots->taking.windows);
	vec_for_each(snapshot, &snapshots->held)
		need_windows(backlog, &snapshot->windows);
	vec_for_each(entry, &snapshots->ended) {
		const struct window *window = *entry;
		if (!is_too_old(backlog, window, length))
			backlog_need(backlog, window->thread, &window->active,
				     before(vec_last(&window->active)->until, length));
	}
	vec_for_each(entry, &backlog->threads) {
		struct held_thread *thread = *entry;
		if (!thread->is_tracing)
			continue;
		if (thread->active.count)
			backlog_need(backlog, thread, &thread->active,
				     before(vec_last(&thread->active)->until, length));
		struct period future = { .from = thread->next_from,
					 .until = FOR_EVER,
					 .last_serial = UINT64_MAX };
		backlog_need(backlog, thread, &(period_list){ .items = &future, .count = 1 },
			     before(thread->process->newest, length));
	}
}

static uint64_t measure(struct snapshots *snapshots, uint64_t length)
{
	need_all(snapshots, length);
	return backlog_measure_needed(&snapshots->backlog);
}

/* A living thread's packets are not ours to touch now, so they are cut when they are next seen. */
static void shorten_living(struct held_thread *thread, uint64_t length)
{
	uint64_t from = thread->active.count ? before(vec_last(&thread->active)->until, length) : 0;
	if (from && from > thread->active.items[0].from) {
		periods_drop_before(&thread->active, from);
		thread->valid_from = max_u64(thread->valid_from, from);
	}
	if (thread->next_from < before(thread->process->newest, length)) {
		thread->next_from = before(thread->process->newest, length);
		thread->is_next_forced = true;
	}
}

/* Returns whether anything is left. One that a snapshot shares costs nothing more. */
static bool shorten_ended(const struct backlog *backlog, struct window *window, uint64_t length)
{
	if (is_too_old(backlog, window, length))
		return false;
	uint64_t from = before(vec_last(&window->active)->until, length);
	if (window->references == 1 && from > window->active.items[0].from)
		periods_drop_before(&window->active,
				    packets_cut(&window->packets, &window->offset, UINT64_MAX, from,
						window->end_tsc));
	return window->active.count;
}

static void shorten_windows(struct snapshots *snapshots, uint64_t length)
{
	vec_for_each(thread, &snapshots->backlog.threads)
		if ((*thread)->is_tracing)
			shorten_living(*thread, length);
	size_t count = 0;
	snapshots->ended_size = 0;
	vec_for_each(entry, &snapshots->ended) {
		struct window *window = *entry;
		if (shorten_ended(&snapshots->backlog, window, length)) {
			snapshots->ended.items[count++] = window;
			snapshots->ended_size += window->packets.size;
		} else {
			window_release(window);
		}
	}
	snapshots->ended.count = count;
}

/* A few bytes of trace can need a page of code, so the size of the windows does not bound their
 * sideband. Over the budget, all are cut to one length of time. That spares a thread which has long
 * been asleep, and whose old window needs little. */
static void keep_to_budget(struct trace_file *file)
{
	struct snapshots *snapshots = file->snapshots;
	uint64_t budget = budget_of(file);
	if (snapshots->backlog.size <= budget)
		return;
	uint64_t limit = measure(snapshots, 0) + budget;
	if (measure(snapshots, FOR_EVER) <= limit)
		return;
	/* The longest power of two that fits. */
	unsigned fits = 0, too_long = 64;
	while (fits + 1 < too_long) {
		unsigned middle = (fits + too_long) / 2;
		if (measure(snapshots, 1ULL << middle) <= limit)
			fits = middle;
		else
			too_long = middle;
	}
	shorten_windows(snapshots, 1ULL << fits);
}

void snapshots_tidy(struct trace_file *file)
{
	struct snapshots *snapshots = file->snapshots;
	if (snapshots->backlog.size <
	    snapshots->tidy_size + max_u64(snapshots->tidy_size / 4, LEAST_GROWTH_TO_TIDY))
		return;
	compact_ended(snapshots);
	keep_to_budget(file);
	need_all(snapshots, FOR_EVER);
	backlog_drop_unneeded(&snapshots->backlog);
	snapshots->tidy_size = snapshots->backlog.size;
}

static void note_new_packets(struct trace_file *file, struct thread_trace *trace)
{
	struct held_thread *thread = trace->held;
	uint64_t size = trace->offset + trace->encoder.out.size, now = trace->encoder.now;
	if (size == thread->noted_size)
		return;
	thread->noted_size = size;
	if (thread->is_next_forced)
		thread->valid_from = max_u64(thread->valid_from, thread->next_from);
	backlog_note_activity(
		file->backlog, thread,
		(struct period){ .from = min_u64(thread->next_from, now), .until = now });
	thread->next_from = max_u64(thread->next_from, now);
	thread->is_next_forced = false;
}

/* Brings the window up to date, and cuts it to its size if it has more than @most bytes. */
static void update_window(struct trace_file *file, struct thread_trace *trace, uint64_t most)
{
	struct held_thread *thread = trace->held;
	struct pt_encoder *encoder = &trace->encoder;
	note_new_packets(file, trace);
	if (!thread->valid_from && encoder->out.size <= most)
		return;
	uint64_t start = packets_cut(&encoder->out, &trace->offset, file->snapshot_size,
				     thread->valid_from, encoder->now);
	if (start != FOR_EVER) {
		periods_drop_before(&thread->active, start);
		thread->valid_from = 0;
		return;
	}
	periods_drop_before(&thread->active, encoder->now);
	thread->valid_from = max_u64(thread->valid_from, 1);
	encoder->until_psb = 0;
}

void snapshots_bound(struct trace_file *file, struct thread_trace *trace)
{
	trace->held->batch_serial = file->backlog->serials;
	update_window(file, trace, 2 * file->snapshot_size);
	/* A window can only be cut at a PSB, and a quiet thread's are far apart in time. */
	if (trace->held->noted_drops != file->backlog->drops &&
	    file->backlog->size > budget_of(file) / 4)
		trace->encoder.until_psb = 0;
	trace->held->noted_drops = file->backlog->drops;
}

void snapshots_idle(struct trace_file *file, struct thread_trace *trace, uint64_t tsc)
{
	note_new_packets(file, trace);
	trace->held->next_from = max_u64(trace->held->next_from, tsc);
}

/* NULL if it did not add one. */
static struct window *add_window(struct trace_file *file, window_list *windows,
				 struct thread_trace *trace, bool take)
{
	update_window(file, trace, file->snapshot_size);
	if (!trace->held->active.count)
		return NULL;
	struct window *window = vec_reserve(windows, 1) ? window_create(trace, take) : NULL;
	if (window)
		windows->items[windows->count++] = window;
	file->out_of_memory |= !window;
	return window;
}

/* Threads that have ended share their room, so that memory stays bounded however many there are. */
void snapshots_end_thread(struct trace_file *file, struct thread_trace *trace)
{
	struct snapshots *snapshots = file->snapshots;
	struct window *window = add_window(file, &snapshots->ended, trace, true);
	trace->held->is_tracing = false;
	snapshots->ended_size += window ? window->packets.size : 0;
	while (snapshots->ended_size > SNAPSHOTS_OF_ENDED_THREADS * file->snapshot_size &&
	       snapshots->first_ended + 1 < snapshots->ended.count) {
		struct window *oldest = snapshots->ended.items[snapshots->first_ended++];
		snapshots->ended_size -= oldest->packets.size;
		window_release(oldest);
	}
	if (snapshots->first_ended > snapshots->ended.count / 2)
		compact_ended(snapshots);
}

/* The one that must go for another to be held, or NULL if there is room. */
static struct snapshot *least_held(const struct trace_file *file)
{
	struct snapshot *least = NULL;
	if (file->snapshots->held.count < max_u64(file->options->keep, 1))
		return NULL;
	vec_for_each(snapshot, &file->snapshots->held)
		if (!least || snapshot->rank < least->rank)
			least = snapshot;
	return least;
}

bool trace_file_begin_snapshot(struct trace_file *file, uint64_t rank)
{
	const struct snapshot *least = least_held(file);
	if (least && least->rank >= rank)
		return false;
	file->snapshots->taking.rank = rank;
	return true;
}

void trace_file_add_to_snapshot(struct trace_file *file, struct thread_trace *trace)
{
	struct snapshot *taking = &file->snapshots->taking;
	file->out_of_memory |= trace->encoder.out.failed;
	if (trace->held)
		add_window(file, &taking->windows, trace, taking->rank == SNAPSHOT_NOW);
	if (taking->rank == SNAPSHOT_NOW)
		trace->encoder.until_psb = 0;
}

bool thread_trace_reaches(const struct thread_trace *trace, uint64_t tsc)
{
	const struct held_thread *thread = trace->held;
	/* Then it is all there is, or goes on from a snapshot that has been written. */
	if (trace->offset <= thread->written_size)
		return true;
	return thread->active.count && thread->active.items[0].from <= tsc;
}

static void share_windows(struct trace_file *file, const window_list *windows, window_list *with)
{
	vec_for_each(window, windows) {
		if (vec_push(with, *window))
			(*window)->references++;
		else
			file->out_of_memory = true;
	}
}

/* Together with the one that is being taken, if any. */
void snapshots_write_held(struct trace_file *file)
{
	window_list *all = &file->snapshots->taking.windows;
	vec_for_each(snapshot, &file->snapshots->held) {
		share_windows(file, &snapshot->windows, all);
		windows_release(&snapshot->windows);
		file->result->snapshots += !snapshot->is_written;
		snapshot->is_written = true;
	}
	windows_write(file, all);
	windows_release(all);
}

void trace_file_end_snapshot(struct trace_file *file)
{
	struct snapshots *snapshots = file->snapshots;
	compact_ended(snapshots);
	share_windows(file, &snapshots->ended, &snapshots->taking.windows);
	if (snapshots->taking.rank == SNAPSHOT_NOW) {
		release_ended(snapshots);
		snapshots_write_held(file);
		file->result->snapshots++;
		trace_file_flush(file);
		return;
	}
	struct snapshot *least = least_held(file);
	if (least) {
		windows_release(&least->windows);
		*least = snapshots->taking;
	} else if (!vec_push(&snapshots->held, snapshots->taking)) {
		windows_release(&snapshots->taking.windows);
		file->out_of_memory = true;
	}
	snapshots->taking = (struct snapshot){ 0 };
}
