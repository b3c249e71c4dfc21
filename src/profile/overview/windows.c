#include "profile/overview/state.h"

struct window_reader {
	struct part_replay replay;
	struct time_window window;
	bool started;
	box_list *out;
};

bool window_has_track(const struct time_window *window, const struct overview_track *track)
{
	const struct track_summary *summary = &track->summary;
	return !window->filter ||
	       filter_accepts_thread(window->filter, -1, summary->thread->tid, "");
}

static bool overlaps(const struct time_window *window, uint64_t start, uint64_t length)
{
	return start <= window->to && start + length >= window->from;
}

static struct hind_box box_on(const struct overview_track *track, enum hind_box_type type,
			      uint64_t start, uint64_t length)
{
	return (struct hind_box){ .time = start,
				  .duration = length,
				  .count = 1,
				  .pid = track->summary.thread->pid,
				  .tid = track->summary.thread->tid,
				  .cpu = track->summary.cpu,
				  .type = type };
}

struct hind_box box_of_call(const struct overview_track *track, const struct kept_call *call)
{
	struct hind_box box = box_on(track, HIND_BOX_CALL, call->start, call->length);

	box.recorder_time = call->recorder;
	box.id = call->id;
	box.first_instruction = call->first_instruction;
	box.instructions = call->instructions;
	box.function = call->function->name;
	box.dso = call->function->dso;
	box.depth = call->depth;
	box.flags = call->flags;
	return box;
}

/* These four leave out what does not overlap the window, and give false when out of memory. */

static bool add_short_calls(const struct time_window *window, const struct overview_track *track,
			    struct short_calls calls, box_list *out)
{
	struct hind_box box = box_on(track, HIND_BOX_SHORT_CALLS, calls.start, calls.length);

	box.count = calls.count;
	box.depth = calls.depth;
	return !overlaps(window, calls.start, calls.length) || vec_push(out, box);
}

static bool add_call(const struct time_window *window, const struct overview_track *track,
		     const struct kept_call *call, box_list *out)
{
	if (call->length < window->resolution)
		return add_short_calls(window, track, short_calls_of(call), out);
	return !overlaps(window, call->start, call->length) ||
	       vec_push(out, box_of_call(track, call));
}

static bool add_pause(const struct time_window *window, const struct overview_track *track,
		      struct kept_stop pause, box_list *out)
{
	struct hind_box box = box_on(track, HIND_BOX_PAUSE, pause.start, pause.length);

	box.recorder_time = pause.detail;
	return pause.length < window->resolution || !overlaps(window, pause.start, pause.length) ||
	       vec_push(out, box);
}

static bool add_gaps(const struct time_window *window, const struct overview_track *track,
		     box_list *out)
{
	size_t first = out->count;

	for (size_t i = FIRST_ENDING_FROM(&track->gaps, window->from);
	     i < track->gaps.count && track->gaps.items[i].start <= window->to; i++) {
		const struct kept_stop *gap = &track->gaps.items[i];
		struct hind_box box = box_on(track, HIND_BOX_GAP, gap->start, gap->length);
		struct hind_box *last = out->count > first ? vec_last(out) : NULL;
		box.flags = gap->detail;
		if (last && gap->start + gap->length - last->time < window->resolution) {
			last->duration = gap->start + gap->length - last->time;
			last->count++;
		} else if (!vec_push(out, box)) {
			return false;
		}
	}
	return true;
}

static bool add_scale(const struct time_window *window, const struct overview_track *track,
		      unsigned number, box_list *out)
{
	const kept_calls *calls = &track->scales.items[number].calls;
	const kept_stops *pauses = &track->scales.items[number].pauses;
	uint64_t last_start = add_saturating(window->to, 2 * scale_length(number));

	for (size_t i = FIRST_ENDING_FROM(calls, window->from);
	     i < calls->count && calls->items[i].start <= last_start; i++)
		if (!add_call(window, track, &calls->items[i], out))
			return false;
	for (size_t i = FIRST_ENDING_FROM(pauses, window->from);
	     i < pauses->count && pauses->items[i].start <= window->to; i++)
		if (!add_pause(window, track, pauses->items[i], out))
			return false;
	return true;
}

