#include "profile/waits/places.h"

/* Each gives one more than a place in a list. */
struct wait_rows {
	struct table threads, places, endings;
};

static void wait_rows_free(struct wait_rows *numbers)
{
	table_free(&numbers->threads);
	table_free(&numbers->places);
	table_free(&numbers->endings);
}

static void count_wait(struct wait_sum *sum, uint64_t length)
{
	sum->count++;
	sum->time += length;
}

/* What tells places apart, and wakers. */
static uint64_t stack_or_thread(uint32_t stack, const struct thread *thread)
{
	return stack || !thread ? stack : (thread->index + 1ULL) << 32;
}

/* False when out of memory. */
static bool add_ending(struct wait_rows *numbers, struct wait_place *place, uint64_t place_number,
		       const struct wait *wait, uint64_t length)
{
	const struct wake_up *waker = &wait->waker;
	uint8_t flags = waker->thread ? 0 : wait->flags & ~HIND_WAIT_ESTIMATED;
	struct table_entry *entry =
		table_insert(&numbers->endings, stack_or_thread(waker->stack, waker->thread),
			     place_number << 16 | waker->evidence << 8 | flags);
	if (!entry)
		return false;
	if (!entry->number) {
		entry->number = place->endings.count + 1;
		if (!vec_push(&place->endings,
			      (struct place_ending){ .waker = *waker, .flags = flags }))
			return false;
	}

	struct place_ending *ending = &place->endings.items[entry->number - 1];
	ending->has_other_threads |= ending->waker.thread != waker->thread;
	count_wait(&ending->sum, length);
	return true;
}

/* The same. */
static bool add_wait(struct wait_profile *profile, struct wait_rows *numbers,
		     const struct wait *wait, uint64_t length)
{
	uint64_t number = table_intern(&numbers->threads, wait->thread->index, 0);
	if (!number || !vec_extend_to(&profile->threads, number))
		return false;
	struct thread_waits *thread = &profile->threads.items[number - 1];
	thread->thread = wait->thread;
	count_wait(wait_is_blocked(wait) ? &thread->blocked : &thread->preempted, length);
	count_wait(wait_is_blocked(wait) ? &profile->blocked : &profile->preempted, length);
	if (wait->flags & HIND_WAIT_ESTIMATED)
		count_wait(&profile->estimated, length);
	if (!wait_is_blocked(wait))
		return true;

	number = table_intern(&numbers->places, stack_or_thread(wait->stack, wait->thread),
			      (uint64_t)(uintptr_t)wait->system_call << 8 | wait->reason);
	if (!number || !vec_extend_to(&profile->places, number))
		return false;
	struct wait_place *place = &profile->places.items[number - 1];
	place->has_other_threads |= place->sum.count && place->longest.thread != wait->thread;
	if (!place->sum.count || length > place->longest_length) {
		place->longest = *wait;
		place->longest_length = length;
	}
	count_wait(&place->sum, length);
	return add_ending(numbers, place, number, wait, length);
}

static int refuse(const struct recording *recording, struct hind_error *err)
{
	return fail(
		err, HIND_ERR_UNSUPPORTED,
		"%s does not say when threads waited; record again with %s", recording->name,
		recording_is_emulated(recording) ? "this version"
		: recording->has_flow
			? "timestamps and --switch-events"
			: "--translate, or with -g --switch-events -e sched:sched_switch,sched:sched_waking");
}

static int count_waits(const struct recording *recording, const struct profile_options *options,
		       struct wait_profile *profile, struct hind_error *err)
{
	AUTO(wait_rows_free) struct wait_rows numbers = { 0 };
	AUTO_WAIT_STACKS struct wait_stacks *stacks = NULL;
	AUTO_WAIT_FINDER struct wait_finder *finder = NULL;
	struct wait_stack_options stacking = { .profile = &profile->profile,
					       .tree = &profile->stacks,
					       .progress = options->progress };
	struct wait wait;
	int status;

	TRY(wait_stacks_open(recording, &stacking, err, &stacks));
	struct wait_options finding = { .chains = options->chains, .stacks = stacks };
	if (!wait_stacks_follow_trace(stacks))
		finding.progress = options->progress;
	TRY(wait_finder_open(recording, &finding, err, &finder));
	if (!wait_sources_tell(wait_finder_sources(finder)))
		return refuse(recording, err);

	profile->longest.most = WAITS_KEPT_FOR_CHAINS;
	while ((status = wait_finder_next(finder, err, &wait)) > 0) {
		TRY(longest_waits_offer(&profile->longest, &wait, err));
		if (wait_passes(recording, options->filter, &wait) &&
		    !add_wait(profile, &numbers, &wait, wait_length_within(options->filter, &wait)))
			return fail_memory(err);
	}
	TRY(status);
	profile->sources = *wait_finder_sources(finder);
	return wait_stacks_finish(stacks, err, &profile->stacks_left_out);
}

void wait_place_free(struct wait_place *place)
{
	vec_free(&place->endings);
	wait_chain_free(&place->chain);
}

static void forget_waits(struct wait_profile *profile)
{
	vec_for_each(place, &profile->places)
		wait_place_free(place);
	vec_free(&profile->places);
	vec_free(&profile->threads);
	call_tree_free(&profile->stacks);
	longest_waits_free(&profile->longest);
	*profile = (struct wait_profile){ .profile = profile->profile };
}

static int by_falling_time(const void *left, const void *right)
{
	const struct place_ending *a = left, *b = right;
	int order = compare_u64(b->sum.time, a->sum.time);
	return order ? order : compare_u64(a->waker.real_time, b->waker.real_time);
}

int wait_profile_build(const struct recording *recording, const struct profile_options *options,
		       struct hind_error *err, struct wait_profile *out)
{
	TRY(profile_init(&out->profile, err));
	TRY(count_waits(recording, options, out, err));
	if (trace_has_timed_stacks(recording) && profile_needs_second_pass(&out->profile)) {
		forget_waits(out);
		TRY(count_waits(recording, options, out, err));
	}
	longest_waits_finish(&out->longest);
	vec_for_each(place, &out->places)
		vec_sort(&place->endings, by_falling_time);
	return 0;
}

int wait_profile_explain(const struct recording *recording, const struct profile_options *options,
			 size_t count, struct wait_profile *profile, struct hind_error *err)
{
	AUTO(cause_search_free)
	struct cause_search search = { .recording = recording,
				       .options = options,
				       .profile = &profile->profile,
				       .stacks = &profile->stacks };

	for (size_t i = 0; i < profile->places.count; i++) {
		struct wait_place *place = &profile->places.items[i];
		TRY(wait_chain_follow(&place->longest, i < count ? &profile->longest : NULL, err,
				      &place->chain));
		if (i < count)
			TRY(cause_search_add(&search, &place->chain, err));
	}
	return cause_search_look_inside(&search, err);
}

void wait_profile_free(struct wait_profile *profile)
{
	forget_waits(profile);
	profile_free(&profile->profile);
}
