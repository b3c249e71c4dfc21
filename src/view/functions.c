#include "profile/function_search.h"
#include "view/viewer.h"

enum { MOST_ROWS = 2000 };

static void add_names(struct json *json, const struct function *function)
{
	page_add_name(json, "name", function->name);
	page_add_name(json, "dso", function->dso);
}

static void add_neighbours(struct json *json, const char *key, const neighbours *list)
{
	json_open(json, key, '[');
	for (size_t i = 0; i < min_u64(list->count, MOST_ROWS); i++) {
		const struct neighbour *neighbour = &list->items[i];
		json_open(json, NULL, '{');
		add_names(json, neighbour->function);
		json_number(json, "calls", neighbour->calls);
		json_numbers(json, "total",
			     (uint64_t[]){ neighbour->total.count, neighbour->total.amount }, 2);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static int add_function(const struct query *query, struct scoped_profile *scoped,
			struct hind_error *err)
{
	const struct function_total *total;
	TRY(query_function(query, &scoped->functions, err, &total));
	AUTO_FUNCTION_CHOICE struct function_choice *choice = NULL;
	TRY(function_choice_create(total->function->name, 0, err, &choice));
	AUTO(function_search_free)
	struct function_search search = { .name = total->function->name,
					  .choice = choice,
					  .profile = scoped->profile,
					  .also = total->function };
	AUTO(function_profile_free) struct function_profile found = { .total = *total };
	AUTO(box_list_free) box_list slowest = { 0 };
	struct json *json = query->json;

	TRY(function_search_finish(&search, err, &found));
	if (!scoped->profile->event)
		TRY(overview_slowest(query->viewer->survey->overview, total->function, err,
				     &slowest));
	page_add_function(scoped->profile, total, json);
	json_flag(json, "folded", scoped->profile->tree.folded_paths);
	add_neighbours(json, "callers", &found.callers);
	add_neighbours(json, "callees", &found.callees);
	json_open(json, "slowest", '[');
	vec_for_each(call, &slowest)
		json_call(json, NULL, call);
	json_close(json, ']');
	return 0;
}

int answer_function(const struct query *query, struct hind_error *err)
{
	return query_with_profile(query, add_function, err);
}

static int begin_search(const struct query *query, const char *time, const char *id,
			struct hind_error *err, struct call_search *out)
{
	const struct function_total *total;

	TRY(viewer_need_trace(query->viewer, err));
	TRY(query_function(query, &query->viewer->whole.functions, err, &total));
	out->function = total->function;
	out->most = UINT64_MAX;
	out->progress = handle_progress(query->viewer->handle);
	TRY(query_number(query, time, err, &out->time));
	return query_number(query, id, err, &out->id);
}

int answer_find(const struct query *query, struct hind_error *err)
{
	uint64_t backwards = 0;
	struct hind_box call;

	TRY(query_number(query, "backwards", err, &backwards));
	struct call_search search = { .backwards = backwards, .time = backwards ? END_OF_TIME : 0 };
	TRY(begin_search(query, "time", "id", err, &search));
	TRY(query_number(query, "least", err, &search.least));
	TRY(query_number(query, "most", err, &search.most));
	TRY(overview_find(query->viewer->survey->overview, &search, err, &call));
	if (call.type)
		json_call(query->json, "call", &call);
	else
		json_string(query->json, "call", NULL);
	return 0;
}

int query_call(const struct query *query, const char *time, const char *id, struct hind_error *err,
	       struct hind_box *out)
{
	struct call_search search = { 0 };

	TRY(begin_search(query, time, id, err, &search));
	uint64_t wanted = search.id--;
	if (wanted)
		TRY(overview_find(query->viewer->survey->overview, &search, err, out));
	if (wanted && out->type && out->id == wanted)
		return 0;
	return fail(err, HIND_ERR_ARGUMENT, "%s and %s name no call of that function", time, id);
}

/* As much as a comparison needs of it. */
static struct call call_of_box(const struct overview *overview, const struct hind_box *box)
{
	struct call call = { .id = box->id, .cpu = box->cpu };

	for (size_t i = 0; i < overview_track_count(overview); i++) {
		const struct track_summary *track = overview_track(overview, i);
		if (track->thread->tid == box->tid && track->thread->pid == box->pid &&
		    track->first <= box->time && box->time + box->duration <= track->last)
			call.thread = track->thread;
	}
	return call;
}

static void add_cost(struct json *json, const char *key, const struct function_cost *cost)
{
	json_open(json, key, '{');
	json_number(json, "calls", cost->calls);
	json_number(json, "self", cost->self);
	json_number(json, "total", cost->total);
	json_number(json, "off_cpu", cost->off_cpu);
	json_close(json, '}');
}

int answer_compare(const struct query *query, struct hind_error *err)
{
	struct viewer *viewer = query->viewer;
	struct profile_options options = { .filter = viewer->options.filter,
					   .progress = handle_progress(viewer->handle) };
	AUTO(function_profile_free) struct function_profile both = { 0 };
	struct json *json = query->json;
	struct hind_box slow, typical;

	TRY(query_call(query, "time", "id", err, &slow));
	TRY(query_call(query, "typical_time", "typical_id", err, &typical));
	both.slowest.timeless = viewer->recording->trace.timeless;
	both.typical = call_of_box(viewer->survey->overview, &typical);
	if (!vec_push(&both.slowest.calls, call_of_box(viewer->survey->overview, &slow)))
		return fail_memory(err);
	TRY(function_profile_compare_calls(viewer->recording, &options, &viewer->survey->profile,
					   &both, err));

	json_open(json, "functions", '[');
	for (size_t i = 0; i < min_u64(both.comparisons.count, MOST_ROWS); i++) {
		json_open(json, NULL, '{');
		add_names(json, both.comparisons.items[i].function);
		add_cost(json, "slow", &both.comparisons.items[i].slowest);
		add_cost(json, "typical", &both.comparisons.items[i].typical);
		json_close(json, '}');
	}
	json_close(json, ']');
	return 0;
}
