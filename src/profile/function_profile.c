#include "profile/function_profile.h"

#include "base/prefix.h"
#include "base/suggest.h"
#include "stacks/function_choice.h"

/* Suggests a near spelling, or else the busiest function with @name as part of its own. */
static int refuse_name(const struct recording *recording, const function_totals *totals,
		       const char *name, struct hind_error *err)
{
	struct suggestion suggestion = suggestion_for(name, strlen(name));
	const char *containing = NULL;

	vec_for_each(total, totals) {
		suggestion_consider(&suggestion, total->function->name);
		if (!containing && strcasestr(total->function->name, name))
			containing = total->function->name;
	}
	if (suggestion.best || containing)
		return fail(err, HIND_ERR_ARGUMENT, "%s: no function '%s' ran; did you mean '%s'?",
			    recording->name, name, suggestion.best ? suggestion.best : containing);
	return fail(err, HIND_ERR_ARGUMENT,
		    "%s: no function '%s' ran; hindtrace report lists those that did",
		    recording->name, name);
}

static int by_falling_total(const void *left, const void *right)
{
	const struct function_total *a = left, *b = right;
	int order = compare_u64(b->total.count, a->total.count);
	return order ? order : function_compare(a->function, b->function);
}

static bool is_shown_as(const struct function *function, const char *name)
{
	const char *rest = name;
	return !strcmp(function->name, name) || (take_prefix(&rest, function->dso) &&
						 *rest == ':' && !strcmp(function->name, rest + 1));
}

/* Whether @other is what @name means rather than @busier. */
static bool fits_better(const struct function *other, const struct function *busier,
			const char *name)
{
	if (other->image == busier->image)
		return is_shown_as(other, name);
	return function_is_in_linker(busier);
}

static int find_function(const struct recording *recording, const struct call_outline *outline,
			 const char *name, struct function_profile *out, struct hind_error *err)
{
	AUTO_FUNCTION_CHOICE struct function_choice *choice = NULL;
	function_totals *totals = &out->namesakes;
	size_t others = 0;

	TRY(function_choice_create(name, 0, err, &choice));
	TRY(call_outline_functions(outline, err, totals));
	vec_sort(totals, by_falling_total);
	vec_for_each(total, totals) {
		if (!function_choice_has(choice, total->function))
			continue;
		struct function_total other = *total;
		if (!out->total.function ||
		    fits_better(other.function, out->total.function, name)) {
			other = out->total;
			out->total = *total;
		}
		if (other.function)
			totals->items[others++] = other;
	}
	TRY(function_choice_check(choice, err));
	if (function_choice_met_only_resolver(choice))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"%s: '%s' is an IFUNC, of which only the resolver is known to have run; "
			"hindtrace report lists the routines that did",
			recording->name, name);
	if (!out->total.function)
		return refuse_name(recording, totals, name, err);
	totals->count = others;
	return 0;
}

/* Adds up the callers or the callees during a walk from the top. */
struct neighbour_sums {
	neighbours *list;
	struct table rows;	 /* by function: one more than its place in the list */
	VEC(uint32_t) outermost; /* by place: the latest node that was added to its total */
};

static void neighbour_sums_free(struct neighbour_sums *sums)
{
	table_free(&sums->rows);
	vec_free(&sums->outermost);
}

/* @path has @node and those above it, by depth. */
static bool add_neighbour(struct neighbour_sums *sums, const struct function *function,
			  const struct call_outline *outline, const uint32_t *path, uint32_t node)
{
	uint64_t row = table_intern(&sums->rows, (uintptr_t)function, 0);
	if (!row || !vec_extend_to(sums->list, row) || !vec_extend_to(&sums->outermost, row))
		return false;

	struct neighbour *neighbour = &sums->list->items[row - 1];
	uint32_t *outer = &sums->outermost.items[row - 1];
	uint32_t outer_depth = outline->nodes[*outer].depth;
	neighbour->function = function;
	neighbour->calls += outline->tree->nodes.items[node].calls;
	if (!*outer || outer_depth >= outline->nodes[node].depth || path[outer_depth] != *outer) {
		weight_add(&neighbour->total, outline->nodes[node].total);
		*outer = node;
	}
	return true;
}

static int by_falling_weight(const void *left, const void *right)
{
	const struct neighbour *a = left, *b = right;
	int order = compare_u64(b->total.count, a->total.count);
	return order ? order : function_compare(a->function, b->function);
}

static int find_neighbours(const struct call_outline *outline, struct function_profile *out,
			   struct hind_error *err)
{
	const struct call_node *nodes = outline->tree->nodes.items;
	AUTO(neighbour_sums_free)
	struct neighbour_sums callers = { .list = &out->callers },
			      callees = { .list = &out->callees };
	AUTO_FREE uint32_t *path = calloc(outline->tree->nodes.count, sizeof(*path));
	bool fits = path;

	for (uint32_t node = CALL_TREE_ROOT;
	     fits && (node = call_outline_next(outline, node, false));) {
		const struct function *callee = nodes[node].function;
		const struct function *caller = nodes[nodes[node].parent].function;
		path[outline->nodes[node].depth] = node;
		if (caller && callee == out->total.function)
			fits = add_neighbour(&callers, caller, outline, path, node);
		if (fits && caller == out->total.function)
			fits = add_neighbour(&callees, callee, outline, path, node);
	}
	if (!fits)
		return fail_memory(err);
	vec_sort(&out->callers, by_falling_weight);
	vec_sort(&out->callees, by_falling_weight);
	return 0;
}

int function_profile_build(const struct recording *recording, const struct profile_options *options,
			   const char *name, size_t slowest_count, struct profile *profile,
			   struct hind_error *err, struct function_profile *out)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };

	TRY(call_outline_make(&profile->tree, err, &outline));
	out->whole = outline.nodes[CALL_TREE_ROOT].total;
	TRY(find_function(recording, &outline, name, out, err));
	TRY(find_neighbours(&outline, out, err));
	call_outline_free(&outline);

	out->times_pauses = profile->times_pauses;
	out->traced = !profile->event;
	out->slowest.most = slowest_count;
	out->slowest.timeless = recording->trace.timeless;
	return out->traced ? function_profile_add_calls(recording, options, profile, out, err) : 0;
}

void function_profile_free(struct function_profile *profile)
{
	vec_free(&profile->namesakes);
	vec_free(&profile->callers);
	vec_free(&profile->callees);
	latencies_free(&profile->counted_lengths);
	longest_free(&profile->slowest);
	vec_free(&profile->comparisons);
}