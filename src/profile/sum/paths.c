/* Adds up call paths, with the totals and the latencies of their functions. */
#include "profile/groups/paths.h"
#include "profile/event_names.h"
#include "profile/sum/results.h"
#include "profile/sum/sum.h"

/* What stands for the frames of a recording in a sum. All zero keeps them as they are. */
struct frame_keeper {
	struct kept_builds *builds;
	struct owners *owners; /* if the outermost frames are the marks of owners */
};

/* NULL when out of memory. */
static const struct function *kept_frame(struct frame_keeper keeper, const struct call_node *node)
{
	if (keeper.owners && node->parent == CALL_TREE_ROOT) {
		const struct owner *owner =
			owners_find_like(keeper.owners, owner_of_mark(node->function));
		return owner ? &owner->mark : NULL;
	}
	return keeper.builds ? kept_function(keeper.builds, node->function) : node->function;
}

static int add_tree(struct frame_keeper keeper, const struct call_tree *part,
		    struct hind_error *err, struct call_tree *tree)
{
	AUTO_FREE uint32_t *places = calloc(part->nodes.count + 1, sizeof(*places));
	if (!places)
		return fail_memory(err);

	for (size_t i = 0; i < part->nodes.count; i++) {
		const struct call_node *node = &part->nodes.items[i];
		struct pause_times paused = call_tree_paused(part, i);
		if (node->function) {
			const struct function *frame = kept_frame(keeper, node);
			if (!frame)
				return fail_memory(err);
			places[i] = call_tree_child(tree, places[node->parent], frame);
		}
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
	TRY(add_tree((struct frame_keeper){ .builds = builds }, &own.tree, err, &profile->tree));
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
	if (own->name && !(event->name = strdup(own->name)))
		return NULL;
	return call_tree_add_root(&event->tree) ? event : NULL;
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

static int add_event(struct frame_keeper keeper, const struct event_profile *added,
		     struct hind_error *err, struct event_profile *event)
{
	event->tree.periods_vary |= added->first_period != event->first_period;
	event->has_chains |= added->has_chains;
	weight_add(&event->all, added->all);
	return add_tree(keeper, &added->tree, err, &event->tree);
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
		TRY(add_event((struct frame_keeper){ .builds = &part->sum->builds }, added, err,
			      event));
	}
	vec_for_each(event, &profile->events)
		TRY(sum_check_event(part, event->name, err));
	return 0;
}

static int sum_events(struct recording_sum *sum, const struct profile_options *options,
		      struct part_adder adder, struct hind_error *err, struct sampled_profile *out)
{
	TRY(kept_builds_begin_functions(&sum->builds, options->inlined, err, &out->functions));
	TRY(sum_visit(sum, options, adder, err));
	if (options->event && !out->events.count)
		return sum_refuse_event(sum, options, err);
	return function_set_finish(out->functions, err);
}

int sum_sampled_profile(struct recording_sum *sum, const struct profile_options *options,
			struct hind_error *err, struct sampled_profile *out)
{
	struct part_adder adder = { .add = add_samples, .context = out, .needs = NEEDS_ONE_SOURCE };

	if (out->observer.observe)
		return recording_refuse_several(&sum->whole, err);
	return sum_events(sum, options, adder, err, out);
}

/* One recording's paths under their owners. Those of a trace come in many trees, and may come
 * again, so they are gathered before they are added. */
struct owned_part {
	struct path_source source;
	struct event_profile trace;
};

static void owned_part_free(struct owned_part *own)
{
	call_tree_free(&own->trace.tree);
	path_source_free(&own->source);
}

/* Folding would take callers from the functions that it folds. */
static int check_room(const struct call_tree *tree, uint64_t max_paths, struct hind_error *err)
{
	if (!max_paths || tree->nodes.count / PATHS_IN_MEMORY <= max_paths)
		return 0;
	return fail(err, HIND_ERR_ARGUMENT,
		    "the recordings have too many call paths to add up for this tree; shorten them "
		    "with --max-stack, or keep all with --max-paths 0");
}

static int gather_trace(void *context, const struct call_outline *outline,
			const struct event_profile *event, struct hind_error *err)
{
	struct owned_part *own = context;
	struct call_tree *tree = &own->trace.tree;

	if (event)
		return 0;
	if (!tree->nodes.count && !call_tree_add_root(tree))
		return fail_memory(err);
	TRY(add_tree((struct frame_keeper){ 0 }, outline->tree, err, tree));
	return check_room(tree, own->source.options.max_paths, err);
}

static void forget_trace(void *context)
{
	call_tree_free(&((struct owned_part *)context)->trace.tree);
}

static int add_owned_event(struct path_source *source, struct sum_part *part,
			   const struct event_profile *added, struct hind_error *err)
{
	struct frame_keeper keeper = { .builds = &part->sum->builds, .owners = source->owners };
	struct event_profile *event = event_like(&source->sampled, added);

	if (!event)
		return fail_memory(err);
	TRY(add_event(keeper, added, err, event));
	return check_room(&event->tree, source->options.max_paths, err);
}

static int add_owned_paths(void *context, struct sum_part *part, struct hind_error *err)
{
	struct path_source *source = context;
	AUTO(owned_part_free)
	struct owned_part own = { .source = { .recording = part->recording,
					      .options = part->options,
					      .grouping.keys = source->grouping.keys } };
	struct path_reader reader = { .take = gather_trace,
				      .restart = forget_trace,
				      .context = &own };

	own.source.options.replays = false;
	TRY(path_source_read(&own.source, &reader, err));
	sum_take_tally(part, (struct tally *)path_source_tally(&own.source));
	if (own.trace.tree.nodes.count)
		TRY(add_owned_event(source, part, &own.trace, err));
	vec_for_each(added, &own.source.sampled.events)
		TRY(add_owned_event(source, part, added, err));
	vec_for_each(event, &source->sampled.events)
		TRY(sum_check_event(part, event->name, err));
	return 0;
}

int sum_owned_paths(struct recording_sum *sum, struct path_source *source, struct hind_error *err)
{
	struct part_adder adder = { .add = add_owned_paths,
				    .context = source,
				    .needs = NEEDS_ONE_SOURCE | NEEDS_ONE_CLOCK };

	return sum_events(sum, &source->options, adder, err, &source->sampled);
}
