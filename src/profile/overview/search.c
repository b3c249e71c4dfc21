#include "profile/overview/state.h"

struct searcher {
	struct part_replay replay;
	const struct call_search *search;
	struct hind_box nearest;
};

int overview_slowest(const struct overview *overview, const struct function *function,
		     struct hind_error *err, box_list *out)
{
	if (function->index >= overview->slowest.count)
		return 0;
	vec_for_each(slow, &overview->slowest.items[function->index])
		if (!vec_push(out, box_of_call(slow->track, &slow->call)))
			return fail_memory(err);
	return 0;
}

/* Whether @call lies past the place of @time and @id, in the direction of the search. */
static bool is_past(const struct call_search *search, const struct kept_call *call, uint64_t time,
		    uint64_t id)
{
	int order =
		call->start != time ? compare_u64(call->start, time) : compare_u64(call->id, id);
	return search->backwards ? order < 0 : order > 0;
}

static void consider(struct searcher *searcher, const struct overview_track *track,
		     const struct kept_call *call)
{
	const struct call_search *search = searcher->search;
	const struct hind_box *nearest = &searcher->nearest;
	uint64_t length = call->length - min_u64(call->length, call->recorder);

	if (call->function == search->function && length >= search->least &&
	    length <= search->most && is_past(search, call, search->time, search->id) &&
	    (!nearest->type || !is_past(search, call, nearest->time, nearest->id)))
		searcher->nearest = box_of_call(track, call);
}

static void consider_kept_calls(struct searcher *searcher)
{
	const struct overview *overview = searcher->replay.overview;

	vec_for_each(track, &overview->tracks) {
		vec_for_each(call, &(*track)->crossing)
			consider(searcher, *track, call);
		for (size_t scale = scale_of(searcher->search->least);
		     scale < (*track)->scales.count; scale++)
			vec_for_each(call, &(*track)->scales.items[scale].calls)
				consider(searcher, *track, call);
	}
}

/* Also true if the slowest calls are all that can match, and so decoding has nothing to add. */
static bool consider_slowest_calls(struct searcher *searcher)
{
	const struct overview *overview = searcher->replay.overview;
	uint32_t index = searcher->search->function->index;
	if (index >= overview->slowest.count)
		return true;

	const slow_calls *slowest = &overview->slowest.items[index];
	vec_for_each(slow, slowest)
		consider(searcher, slow->track, &slow->call);
	return slowest->count < SLOWEST_CALLS ||
	       vec_last(slowest)->call.length - vec_last(slowest)->call.recorder <
		       searcher->search->least;
}

static bool wants_function(void *context, const struct function *function)
{
	return function == ((const struct searcher *)context)->search->function;
}

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	(void)err;
	struct searcher *searcher = context;
	struct part_replay *replay = &searcher->replay;
	const struct overview_track *track =
		overview_track_of(replay->overview, call->thread, call->cpu);
	struct kept_call kept = kept_call_of(call, path_depth(&replay->depths, tree, call->path),
					     replay->call_filter.timeless);

	if (track)
		consider(searcher, track, &kept);
	return 0;
}

static int search_part(struct searcher *searcher, size_t index, struct hind_error *err)
{
	const struct call_search *search = searcher->search;
	struct part_replay *replay = &searcher->replay;
	const struct trace_part *part = &replay->overview->parts.items[index];
	bool has_one = searcher->nearest.type;
	uint64_t limit = has_one ? searcher->nearest.time : search->backwards ? 0 : END_OF_TIME;
	int status = 1;

	replay->from = search->backwards ? limit : search->time;
	replay->to = search->backwards ? search->time : limit;
	if (!part_has_function(part, search->function) || part->first > replay->to ||
	    part->last < replay->from)
		return 0;
	replay->wanted.count = 0;
	if (!vec_extend_to(&replay->wanted, index + 1))
		return fail_memory(err);
	replay->wanted.items[replay->part = index] = true;
	while (status > 0)
		status = part_replay_step(replay, err);
	return status;
}

int overview_find(const struct overview *overview, const struct call_search *search,
		  struct hind_error *err, struct hind_box *out)
{
	struct searcher searcher = {
		.replay = { .overview = overview,
			    .sink = { .wants = wants_function,
				      .call = take_call,
				      .context = &searcher },
			    .shortest = scale_length(scale_of(search->least)),
			    .progress = search->progress },
		.search = search,
	};
	size_t count = overview->parts.count;
	int status = 0;

	if (consider_slowest_calls(&searcher))
		count = 0;
	else
		consider_kept_calls(&searcher);
	for (size_t i = 0; i < count && !status && search->least < overview_shortest(overview); i++)
		status = search_part(&searcher, search->backwards ? count - 1 - i : i, err);
	part_replay_free(&searcher.replay);
	*out = searcher.nearest;
	return status;
}
