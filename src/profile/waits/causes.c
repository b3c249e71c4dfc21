#include "profile/waits/causes.h"

#include "base/search.h"
#include "decode/system_calls.h"
#include "profile/sampled.h"
#include "profile/totals.h"
#include "samples/samples.h"

enum { MOST_LINKS = 256, MOST_PATHS_SHOWN = 16 };
/* Shares, as one part in so many. */
enum {
	FOLLOWED_WAIT = 4, /* of the time that is left to explain */
	NOTABLE = 20,	   /* of the first wait, or of what a waker spent */
	ALL_BUT = 10,
	LIFE_STORY = 8, /* of the trace */
};
/* In bytes of trace. A window takes the second to reach from its checkpoint. */
enum { FREE_TO_DECODE = 16 << 20, WINDOW_OVERHEAD = 256 << 10 };

static uint64_t real_end_of(const struct wait *wait)
{
	return wait->real_start + wait_length(wait);
}

static uint64_t overlap_of(const struct wait *wait, uint64_t from, uint64_t to)
{
	to = min_u64(to, real_end_of(wait));
	return to - min_u64(to, max_u64(from, wait->real_start));
}

/* The wait of @thread that takes up most of that time, or NULL. */
static const struct wait *longest_within(const struct longest_waits *all,
					 const struct thread *thread, uint64_t from, uint64_t to)
{
	const struct wait *waits = all->waits.items, *longest = NULL;
	size_t first = PARTITION_POINT(
		at, all->waits.count,
		waits[at].thread->index < thread->index ||
			(waits[at].thread == thread && real_end_of(&waits[at]) <= from));

	for (size_t i = first;
	     i < all->waits.count && waits[i].thread == thread && waits[i].real_start < to; i++)
		if (!longest || overlap_of(&waits[i], from, to) > overlap_of(longest, from, to))
			longest = &waits[i];
	return longest;
}

int wait_chain_follow(const struct wait *wait, const struct longest_waits *others,
		      struct hind_error *err, wait_chain *out)
{
	uint64_t from = wait->real_start, to = real_end_of(wait),
		 notable = wait_length(wait) / NOTABLE;

	while (wait && out->count < MOST_LINKS) {
		struct wait_link link = { .wait = *wait, .overlap = overlap_of(wait, from, to) };
		const struct thread *waker = wait->waker.thread;

		from = max_u64(from, wait->real_start);
		to = waker ? max_u64(from, min_u64(to, wait->waker.real_time)) : from;
		wait = waker && others ? longest_within(others, waker, from, to) : NULL;
		if (wait &&
		    overlap_of(wait, from, to) <= max_u64((to - from) / FOLLOWED_WAIT, notable))
			wait = NULL;

		link.real_from =
			wait && wait->real_start <= from ? min_u64(real_end_of(wait), to) : from;
		link.real_to = to;
		if (to - from - (wait ? overlap_of(wait, from, to) : 0) <= notable)
			link.state = MEANWHILE_BRIEF;
		if (!vec_push(out, link))
			return fail_memory(err);
	}
	return 0;
}

void wait_chain_free(wait_chain *chain)
{
	vec_for_each(link, chain)
		vec_free(&link->paths);
	vec_free(chain);
}

void cause_search_free(struct cause_search *search)
{
	vec_free(&search->links);
}

int cause_search_add(struct cause_search *search, wait_chain *chain, struct hind_error *err)
{
	vec_for_each(link, chain)
		if (!wait_link_only_hands_on(chain, link) && !vec_push(&search->links, link))
			return fail_memory(err);
	return 0;
}

static int find_stack(const struct cause_search *search, const struct thread *thread, uint64_t time,
		      struct hind_error *err, uint32_t *out)
{
	AUTO(profile_free) struct profile profile = { 0 };
	AUTO_WAIT_STACKS struct wait_stacks *stacks = NULL;
	struct wait_stack_options options = { .profile = &profile,
					      .tree = search->stacks,
					      .inlined = search->options->inlined,
					      .earliest = time };
	struct kernel_visit visit;

	profile_init_from(&profile, search->profile);
	TRY(wait_stacks_open(search->recording, &options, err, &stacks));
	TRY(wait_stacks_at(stacks, thread, time, err, &visit));
	*out = visit.stack;
	return 0;
}

int cause_search_find_stacks(struct cause_search *search, struct hind_error *err)
{
	vec_for_each(link, &search->links) {
		struct wait *wait = &(*link)->wait;
		if (wait_is_blocked(wait))
			TRY(find_stack(search, wait->thread, wait->start, err, &wait->stack));
		if (wait->waker.thread)
			TRY(find_stack(search, wait->waker.thread, wait->waker.time, err,
				       &wait->waker.stack));
	}
	return 0;
}

