#include "record/slow_calls.h"

bool slow_calls_count(struct slow_calls *calls, uint64_t length_ns)
{
	calls->returned++;
	if (length_ns <= calls->slower_than_ns)
		return false;
	calls->slow++;
	return calls->kept.count < calls->keep ||
	       length_ns > slow_call_length(vec_last(&calls->kept));
}

bool slow_calls_keep(struct slow_calls *calls, const struct slow_call *call,
		     struct slow_call *dropped)
{
	*dropped = (struct slow_call){ 0 };
	if (!vec_reserve(&calls->kept, 1))
		return false;
	struct slow_call *kept = calls->kept.items;
	size_t place = calls->kept.count++;
	for (; place && slow_call_length(&kept[place - 1]) < slow_call_length(call); place--)
		kept[place] = kept[place - 1];
	kept[place] = *call;
	if (calls->kept.count > calls->keep)
		*dropped = kept[--calls->kept.count];
	return true;
}

void slow_calls_free(struct slow_calls *calls)
{
	vec_free(&calls->kept);
}
