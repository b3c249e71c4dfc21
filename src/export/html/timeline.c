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
	struct text lanes; /* their names, as the items of an array */
	struct json lane_writer;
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
	json_take_text(&timeline->lane_writer, NULL, &name);

	id = table_intern(&timeline->lane_ids, thread->index, cpu);
	timeline->lanes.failed |= !id;
	return (int)id - 1;
}

static void add_calls(struct timeline *timeline, const struct call_tree *tree,
		      const struct table *listed, struct json *json)
{
	bool timeless = timeline->longest.timeless;
	size_t start = json->text->size;

	vec_for_each(call, &timeline->longest.calls) {
		const struct function *function = tree->nodes.items[call->path].function;
		int lane = lane_of(timeline, call->thread, call->cpu);
		if (lane < 0 || json->text->size - start >= HTML_CALL_BYTES)
			continue;
		json_open(json, NULL, '[');
		json_signed(json, NULL, lane);
		json_signed(json, NULL, html_function_index(listed, function));
		json_number(json, NULL, clock_of(&call->start, timeless) - timeline->origin);
		json_number(json, NULL, clock_of(&call->spent, timeless));
		json_close(json, ']');
	}
}

static void add_gaps(struct timeline *timeline, struct json *json)
{
	bool timeless = timeline->longest.timeless;
	size_t start = json->text->size;

	vec_for_each(gap, &timeline->gaps) {
		int lane = lane_of(timeline, gap->thread, gap->cpu);
		if (lane < 0 || json->text->size - start >= HTML_GAP_BYTES)
			continue;
		json_open(json, NULL, '[');
		json_signed(json, NULL, lane);
		json_string(json, NULL, health_gap_name(gap->cause));
		json_number(json, NULL, clock_of(&gap->start, timeless) - timeline->origin);
		json_number(json, NULL, gap->end_time - gap->start.time);
		json_close(json, ']');
	}
}

int html_add_timeline(struct export_job *job, const struct table *listed, struct json *json,
		      struct hind_error *err)
{
	AUTO(timeline_free)
	struct timeline timeline = { .longest = { .most = MOST_CALLS,
						  .timeless = job->recording->pt.timeless },
				     .system = job->recording->system,
				     .lane_writer = { .text = &timeline.lanes } };
	struct call_sink sink = {
		.wants = may_be_kept, .call = take_call, .gap = take_gap, .context = &timeline
	};
	uint64_t call_count = 0;

	TRY(profile_replay(job->recording, &job->options.profile, &sink, err, &job->profile));
	longest_finish(&timeline.longest);
	find_origin(&timeline);
	for (size_t i = 0; i < job->profile.latencies.count; i++)
		call_count += job->profile.latencies.buckets[i].calls;

	json_new_line(json);
	json_open(json, "timeline", '{');
	json_open(json, "origin", '[');
	json_number(json, NULL, timeline.origin / NS_PER_SECOND);
	json_number(json, NULL, timeline.origin % NS_PER_SECOND);
	json_close(json, ']');
	json_number(json, "callCount", call_count);
	json_number(json, "gapCount", timeline.gap_count);
	json_open(json, "calls", '[');
	add_calls(&timeline, &job->profile.tree, listed, json);
	json_close(json, ']');

	json_new_line(json);
	json_open(json, "gaps", '[');
	add_gaps(&timeline, json);
	json_close(json, ']');

	json_new_line(json);
	json_open(json, "lanes", '[');
	text_bytes(json->text, timeline.lanes.bytes, timeline.lanes.size);
	json_close(json, ']');
	json_close(json, '}');
	return timeline.lanes.failed ? fail_memory(err) : 0;
}
