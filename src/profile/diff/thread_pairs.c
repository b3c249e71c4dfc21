#include "profile/diff/thread_pairs.h"

#include "base/sort.h"
#include "base/table.h"
#include "recording/thread_filter.h"

static bool is_chosen(const struct walked_trace *trace, const struct filter *filter,
		      const struct thread *thread)
{
	const struct recording *recording = trace->recording;

	/* Each CPU has an idle task and an unknown one, so those are no one flow. */
	return (thread->tid > 0 || !recording->trace.per_cpu) &&
	       walked_trace_instructions(trace, thread) &&
	       filter_accepts_thread_at(recording, filter, thread, END_OF_TIME);
}

/* @pair_numbers is by a parent's number and a child's place among its siblings. */
static int add_side(const struct walked_trace *trace, const struct filter *filter, int side,
		    struct table *pair_numbers, struct hind_error *err, thread_pairs *out)
{
	const struct system *system = trace->recording->system;
	size_t count = 0, all = system_thread_count(system);
	AUTO_FREE struct keyed *births = calloc(all + 1, sizeof(*births));
	/* By thread, and the last for those with no parent. */
	AUTO_FREE struct lineage {
		uint64_t number, children;
	} *lineages = calloc(all + 1, sizeof(*lineages));

	for (size_t i = 0; births && i < all; i++) {
		const struct thread *thread = system_thread_at(system, i);
		if (is_chosen(trace, filter, thread))
			births[count++] =
				(struct keyed){ .key = thread->parent ? thread->fork_time : 0,
						.number = i };
	}
	if (!births || !lineages || !sort_keyed(births, count))
		return fail_memory(err);
	if (!count)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s has no thread that ran and passes the filters; hindtrace info lists "
			"its threads, and --tid and --comms take those of both runs",
			trace->recording->name);

	for (size_t i = 0; i < count; i++) {
		const struct thread *thread = system_thread_at(system, births[i].number);
		bool has_parent = thread->parent && lineages[thread->parent->index].number;
		struct lineage *parent = &lineages[has_parent ? thread->parent->index : all];
		uint64_t number = table_intern(pair_numbers, parent->number, parent->children++);
		if (!number || !vec_extend_to(out, number))
			return fail_memory(err);
		lineages[thread->index].number = number;
		out->items[number - 1].threads[side] = thread;
	}
	return 0;
}

int thread_pairs_make(const struct walked_trace traces[SIDES], const struct filter filters[SIDES],
		      struct hind_error *err, thread_pairs *out)
{
	AUTO(table_free) struct table pair_numbers = { 0 };

	for (int side = 0; side < SIDES; side++)
		TRY(add_side(&traces[side], &filters[side], side, &pair_numbers, err, out));
	return 0;
}
