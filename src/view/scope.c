/* The part of a recording that a request means, within what the command's filters leave of it. */
#include "view/viewer.h"

static int narrow(struct range_set *set, const struct range_set *outer, struct hind_error *err)
{
	static const struct range everything = { 0, UINT64_MAX }, nothing = { 1, 0 };
	struct range_set both = { 0 };
	if (!outer->ranges.count)
		return 0;

	bool fits = set->ranges.count || vec_push(&set->ranges, everything);
	vec_for_each(own, &set->ranges) {
		vec_for_each(other, &outer->ranges) {
			struct range shared = { max_u64(own->first, other->first),
						min_u64(own->last, other->last) };
			fits = fits &&
			       (shared.first > shared.last || vec_push(&both.ranges, shared));
		}
	}
	/* An empty set would stand for everything. */
	fits = fits && (both.ranges.count || vec_push(&both.ranges, nothing));
	vec_free(&set->ranges);
	*set = both;
	return fits ? 0 : fail_memory(err);
}

int query_filter(const struct query *query, struct hind_error *err, struct filter *out)
{
	const struct recording *recording = query->viewer->recording;
	const struct filter *outer = query->viewer->options.filter;
	struct filter_spec spec = { .tids = query_string(query, "tid"), .comms = outer->comms };
	struct time_window window;

	TRY(query_window(query, err, &window));
	TRY(filter_init(&spec, NULL, err, out));
	if (window.from || window.to != END_OF_TIME) {
		if (recording->has_flow && recording->trace.timeless)
			return fail(err, HIND_ERR_UNSUPPORTED,
				    "%s has no times; leave out from and to", recording->name);
		if (!vec_push(&out->times.ranges, (struct range){ window.from, window.to }))
			return fail_memory(err);
	}
	TRY(narrow(&out->times, &outer->times, err));
	TRY(narrow(&out->cpus, &outer->cpus, err));
	TRY(narrow(&out->pids, &outer->pids, err));
	return narrow(&out->tids, &outer->tids, err);
}

/* Where the command's filter starts or stops counting, it has cut the first pass's spans. Another
 * filter would not cut them there, and so cannot go on from a later checkpoint. */
const struct checkpoint *viewer_checkpoint_for(const struct viewer *viewer,
					       const struct filter *filter)
{
	const struct filter *outer = viewer->options.filter;
	const struct range_set *times =
		outer->times.ranges.count || outer->comms ? &outer->times : &filter->times;

	if (!times->ranges.count)
		return NULL;
	return profile_checkpoint_before(&viewer->survey->profile, times->ranges.items->first,
					 UINT64_MAX);
}
