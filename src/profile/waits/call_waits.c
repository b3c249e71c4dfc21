#include "profile/waits/call_waits.h"

/* A wait is explained if it is at least one part in so many of its call. */
enum { NOTABLE_IN_CALL = 20 };

static uint64_t time_within(const struct wait *wait, const struct call *call)
{
	uint64_t end = min_u64(wait->end, call->start.time + call->spent.time);
	return wait->thread == call->thread
		       ? end - min_u64(end, max_u64(wait->start, call->start.time))
		       : 0;
}

/* @longest has room for MOST_EXPLAINED_IN_CALL, and starts all zero. */
static void keep_if_long(struct wait *longest, const struct wait *wait)
{
	size_t place = 0;

	while (place < MOST_EXPLAINED_IN_CALL && wait_length(&longest[place]) >= wait_length(wait))
		place++;
	if (place == MOST_EXPLAINED_IN_CALL)
		return;
	memmove(longest + place + 1, longest + place,
		(MOST_EXPLAINED_IN_CALL - place - 1) * sizeof(*longest));
	longest[place] = *wait;
}

/* A translated trace has its own account of the time off the processor, which it puts at the next
 * stamp. The call's length is by that account, so its parts have to be too. */
static void balance(struct call_split *split, const struct call *call, bool trusts_trace)
{
	uint64_t length = latency_of(&call->spent);
	uint64_t waiting = min_u64(length, trusts_trace ? call->spent.paused.off_cpu
							: split->blocked + split->preempted);

	split->blocked = min_u64(split->blocked, waiting);
	split->preempted = waiting - split->blocked;
	split->running = length - waiting;
}

/* The waits from which those of the first call are explained. */
struct notable_waits {
	struct wait longest[MOST_EXPLAINED_IN_CALL];
	struct longest_waits others;
};

static void notable_waits_free(struct notable_waits *kept)
{
	longest_waits_free(&kept->others);
}

static struct notable_waits notable_waits_for(const struct call *call)
{
	return (struct notable_waits){ .others = { .most = WAITS_KEPT_FOR_CHAINS,
						   .shortest = latency_of(&call->spent) /
							       NOTABLE_IN_CALL /
							       NOTABLE_IN_CALL } };
}

static int offer_wait(struct notable_waits *kept, const struct call *call, const struct wait *wait,
		      struct hind_error *err)
{
	if (wait_is_blocked(wait) &&
	    time_within(wait, call) > latency_of(&call->spent) / NOTABLE_IN_CALL)
		keep_if_long(kept->longest, wait);
	return longest_waits_offer(&kept->others, wait, err);
}

/* Where no system calls were noted, reasons and guesses at wakers come from the stacks. Those are
 * followed only from the call's start to the end of the waits that @kept has. */
static int find_again_with_stacks(const struct cause_search *search, const struct call *call,
				  struct hind_error *err, struct notable_waits *kept)
{
	AUTO(profile_free) struct profile profile = { 0 };
	AUTO_WAIT_STACKS struct wait_stacks *stacks = NULL;
	AUTO_WAIT_FINDER struct wait_finder *finder = NULL;
	struct wait_stack_options options = { .profile = &profile,
					      .tree = search->stacks,
					      .inlined = search->options->inlined,
					      .earliest = call->start.time };
	uint64_t last_start = 0;
	struct wait wait;
	int status;

	for (size_t i = 0; i < MOST_EXPLAINED_IN_CALL; i++)
		last_start = max_u64(last_start, kept->longest[i].start);
	notable_waits_free(kept);
	*kept = notable_waits_for(call);

	profile_init_from(&profile, search->profile);
	TRY(wait_stacks_open(search->recording, &options, err, &stacks));
	TRY(wait_finder_open(search->recording, &(struct wait_options){ .stacks = stacks }, err,
			     &finder));
	while ((status = wait_finder_next(finder, err, &wait)) > 0) {
		TRY(offer_wait(kept, call, &wait, err));
		if (wait.thread == call->thread && wait.start >= last_start)
			break;
	}
	return status < 0 ? status : 0;
}

int call_waits_find(const struct recording *recording, const struct profile_options *options,
		    struct profile *profile, const struct call *calls, size_t count,
		    struct hind_error *err, struct call_waits *out)
{
	AUTO_WAIT_FINDER struct wait_finder *finder = NULL;
	struct wait wait;
	int status;

	if (!count || !trace_has_timed_stacks(recording) || options->rules != STACKS_EXACT)
		return 0;
	TRY(wait_finder_open(recording, &(struct wait_options){ .progress = options->progress },
			     err, &finder));
	const struct wait_sources *sources = wait_finder_sources(finder);
	if (!wait_sources_tell(sources))
		return 0;
	if (!vec_extend_to(&out->splits, count))
		return fail_memory(err);

	AUTO(notable_waits_free) struct notable_waits kept = notable_waits_for(calls);
	while ((status = wait_finder_next(finder, err, &wait)) > 0) {
		TRY(offer_wait(&kept, calls, &wait, err));
		for (size_t i = 0; i < count; i++) {
			struct call_split *split = &out->splits.items[i];
			*(wait_is_blocked(&wait) ? &split->blocked : &split->preempted) +=
				time_within(&wait, &calls[i]);
		}
	}
	TRY(status);
	out->are_known = true;
	for (size_t i = 0; i < count; i++)
		balance(&out->splits.items[i], &calls[i],
			recording->trace.is_translated && sources->has_switches);

	AUTO(cause_search_free)
	struct cause_search search = { .recording = recording,
				       .options = options,
				       .profile = profile,
				       .stacks = &out->stacks };
	if (kept.longest->thread && !sources->has_system_calls)
		TRY(find_again_with_stacks(&search, calls, err, &kept));
	longest_waits_finish(&kept.others);
	for (size_t i = 0; i < MOST_EXPLAINED_IN_CALL && kept.longest[i].thread; i++) {
		TRY(wait_chain_follow(&kept.longest[i], &kept.others, err, &out->chains[i]));
		TRY(cause_search_add(&search, &out->chains[i], err));
	}
	TRY(cause_search_find_stacks(&search, err));
	return cause_search_look_inside(&search, err);
}

void call_waits_free(struct call_waits *waits)
{
	vec_free(&waits->splits);
	call_tree_free(&waits->stacks);
	for (size_t i = 0; i < MOST_EXPLAINED_IN_CALL; i++)
		wait_chain_free(&waits->chains[i]);
}
