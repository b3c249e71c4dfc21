/* A profile's functions and call paths. Time off the processor and the recorder's time become
 * functions of their own, as in the other formats that have only paths. */
#include "export/html/html.h"
#include "profile/bins.h"
#include "profile/totals.h"
#include "stacks/fold.h"

enum { SHORTEST_PATH = sizeof("[0,0,0,0,0,0,0],") - 1 };

struct ranked {
	double share;
	uint32_t index;
};

struct page_profile {
	const struct profile *profile;
	unsigned scale;
	struct json *json;
	struct tree_totals whole;
	struct call_outline outline;
	function_totals totals;
	VEC(struct ranked) ranks;
	struct table listed; /* by function: one more than its place in the page */
	size_t rows;	     /* of paths */
};

static void page_profile_free(struct page_profile *page)
{
	call_outline_free(&page->outline);
	vec_free(&page->totals);
	vec_free(&page->ranks);
	table_free(&page->listed);
}

/* Among equals the earlier comes first, so a path comes after its parent. */
static int by_falling_share(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	int order = (a->share < b->share) - (a->share > b->share);
	return order ? order : compare_u64(a->index, b->index);
}

static bool rank(struct page_profile *page, struct weight weight, uint32_t index)
{
	return vec_push(&page->ranks,
			(struct ranked){ .share = call_outline_share(&page->outline, weight),
					 .index = index });
}

static void add_weight(struct json *json, const char *key, struct weight weight)
{
	json_numbers(json, key, (uint64_t[]){ weight.count, weight.amount }, 2);
}

/* Why the code of @function has no name, or NULL if it has one. */
static const char *why_unnamed(const struct function *function)
{
	if (function->origin || function->index < FIRST_FUNCTION)
		return NULL;
	if (!function->image)
		return "the recording does not say what was mapped at these addresses";
	/* Code that the kernel made or loaded is an image named after its one function. */
	if (!strcmp(function->name, image_describe(function->image)->path))
		return NULL;
	const char *problem = image_problem(function->image);
	if (problem)
		return problem;
	enum image_kind kind = image_describe(function->image)->kind;
	if (kind == IMAGE_KERNEL || kind == IMAGE_MODULE)
		return "no symbol covers this kernel code; give --kallsyms or --vmlinux";
	if (kind == IMAGE_ANONYMOUS || kind == IMAGE_JIT)
		return "this code was made as the program ran; have it write a perf map or a jitdump";
	return "the file has no symbol for this code; install its debug symbols";
}

void page_add_function(const struct profile *profile, const struct function_total *total,
		       struct json *json)
{
	struct histogram latency;
	struct bins bins;

	latencies_of(&profile->latencies, total->function, &latency);
	page_add_name(json, "name", total->function->name);
	page_add_name(json, "dso", total->function->dso);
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
}

static bool add_time_as_function(struct page_profile *page, const struct function *function,
				 uint64_t time)
{
	struct function_total total = { .function = function,
					.self.amount = time,
					.total.amount = time };
	return !time || vec_push(&page->totals, total);
}

/* A line for each file that has code without a name, in the order of that code. */
static int add_unnamed(struct page_profile *page, struct hind_error *err)
{
	enum { MOST_FILES = 12 };
	AUTO(table_free) struct table told = { 0 };

	json_open(page->json, "unnamed", '[');
	for (size_t i = 0; i < page->ranks.count && told.count < MOST_FILES; i++) {
		const struct function *function =
			page->totals.items[page->ranks.items[i].index].function;
		const char *reason = why_unnamed(function);
		if (!reason || table_number(&told, (uintptr_t)function->image, 0))
			continue;
		if (!table_intern(&told, (uintptr_t)function->image, 0))
			return fail_memory(err);
		json_open(page->json, NULL, '[');
		page_add_name(page->json, NULL, function->dso);
		page_add_name(page->json, NULL, reason);
		json_close(page->json, ']');
	}
	json_close(page->json, ']');
	return 0;
}

