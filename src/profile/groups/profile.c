#include "profile/groups/profile.h"

#include "profile/sum/results.h"

struct group_cost *group_rows_at(struct group_rows *rows, const struct group *group)
{
	uint32_t number = group_set_number(&rows->groups, group);
	return number && vec_extend_to(&rows->costs, number) ? &rows->costs.items[number - 1]
							     : NULL;
}

void group_rows_free(struct group_rows *rows)
{
	group_set_free(&rows->groups);
	vec_free(&rows->costs);
}

void group_cost_note_function(struct group_cost *row, const struct function *function,
			      uint64_t weight)
{
	row->other_functions += row->function != NULL;
	if (!row->function || weight > row->function_weight) {
		row->function = function;
		row->function_weight = weight;
	}
}

static bool add_line(struct group_profile *profile, const struct grouping *grouping,
		     struct event_groups *event, const struct line_cost *line)
{
	struct group group;
	if (!group_of_function(grouping, line->cost.owner, line->function, &profile->names, &group))
		return false;
	group.file = line->file;
	group.line = line->line;
	group = group_reduce(&group, profile->keys);

	struct group_cost *row = group_rows_at(&event->rows, &group);
	if (!row)
		return false;
	code_cost_add(&row->self, &line->cost);
	group_cost_note_function(row, line->function,
				 code_cost_weight(&line->cost, event->measures));
	return true;
}

static int group_lines(const struct profile_options *options, const struct grouping *grouping,
		       struct hind_error *err, struct group_profile *out)
{
	struct line_profile *lines = &out->lines;

	if ((out->keys & GROUP_OWNER_KEYS) &&
	    !(out->paths.owners = owners_create(out->recording->system, out->keys)))
		return fail_memory(err);
	lines->code.owners = out->paths.owners;
	lines->has_only_functions = !(out->keys & GROUP_SOURCE_KEYS);
	TRY(line_profile_build(out->recording, options, err, lines));
	out->tally = &lines->code.tally;

	vec_for_each(event, &lines->events) {
		if (!vec_push(&out->events, (struct event_groups){ .name = event->name,
								   .measures = event->measures,
								   .all = event->all }))
			return fail_memory(err);
		vec_for_each(line, &event->lines)
			if (grouping_chooses(grouping, line->function) &&
			    !add_line(out, grouping, vec_last(&out->events), line))
				return fail_memory(err);
		vec_free(&event->lines);
	}
	return 0;
}

struct path_adder {
	struct group_profile *profile;
	struct row_finder finder;
};

static void path_adder_free(struct path_adder *adder)
{
	row_finder_free(&adder->finder);
}

static bool start_event(struct path_adder *adder, const struct event_profile *sampled)
{
	struct group_profile *profile = adder->profile;

	if (!vec_push(&profile->events,
		      (struct event_groups){ .name = sampled ? sampled->name : NULL,
					     .measures = path_source_measures(&profile->paths),
					     .has_callers = !sampled || sampled->has_chains }))
		return false;
	row_finder_free(&adder->finder);
	adder->finder = (struct row_finder){ .source = &profile->paths,
					     .groups = &vec_last(&profile->events)->rows.groups };
	return true;
}

static void add_own_cost(struct code_cost *cost, const struct call_tree *tree, size_t node)
{
	struct pause_times paused = call_tree_paused(tree, node);

	weight_add(&cost->self, tree->nodes.items[node].self);
	cost->self.amount -= paused.off_cpu;
	pause_times_add(&cost->paused, paused);
}

/* With totals, a line's function is that of its heaviest path. */
static bool note_path(struct path_adder *adder, const struct call_outline *outline, size_t node,
		      struct group_cost *row)
{
	struct group group;

	if (row->function && outline->nodes[node].total.amount <= row->function_weight)
		return true;
	if (!path_source_group(&adder->profile->paths, NULL,
			       outline->tree->nodes.items[node].function, &group))
		return false;
	row->function = group.function;
	row->function_weight = outline->nodes[node].total.amount;
	return true;
}

static int add_paths(void *context, const struct call_outline *outline,
		     const struct event_profile *sampled, struct hind_error *err)
{
	struct path_adder *adder = context;
	if ((sampled || !adder->profile->events.count) && !start_event(adder, sampled))
		return fail_memory(err);
	struct event_groups *event = vec_last(&adder->profile->events);
	if (!row_finder_run(&adder->finder, outline) ||
	    !vec_extend_to(&event->rows.costs, event->rows.groups.list.count))
		return fail_memory(err);

	for (size_t node = 1; node < outline->count; node++) {
		struct node_row found = adder->finder.nodes.items[node];
		add_own_cost(&event->all, outline->tree, node);
		if (!found.row)
			continue;
		struct group_cost *row = &event->rows.costs.items[found.row - 1];
		add_own_cost(&row->self, outline->tree, node);
		row->calls += outline->tree->nodes.items[node].calls;
		if (!found.outer)
			weight_add(&row->total, outline->nodes[node].total);
		if ((adder->profile->keys & GROUP_BY_LINE) && !note_path(adder, outline, node, row))
			return fail_memory(err);
	}
	return 0;
}

static void drop_events(struct group_profile *profile)
{
	vec_for_each(event, &profile->events)
		group_rows_free(&event->rows);
	vec_free(&profile->events);
}

static void restart(void *context)
{
	drop_events(((struct path_adder *)context)->profile);
}

static int group_paths(const struct profile_options *options, const struct grouping *grouping,
		       struct hind_error *err, struct group_profile *out)
{
	AUTO(path_adder_free) struct path_adder adder = { .profile = out };
	struct path_source *source = &out->paths;

	*source = (struct path_source){ .recording = out->recording,
					.options = *options,
					.grouping = *grouping,
					.frame_keys = out->keys & GROUP_SOURCE_KEYS };
	if (!grouping->has_totals)
		source->options.max_stack = 1;
	TRY(path_source_read(
		source,
		&(struct path_reader){ .take = add_paths, .restart = restart, .context = &adder },
		err));
	out->tally = path_source_tally(source);
	out->has_totals = grouping->has_totals;
	out->has_calls = path_source_measures(source) & MEASURES_TRACE;
	return 0;
}

int group_profile_build(const struct recording *recording, const struct profile_options *options,
			struct grouping grouping, struct hind_error *err, struct group_profile *out)
{
	/* An operation has no callers, but has measures that a call tree has no place for. */
	bool counts_code = counts_spe_operations(recording, options) ||
			   ((grouping.keys & GROUP_SOURCE_KEYS) && !grouping.has_totals);

	out->recording = recording;
	out->keys = grouping.keys;
	if (recording->sum && (!counts_code || (grouping.keys & GROUP_OWNER_KEYS)))
		return sum_group_profile(recording->sum, options, &grouping, err, out);
	return (counts_code ? group_lines : group_paths)(options, &grouping, err, out);
}

void group_profile_free(struct group_profile *profile)
{
	drop_events(profile);
	line_profile_free(&profile->lines);
	path_source_free(&profile->paths);
	function_set_destroy(profile->summed_functions);
	name_pool_free(&profile->names);
}
