/* page/diff.js describes the JSON. */
#include "export/html/diff_page.h"

#include "export/html/html.h"
#include "report/health.h"

static const uint8_t page_head[] = {
#include "diff_page_head.inc"
};
static const uint8_t page_tail[] = {
#include "diff_page_tail.inc"
};

enum { MOST_PATHS = 50000, MOST_FUNCTIONS = 5000 };

static const enum measure path_measures[] = { MEASURE_CALLS, MEASURE_TOTAL_COUNT,
					      MEASURE_TOTAL_AMOUNT };
static const enum measure function_measures[] = { MEASURE_CALLS, MEASURE_SELF_COUNT,
						  MEASURE_SELF_AMOUNT, MEASURE_P50, MEASURE_P99 };

struct diff_page {
	struct text text;
	struct json json;
	struct table numbers; /* by pair: one more than its place in `named` */
	VEC(const struct function_pair *) named;
};

static void diff_page_free(struct diff_page *page)
{
	text_free(&page->text);
	table_free(&page->numbers);
	vec_free(&page->named);
}

static void add_side(struct diff_page *page, const struct compared_profile *side)
{
	struct json *json = &page->json;
	AUTO_TEXT struct text health = { 0 };

	health_file_warnings(side->recording->file, &health);
	health_warnings(side->recording, &side->profile.tally, &health);
	json_open(json, NULL, '{');
	page_add_name(json, "name", side->recording->name);
	json_numbers(json, "total",
		     (uint64_t[]){ side->whole.calls, side->whole.weight.count,
				   side->whole.weight.amount },
		     COUNT_OF(path_measures));
	json_flag(json, "emulated", recording_is_emulated(side->recording));
	json_take_text(json, "health", &health);
	json_close(json, '}');
}

/* Leaves the row open. */
static void begin_row(struct diff_page *page, const struct cost_change *change,
		      const enum measure *measures, size_t count)
{
	uint64_t number = table_intern(&page->numbers, (uintptr_t)change->function, 0);

	page->text.failed |= !number || (number > page->named.count &&
					 !vec_push(&page->named, change->function));
	json_open(&page->json, NULL, '[');
	json_number(&page->json, NULL, number - 1);
	for (size_t i = 0; i < count; i++) {
		for (int side = 0; side < SIDES; side++) {
			bool is_known = !(change->unknown[side] >> measures[i] & 1);
			json_signed(&page->json, NULL,
				    is_known ? (int64_t)change->values[side][measures[i]] : -1);
		}
	}
}

static int add_paths(struct diff_page *page, const struct comparison *comparison, enum measure by,
		     struct hind_error *err)
{
	AUTO(changes_free) struct changes changes = { 0 };

	TRY(changes_by_path(comparison,
			    &(struct change_options){ .by = by, .most_paths = MOST_PATHS }, err,
			    &changes));
	json_flag(&page->json, "leaves_out_paths",
		  changes.leaves_out || comparison->sides[SIDE_A].profile.tree.folded_paths ||
			  comparison->sides[SIDE_B].profile.tree.folded_paths);
	json_open(&page->json, "paths", '[');
	vec_for_each(change, &changes.list) {
		begin_row(page, change, path_measures, COUNT_OF(path_measures));
		json_signed(&page->json, NULL, (int64_t)change->parent - 1);
		json_close(&page->json, ']');
	}
	json_close(&page->json, ']');
	return 0;
}

static int add_functions(struct diff_page *page, const struct comparison *comparison,
			 enum measure by, struct hind_error *err)
{
	AUTO(changes_free) struct changes changes = { 0 };

	TRY(changes_by_function(comparison, &(struct change_options){ .by = by }, err, &changes));
	json_number(&page->json, "function_count", changes.list.count);
	json_open(&page->json, "functions", '[');
	for (size_t i = 0; i < min_u64(changes.list.count, MOST_FUNCTIONS); i++) {
		begin_row(page, &changes.list.items[i], function_measures,
			  COUNT_OF(function_measures));
		json_close(&page->json, ']');
	}
	json_close(&page->json, ']');
	return 0;
}

static void add_names(struct diff_page *page)
{
	json_open(&page->json, "names", '[');
	vec_for_each(pair, &page->named) {
		json_new_line(&page->json);
		json_open(&page->json, NULL, '[');
		page_add_name(&page->json, NULL, (*pair)->shown.name);
		page_add_name(&page->json, NULL, (*pair)->shown.dso);
		json_close(&page->json, ']');
	}
	json_close(&page->json, ']');
}

int diff_page_write(const struct comparison *comparison, const struct diff_layout *layout,
		    struct output *output, struct hind_error *err)
{
	AUTO(diff_page_free) struct diff_page page = { .json = { .text = &page.text } };
	enum measure by = layout->of_samples ? MEASURE_SELF_AMOUNT : MEASURE_SELF_COUNT;

	text_bytes(&page.text, page_head, sizeof(page_head));
	json_open(&page.json, NULL, '{');
	json_number(&page.json, "version", DIFF_SCHEMA_VERSION);
	json_string(&page.json, "event", comparison->sides[SIDE_B].profile.event);
	json_flag(&page.json, "has_amounts", diff_layout_has(layout, MEASURE_SELF_AMOUNT));
	json_open(&page.json, "sides", '[');
	for (int side = 0; side < SIDES; side++)
		add_side(&page, &comparison->sides[side]);
	json_close(&page.json, ']');
	TRY(add_paths(&page, comparison, by, err));
	TRY(add_functions(&page, comparison, by, err));
	add_names(&page);
	json_close(&page.json, '}');
	text_bytes(&page.text, page_tail, sizeof(page_tail));
	return output_flush(output, &page.text, err);
}
