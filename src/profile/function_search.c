#include "profile/function_search.h"

enum verdict { VERDICT_UNKNOWN, VERDICT_GATHERED, VERDICT_LEFT };

/* Adds up the callers or the callees during walks from the top. */
struct neighbour_sums {
	neighbours list;
	struct table rows;	 /* by function: one more than its place in the list */
	VEC(uint32_t) outermost; /* by place: the latest node of this walk with no such one above */
};

struct candidate_function {
	struct neighbour_sums callers, callees;
	struct longest_calls slowest;
	/* The median is not known yet, so each bucket of lengths keeps the call nearest
	 * its middle. */
	VEC(struct call) typical;
};

/* Stands for a function that is not gathered. */
static const struct candidate_function no_candidate;

static void neighbour_sums_free(struct neighbour_sums *sums)
{
	vec_free(&sums->list);
	table_free(&sums->rows);
	vec_free(&sums->outermost);
}

void function_search_restart(void *context)
{
	struct function_search *search = context;

	vec_for_each(candidate, &search->candidates) {
		if (!*candidate || *candidate == &no_candidate)
			continue;
		neighbour_sums_free(&(*candidate)->callers);
		neighbour_sums_free(&(*candidate)->callees);
		longest_free(&(*candidate)->slowest);
		vec_free(&(*candidate)->typical);
		free(*candidate);
	}
	vec_free(&search->candidates);
	latencies_free(&search->counted_lengths);
}

void function_search_free(struct function_search *search)
{
	function_search_restart(search);
	vec_free(&search->verdicts);
}

/* A function gets its qualifiers, as in "work(int)" or "init[net.c]", only after the pass. */
static bool may_be_qualified_as(const struct function *function, const char *name)
{
	const char *at = function->origin ? strstr(name, function->origin->name) : NULL;
	const char *rest = at ? at + strlen(function->origin->name) : "";

	return *rest && strchr("([:", *rest);
}

bool function_search_gathers(struct function_search *search, const struct function *function)
{
	function_set_lock(search->profile->functions);
	uint8_t spare = VERDICT_UNKNOWN;
	uint8_t *verdict = vec_extend_to(&search->verdicts, function->index + 1ULL)
				   ? &search->verdicts.items[function->index]
				   : &spare;
	if (*verdict == VERDICT_UNKNOWN)
		*verdict = function_choice_has(search->choice, function) ||
					   may_be_qualified_as(function, search->name)
				   ? VERDICT_GATHERED
				   : VERDICT_LEFT;
	bool gathers = *verdict == VERDICT_GATHERED || function == search->also;
	function_set_unlock(search->profile->functions);
	return gathers;
}

static bool is_wanted(void *search, const struct function *function)
{
	return function_search_gathers(search, function);
}

static NEVER_INLINE bool add_candidate(struct function_search *search,
				       const struct function *function)
{
	if (!vec_extend_to(&search->candidates, function->index + 1ULL))
		return false;
	struct candidate_function **place = &search->candidates.items[function->index];
	if (!function_search_gathers(search, function)) {
		*place = (struct candidate_function *)&no_candidate;
	} else if ((*place = calloc(1, sizeof(**place)))) {
		(*place)->slowest.most = search->slowest_count;
		(*place)->slowest.timeless = search->timeless;
	}
	return *place;
}

/* Sets *@out to NULL if @function is not gathered. False when out of memory. */
static ALWAYS_INLINE bool find_candidate(struct function_search *search,
					 const struct function *function,
					 struct candidate_function **out)
{
	if ((function->index >= search->candidates.count ||
	     !search->candidates.items[function->index]) &&
	    !add_candidate(search, function))
		return false;
	*out = search->candidates.items[function->index];
	*out = *out == &no_candidate ? NULL : *out;
	return true;
}

/* A call that was seen whole beats any that was not, and an earlier one a later. */
static bool is_nearer(const struct call *call, const struct call *other, uint64_t length,
		      bool timeless)
{
	const struct call *calls[] = { call, other };
	uint64_t distances[2];

	for (size_t i = 0; i < 2; i++) {
		uint64_t own = length_of(&calls[i]->spent, timeless);
		distances[i] = (max_u64(own, length) - min_u64(own, length)) |
			       (uint64_t) !!(calls[i]->flags & (CALL_NO_CALL | CALL_NO_RETURN))
				       << 63;
	}
	return !other->id || distances[0] < distances[1] ||
	       (distances[0] == distances[1] && call->id < other->id);
}

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	(void)tree;
	struct function_search *search = context;
	struct candidate_function *candidate;
	uint64_t length = length_of(&call->spent, search->timeless);
	unsigned bucket = latency_bucket_number(length), shift = latency_shift(length);

	if (!find_candidate(search, call->function, &candidate) || !candidate ||
	    !vec_extend_to(&candidate->typical, bucket + 1))
		return fail_memory(err);
	if (search->timeless)
		latencies_add(&search->counted_lengths, call->function->index, length);

	uint64_t middle = (length >> shift << shift) + (1ULL << shift) / 2;
	if (is_nearer(call, &candidate->typical.items[bucket], middle, search->timeless))
		candidate->typical.items[bucket] = *call;
	return longest_offer(&candidate->slowest, call, err);
}

