/* Adds up the rows of report --sort. Commands, ids, dsos and source files go by their names. */
#include "profile/event_names.h"
#include "profile/groups/profile.h"
#include "profile/sum/results.h"
#include "profile/sum/sum.h"

struct group_sum {
	struct group_profile *profile;
	struct grouping of_parts;
};

/* NULL when out of memory. */
static struct event_groups *event_like(struct group_profile *profile, const char *name)
{
	vec_for_each(event, &profile->events)
		if (events_add_up(event->name, name))
			return event;
	if ((name && !(name = name_pool_intern(&profile->names, name))) ||
	    !vec_push(&profile->events, (struct event_groups){ .name = name }))
		return NULL;
	return vec_last(&profile->events);
}

static void add_cost(struct group_cost *sum, const struct group_cost *part)
{
	code_cost_add(&sum->self, &part->self);
	weight_add(&sum->total, part->total);
	sum->calls += part->calls;
}

static bool add_row(struct group_profile *profile, struct kept_builds *builds, struct group group,
		    const struct group_cost *cost, struct group_rows *rows)
{
	const char **texts[] = { &group.comm, &group.process_name, &group.thread_name, &group.dso,
				 &group.file };

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (*texts[i] && !(*texts[i] = name_pool_intern(&profile->names, *texts[i])))
			return false;
	if (group.function) {
		group.function = kept_function(builds, group.function);
		group.dso = NULL;
	}
	struct group_cost *row = group_rows_at(rows, &group);
	if (!row)
		return false;
	add_cost(row, cost);
	if (cost->function && (!row->function || cost->function_weight > row->function_weight)) {
		row->function = kept_function(builds, cost->function);
		row->function_weight = cost->function_weight;
	}
	return true;
}

static int add_part(void *context, struct sum_part *part, struct hind_error *err)
{
	struct group_sum *groups = context;
	struct group_profile *profile = groups->profile;
	AUTO(group_profile_free) struct group_profile own = { 0 };

	TRY(group_profile_build(part->recording, &part->options, groups->of_parts, err, &own));
	sum_take_tally(part, (struct tally *)own.tally);
	profile->has_calls = own.has_calls;
	profile->has_totals = own.has_totals;
	vec_for_each(added, &own.events) {
		struct event_groups *event = event_like(profile, added->name);
		if (!event)
			return fail_memory(err);
		event->measures |= added->measures;
		event->has_callers |= added->has_callers;
		code_cost_add(&event->all, &added->all);
		for (size_t i = 0; i < added->rows.costs.count; i++)
			if (!add_row(profile, &part->sum->builds, added->rows.groups.list.items[i],
				     &added->rows.costs.items[i], &event->rows))
				return fail_memory(err);
	}
	vec_for_each(event, &profile->events)
		TRY(sum_check_event(part, event->name, err));
	return 0;
}

/* Now that functions have their names, chooses them, and joins those that no key tells apart. */
static bool regroup(struct group_profile *profile, const struct grouping *grouping,
		    struct event_groups *event)
{
	AUTO(group_rows_free) struct group_rows fine = event->rows;

	event->rows = (struct group_rows){ 0 };
	for (size_t i = 0; i < fine.costs.count; i++) {
		struct group group = fine.groups.list.items[i];
		const struct group_cost *cost = &fine.costs.items[i];
		const struct function *function = group.function ? group.function : cost->function;
		if (group.function && !grouping_chooses(grouping, function))
			continue;
		if (group.function &&
		    !(group.dso = name_pool_intern(&profile->names, function->dso)))
			return false;

		group = group_reduce(&group, grouping->keys);
		struct group_cost *row = group_rows_at(&event->rows, &group);
		if (!row)
			return false;
		add_cost(row, cost);
		if (grouping->keys & GROUP_BY_LINE)
			group_cost_note_function(row, function,
						 code_cost_weight(&cost->self, event->measures));
	}
	return true;
}

int sum_group_profile(struct recording_sum *sum, const struct profile_options *options,
		      const struct grouping *grouping, struct hind_error *err,
		      struct group_profile *out)
{
	struct group_sum groups = { .profile = out, .of_parts = *grouping };
	struct part_adder adder = { .add = add_part,
				    .context = &groups,
				    .needs = NEEDS_ONE_SOURCE | NEEDS_ONE_CLOCK };

	if (grouping->functions && grouping->has_totals && !(grouping->keys & GROUP_BY_SYMBOL))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"of several recordings, --symbols gives totals only by function; add sym "
			"to the keys, or give --no-children");
	groups.of_parts.functions = NULL;
	if (grouping->functions || ((grouping->keys & GROUP_BY_LINE) && !grouping->has_totals))
		groups.of_parts.keys |= GROUP_BY_SYMBOL;
	/* A function's file may have had another name in a part than it gets in the sum. */
	if (groups.of_parts.keys & GROUP_BY_SYMBOL)
		groups.of_parts.dsos = NULL;
	groups.of_parts.dso_of = dso_in_sum;

	out->tally = &out->lines.code.tally; /* empty: the sum has told of each part's */
	TRY(kept_builds_begin_functions(&sum->builds, options->inlined, err,
					&out->summed_functions));
	TRY(sum_visit(sum, options, adder, err));
	if (options->event && !out->events.count)
		return sum_refuse_event(sum, options, err);
	TRY(function_set_finish(out->summed_functions, err));
	vec_for_each(event, &out->events)
		if (!regroup(out, grouping, event))
			return fail_memory(err);
	return 0;
}
