/* A check that passes on a recording which lacks something is worse than none. */
#include "cli/diff.h"
#include "cli/messages.h"

#define CANNOT_JUDGE "--fail-above cannot judge: "

int diff_guard_check(const struct diff_inputs *inputs, struct hind_error *err)
{
	const struct recording *a = inputs->recordings[SIDE_A], *b = inputs->recordings[SIDE_B];

	for (int side = 0; side < SIDES; side++) {
		const struct recording *own = inputs->recordings[side];
		if (own->trace.is_snapshot)
			return fail(err, HIND_ERR_UNSUPPORTED,
				    CANNOT_JUDGE "%s has only snapshots of a run; record all of it",
				    own->name);
		if (recording_is_partly_untraced(own))
			return fail(
				err, HIND_ERR_UNSUPPORTED,
				CANNOT_JUDGE
				"some of what %s recorded ran untraced, as record said at the time",
				own->name);
		if (own->file && (perf_file_lost_samples(own->file) ||
				  perf_file_record_count(own->file, RECORD_LOST)))
			return fail(err, HIND_ERR_UNSUPPORTED,
				    CANNOT_JUDGE
				    "%s has lost records; record again with a larger -m",
				    own->name);
	}
	if (a->trace.traces_kernel != b->trace.traces_kernel)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    CANNOT_JUDGE "only %s has the kernel's code; record both alike",
			    a->trace.traces_kernel ? a->name : b->name);
	return 0;
}

/* Instructions, or the events that samples stand for. */
static uint64_t guarded_sum(const struct comparison *comparison,
			    const struct change_options *choice, int side)
{
	const struct compared_profile *own = &comparison->sides[side];
	struct weight sum = { 0 };

	if (!choice->functions && !choice->dsos)
		return own->profile.event ? own->whole.weight.amount : own->whole.weight.count;
	vec_for_each(pair, &comparison->functions.list) {
		if (!function_pair_is_chosen(*pair, choice))
			continue;
		for (const struct paired_function *at = (*pair)->members[side]; at; at = at->next)
			weight_add(&sum, at->total->self);
	}
	return own->profile.event ? sum.amount : sum.count;
}

static int check_side(const struct compared_profile *own, uint64_t sum, struct hind_error *err)
{
	if (tally_gap_count(&own->profile.tally) || recording_damage(own->recording))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    CANNOT_JUDGE "%s has gaps, so its counts are too low; "
					 "hindtrace info says why",
			    own->recording->name);
	if (!sum)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    CANNOT_JUDGE "nothing in %s passes the filters, --symbols and --dsos",
			    own->recording->name);
	return 0;
}

int diff_guard(const struct comparison *comparison, const struct change_options *choice,
	       double most_percent, struct hind_error *err)
{
	const char *event = comparison->sides[SIDE_A].profile.event;
	AUTO_TEXT struct text text = { 0 };
	uint64_t sums[SIDES];

	for (int side = 0; side < SIDES; side++) {
		sums[side] = guarded_sum(comparison, choice, side);
		TRY(check_side(&comparison->sides[side], sums[side], err));
	}
	if (file_pairs_are_of_other_programs(&comparison->functions.files))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    CANNOT_JUDGE "%s and %s are of different programs",
			    comparison->sides[SIDE_A].recording->name,
			    comparison->sides[SIDE_B].recording->name);
	bool is_above =
		sums[SIDE_B] > sums[SIDE_A] &&
		100 * (double)(sums[SIDE_B] - sums[SIDE_A]) / (double)sums[SIDE_A] > most_percent;

	text_printf(&text, "%s%s: ", event ? "an estimate from samples of " : "instructions",
		    event ? event : "");
	text_grouped(&text, sums[SIDE_A], 0);
	text_string(&text, " in A and ");
	text_grouped(&text, sums[SIDE_B], 0);
	text_string(&text, " in B, ");
	text_growth(&text, sums[SIDE_A], sums[SIDE_B]);
	print_message("%s, which is %s %g%%", text_terminated(&text),
		      is_above ? "above" : "not above", most_percent);
	return is_above ? STATUS_ABOVE_LIMIT : STATUS_DONE;
}
