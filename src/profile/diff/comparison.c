#include "profile/diff/comparison.h"

#include "profile/event_names.h"
#include "profile/sampled.h"

int comparison_check_kinds(const struct recording *const recordings[SIDES],
			   const struct profile_options *options, struct hind_error *err)
{
	bool samples_a = profile_takes_samples(recordings[SIDE_A], options);

	if (samples_a == profile_takes_samples(recordings[SIDE_B], options))
		return 0;
	return fail(err, HIND_ERR_UNSUPPORTED,
		    "%s has samples and %s a trace, which cannot be compared; record both alike",
		    recordings[samples_a ? SIDE_A : SIDE_B]->name,
		    recordings[samples_a ? SIDE_B : SIDE_A]->name);
}

/* Whether @name stands for A's event better than that of any earlier one, if one was @found. */
static bool fits_better(const struct compared_profile *a, const char *name, bool found)
{
	return !strcmp(name, a->profile.event) ||
	       (!found && events_are_alike(name, a->profile.event));
}

static int refuse_events(const struct compared_profile *a, const struct compared_profile *b,
			 struct hind_error *err)
{
	return fail(err, HIND_ERR_UNSUPPORTED,
		    "%s has samples of %s, and %s has none that pass the filters; "
		    "-e names an event that both have",
		    a->recording->name, a->profile.event, b->recording->name);
}

/* B's events may come in another order, so it is asked for the one that A has given. */
static int build_samples_like(const struct compared_profile *a, struct compared_profile *b,
			      const struct profile_options *options, struct hind_error *err)
{
	AUTO(sampled_profile_free) struct sampled_profile sampled = { 0 };
	struct event_profile *found = NULL;

	TRY(sampled_profile_build(b->recording, options, err, &sampled));
	vec_for_each(event, &sampled.events)
		if (fits_better(a, event->name, found))
			found = event;
	if (!found)
		return refuse_events(a, b, err);

	struct event_profile first = *sampled.events.items;
	*sampled.events.items = *found;
	*found = first;
	return sampled_profile_take_first(&sampled, options, err, &b->profile);
}

int comparison_build_side(struct comparison *comparison, int side,
			  const struct profile_options *options, struct hind_error *err)
{
	struct compared_profile *own = &comparison->sides[side];

	if (side == SIDE_B && comparison->sides[SIDE_A].profile.event)
		TRY(build_samples_like(&comparison->sides[SIDE_A], own, options, err));
	else
		TRY(profile_build_any(own->recording, options, NULL, err, &own->profile));
	call_tree_drop_index(&own->profile.tree);
	own->whole = tree_totals_of(&own->profile.tree);
	return profile_list_functions(&own->profile, err, &own->totals);
}

static int add_up_lines(struct compared_profile *own, struct hind_error *err)
{
	AUTO(table_free) struct table numbers = { 0 };

	vec_for_each(line, &own->event_lines->lines) {
		uint64_t number = table_intern(&numbers, (uintptr_t)line->function, 0);
		if (!number || !vec_extend_to(&own->totals, number))
			return fail_memory(err);
		struct weight self = line_weight(own->event_lines, line);
		self.amount += line->cost.paused.off_cpu;
		own->totals.items[number - 1].function = line->function;
		weight_add(&own->totals.items[number - 1].self, self);
		weight_add(&own->whole.weight, self);
	}
	return 0;
}

int comparison_build_lines(struct comparison *comparison, int side,
			   const struct profile_options *options, struct hind_error *err)
{
	struct compared_profile *own = &comparison->sides[side];
	const struct compared_profile *a = &comparison->sides[SIDE_A];

	TRY(line_profile_build(own->recording, options, err, &own->lines));
	own->profile.tally = own->lines.code.tally;
	own->lines.code.tally = (struct tally){ 0 };
	vec_for_each(event, &own->lines.events)
		if (a->profile.event ? fits_better(a, event->name, own->event_lines)
				     : !own->event_lines)
			own->event_lines = event;
	if (!own->event_lines && a->profile.event)
		return refuse_events(a, own, err);
	if (!own->event_lines)
		return profile_refuse_no_samples(own->recording, err);
	if (own->event_lines->name && !(own->profile.event = strdup(own->event_lines->name)))
		return fail_memory(err);
	return add_up_lines(own, err);
}

int comparison_pair(struct comparison *comparison, struct hind_error *err)
{
	const function_totals *totals[SIDES] = { &comparison->sides[SIDE_A].totals,
						 &comparison->sides[SIDE_B].totals };
	return function_pairs_make(totals, err, &comparison->functions);
}

void comparison_free(struct comparison *comparison)
{
	function_pairs_free(&comparison->functions);
	for (int side = 0; side < SIDES; side++) {
		vec_free(&comparison->sides[side].totals);
		profile_free(&comparison->sides[side].profile);
		line_profile_free(&comparison->sides[side].lines);
	}
}