/* Follows @stack down from the root for as long as that leaves out little. */
static int find_top(const struct call_outline *outline, const struct call_tree *stacks,
		    uint32_t stack, struct hind_error *err, uint32_t *top)
{
	const struct outline_node *places = outline->nodes;
	uint64_t whole = places[CALL_TREE_ROOT].total.amount;
	size_t depth = 0;

	for (uint32_t node = stack; node != NO_STACK; node = stacks->nodes.items[node].parent)
		depth++;
	AUTO_FREE uint32_t *frames = calloc(depth + 1, sizeof(*frames));
	if (!frames)
		return fail_memory(err);
	for (size_t i = depth; i--; stack = stacks->nodes.items[stack].parent)
		frames[i] = stack;

	*top = CALL_TREE_ROOT;
	for (size_t i = 0; i < depth; i++) {
		uint32_t child = places[*top].first_child;
		while (child && outline->tree->nodes.items[child].function !=
					stacks->nodes.items[frames[i]].function)
			child = places[child].next_sibling;
		if (!child || places[child].total.amount < whole - whole / ALL_BUT)
			break;
		*top = child;
	}
	return 0;
}

/* Those of the first @levels from @top down. False when out of memory. */
static bool list_paths(const struct call_outline *outline, uint32_t top, uint32_t levels,
		       struct wait_link *link)
{
	const struct outline_node *places = outline->nodes;
	uint32_t first_depth = max_u64(places[top].depth, 1);

	link->paths.count = 0;
	for (uint32_t node = top ? top : call_outline_next(outline, top, false); node;) {
		const struct call_node *path = &outline->tree->nodes.items[node];
		struct meanwhile_path row = { .function = path->function,
					      .depth = places[node].depth - first_depth,
					      .total = places[node].total,
					      .self = path->self };
		bool is_notable = row.total.amount > link->whole.amount / NOTABLE;
		if (is_notable && !vec_push(&link->paths, row))
			return false;
		node = call_outline_next(outline, node, !is_notable || row.depth + 1 == levels);
		if (top && node && places[node].depth <= first_depth)
			break;
	}
	return true;
}

static int take_tree(const struct cause_search *search, const struct call_tree *tree,
		     enum meanwhile_state state, struct wait_link *link, struct hind_error *err)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };
	uint32_t top;

	TRY(call_outline_make(tree, err, &outline));
	TRY(find_top(&outline, search->stacks, link->wait.waker.stack, err, &top));
	link->whole = outline.nodes[CALL_TREE_ROOT].total;
	link->state = link->whole.amount ? state : MEANWHILE_UNRECORDED;
	for (uint32_t levels = MOST_PATHS_SHOWN; levels; levels--) {
		if (!list_paths(&outline, top, levels, link))
			return fail_memory(err);
		if (link->paths.count <= MOST_PATHS_SHOWN)
			break;
	}
	return 0;
}

/* Of all threads, since a pass follows them all. */
static uint64_t bytes_to_decode(const struct recording *recording, uint64_t from, uint64_t to)
{
	uint64_t bytes = WINDOW_OVERHEAD;

	vec_for_each(chunk, &recording->chunks) {
		uint64_t time = trace_time(&recording->trace, chunk->time);
		bytes += time >= from && time <= to ? chunk_size(chunk) : 0;
	}
	return bytes;
}

static int decode_window(const struct cause_search *search, struct wait_link *link,
			 struct hind_error *err)
{
	AUTO(profile_free) struct profile profile = { 0 };
	uint64_t tid = link->wait.waker.thread->tid;
	struct range times = { .first = link->from, .last = link->to },
		     tids = { .first = tid, .last = tid };
	struct filter filter = { .times.ranges = { .items = &times, .count = 1 },
				 .tids.ranges = { .items = &tids, .count = 1 } };
	struct profile_options options = { .filter = &filter,
					   .inlined = search->options->inlined,
					   .progress = search->options->progress,
					   .skips = SKIPS_LATENCIES | SKIPS_FUNCTION_TOTALS,
					   .max_paths = USUAL_MAX_PATHS,
					   .folds_only_to_fit = true };

	profile_init_from(&profile, search->profile);
	TRY(profile_build(search->recording, &options, NULL, err, &profile));
	link->recorder_time = tree_totals_of(&profile.tree).paused.recorder;
	return take_tree(search, &profile.tree, MEANWHILE_TRACED, link, err);
}

/* A thread or a process that is waited for may have run for all of the trace, and `report` shows
 * that as well. So those come last, and only if they are cheap. */
