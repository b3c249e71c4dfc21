#include <inttypes.h>

#include "base/escape.h"
#include "base/quantity.h"
#include "export/html/html.h"
#include "profile/longest.h"
#include "report/health.h"

/* More would not fit in their bytes, or would be slow to draw. */
enum { MOST_CALLS = 100000, MOST_GAPS = 5000, LONGEST_COMM = 64 };

struct timeline {
	struct longest_calls longest;
	VEC(struct call_gap) gaps;
	uint64_t gap_count;
	uint64_t origin;

	const struct system *system;
	struct table lane_ids;
	struct text lanes;
};

static void timeline_free(struct timeline *timeline)
{
	longest_free(&timeline->longest);
	vec_free(&timeline->gaps);
	table_free(&timeline->lane_ids);
	text_free(&timeline->lanes);
}

static bool may_be_kept(void *context, const struct function *function, uint64_t nanoseconds)
{
	(void)function;
	return longest_may_take(&((const struct timeline *)context)->longest, nanoseconds);
}

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	(void)tree;
	return longest_offer(&((struct timeline *)context)->longest, call, err);
}

static int take_gap(void *context, const struct call_gap *gap, struct hind_error *err)
{
	struct timeline *timeline = context;

	if (timeline->gap_count++ >= MOST_GAPS)
		return 0;
	return vec_push(&timeline->gaps, *gap) ? 0 : fail_memory(err);
}

static void find_origin(struct timeline *timeline)
{
	bool timeless = timeline->longest.timeless;

	timeline->origin = timeline->longest.calls.count ? UINT64_MAX : 0;
	vec_for_each(call, &timeline->longest.calls)
		timeline->origin = min_u64(timeline->origin, clock_of(&call->start, timeless));
	vec_for_each(gap, &timeline->gaps)
		timeline->origin = min_u64(timeline->origin, clock_of(&gap->start, timeless));
}

/* The lane's place in the page, or -1 if there is no room for it. */
static int lane_of(struct timeline *timeline, const struct thread *thread, int32_t cpu)
{
	cpu = lane_cpu(thread, cpu);
	uint64_t until, id = table_number(&timeline->lane_ids, thread->index, cpu);
	if (id || timeline->lanes.size >= HTML_LANE_BYTES)
		return (int)id - 1;

	AUTO_TEXT struct text name = { 0 };
	text_printf(&name, "%.*s %d", LONGEST_COMM,
		    system_comm(timeline->system, thread, END_OF_TIME, &until), thread->tid);
	if (cpu >= 0)
		text_printf(&name, " on CPU %d", cpu);
	text_string(&timeline->lanes, timeline->lanes.size ? "," : "");
	text_json_string(&timeline->lanes, text_terminated(&name));

	id = table_intern(&timeline->lane_ids, thread->index, cpu);
	timeline->lanes.failed |= !id || name.failed;
	return (int)id - 1;
}

static void add_calls(struct timeline *timeline, const struct call_tree *tree,
		      const struct table *listed, struct text *json)
{
	bool timeless = timeline->longest.timeless;
	size_t start = json->size;

	vec_for_each(call, &timeline->longest.calls) {
		const struct function *function = tree->nodes.items[call->path].function;
		int lane = lane_of(timeline, call->thread, call->cpu);
		if (lane >= 0 && json->size - start < HTML_CALL_BYTES)
			text_printf(json, "%s[%d,%d,%" PRIu64 ",%" PRIu64 "]",
				    json->size > start ? "," : "", lane,
				    (int)table_number(listed, (uintptr_t)function, 0) - 1,
				    clock_of(&call->start, timeless) - timeline->origin,
				    clock_of(&call->spent, timeless));
	}
}

static void add_gaps(struct timeline *timeline, struct text *json)
{
	bool timeless = timeline->longest.timeless;
	size_t start = json->size;

	vec_for_each(gap, &timeline->gaps) {
		int lane = lane_of(timeline, gap->thread, gap->cpu);
		if (lane >= 0 && json->size - start < HTML_GAP_BYTES)
			text_printf(json, "%s[%d,\"%s\",%" PRIu64 ",%" PRIu64 "]",
				    json->size > start ? "," : "", lane,
				    health_gap_name(gap->cause),
				    clock_of(&gap->start, timeless) - timeline->origin,
				    gap->end_time - gap->start.time);
	}
}

int html_add_timeline(struct export_job *job, const struct table *listed, struct text *json,
		      struct hind_error *err)
{
	AUTO(timeline_free)
	struct timeline timeline = { .longest = { .most = MOST_CALLS,
						  .timeless = job->recording->pt.timeless },
				     .system = job->recording->system };
	struct call_sink sink = {
		.wants = may_be_kept, .call = take_call, .gap = take_gap, .context = &timeline
	};
	uint64_t call_count = 0;

	TRY(profile_replay(job->recording, &job->options.profile, &sink, err, &job->profile));
	longest_finish(&timeline.longest);
	find_origin(&timeline);
	for (size_t i = 0; i < job->profile.latencies.count; i++)
		call_count += job->profile.latencies.buckets[i].calls;

	text_printf(json,
		    ",\n\"timeline\":{\"origin\":[%" PRIu64 ",%" PRIu64 "],\"callCount\":%" PRIu64
		    ",\"gapCount\":%" PRIu64 ",\"calls\":[",
		    timeline.origin / NS_PER_SECOND, timeline.origin % NS_PER_SECOND, call_count,
		    timeline.gap_count);
	add_calls(&timeline, &job->profile.tree, listed, json);
	text_string(json, "],\n\"gaps\":[");
	add_gaps(&timeline, json);
	text_printf(json, "],\n\"lanes\":[%s]}", text_terminated(&timeline.lanes));
	return timeline.lanes.failed ? fail_memory(err) : 0;
}
