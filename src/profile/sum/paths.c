/* Adds up call paths, with the totals and the latencies of their functions. */
#include "profile/event_names.h"
#include "profile/sampled.h"
#include "profile/sum/results.h"
#include "profile/sum/sum.h"

static int add_tree(struct kept_builds *builds, const struct call_tree *part,
		    struct hind_error *err, struct call_tree *tree)
{
	AUTO_FREE uint32_t *places = calloc(part->nodes.count + 1, sizeof(*places));
	if (!places)
		return fail_memory(err);

	for (size_t i = 0; i < part->nodes.count; i++) {
		const struct call_node *node = &part->nodes.items[i];
		struct pause_times paused = call_tree_paused(part, i);
		if (node->function)
			places[i] = call_tree_child(tree, places[node->parent],
						    kept_function(builds, node->function));
		tree->nodes.items[places[i]].calls += node->calls;
		weight_add(&tree->nodes.items[places[i]].self, node->self);
		if (pause_times_sum(paused))
			call_tree_add_pause(tree, places[i], paused);
	}
	tree->folded_paths += part->folded_paths;
	tree->folded_calls += part->folded_calls;
	tree->periods_vary |= part->periods_vary;
	tree->folded_early |= part->folded_paths > 0;
	return tree->failed ? fail_memory(err) : 0;
}

static bool add_folded(struct kept_builds *builds, const function_totals *part,
		       function_totals *by_index)
{
	vec_for_each(own, part) {
		if (!own->function)
			continue;
		const struct function *function = kept_function(builds, own->function);
		if (!vec_extend_to(by_index, function->index + 1ULL))
			return false;
		struct function_total *total = &by_index->items[function->index];
		total->function = function;
		total->calls += own->calls;
		weight_add(&total->self, own->self);
		weight_add(&total->total, own->total);
		pause_times_add(&total->paused, own->paused);
	}
	return true;
}

static int add_latencies(struct kept_builds *builds, const struct profile *part,
			 struct hind_error *err, struct latencies *latencies)
{
	function_totals totals = { 0 };
	struct histogram lengths;
	int status = profile_list_functions(part, err, &totals);

	for (size_t i = 0; status == 0 && i < totals.count; i++) {
		latencies_of(&part->latencies, totals.items[i].function, &lengths);
		latencies_add_histogram(latencies,
					kept_function(builds, totals.items[i].function)->index,
					&lengths);
	}
	vec_free(&totals);
	return latencies->failed ? fail_memory(err) : status;
}

/* Leaves only the outermost frames, and the rest in the totals of its functions. */
static int fold_all(struct profile *profile, unsigned skips, struct hind_error *err)
{
	AUTO_FREE uint32_t *kept = calloc(profile->tree.nodes.count, sizeof(*kept));
	return kept ? profile_fold(profile, skips, NULL, kept, err) : fail_memory(err);
}

/* A sum has as much room as a pass has. */
static int fold_to_fit(struct profile *profile, struct profile_options options,
		       struct hind_error *err)
{
	uint64_t folded = profile->tree.folded_paths;

	if (profile->tree.nodes.count / PATHS_IN_MEMORY <= options.max_paths)
		return 0;
	options.folds_only_to_fit = false;
	TRY(profile_fold_lightest(profile, &options, err));
	profile->tree.folded_early |= profile->tree.folded_paths > folded;
	return 0;
}

static int add_trace(void *context, struct sum_part *part, struct hind_error *err)
{
	struct profile *profile = context;
	struct kept_builds *builds = &part->sum->builds;
	AUTO(profile_free) struct profile own = { 0 };
	unsigned skips = part->options.skips;

	TRY(fold_to_fit(profile, part->options, err));
	part->options.folds_only_to_fit = true;
	part->options.replays = false;
	TRY(profile_build(part->recording, &part->options, NULL, err, &own));
	sum_take_tally(part, &own.tally);
	if (skips & SKIPS_PATHS)
		TRY(fold_all(&own, skips, err));

	profile->times_pauses |= own.times_pauses;
	TRY(add_tree(builds, &own.tree, err, &profile->tree));
	if (!add_folded(builds, &own.folded, &profile->folded))
		return fail_memory(err);
	return skips & SKIPS_LATENCIES ? 0 : add_latencies(builds, &own, err, &profile->latencies);
}

int sum_profile(struct recording_sum *sum, const struct profile_options *options,
		struct hind_error *err, struct profile *out)
{
	struct part_adder adder = {
		.add = add_trace,
		.context = out,
		.needs = NEEDS_ONE_SOURCE | (options->needs_no_times ? 0 : NEEDS_ONE_CLOCK),
	};

	TRY(kept_builds_begin_functions(&sum->builds, options->inlined, err, &out->functions));
	if (!call_tree_add_root(&out->tree))
		return fail_memory(err);
	TRY(sum_visit(sum, options, adder, err));
	latencies_finish(&out->latencies);
	call_tree_drop_index(&out->tree);
	TRY(function_set_finish(out->functions, err));
	return profile_fold_lightest(out, options, err);
}

/* NULL when out of memory. */
static struct event_profile *event_like(struct sampled_profile *profile,
					const struct event_profile *own)
{
	vec_for_each(event, &profile->events)
		if (events_add_up(event->name, own->name))
			return event;
	if (!vec_push(&profile->events,
		      (struct event_profile){ .index = profile->events.count,
					      .first_period = own->first_period }))
		return NULL;

	struct event_profile *event = vec_last(&profile->events);
	return (event->name = strdup(own->name)) && call_tree_add_root(&event->tree) ? event : NULL;
}

static int fold_event_to_fit(struct event_profile *event, const struct profile_options *options,
			     struct hind_error *err)
{
	struct profile paths = { .tree = event->tree, .folded = event->folded };
	int status = fold_to_fit(&paths, *options, err);

	event->tree = paths.tree;
	event->folded = paths.folded;
	return status;
}

static int add_samples(void *context, struct sum_part *part, struct hind_error *err)
{
	struct sampled_profile *profile = context;
	AUTO(sampled_profile_free) struct sampled_profile own = { 0 };

	TRY(sampled_profile_build(part->recording, &part->options, err, &own));
	sum_take_tally(part, &own.tally);
	vec_for_each(added, &own.events) {
		struct event_profile *event = event_like(profile, added);
		if (!event)
			return fail_memory(err);
		TRY(fold_event_to_fit(event, &part->options, err));
		TRY(add_tree(&part->sum->builds, &added->tree, err, &event->tree));
		event->tree.periods_vary |= added->first_period != event->first_period;
		event->has_chains |= added->has_chains;
		weight_add(&event->all, added->all);
	}
	vec_for_each(event, &profile->events)
		TRY(sum_check_event(part, event->name, err));
	return 0;
}

int sum_sampled_profile(struct recording_sum *sum, const struct profile_options *options,
			struct hind_error *err, struct sampled_profile *out)
{
	struct part_adder adder = { .add = add_samples, .context = out, .needs = NEEDS_ONE_SOURCE };

	if (out->observer.observe)
		return recording_refuse_several(&sum->whole, err);
	TRY(kept_builds_begin_functions(&sum->builds, options->inlined, err, &out->functions));
	TRY(sum_visit(sum, options, adder, err));
	if (options->event && !out->events.count)
		return sum_refuse_event(sum, options, err);
	return function_set_finish(out->functions, err);
}