static int look_in_trace(const struct cause_search *search, struct hind_error *err)
{
	const struct recording *recording = search->recording;
	uint64_t left = recording->streams.size + FREE_TO_DECODE;

	for (int is_late = 0; is_late <= 1; is_late++) {
		vec_for_each(each, &search->links) {
			struct wait_link *link = *each;
			uint8_t reason = link->wait.reason;
			if (link->state ||
			    is_late != (reason == HIND_WAIT_JOIN || reason == HIND_WAIT_CHILD))
				continue;
			uint64_t bytes = bytes_to_decode(recording, link->from, link->to);
			link->state = MEANWHILE_TOO_LONG;
			if (bytes > left ||
			    (is_late &&
			     bytes > recording->streams.size / LIFE_STORY + FREE_TO_DECODE))
				continue;
			left -= bytes;
			TRY(decode_window(search, link, err));
		}
	}
	return 0;
}

struct sample_search {
	const struct cause_search *search;
	size_t event; /* its index */
	struct sample_paths *paths;
	VEC(struct call_tree) trees; /* by link */
};

static void sample_search_free(struct sample_search *samples)
{
	sample_paths_destroy(samples->paths);
	vec_for_each(tree, &samples->trees)
		call_tree_free(tree);
	vec_free(&samples->trees);
}

static int add_sample(void *context, const struct item *item, struct hind_error *err)
{
	struct sample_search *samples = context;

	for (size_t i = 0; item->sample.event->index == samples->event && i < samples->trees.count;
	     i++) {
		const struct wait_link *link = samples->search->links.items[i];
		struct call_tree *tree = &samples->trees.items[i];
		if (link->state || item->context.thread != link->wait.waker.thread ||
		    item->sample.time < link->from || item->sample.time > link->to)
			continue;

		size_t count;
		const struct function *const *functions =
			sample_paths_find(samples->paths, item, &count);
		if (!functions)
			return fail_memory(err);
		uint32_t node = CALL_TREE_ROOT;
		while (count)
			node = call_tree_child(tree, node, functions[--count]);
		if (tree->failed)
			return fail_memory(err);
		weight_add(&tree->nodes.items[node].self,
			   (struct weight){ .count = 1, .amount = item->sample.period });
	}
	return 0;
}

/* The first that samples what runs; or NULL. */
static const struct perf_event *profiling_event(const struct recording *recording)
{
	vec_for_each(event, &recording_header(recording)->events) {
		const struct perf_attr *attr = &(*event)->attr;
		if (attr->type != EVENT_TRACEPOINT && *event != recording->trace.event &&
		    (attr->type != EVENT_SOFTWARE || attr->config != SOFTWARE_DUMMY))
			return *event;
	}
	return NULL;
}

static int look_in_samples(const struct cause_search *search, struct hind_error *err)
{
	AUTO(sample_search_free) struct sample_search samples = { .search = search };
	AUTO(tally_free) struct tally tally = { 0 };
	const struct perf_event *event = profiling_event(search->recording);
	struct source_options source = { .chains = search->options->chains,
					 .progress = search->options->progress };

	samples.paths = sample_paths_create(search->profile->functions);
	if (!samples.paths || !vec_extend_to(&samples.trees, search->links.count))
		return fail_memory(err);
	vec_for_each(tree, &samples.trees)
		if (!call_tree_add_root(tree))
			return fail_memory(err);
	if (event) {
		samples.event = event->index;
		TRY(samples_visit_all(search->recording, &source, add_sample, &samples, err,
				      &tally));
	}
	for (size_t i = 0; i < samples.trees.count; i++)
		if (!search->links.items[i]->state)
			TRY(take_tree(search, &samples.trees.items[i], MEANWHILE_SAMPLED,
				      search->links.items[i], err));
	return function_set_finish(search->profile->functions, err);
}

int cause_search_look_inside(struct cause_search *search, struct hind_error *err)
{
	const struct recording *recording = search->recording;
	bool is_any_sought = false;

	vec_for_each(each, &search->links) {
		struct wait_link *link = *each;
		const struct wake_up *waker = &link->wait.waker;
		if (link->state)
			continue;
		is_any_sought = true;
		link->from = link->real_from;
		link->to = link->real_to;
		if (!recording_is_emulated(recording) || recording->trace.per_cpu)
			continue;
		link->to = waker->time;
		TRY(emulated_time_at(recording, waker->thread, link->real_from, waker->time, err,
				     &link->from));
	}
	if (!is_any_sought)
		return 0;
	return trace_has_timed_stacks(recording) ? look_in_trace(search, err)
						 : look_in_samples(search, err);
}
