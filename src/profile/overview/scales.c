#include "base/search.h"
#include "profile/overview/state.h"

static uint64_t end_of(const void *item)
{
	return load_u64(item) + load_u64((const uint8_t *)item + sizeof(uint64_t));
}

size_t first_ending_from(const void *items, size_t count, size_t size, uint64_t time)
{
	return PARTITION_POINT(at, count, end_of((const uint8_t *)items + at * size) < time);
}

bool density_append(density *list, struct short_calls calls, uint64_t width)
{
	struct short_calls *last = list->count ? vec_last(list) : NULL;
	if (!last || (end_of(last) ^ end_of(&calls)) >= width)
		return vec_push(list, calls);

	uint64_t end = max_u64(end_of(last), end_of(&calls));
	last->start = min_u64(last->start, calls.start);
	last->length = end - last->start;
	last->count += calls.count;
	last->depth = max_u64(last->depth, calls.depth);
	return true;
}

bool density_append_both(density *list, const density *a, const density *b, uint64_t width)
{
	for (size_t i = 0, k = 0; i < a->count || k < b->count;) {
		bool from_a = k == b->count ||
			      (i < a->count && end_of(&a->items[i]) <= end_of(&b->items[k]));
		if (!density_append(list, from_a ? a->items[i++] : b->items[k++], width))
			return false;
	}
	return true;
}

/* The coarsest up to @scale that has its density. */
static unsigned scale_with_density(const struct overview_track *track, unsigned finest,
				   unsigned scale)
{
	while (scale > finest &&
	       (scale >= track->scales.count || !track->scales.items[scale].shorter.count))
		scale--;
	return scale;
}

static bool merge_calls(density *out, const kept_calls *calls, uint64_t from, uint64_t last_end,
			uint64_t width)
{
	density own = { 0 }, merged = { 0 };
	bool fits = true;

	for (size_t i = FIRST_ENDING_FROM(calls, from);
	     fits && i < calls->count && end_of(&calls->items[i]) <= last_end; i++)
		fits = density_append(&own, short_calls_of(&calls->items[i]), width);
	if (own.count) {
		fits = fits && density_append_both(&merged, out, &own, width);
		vec_free(out);
		*out = merged;
	}
	vec_free(&own);
	return fits;
}

bool track_density(const struct overview_track *track, unsigned finest, unsigned scale,
		   uint64_t from, uint64_t to, density *out)
{
	uint64_t width = scale_length(scale), last_end = add_saturating(to, 2 * width);
	unsigned base = scale_with_density(track, finest, scale);
	if (base >= track->scales.count)
		return true;

	const density *known = &track->scales.items[base].shorter;
	for (size_t i = FIRST_ENDING_FROM(known, from);
	     i < known->count && end_of(&known->items[i]) <= last_end; i++)
		if (!density_append(out, known->items[i], width))
			return false;
	for (; base < scale && base < track->scales.count; base++)
		if (!merge_calls(out, &track->scales.items[base].calls, from, last_end, width))
			return false;
	return true;
}

static void scale_free(struct scale *scale)
{
	vec_free(&scale->calls);
	vec_free(&scale->pauses);
	vec_free(&scale->shorter);
}

bool track_drop_scale(struct overview_track *track, unsigned finest, size_t *box_count)
{
	density coarser = { 0 };
	if (finest >= track->scales.count)
		return true;
	if (!vec_extend_to(&track->scales, finest + 2ULL) ||
	    !track_density(track, finest, finest + 1, 0, END_OF_TIME, &coarser)) {
		vec_free(&coarser);
		return false;
	}

	struct scale *scale = &track->scales.items[finest];
	*box_count += coarser.count;
	*box_count -= scale->calls.count + scale->pauses.count + scale->shorter.count;
	scale_free(scale);
	scale[1].shorter = coarser;
	return true;
}

/* Each takes at most half the room of what it is made from, so together they take no more. */
bool track_add_coarse_densities(struct overview_track *track, unsigned finest)
{
	enum { FEW = 64 };
	size_t sources =
		finest < track->scales.count ? track->scales.items[finest].shorter.count : 0;
	unsigned coarsest = scale_of(track->summary.last - track->summary.first);

	for (unsigned scale = finest + 1; scale <= coarsest; scale++) {
		if (scale <= track->scales.count)
			sources += track->scales.items[scale - 1].calls.count;
		if (sources <= FEW)
			continue;
		density coarser = { 0 };
		bool fits = track_density(track, finest, scale, 0, END_OF_TIME, &coarser) &&
			    vec_extend_to(&track->scales, scale + 1ULL);
		if (fits && 2 * coarser.count <= sources) {
			track->scales.items[scale].shorter = coarser;
			sources = coarser.count;
		} else {
			vec_free(&coarser);
		}
		if (!fits)
			return false;
	}
	return true;
}

void track_destroy(struct overview_track *track)
{
	vec_for_each(scale, &track->scales)
		scale_free(scale);
	vec_free(&track->scales);
	vec_free(&track->gaps);
	vec_free(&track->crossing);
	vec_free(&track->activities);
	free(track);
}
