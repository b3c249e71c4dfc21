#include "profile/diff/comparison.h"

enum { LATENCY_MEASURES = 1 << MEASURE_P50 | 1 << MEASURE_P99 | 1 << MEASURE_MAX };

static void set_latencies(const struct profile *profile, const struct paired_function *first,
			  struct cost_change *change, int side)
{
	struct histogram all, part;

	all.count = all.calls = 0;
	if (first)
		latencies_of(&profile->latencies, first->total->function, &all);
	for (const struct paired_function *at = first ? first->next : NULL; at; at = at->next) {
		latencies_of(&profile->latencies, at->total->function, &part);
		histogram_add(&all, &part);
	}
	change->values[side][MEASURE_P50] = histogram_percentile(&all, 50);
	change->values[side][MEASURE_P99] = histogram_percentile(&all, 99);
	change->values[side][MEASURE_MAX] = histogram_percentile(&all, 100);
	change->unknown[side] |= all.calls ? 0 : LATENCY_MEASURES;
}

/* GCC moves most of a function into such a part, which what is left of it then calls. */
static bool is_split_off(const struct function *function)
{
	return function->origin && strstr(function->origin->linkage_name, ".part.");
}

static void set_side(const struct profile *profile, struct cost_change *change, int side)
{
	const struct paired_function *first = change->function->members[side];
	uint64_t *values = change->values[side], calls_of_parts = 0;

	for (const struct paired_function *at = first; at; at = at->next) {
		const struct function_total *total = at->total;
		*(is_split_off(total->function) ? &calls_of_parts : &values[MEASURE_CALLS]) +=
			total->calls;
		values[MEASURE_SELF_COUNT] += total->self.count;
		values[MEASURE_TOTAL_COUNT] += total->total.count;
		values[MEASURE_SELF_AMOUNT] += total->self.amount - total->paused.off_cpu;
		values[MEASURE_TOTAL_AMOUNT] += total->total.amount;
		values[MEASURE_OFF_CPU] += total->paused.off_cpu;
		/* One copy may have called another, so their sum could count that twice. */
		if (at != first && at->total->function->image == first->total->function->image)
			change->unknown[side] |=
				1 << MEASURE_TOTAL_COUNT | 1 << MEASURE_TOTAL_AMOUNT;
	}
	values[MEASURE_CALLS] = max_u64(values[MEASURE_CALLS], calls_of_parts);
	set_latencies(profile, first, change, side);
}

int changes_by_function(const struct comparison *comparison, const struct change_options *options,
			struct hind_error *err, struct changes *out)
{
	vec_for_each(pair, &comparison->functions.list) {
		if (!function_pair_is_chosen(*pair, options))
			continue;
		struct cost_change change = { .function = *pair };
		for (int side = 0; side < SIDES; side++)
			set_side(&comparison->sides[side].profile, &change, side);
		if (!vec_push(&out->list, change))
			return fail_memory(err);
	}
	changes_rank(out, options);
	return 0;
}
