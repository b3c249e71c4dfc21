/* One page that needs nothing else: the files in page/, around the profile as JSON. */
#include "export/html/html.h"

#include "profile/bins.h"
#include "report/health.h"
#include "report/info.h"
#include "stacks/fold.h"

static const uint8_t page_head[] = {
#include "page_head.inc"
};
static const uint8_t page_tail[] = {
#include "page_tail.inc"
};

enum { LONGEST_NAME = 1000, LONGEST_ESCAPE = sizeof("\\u0000") - 1 };
enum { SHORTEST_PATH = sizeof("[0,0,0,0,0],") - 1 };

struct ranked {
	double share;
	uint32_t index;
};

struct html_page {
	const struct profile *profile;
	struct call_outline outline;
	function_totals totals;
	VEC(struct ranked) ranks;
	struct table listed; /* by function: one more than its place in the page */
	struct html_timeline timeline;
	struct text text;
	struct json json; /* it writes to `text` */
};

static void page_free(struct html_page *page)
{
	call_outline_free(&page->outline);
	vec_free(&page->totals);
	vec_free(&page->ranks);
	table_free(&page->listed);
	html_timeline_free(&page->timeline);
	text_free(&page->text);
}

/* Among equals the earlier comes first, so a path comes after its parent. */
static int by_falling_share(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	int order = (a->share < b->share) - (a->share > b->share);
	return order ? order : compare_u64(a->index, b->index);
}

static bool rank(struct html_page *page, struct weight weight, uint32_t index)
{
	return vec_push(&page->ranks,
			(struct ranked){ .share = call_outline_share(&page->outline, weight),
					 .index = index });
}

static void add_string(struct json *json, const char *key, const char *string, size_t longest)
{
	AUTO_TEXT struct text cut = { 0 };
	size_t length = strnlen(string, longest);

	text_bytes(&cut, string, length);
	text_string(&cut, string[length] ? "..." : "");
	json_take_text(json, key, &cut);
}

static void add_weight(struct json *json, const char *key, struct weight weight)
{
	json_numbers(json, key, (uint64_t[]){ weight.count, weight.amount }, 2);
}

static void add_function(struct html_page *page, const struct function_total *total)
{
	struct json *json = &page->json;
	struct histogram latency;
	struct bins bins;

	latencies_of(&page->profile->latencies, total->function, &latency);
	json_open(json, NULL, '{');
	add_string(json, "name", total->function->name, LONGEST_NAME);
	add_string(json, "dso", total->function->dso, LONGEST_NAME);
	/* Only what has been folded still has its time off the processor. */
	add_weight(json, "self",
		   (struct weight){ .count = total->self.count,
				    .amount = total->self.amount - total->paused.off_cpu });
	add_weight(json, "total", total->total);
	json_number(json, "calls", total->calls);
	json_open(json, "latency", '[');
	json_number(json, NULL, histogram_percentile(&latency, 50));
	json_number(json, NULL, histogram_percentile(&latency, 99));
	json_number(json, NULL, histogram_percentile(&latency, 100));
	json_close(json, ']');

	bins_make(&latency, &bins);
	json_open(json, "bins", '[');
	for (const struct bin *bin = bins.items; bin < bins.items + bins.count; bin++)
		json_numbers(json, NULL, (uint64_t[]){ bin->first, bin->last, bin->calls }, 3);
	json_close(json, ']');
	json_close(json, '}');
}

static int add_functions(struct html_page *page, struct hind_error *err)
{
	size_t end = page->text.size + HTML_FUNCTION_BYTES;

	TRY(function_totals_of_outline(&page->outline, &page->profile->folded, err, &page->totals));
	for (size_t i = 0; i < page->totals.count; i++)
		if (!rank(page, page->totals.items[i].total, i))
			return fail_memory(err);
	vec_sort(&page->ranks, by_falling_share);

	json_number(&page->json, "functionCount", page->totals.count);
	json_open(&page->json, "functions", '[');
	for (size_t i = 0; i < page->ranks.count && page->text.size <= end; i++) {
		const struct function_total *total =
			&page->totals.items[page->ranks.items[i].index];
		if (!table_intern(&page->listed, (uintptr_t)total->function, 0))
			return fail_memory(err);
		json_new_line(&page->json);
		add_function(page, total);
	}
	json_close(&page->json, ']');
	json_new_line(&page->json);
	return 0;
}

