/* Adds up the callers, the callees and the calls of one function. */
#include "profile/function_search.h"
#include "profile/sum/results.h"
#include "profile/sum/sum.h"

struct call_sum {
	struct function_profile *profile;
	size_t slowest_count;
	struct table callers, callees; /* by function: one more than its place in the list */
	struct latencies lengths;
};

static void call_sum_free(struct call_sum *calls)
{
	table_free(&calls->callers);
	table_free(&calls->callees);
	latencies_free(&calls->lengths);
}

static bool add_neighbours(struct kept_builds *builds, const neighbours *part,
			   struct table *numbers, neighbours *list)
{
	vec_for_each(own, part) {
		const struct function *function = kept_function(builds, own->function);
		uint64_t number = table_intern(numbers, function->index, 0);
		if (!number || !vec_extend_to(list, number))
			return false;
		list->items[number - 1].function = function;
		list->items[number - 1].calls += own->calls;
		weight_add(&list->items[number - 1].total, own->total);
	}
	return true;
}

/* Of equal ones, the earlier stays first. */
static bool offer_call(struct call_sum *calls, const struct call *call, const char *path)
{
	struct longest_calls *slowest = &calls->profile->slowest;
	call_origins *origins = &calls->profile->origins;
	uint64_t length = length_of(&call->spent, slowest->timeless);
	size_t at = slowest->calls.count;

	if (!vec_extend_to(&slowest->calls, at + 1) || !vec_extend_to(origins, at + 1))
		return false;
	for (; at && length_of(&slowest->calls.items[at - 1].spent, slowest->timeless) < length;
	     at--) {
		slowest->calls.items[at] = slowest->calls.items[at - 1];
		origins->items[at] = origins->items[at - 1];
	}
	slowest->calls.items[at] = *call;
	origins->items[at] = (struct call_origin){
		.path = path, .thread = { .pid = call->thread->pid, .tid = call->thread->tid }
	};
	origins->count = slowest->calls.count = min_u64(origins->count, calls->slowest_count);
	return true;
}

static int add_function(struct call_sum *calls, struct sum_part *part,
			struct function_search *search, const struct function_total *total,
			struct hind_error *err)
{
	struct function_profile *profile = calls->profile;
	struct kept_builds *builds = &part->sum->builds;
	AUTO(function_profile_free) struct function_profile own = { .total = *total };

	TRY(function_search_finish(search, err, &own));
	latencies_add_histogram(&calls->lengths, profile->total.function->index, &own.lengths);
	bool fits = !calls->lengths.failed &&
		    add_neighbours(builds, &own.callers, &calls->callers, &profile->callers) &&
		    add_neighbours(builds, &own.callees, &calls->callees, &profile->callees);
	vec_for_each(call, &own.slowest.calls)
		fits = fits &&
		       offer_call(calls, call, part->sum->list.recordings.items[part->number].path);
	return fits ? 0 : fail_memory(err);
}

static void function_totals_free(function_totals *totals)
{
	vec_free(totals);
}

/* Generated code makes a function of one name in each process, so the part may have several. */
static int add_part(void *context, struct sum_part *part, struct hind_error *err)
{
	struct call_sum *calls = context;
	const struct function *wanted = calls->profile->total.function;
	const char *name = wanted->origin ? wanted->origin->name : wanted->name;
	AUTO_FUNCTION_CHOICE struct function_choice *choice = NULL;
	TRY(function_choice_create(name, 0, err, &choice));

	AUTO(profile_free) struct profile profile = { 0 };
	AUTO(function_totals_free) function_totals totals = { 0 };
	AUTO(function_search_free)
	struct function_search search = { .name = name,
					  .choice = choice,
					  .profile = &profile,
					  .slowest_count = calls->slowest_count,
					  .timeless = calls->profile->slowest.timeless };
	struct call_sink sink = function_search_sink(&search);
	TRY(profile_build(part->recording, &part->options, &sink, err, &profile));
	TRY(profile_list_functions(&profile, err, &totals));

	bool has_added = false;
	vec_for_each(total, &totals) {
		if (kept_function(&part->sum->builds, total->function) != wanted)
			continue;
		/* A search gives its result once. */
		bool replays = has_added || !function_search_gathers(&search, total->function);
		search.also = total->function;
		if (replays) {
			function_search_restart(&search);
			TRY(profile_replay(part->recording, &part->options, &sink, err, &profile));
		}
		TRY(add_function(calls, part, &search, total, err));
		has_added = true;
	}
	return function_choice_check(choice, err);
}

int sum_function_calls(struct recording_sum *sum, const struct profile_options *options,
		       size_t slowest_count, struct hind_error *err, struct function_profile *out)
{
	AUTO(call_sum_free)
	struct call_sum calls = { .profile = out, .slowest_count = slowest_count };

	TRY(sum_visit(sum, options, (struct part_adder){ .add = add_part, .context = &calls },
		      err));
	latencies_finish(&calls.lengths);
	latencies_of(&calls.lengths, out->total.function, &out->lengths);
	neighbours_sort(&out->callers);
	neighbours_sort(&out->callees);
	for (size_t i = 0; i < out->origins.count; i++) {
		out->slowest.calls.items[i].thread = &out->origins.items[i].thread;
		out->slowest.calls.items[i].function = out->total.function;
	}
	return 0;
}