/* A walk over an outline. */
struct neighbour_walk {
	const struct call_outline *outline;
	const uint32_t *kept; /* the nodes that count later, or NULL */
	VEC(uint32_t) path;   /* by depth */
	uint32_t node;
};

static bool add_neighbour(struct neighbour_sums *sums, const struct function *function,
			  const struct neighbour_walk *walk)
{
	const struct outline_node *places = walk->outline->nodes;
	uint64_t row = table_intern(&sums->rows, (uintptr_t)function, 0);
	if (!row || !vec_extend_to(&sums->list, row) || !vec_extend_to(&sums->outermost, row))
		return false;

	struct neighbour *neighbour = &sums->list.items[row - 1];
	uint32_t *outer = &sums->outermost.items[row - 1], outer_depth = places[*outer].depth;
	bool is_outermost = !*outer || outer_depth >= places[walk->node].depth ||
			    walk->path.items[outer_depth] != *outer;
	neighbour->function = function;
	*outer = is_outermost ? walk->node : *outer;
	if (walk->kept && walk->kept[walk->node])
		return true;
	neighbour->calls += walk->outline->tree->nodes.items[walk->node].calls;
	if (is_outermost)
		weight_add(&neighbour->total, places[walk->node].total);
	return true;
}

static bool visit_node(struct function_search *search, struct neighbour_walk *walk)
{
	const struct call_node *nodes = walk->outline->tree->nodes.items;
	const struct function *callee = nodes[walk->node].function;
	const struct function *caller = nodes[nodes[walk->node].parent].function;
	uint32_t depth = walk->outline->nodes[walk->node].depth;
	struct candidate_function *called, *calling;

	if (!vec_extend_to(&walk->path, depth + 1ULL))
		return false;
	walk->path.items[depth] = walk->node;
	return !caller || (find_candidate(search, callee, &called) &&
			   find_candidate(search, caller, &calling) &&
			   (!called || add_neighbour(&called->callers, caller, walk)) &&
			   (!calling || add_neighbour(&calling->callees, callee, walk)));
}

static int add_neighbours(void *context, const struct call_outline *outline, const uint32_t *kept,
			  struct hind_error *err)
{
	struct function_search *search = context;
	struct neighbour_walk walk = { .outline = outline, .kept = kept };
	bool fits = true;

	vec_for_each(candidate, &search->candidates)
		if (*candidate && *candidate != &no_candidate)
			(*candidate)->callers.outermost.count =
				(*candidate)->callees.outermost.count = 0;
	while (fits && (walk.node = call_outline_next(outline, walk.node, false)))
		fits = visit_node(search, &walk);
	vec_free(&walk.path);
	return fits ? 0 : fail_memory(err);
}

struct call_sink function_search_sink(struct function_search *search)
{
	return (struct call_sink){ .wants = is_wanted,
				   .call = take_call,
				   .fold = add_neighbours,
				   .restart = function_search_restart,
				   .context = search };
}

static neighbours take_neighbours(struct neighbour_sums *sums)
{
	neighbours list = sums->list;

	sums->list = (neighbours){ 0 };
	neighbours_sort(&list);
	return list;
}

int function_search_finish(struct function_search *search, struct hind_error *err,
			   struct function_profile *out)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };
	struct candidate_function *found;

	TRY(call_outline_make_unsorted(&search->profile->tree, err, &outline));
	TRY(add_neighbours(search, &outline, NULL, err));
	latencies_finish(&search->counted_lengths);
	if (!find_candidate(search, out->total.function, &found) || !found ||
	    search->counted_lengths.failed)
		return fail_memory(err);
	out->whole = outline.nodes[CALL_TREE_ROOT].total;
	out->callers = take_neighbours(&found->callers);
	out->callees = take_neighbours(&found->callees);

	longest_finish(&found->slowest);
	out->slowest = found->slowest;
	memset(&found->slowest.calls, 0, sizeof(found->slowest.calls));
	latencies_of(search->timeless ? &search->counted_lengths : &search->profile->latencies,
		     out->total.function, &out->lengths);
	uint64_t median = histogram_percentile(&out->lengths, 50);
	vec_for_each(call, &found->typical)
		if (call->id && is_nearer(call, &out->typical, median, search->timeless))
			out->typical = *call;
	return 0;
}
