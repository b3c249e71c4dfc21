#include "base/quantity.h"
#include "export/html/html.h"
#include "report/health.h"

/* More would not fit in their bytes, or would be slow to draw. */
enum { MOST_CALLS = 100000, MOST_GAPS = 5000, LONGEST_COMM = 64 };

static void restart(void *context)
{
	struct html_timeline *timeline = context;

	longest_free(&timeline->longest);
	vec_free(&timeline->gaps);
	timeline->gap_count = 0;
}

void html_timeline_free(struct html_timeline *timeline)
{
	restart(timeline);
	table_free(&timeline->track_ids);
	text_free(&timeline->tracks);
}

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	(void)tree;
	return longest_offer(&((struct html_timeline *)context)->longest, call, err);
}

static int take_gap(void *context, const struct call_gap *gap, struct hind_error *err)
{
	struct html_timeline *timeline = context;

	if (timeline->gap_count++ >= MOST_GAPS)
		return 0;
	return vec_push(&timeline->gaps, *gap) ? 0 : fail_memory(err);
}

struct call_sink html_timeline_start(struct html_timeline *timeline,
				     const struct recording *recording)
{
	timeline->longest.most = MOST_CALLS;
	timeline->longest.timeless = recording->trace.timeless;
	timeline->system = recording->system;
	timeline->track_writer.text = &timeline->tracks;
	return (struct call_sink){ .shortest = longest_threshold(&timeline->longest),
				   .call = take_call,
				   .gap = take_gap,
				   .restart = restart,
				   .context = timeline };
}

static void find_origin(struct html_timeline *timeline)
{
	bool timeless = timeline->longest.timeless;

	timeline->origin = timeline->longest.calls.count ? UINT64_MAX : 0;
	vec_for_each(call, &timeline->longest.calls)
		timeline->origin = min_u64(timeline->origin, clock_of(&call->start, timeless));
	vec_for_each(gap, &timeline->gaps)
		timeline->origin = min_u64(timeline->origin, clock_of(&gap->start, timeless));
}

/* The track's place in the page, or -1 if there is no room for it. */
static int track_of(struct html_timeline *timeline, const struct thread *thread, int32_t cpu)
{
	cpu = track_cpu(thread, cpu);
	uint64_t until, id = table_number(&timeline->track_ids, thread->index, cpu);
	if (id || timeline->tracks.size >= HTML_TRACK_BYTES)
		return (int)id - 1;

	AUTO_TEXT struct text name = { 0 };
	text_printf(&name, "%.*s %d", LONGEST_COMM,
		    system_comm(timeline->system, thread, END_OF_TIME, &until), thread->tid);
	if (cpu >= 0)
		text_printf(&name, " on CPU %d", cpu);
	json_take_text(&timeline->track_writer, NULL, &name);

	id = table_intern(&timeline->track_ids, thread->index, cpu);
	timeline->tracks.failed |= !id;
	return (int)id - 1;
}

static void add_calls(struct html_timeline *timeline, const struct table *listed, struct json *json)
{
	bool timeless = timeline->longest.timeless;
	size_t start = json->text->size;

	vec_for_each(call, &timeline->longest.calls) {
		int track = track_of(timeline, call->thread, call->cpu);
		if (track < 0 || json->text->size - start >= HTML_CALL_BYTES)
			continue;
		json_open(json, NULL, '[');
		json_signed(json, NULL, track);
		json_signed(json, NULL, html_function_index(listed, call->function));
		json_number(json, NULL, clock_of(&call->start, timeless) - timeline->origin);
		json_number(json, NULL, clock_of(&call->spent, timeless));
		json_close(json, ']');
	}
}

static void add_gaps(struct html_timeline *timeline, struct json *json)
{
	bool timeless = timeline->longest.timeless;
	size_t start = json->text->size;

	vec_for_each(gap, &timeline->gaps) {
		int track = track_of(timeline, gap->thread, gap->cpu);
		if (track < 0 || json->text->size - start >= HTML_GAP_BYTES)
			continue;
		json_open(json, NULL, '[');
		json_signed(json, NULL, track);
		json_string(json, NULL, health_gap_name(gap->cause));
		json_number(json, NULL, clock_of(&gap->start, timeless) - timeline->origin);
		json_number(json, NULL, gap->end_time - gap->start.time);
		json_close(json, ']');
	}
}

int html_add_timeline(struct html_timeline *timeline, uint64_t call_count,
		      const struct table *listed, struct json *json, struct hind_error *err)
{
	longest_finish(&timeline->longest);
	find_origin(timeline);

	json_new_line(json);
	json_open(json, "timeline", '{');
	json_open(json, "origin", '[');
	json_number(json, NULL, timeline->origin / NS_PER_SECOND);
	json_number(json, NULL, timeline->origin % NS_PER_SECOND);
	json_close(json, ']');
	json_number(json, "callCount", call_count);
	json_number(json, "gapCount", timeline->gap_count);
	json_open(json, "calls", '[');
	add_calls(timeline, listed, json);
	json_close(json, ']');

	json_new_line(json);
	json_open(json, "gaps", '[');
	add_gaps(timeline, json);
	json_close(json, ']');

	json_new_line(json);
	json_open(json, "lanes", '[');
	text_bytes(json->text, timeline->tracks.bytes, timeline->tracks.size);
	json_close(json, ']');
	json_close(json, '}');
	return timeline->tracks.failed ? fail_memory(err) : 0;
}
