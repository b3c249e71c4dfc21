#include "profile/function_profile.h"

#include "base/prefix.h"
#include "base/suggest.h"
#include "profile/function_search.h"
#include "profile/sampled.h"
#include "profile/sum/results.h"
#include "profile/sum/sum.h"
#include "profile/totals.h"

static int by_falling_weight(const void *left, const void *right)
{
	const struct neighbour *a = left, *b = right;
	int order = compare_u64(b->total.count, a->total.count);
	return order ? order : function_compare(a->function, b->function);
}

void neighbours_sort(neighbours *list)
{
	vec_sort(list, by_falling_weight);
}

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

int function_totals_choose(const struct recording *recording, const char *name,
			   function_totals *totals, struct hind_error *err,
			   struct function_total *out)
{
	AUTO_FUNCTION_CHOICE struct function_choice *choice = NULL;
	size_t others = 0;

	TRY(function_choice_create(name, 0, err, &choice));
	vec_sort(totals, by_falling_total);
	vec_for_each(total, totals) {
		if (!function_choice_has(choice, total->function))
			continue;
		struct function_total other = *total;
		if (!out->function || fits_better(other.function, out->function, name)) {
			other = *out;
			*out = *total;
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
	if (!out->function)
		return refuse_name(recording, totals, name, err);
	totals->count = others;
	return 0;
}

static int find_waits(const struct recording *recording, const struct profile_options *options,
		      struct profile *profile, struct function_profile *out, struct hind_error *err)
{
	size_t count = out->slowest.calls.count;
	if (!count || !vec_reserve(&out->slowest.calls, 1))
		return count ? fail_memory(err) : 0;

	out->slowest.calls.items[count] = out->typical;
	return call_waits_find(recording, options, profile, out->slowest.calls.items, count + 1,
			       err, &out->waits);
}

int function_profile_build(const struct recording *recording, const struct profile_options *options,
			   const char *name, size_t slowest_count, struct profile *profile,
			   struct hind_error *err, struct function_profile *out)
{
	AUTO_FUNCTION_CHOICE struct function_choice *choice = NULL;
	TRY(function_choice_create(name, 0, err, &choice));
	AUTO(function_search_free)
	struct function_search search = { .name = name,
					  .choice = choice,
					  .profile = profile,
					  .slowest_count = slowest_count,
					  .timeless = recording->trace.timeless ||
						      out->counts_instructions };
	struct call_sink sink = function_search_sink(&search);
	struct profile_options one_pass = *options;

	one_pass.skips = SKIPS_PATHS;
	one_pass.replays = true;
	/* Which function is meant depends on all the traces, so their calls need another pass. */
	bool adds_traces = recording->sum && !profile_takes_samples(recording, options);
	if (adds_traces)
		TRY(sum_check_rereading(recording->sum, "--function", err));
	TRY(profile_build_any(recording, &one_pass, adds_traces ? NULL : &sink, err, profile));
	TRY(profile_list_functions(profile, err, &out->namesakes));
	TRY(function_totals_choose(recording, name, &out->namesakes, err, &out->total));
	out->times_pauses = profile->times_pauses;
	out->traced = !profile->event;
	if (adds_traces) {
		out->whole = tree_totals_of(&profile->tree).weight;
		out->slowest.timeless = search.timeless;
		return sum_function_calls(recording->sum, &one_pass, slowest_count, err, out);
	}

	/* Its qualified name does not start as its plain one does. */
	bool was_missed = out->traced && !function_search_gathers(&search, out->total.function);
	search.also = out->total.function;
	if (was_missed) {
		function_search_restart(&search);
		TRY(profile_replay(recording, &one_pass, &sink, err, profile));
	}
	TRY(function_search_finish(&search, err, out));
	TRY(find_waits(recording, options, profile, out, err));
	if (!out->typical.id || out->typical.id == out->slowest.calls.items[0].id)
		return 0;
	return function_profile_compare_calls(recording, options, profile, out, err);
}

void function_profile_free(struct function_profile *profile)
{
	vec_free(&profile->namesakes);
	vec_free(&profile->callers);
	vec_free(&profile->callees);
	longest_free(&profile->slowest);
	vec_free(&profile->origins);
	vec_free(&profile->comparisons);
	call_waits_free(&profile->waits);
}