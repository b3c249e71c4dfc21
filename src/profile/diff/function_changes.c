#include "base/options.h"
#include "profile/diff/comparison.h"

enum { LATENCY_MEASURES = 1 << MEASURE_P50 | 1 << MEASURE_P99 | 1 << MEASURE_MAX };

bool function_pair_is_chosen(const struct function_pair *pair, const struct change_options *options)
{
	bool has_name = false,
	     has_dso = !options->dsos || is_listed(options->dsos, pair->shown.dso);

	for (int side = 0; side < SIDES; side++) {
		const struct image *image = pair->file ? pair->file->images[side] : NULL;
		has_dso = has_dso ||
			  (image && is_listed(options->dsos, image_describe(image)->short_name));
		for (const struct paired_function *at = pair->members[side]; at; at = at->next)
			has_name |= function_choice_has(options->functions, at->total->function);
	}
	return has_name && has_dso;
}

static int by_falling_size(const void *left, const void *right, void *context)
{
	const struct cost_change *a = left, *b = right;
	enum measure by = *(const enum measure *)context;
	int order = compare_u64(change_size(b, by), change_size(a, by));

	order = order ? order : compare_u64(b->values[SIDE_B][by], a->values[SIDE_B][by]);
	order = order ? order : strcmp(a->function->shown.name, b->function->shown.name);
	order = order ? order : compare_u64(a->function->shown.index, b->function->shown.index);
	order = order ? order : strcmp(a->file ? a->file : "", b->file ? b->file : "");
	order = order ? order : compare_u64(a->lines[SIDE_B], b->lines[SIDE_B]);
	return order ? order : compare_u64(a->lines[SIDE_A], b->lines[SIDE_A]);
}

void changes_rank(struct changes *changes, const struct change_options *options)
{
	enum measure by = options->by;
	double all = 0;
	size_t kept = 0;

	vec_for_each(change, &changes->list)
		all += (double)change_size(change, by);
	vec_for_each(change, &changes->list) {
		uint64_t size = change_size(change, by);
		if ((double)size < options->least_share * all)
			changes->leaves_out |= size > 0;
		else if (size || !options->only_changed)
			changes->list.items[kept++] = *change;
	}
	changes->list.count = kept;
	if (kept)
		qsort_r(changes->list.items, kept, sizeof(struct cost_change), by_falling_size,
			&by);
}

void changes_free(struct changes *changes)
{
	vec_free(&changes->list);
}

static void histogram_add(struct histogram *sum, const struct histogram *part)
{
	for (const struct latency_bucket *new = part->buckets; new < part->buckets + part->count;
	     new ++) {
		unsigned number = latency_bucket_number(new->shortest);
		struct latency_bucket *at = sum->buckets, *end = at + sum->count;
		while (at < end && latency_bucket_number(at->shortest) < number)
			at++;
		if (at == end || latency_bucket_number(at->shortest) > number) {
			memmove(at + 1, at, (end - at) * sizeof(*at));
			*at = (struct latency_bucket){ .shortest = new->shortest };
			sum->count++;
		}
		at->shortest = min_u64(at->shortest, new->shortest);
		at->longest = max_u64(at->longest, new->longest);
		at->calls += new->calls;
	}
	sum->calls += part->calls;
}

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