static int add_paths(struct html_page *page, struct hind_error *err)
{
	const struct call_tree *tree = &page->profile->tree;
	struct json *json = &page->json;
	size_t end = page->text.size + HTML_PATH_BYTES;
	AUTO_FREE uint32_t *places = calloc(tree->nodes.count, sizeof(*places));
	if (!places ||
	    !call_tree_keep_heaviest(tree, NULL, HTML_PATH_BYTES / SHORTEST_PATH, places))
		return fail_memory(err);

	page->ranks.count = 0;
	for (uint32_t node = CALL_TREE_ROOT;
	     (node = call_outline_next(&page->outline, node, !places[node] && node));)
		if (places[node] && !rank(page, page->outline.nodes[node].total, node))
			return fail_memory(err);
	vec_sort(&page->ranks, by_falling_share);

	json_number(json, "pathCount", page->outline.shown);
	json_open(json, "paths", '[');
	for (size_t i = 0; i < page->ranks.count && page->text.size < end; i++) {
		uint32_t index = page->ranks.items[i].index;
		const struct call_node *node = &tree->nodes.items[index];
		struct weight total = page->outline.nodes[index].total;
		places[index] = i + 1;
		json_open(json, NULL, '[');
		json_signed(json, NULL, (int)places[node->parent] - 1);
		json_signed(json, NULL, html_function_index(&page->listed, node->function));
		json_number(json, NULL, node->calls);
		json_number(json, NULL, total.count);
		json_number(json, NULL, total.amount);
		json_close(json, ']');
	}
	json_close(json, ']');
	return 0;
}

static void add_health(const struct recording *recording, struct html_page *page)
{
	AUTO_TEXT struct text health = { 0 };

	if (page->profile->event) {
		text_string(&health, "These are samples, so every share is an estimate.\n");
		health_warnings(recording, &page->profile->tally, &health);
	} else {
		health_text(recording, &page->profile->tally, &health);
	}
	health_file_warnings(recording->file, &health);
	const char *text = text_terminated(&health);
	/* The page has its own title for the section. */
	if (!page->profile->event)
		text += strcspn(text, "\n");
	add_string(&page->json, "health", text + strspn(text, "\n "),
		   HTML_HEALTH_BYTES / LONGEST_ESCAPE);
	page->text.failed |= health.failed;
}

static void add_summary(const struct recording *recording, struct html_page *page)
{
	const struct profile *profile = page->profile;
	struct json *json = &page->json;

	add_string(json, "name", recording->name, LONGEST_NAME);
	if (profile->event)
		add_string(json, "event", profile->event, LONGEST_NAME);
	else
		json_string(json, "event", NULL);
	add_weight(json, "total", page->outline.nodes[CALL_TREE_ROOT].total);
	json_string(json, "clock", info_clock_kind(recording));
	json_number(json, "calls", tree_totals_of(&profile->tree).calls);
	json_number(json, "gapCount", tally_gap_count(&profile->tally));
	add_health(recording, page);
}

static int write_html(struct export_job *job, struct hind_error *err)
{
	AUTO(page_free)
	struct html_page page = { .profile = &job->profile, .json = { .text = &page.text } };

	struct call_sink sink = html_timeline_start(&page.timeline, job->recording);

	/* The page has room for far fewer paths anyway. */
	job->options.profile.folds_only_to_fit = job->options.profile.max_paths >= USUAL_MAX_PATHS;
	TRY(export_build_profile(job, 0, &sink, err));
	profile_note_folding(&job->profile, &job->notes);
	call_tree_make_pause_nodes(&job->profile.tree);
	TRY(call_outline_make_unsorted(&job->profile.tree, err, &page.outline));

	text_bytes(&page.text, page_head, sizeof(page_head));
	json_open(&page.json, NULL, '{');
	add_summary(job->recording, &page);
	TRY(add_functions(&page, err));
	TRY(add_paths(&page, err));
	call_outline_free(&page.outline);
	if (!job->profile.event)
		TRY(html_add_timeline(&page.timeline, latencies_count(&job->profile.latencies),
				      &page.listed, &page.json, err));
	json_close(&page.json, '}');
	text_bytes(&page.text, page_tail, sizeof(page_tail));
	return output_flush(job->output, &page.text, err);
}

const struct exporter html_exporter = { .name = "html",
					.extensions = ".html .htm",
					.binary = false,
					.write = write_html,
					.has_times = true };
