#include "profile/longest.h"

static int by_falling_length(const void *left, const void *right, void *context)
{
	const struct call *a = left, *b = right;
	bool timeless = *(const bool *)context;
	int order = compare_u64(length_of(&b->spent, timeless), length_of(&a->spent, timeless));

	return order ? order : compare_u64(a->id, b->id);
}

void longest_finish(struct longest_calls *longest)
{
	if (longest->calls.count)
		qsort_r(longest->calls.items, longest->calls.count, sizeof(struct call),
			by_falling_length, &longest->timeless);
	if (longest->calls.count > longest->most) {
		longest->calls.count = longest->most;
		longest->too_short =
			length_of(&vec_last(&longest->calls)->spent, longest->timeless);
	}
}

int longest_offer(struct longest_calls *longest, const struct call *call, struct hind_error *err)
{
	if (length_of(&call->spent, longest->timeless) < longest->too_short)
		return 0;
	if (longest->calls.count == 2 * longest->most)
		longest_finish(longest);
	return vec_push(&longest->calls, *call) ? 0 : fail_memory(err);
}

void longest_free(struct longest_calls *longest)
{
	vec_free(&longest->calls);
	longest->too_short = 0;
}
