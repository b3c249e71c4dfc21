#include "export/html/html.h"
#include "report/health.h"

struct box_writer {
	struct json *json;
	uint64_t origin;
	/* Each gives one more than a place in its list. */
	struct table lanes, names;
	struct text lane_text, name_text;
	struct json lane_list, name_list;
};

static void box_writer_free(struct box_writer *writer)
{
	table_free(&writer->lanes);
	table_free(&writer->names);
	text_free(&writer->lane_text);
	text_free(&writer->name_text);
}

static uint64_t lane_of(struct box_writer *writer, const struct hind_box *box)
{
	size_t known = writer->lanes.count;
	uint64_t number = table_intern(&writer->lanes, box->tid, box->cpu);

	writer->lane_text.failed |= !number;
	if (number > known) {
		json_open(&writer->lane_list, NULL, '[');
		json_signed(&writer->lane_list, NULL, box->tid);
		json_signed(&writer->lane_list, NULL, box->cpu);
		json_close(&writer->lane_list, ']');
	}
	return number - 1;
}

static uint64_t name_of(struct box_writer *writer, const struct hind_box *box)
{
	size_t known = writer->names.count;
	uint64_t number =
		table_intern(&writer->names, (uintptr_t)box->function, (uintptr_t)box->dso);

	writer->name_text.failed |= !number;
	if (number > known) {
		json_open(&writer->name_list, NULL, '[');
		page_add_name(&writer->name_list, NULL, box->function);
		page_add_name(&writer->name_list, NULL, box->dso);
		json_close(&writer->name_list, ']');
	}
	return number - 1;
}

static void add_box(struct box_writer *writer, const struct hind_box *box)
{
	struct json *json = writer->json;

	json_open(json, NULL, '[');
	json_number(json, NULL, lane_of(writer, box));
	json_signed(json, NULL, (int64_t)(box->time - writer->origin));
	json_number(json, NULL, box->duration);
	if (box->type == HIND_BOX_CALL) {
		json_number(json, NULL, box->depth);
		json_number(json, NULL, name_of(writer, box));
		json_number(json, NULL, box->id);
		json_number(json, NULL, box->instructions);
		if (box->flags || box->recorder_time) {
			json_number(json, NULL, box->flags);
			json_number(json, NULL, box->recorder_time);
		}
	} else if (box->type == HIND_BOX_SHORT_CALLS) {
		json_number(json, NULL, box->depth);
		json_number(json, NULL, box->count);
	} else if (box->type == HIND_BOX_GAP) {
		json_string(json, NULL, health_gap_name(box->flags));
		json_number(json, NULL, box->count);
	} else {
		json_number(json, NULL, box->recorder_time);
	}
	json_close(json, ']');
}

static void add_list(struct json *json, const char *key, const struct text *items)
{
	json_open(json, key, '[');
	text_bytes(json->text, items->bytes, items->size);
	json->text->failed |= items->failed;
	json_close(json, ']');
}

int page_add_boxes(const box_list *boxes, uint64_t origin, struct json *json,
		   struct hind_error *err)
{
	static const char *const keys[] = { [HIND_BOX_CALL] = "calls",
					    [HIND_BOX_SHORT_CALLS] = "short_calls",
					    [HIND_BOX_GAP] = "gaps",
					    [HIND_BOX_PAUSE] = "pauses" };
	AUTO(box_writer_free)
	struct box_writer writer = { .json = json,
				     .origin = origin,
				     .lane_list.text = &writer.lane_text,
				     .name_list.text = &writer.name_text };

	for (uint32_t type = HIND_BOX_CALL; type < COUNT_OF(keys); type++) {
		json_open(json, keys[type], '[');
		vec_for_each(box, boxes)
			if (box->type == type)
				add_box(&writer, box);
		json_close(json, ']');
		json_new_line(json);
	}
	add_list(json, "lanes", &writer.lane_text);
	add_list(json, "names", &writer.name_text);
	return json->text->failed ? fail_memory(err) : 0;
}

int page_add_overview(const struct overview *overview, struct json *json, struct hind_error *err)
{
	enum { SHORTEST_BOX = sizeof("[0,0,0,0,0],") - 1 };
	struct time_window window = { .to = END_OF_TIME,
				      .resolution = overview_shortest(overview) };
	const struct json before = *json;
	size_t start = json->text->size;
	uint64_t origin = page_origin(overview), extent = 0;
	box_list boxes = { 0 };
	int status = 0;

	for (size_t i = 0; i < overview_track_count(overview); i++) {
		extent = max_u64(extent,
				 max_u64(overview_track(overview, i)->last, origin) - origin);
	}
	/* No more columns than this can fit, and listing them all first would take long. */
	while (overview_box_count(overview) > HTML_TIMELINE_BYTES / SHORTEST_BOX &&
	       window.resolution < extent / (HTML_TIMELINE_BYTES / SHORTEST_BOX / 16))
		window.resolution = max_u64(2 * window.resolution, 1);
	for (size_t most = SIZE_MAX; !status;) {
		*json = before;
		json->text->size = start;
		boxes.count = 0;
		status = overview_list(overview, &window, err, &boxes);
		boxes.count = min_u64(boxes.count, most);
		json_number(json, "resolution", window.resolution);
		json_flag(json, "truncated", most != SIZE_MAX);
		status = status ? status : page_add_boxes(&boxes, origin, json, err);
		if (json->text->size - start <= HTML_TIMELINE_BYTES)
			break;
		/* There may be too many threads for even one box each. */
		if (window.resolution / 2 > extent)
			most = boxes.count / 2;
		else
			window.resolution = max_u64(2 * window.resolution, 1);
	}
	vec_free(&boxes);
	return status;
}
