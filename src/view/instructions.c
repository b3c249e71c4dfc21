#include "arch/disassemble.h"
#include "base/hexdump.h"
#include "view/viewer.h"

enum {
	MOST_INSTRUCTIONS = 10000, /* of an answer */
	/* A call's own instructions are picked from so many at a time, so many times at most. */
	READ_AT_ONCE = 50000,
	MOST_READS = 40,
};

static void executed_list_free(executed_list *list)
{
	vec_free(list);
}

static int add_place(const struct query *query, int32_t tid, const struct executed *executed,
		     struct table *files, struct hind_error *err)
{
	struct json *json = query->json;
	AUTO_TEXT struct text text = { 0 };
	struct hind_location place = { 0 };
	uint64_t time = query->viewer->recording->trace.timeless ? 0 : executed->time;
	size_t size = 0;
	const uint8_t *code = mapping_code(executed->mapping, executed->ip, &size);

	TRY(hind_resolve(query->viewer->handle, tid, time, executed->ip, &place, 1, sizeof(place),
			 err));
	size = code ? min_u64(size, executed->length) : 0;
	if (size && can_disassemble())
		disassemble(code, size, executed->mode, executed->ip, &text);
	else
		text_hex_bytes(&text, code, size, " ");
	json_open(json, NULL, '{');
	json_hex(json, "address", executed->ip);
	json_take_text(json, "text", &text);
	page_add_name(json, "function", place.function ? place.function : "[unknown]");
	json_string(json, "file", place.source_file);
	json_number(json, "line", place.line);
	TRY(source_add_line(query, files, &place, err));
	json_close(json, '}');
	return 0;
}

static int add_instructions(const struct query *query, int32_t tid, const executed_list *list,
			    bool truncated, struct hind_error *err)
{
	AUTO(table_free) struct table places = { 0 };
	AUTO(source_files_free) struct table files = { 0 };
	struct json *json = query->json;

	json_flag(json, "truncated", truncated);
	json_open(json, "places", '[');
	vec_for_each(executed, list) {
		size_t known = places.count;
		uint64_t number = table_intern(&places, executed->ip, (uintptr_t)executed->mapping);
		if (!number)
			return fail_memory(err);
		if (number > known)
			TRY(add_place(query, tid, executed, &files, err));
	}
	json_close(json, ']');
	json_open(json, "instructions", '[');
	vec_for_each(executed, list) {
		uint64_t place =
			table_number(&places, executed->ip, (uintptr_t)executed->mapping) - 1;
		json_numbers(json, NULL,
			     (uint64_t[]){ executed->number, executed->time - query->viewer->origin,
					   executed->end_time - executed->time, place },
			     4);
	}
	json_close(json, ']');
	return 0;
}

int answer_instructions(const struct query *query, struct hind_error *err)
{
	AUTO(id_list_free) id_list tids = { 0 }, cpus = { 0 };
	AUTO(executed_list_free) executed_list list = { 0 };
	struct time_window window;

	TRY(viewer_need_trace(query->viewer, err));
	TRY(query_ids(query, "tid", err, &tids));
	TRY(query_ids(query, "cpu", err, &cpus));
	TRY(query_window(query, err, &window));
	if (tids.count != 1 || cpus.count > 1)
		return fail(err, HIND_ERR_ARGUMENT, "give one tid, and at most one cpu");

	struct instruction_choice choice = { .tid = tids.items[0],
					     .cpu = cpus.count ? cpus.items[0] : -1,
					     .most = MOST_INSTRUCTIONS + 1 };
	TRY(overview_instructions(query->viewer->survey->overview, &window, choice, err, &list));
	bool truncated = list.count > MOST_INSTRUCTIONS;
	list.count -= truncated;
	return add_instructions(query, choice.tid, &list, truncated, err);
}

/* A walk through one call, which passes over its callees. */
struct call_walk {
	struct hind_box call;
	uint64_t number, time; /* of the next instruction */
	executed_list own, read;
	box_list callees, found;
};

static void call_walk_free(struct call_walk *walk)
{
	vec_free(&walk->own);
	vec_free(&walk->read);
	vec_free(&walk->callees);
	vec_free(&walk->found);
}

static uint64_t end_of_call(const struct hind_box *call)
{
	return call->first_instruction + call->instructions;
}

static int by_first_instruction(const void *left, const void *right)
{
	return compare_u64(((const struct hind_box *)left)->first_instruction,
			   ((const struct hind_box *)right)->first_instruction);
}

/* Fills `read` and `found` from the walk's place on. */
static int read_on(const struct viewer *viewer, struct call_walk *walk, struct hind_error *err)
{
	const struct hind_box *call = &walk->call;
	int32_t tid = call->tid;
	struct box_request request = { .window = { .from = walk->time,
						   .to = call->time + call->duration,
						   .progress = handle_progress(viewer->handle) },
				       .tids = &(id_list){ .items = &tid, .count = 1 },
				       .types = 1 << HIND_BOX_CALL,
				       .min_depth = call->depth + 1,
				       .max_depth = call->depth + 1,
				       .most = SIZE_MAX };
	struct instruction_choice choice = {
		.tid = tid,
		.cpu = call->cpu,
		.first = walk->number,
		.most = min_u64(READ_AT_ONCE, end_of_call(call) - walk->number),
	};

	walk->read.count = walk->found.count = 0;
	TRY(overview_instructions(viewer->survey->overview, &request.window, choice, err,
				  &walk->read));
	if (!walk->read.count)
		return 0;
	request.window.to = vec_last(&walk->read)->end_time;
	TRY(viewer_list_boxes(viewer, &request, err, &walk->found));
	vec_sort(&walk->found, by_first_instruction);
	return 0;
}

/* False when out of memory. */
static bool take_own(struct call_walk *walk)
{
	size_t next = 0;

	vec_for_each(executed, &walk->read) {
		if (executed->number < walk->number || walk->own.count == MOST_INSTRUCTIONS)
			continue;
		const struct hind_box *callee = NULL;
		for (; next < walk->found.count &&
		       walk->found.items[next].first_instruction <= executed->number;
		     next++)
			if (walk->found.items[next].cpu == walk->call.cpu &&
			    end_of_call(&walk->found.items[next]) > executed->number)
				callee = &walk->found.items[next];
		walk->number = callee ? end_of_call(callee) : executed->number + 1;
		walk->time = callee ? callee->time + callee->duration : executed->time;
		if (callee ? !vec_push(&walk->callees, *callee) : !vec_push(&walk->own, *executed))
			return false;
	}
	return true;
}

int answer_call(const struct query *query, struct hind_error *err)
{
	AUTO(call_walk_free) struct call_walk walk = { 0 };

	TRY(query_call(query, "time", "id", err, &walk.call));
	walk.number = walk.call.first_instruction;
	walk.time = walk.call.time;
	for (int reads = 0; reads < MOST_READS && walk.number < end_of_call(&walk.call) &&
			    walk.own.count < MOST_INSTRUCTIONS;
	     reads++) {
		TRY(read_on(query->viewer, &walk, err));
		if (!take_own(&walk))
			return fail_memory(err);
	}

	json_call(query->json, "call", &walk.call);
	json_open(query->json, "callees", '[');
	vec_for_each(callee, &walk.callees)
		json_call(query->json, NULL, callee);
	json_close(query->json, ']');
	return add_instructions(query, walk.call.tid, &walk.own,
				walk.number < end_of_call(&walk.call), err);
}