static bool list_track(const struct overview *overview, const struct time_window *window,
		       const struct overview_track *track, box_list *out)
{
	unsigned scale = scale_of(window->resolution);
	density shorter = { 0 };
	bool fits =
		add_gaps(window, track, out) &&
		track_density(track, overview->finest, scale, window->from, window->to, &shorter);

	vec_for_each(calls, &shorter)
		fits = fits && add_short_calls(window, track, *calls, out);
	vec_free(&shorter);
	for (; fits && scale < track->scales.count; scale++)
		fits = add_scale(window, track, scale, out);
	return fits;
}

int overview_list(const struct overview *overview, const struct time_window *window,
		  struct hind_error *err, box_list *out)
{
	struct time_window rounded = *window;

	rounded.resolution = scale_length(scale_of(window->resolution));
	vec_for_each(track, &overview->tracks)
		if (window_has_track(window, *track) &&
		    !list_track(overview, &rounded, *track, out))
			return fail_memory(err);
	return 0;
}

/* NULL if it is not wanted. */
static const struct overview_track *track_in(const struct window_reader *reader,
					     const struct thread *thread, int32_t cpu)
{
	const struct overview_track *track =
		overview_track_of(reader->replay.overview, thread, cpu);
	return track && part_replay_is_inside(&reader->replay) &&
			       window_has_track(&reader->window, track)
		       ? track
		       : NULL;
}

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	struct window_reader *reader = context;
	struct part_replay *replay = &reader->replay;
	const struct overview_track *track = track_in(reader, call->thread, call->cpu);
	if (!track || !part_replay_has_call(replay, call))
		return 0;

	struct kept_call kept = kept_call_of(call, path_depth(&replay->depths, tree, call->path),
					     replay->call_filter.timeless);
	return add_call(&reader->window, track, &kept, reader->out) ? 0 : fail_memory(err);
}

static int take_span(void *context, const struct stitched_span *span, struct hind_error *err)
{
	struct window_reader *reader = context;
	const struct overview_track *track = track_in(reader, span->thread, span->cpu);

	for (size_t i = 0; track && i < stitched_short_count(span); i++) {
		struct short_calls calls =
			stitched_short_calls(span, i, reader->replay.call_filter.timeless);
		calls.depth = path_depth(&reader->replay.depths, span->tree, calls.path);
		if (!add_short_calls(&reader->window, track, calls, reader->out))
			return fail_memory(err);
	}
	return 0;
}

static int take_pause(void *context, const struct call_pause *pause, struct hind_error *err)
{
	struct window_reader *reader = context;
	const struct overview_track *track = track_in(reader, pause->thread, pause->cpu);

	return !track || add_pause(&reader->window, track, kept_pause_of(pause), reader->out)
		       ? 0
		       : fail_memory(err);
}

int window_reader_open(const struct overview *overview, const struct time_window *window,
		       struct hind_error *err, struct window_reader **out)
{
	struct window_reader *reader = calloc(1, sizeof(*reader));
	if (!reader)
		return fail_memory(err);

	reader->window = *window;
	reader->window.resolution = scale_length(scale_of(window->resolution));
	reader->replay = (struct part_replay){ .overview = overview,
					       .sink = { .call = take_call,
							 .span = take_span,
							 .pause = take_pause,
							 .context = reader },
					       .from = window->from,
					       .to = window->to,
					       .shortest = reader->window.resolution,
					       .progress = window->progress };
	*out = reader;
	return 0;
}

/* What decoding does not give. */
static bool list_known(const struct time_window *window, const struct overview_track *track,
		       box_list *out)
{
	for (size_t i = FIRST_ENDING_FROM(&track->crossing, window->from);
	     i < track->crossing.count; i++)
		if (!add_call(window, track, &track->crossing.items[i], out))
			return false;
	return add_gaps(window, track, out);
}

int window_reader_next(struct window_reader *reader, struct hind_error *err, box_list *out)
{
	const struct overview *overview = reader->replay.overview;
	const struct time_window *window = &reader->window;

	reader->out = out;
	if (reader->started)
		return part_replay_step(&reader->replay, err);
	reader->started = true;
	if (window->resolution >= overview_shortest(overview))
		return overview_list(overview, window, err, out);

	vec_for_each(track, &overview->tracks)
		if (window_has_track(window, *track) && !list_known(window, *track, out))
			return fail_memory(err);
	return part_replay_want_window(&reader->replay, window) ? 1 : fail_memory(err);
}

void window_reader_close(struct window_reader *reader)
{
	if (reader)
		part_replay_free(&reader->replay);
	free(reader);
}