static int add_functions(struct page_profile *page, struct hind_error *err)
{
	struct json *json = page->json;
	size_t end = json->text->size + (size_t)page->scale * HTML_FUNCTION_BYTES;

	if (!add_time_as_function(page, &off_cpu_function, page->whole.paused.off_cpu) ||
	    !add_time_as_function(page, &recorder_function, page->whole.paused.recorder))
		return fail_memory(err);
	for (size_t i = 0; i < page->totals.count; i++)
		if (!rank(page, page->totals.items[i].total, i))
			return fail_memory(err);
	vec_sort(&page->ranks, by_falling_share);
	TRY(add_unnamed(page, err));

	json_number(json, "function_count", page->totals.count);
	json_open(json, "functions", '[');
	for (size_t i = 0; i < page->ranks.count && json->text->size <= end; i++) {
		const struct function_total *total =
			&page->totals.items[page->ranks.items[i].index];
		if (!table_intern(&page->listed, (uintptr_t)total->function, 0))
			return fail_memory(err);
		json_new_line(json);
		json_open(json, NULL, '{');
		page_add_function(page->profile, total, json);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_new_line(json);
	return 0;
}

/* @parent counts from 1, as the result does. */
static uint32_t add_path(struct page_profile *page, uint32_t parent, const struct call_node *node,
			 struct weight total)
{
	struct json *json = page->json;

	json_open(json, NULL, '[');
	json_signed(json, NULL, (int)parent - 1);
	json_signed(json, NULL, (int)table_number(&page->listed, (uintptr_t)node->function, 0) - 1);
	json_number(json, NULL, node->calls);
	json_number(json, NULL, total.count);
	json_number(json, NULL, total.amount);
	json_number(json, NULL, node->self.count);
	json_number(json, NULL, node->self.amount);
	json_close(json, ']');
	return ++page->rows;
}

static void add_time_as_path(struct page_profile *page, uint32_t parent,
			     const struct function *function, uint64_t time)
{
	struct call_node node = { .function = function, .self.amount = time };

	if (time)
		add_path(page, parent, &node, node.self);
}

static int add_paths(struct page_profile *page, struct hind_error *err)
{
	const struct call_tree *tree = &page->profile->tree;
	struct json *json = page->json;
	size_t room = (size_t)page->scale * HTML_PATH_BYTES, end = json->text->size + room,
	       count = 0;
	AUTO_FREE uint32_t *places = calloc(tree->nodes.count, sizeof(*places));
	if (!places || !call_tree_keep_heaviest(tree, NULL, room / SHORTEST_PATH, places))
		return fail_memory(err);

	page->ranks.count = 0;
	for (uint32_t node = CALL_TREE_ROOT;
	     (node = call_outline_next(&page->outline, node, !places[node] && node));)
		if (places[node] && !rank(page, page->outline.nodes[node].total, node))
			return fail_memory(err);
	vec_sort(&page->ranks, by_falling_share);

	json_open(json, "paths", '[');
	add_time_as_path(page, 0, &recorder_function, page->whole.paused.recorder);
	for (; count < page->ranks.count && json->text->size < end; count++) {
		uint32_t index = page->ranks.items[count].index;
		struct call_node node = tree->nodes.items[index];
		uint64_t waited = call_tree_paused(tree, index).off_cpu;
		node.self.amount -= waited;
		places[index] = add_path(page, places[node.parent], &node,
					 page->outline.nodes[index].total);
		add_time_as_path(page, places[index], &off_cpu_function, waited);
	}
	json_close(json, ']');
	json_number(json, "paths_left_out", page->outline.shown - count);
	json_flag(json, "folded", tree->folded_paths);
	return 0;
}

int page_add_profile(const struct profile *profile, const function_totals *functions,
		     unsigned scale, struct json *json, struct hind_error *err)
{
	AUTO(page_profile_free)
	struct page_profile page = { .profile = profile,
				     .scale = scale,
				     .json = json,
				     .whole = tree_totals_of(&profile->tree) };
	struct weight total = page.whole.weight;

	TRY(call_outline_make_unsorted(&profile->tree, err, &page.outline));
	if (!functions)
		TRY(function_totals_of_outline(&page.outline, &profile->folded, err, &page.totals));
	for (size_t i = 0; functions && i < functions->count; i++)
		if (!vec_push(&page.totals, functions->items[i]))
			return fail_memory(err);
	if (profile->event)
		page_add_name(json, "event", profile->event);
	else
		json_string(json, "event", NULL);
	total.amount += page.whole.paused.recorder;
	add_weight(json, "total", total);
	json_number(json, "calls", page.whole.calls);
	TRY(add_functions(&page, err));
	return add_paths(&page, err);
}
