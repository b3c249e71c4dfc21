#include "view/viewer.h"

enum { MOST_BOXES = 200000, BATCH = 256 };

static void cursor_release(struct hind_cursor **cursor)
{
	hind_cursor_close(*cursor);
}

static bool is_wanted(const struct box_request *request, const struct hind_box *box)
{
	if (!(request->types >> box->type & 1) || box->time > request->window.to ||
	    !id_list_accepts(request->tids, box->tid))
		return false;
	if (box->type == HIND_BOX_CALL)
		return box->depth >= request->min_depth && box->depth <= request->max_depth;
	return box->type != HIND_BOX_SHORT_CALLS || box->depth >= request->min_depth;
}

int viewer_list_boxes(const struct viewer *viewer, const struct box_request *request,
		      struct hind_error *err, box_list *out)
{
	/* A cursor takes an end of 0 for none, and cannot be asked for the unknown thread. */
	bool takes_tids = !id_list_accepts(request->tids, -1);
	struct hind_cursor_options options = { .size = sizeof(options),
					       .tids = request->tids->items,
					       .tid_count = takes_tids ? request->tids->count : 0,
					       .start_time = request->window.from,
					       .end_time = max_u64(request->window.to, 1),
					       .resolution = request->window.resolution };
	AUTO(cursor_release) struct hind_cursor *cursor = NULL;
	struct hind_box batch[BATCH];
	ptrdiff_t count;

	TRY(hind_cursor_open(viewer->handle, HIND_TIMELINE, &options, err, &cursor));
	while ((count = hind_cursor_read(cursor, batch, BATCH, sizeof(*batch), err)) > 0) {
		for (const struct hind_box *box = batch; box < batch + count; box++) {
			if (!is_wanted(request, box))
				continue;
			if (out->count == request->most)
				return 1;
			if (!vec_push(out, *box))
				return fail_memory(err);
		}
	}
	return (int)count;
}

void json_call(struct json *json, const char *key, const struct hind_box *call)
{
	json_open(json, key, '{');
	json_string(json, "function", call->function);
	json_string(json, "dso", call->dso);
	json_number(json, "depth", call->depth);
	page_add_time(json, "call_time", call->time);
	page_add_time(json, "return_time", call->time + call->duration);
	json_number(json, "id", call->id);
	json_signed(json, "tid", call->tid);
	json_signed(json, "cpu", call->cpu);
	json_number(json, "first_instruction", call->first_instruction);
	json_number(json, "instructions", call->instructions);
	json_number(json, "recorder_ns", call->recorder_time);
	json_number(json, "flags", call->flags);
	json_close(json, '}');
}

static int by_entry(const void *left, const void *right)
{
	const struct hind_box *a = left, *b = right;
	return a->time != b->time ? compare_u64(a->time, b->time) : compare_u64(a->id, b->id);
}

int answer_calls(const struct query *query, struct hind_error *err)
{
	AUTO(id_list_free) id_list tids = { 0 };
	AUTO(box_list_free) box_list calls = { 0 };
	struct box_request request = { .tids = &tids,
				       .types = 1 << HIND_BOX_CALL,
				       .max_depth = UINT64_MAX,
				       .most = MOST_BOXES };
	struct json *json = query->json;

	TRY(viewer_need_trace(query->viewer, err));
	TRY(query_ids(query, "tid", err, &tids));
	TRY(query_window(query, err, &request.window));
	int truncated = viewer_list_boxes(query->viewer, &request, err, &calls);
	TRY(truncated);

	vec_sort(&calls, by_entry);
	json_string(json, "unit", query->viewer->recording->trace.timeless ? "instructions" : "ns");
	json_number(json, "limit", MOST_BOXES);
	json_flag(json, "truncated", truncated);
	json_open(json, "calls", '[');
	vec_for_each(call, &calls) {
		json_new_line(json);
		json_call(json, NULL, call);
	}
	json_close(json, ']');
	return 0;
}

int answer_timeline(const struct query *query, struct hind_error *err)
{
	struct viewer *viewer = query->viewer;
	AUTO(id_list_free) id_list tids = { 0 };
	AUTO(box_list_free) box_list boxes = { 0 };
	struct box_request request = {
		.tids = &tids, .types = ~0U, .max_depth = UINT64_MAX, .most = MOST_BOXES
	};

	TRY(query_ids(query, "tid", err, &tids));
	TRY(query_window(query, err, &request.window));
	TRY(query_number(query, "resolution", err, &request.window.resolution));
	TRY(query_number(query, "min_depth", err, &request.min_depth));
	TRY(query_number(query, "max_depth", err, &request.max_depth));
	int truncated =
		viewer->survey->overview ? viewer_list_boxes(viewer, &request, err, &boxes) : 0;
	TRY(truncated);

	page_add_time(query->json, "origin", viewer->origin);
	json_number(query->json, "resolution", request.window.resolution);
	json_flag(query->json, "truncated", truncated);
	TRY(page_add_boxes(&boxes, viewer->origin, query->json, err));
	if (!viewer_is_complete(viewer))
		return 0;
	TRY(marks_add(query, &request, err));
	return waits_add(query, &request, err);
}
