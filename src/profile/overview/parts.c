#include "profile/overview/state.h"

bool part_replay_want_window(struct part_replay *replay, const struct time_window *window)
{
	const struct overview *overview = replay->overview;
	size_t tracks = 0;

	if (!vec_extend_to(&replay->wanted, overview->parts.count))
		return false;
	vec_for_each(track, &overview->tracks) {
		if (!window_has_track(window, *track))
			continue;
		int32_t tid = (*track)->summary.thread->tid;
		replay->call_filter.has_tid = !tracks++ || (replay->call_filter.has_tid &&
							    replay->call_filter.tid == tid);
		replay->call_filter.tid = tid;
		vec_for_each(activity, &(*track)->activities)
			if (activity->first <= window->to && activity->last >= window->from)
				replay->wanted.items[activity->part] = true;
	}
	return true;
}

/* Having it makes a pass keep the paths that give depths, and fold them as it goes. */
static int forget_depths(void *context, const struct call_outline *outline, const uint32_t *kept,
			 struct hind_error *err)
{
	(void)outline;
	(void)kept;
	(void)err;
	((struct part_replay *)context)->depths.lengths.count = 0;
	return 0;
}

static void close_pass(struct part_replay *replay)
{
	stack_pass_close(replay->pass);
	replay->pass = NULL;
	profile_free(&replay->profile);
	replay->depths.lengths.count = 0;
}

/* For the wanted parts from `part` on that follow one another. */
static int open_pass(struct part_replay *replay, struct hind_error *err)
{
	const struct overview *overview = replay->overview;
	const struct trace_part *parts = overview->parts.items;

	replay->last_part = replay->part;
	while (replay->last_part + 1 < replay->wanted.count &&
	       replay->wanted.items[replay->last_part + 1])
		replay->last_part++;
	replay->call_filter.timeless = overview->call_filter.timeless;
	replay->call_filter.from = replay->from - min_u64(replay->from, overview->greatest_lag);
	replay->call_filter.to = replay->to;
	replay->call_filter.shortest = replay->shortest;
	replay->sink.call_filter = &replay->call_filter;
	replay->sink.fold = forget_depths;

	struct pass_options options = { .filter = overview->options.filter,
					.skips = SKIPS_ALL,
					.last_chunk_time = parts[replay->last_part].last_chunk_time,
					.progress = replay->progress };
	profile_init_from(&replay->profile, overview->options.settled);
	if (replay->part)
		options.start = profile_checkpoint_within(&replay->profile,
							  parts[replay->part - 1].last_step);
	return stack_pass_open(overview->recording, &options, &replay->sink, &replay->profile, err,
			       &replay->pass);
}

int part_replay_step(struct part_replay *replay, struct hind_error *err)
{
	const struct trace_part *parts = replay->overview->parts.items;

	if (!replay->pass) {
		while (replay->part < replay->wanted.count && !replay->wanted.items[replay->part])
			replay->part++;
		if (replay->part == replay->wanted.count)
			return 0;
		TRY(open_pass(replay, err));
	}
	int more = stack_pass_step(replay->pass, err);
	TRY(more);
	if (replay->depths.failed)
		return fail_memory(err);
	if (!more)
		replay->part = replay->last_part + 1;
	else if (stack_pass_steps(replay->pass) >= parts[replay->part].last_step)
		replay->part++;
	if (replay->part > replay->last_part)
		close_pass(replay);
	return 1;
}

bool part_replay_is_inside(const struct part_replay *replay)
{
	const struct trace_part *parts = replay->overview->parts.items;
	return !replay->part || stack_pass_steps(replay->pass) >= parts[replay->part - 1].last_step;
}

bool part_replay_has_call(const struct part_replay *replay, const struct call *call)
{
	return !replay->part || call->id > replay->overview->parts.items[replay->part - 1].last_id;
}

void part_replay_free(struct part_replay *replay)
{
	close_pass(replay);
	vec_free(&replay->wanted);
	vec_free(&replay->depths.lengths);
}
