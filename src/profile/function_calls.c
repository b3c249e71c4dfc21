/* One replay finds a function's slowest calls and a typical one; another looks inside two of them.
 */
#include "profile/function_profile.h"

struct call_search {
	struct function_profile *result;
	uint64_t median;
};

static bool is_wanted(void *context, const struct function *function, uint64_t nanoseconds)
{
	(void)nanoseconds;
	return function == ((const struct call_search *)context)->result->total.function;
}

static int count_instructions(void *context, const struct call *call, const struct call_tree *tree,
			      struct hind_error *err)
{
	struct latencies *lengths = &((struct call_search *)context)->result->counted_lengths;

	latencies_add(lengths, tree->nodes.items[call->path].function, call->spent.instructions);
	return lengths->failed ? fail_memory(err) : 0;
}

/* A call that was seen whole beats any that was not. */
static uint64_t distance_from_median(const struct call_search *search, const struct call *call)
{
	uint64_t length = length_of(&call->spent, search->result->slowest.timeless);
	uint64_t distance = max_u64(length, search->median) - min_u64(length, search->median);

	return distance | (uint64_t) !!(call->flags & (CALL_NO_CALL | CALL_NO_RETURN)) << 63;
}

static int rank_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	(void)tree;
	struct call_search *search = context;
	struct function_profile *out = search->result;

	if (!out->typical.id ||
	    distance_from_median(search, call) < distance_from_median(search, &out->typical))
		out->typical = *call;
	return longest_offer(&out->slowest, call, err);
}

/* What happened within one call, as a copy of the profile's tree. */
struct single_call {
	const struct call *call;
	/* `self` and `paused` have whole calls, until single_call_totals(). */
	struct call_tree tree;
	bool ended;
	function_totals totals;
};

struct compared_calls {
	struct single_call slowest, typical;
};

static void compared_calls_free(struct compared_calls *compared)
{
	call_tree_free(&compared->slowest.tree);
	call_tree_free(&compared->typical.tree);
	vec_free(&compared->slowest.totals);
	vec_free(&compared->typical.totals);
}

static int single_call_init(struct single_call *single, const struct call_tree *tree,
			    struct hind_error *err)
{
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		uint32_t parent = i == single->call->path ? CALL_TREE_ROOT : node->parent;
		if (!vec_push(&single->tree.nodes,
			      (struct call_node){ .function = node->function, .parent = parent }))
			return fail_memory(err);
	}
	return 0;
}

/* A call is inside another if it starts later and ends sooner. */
static void single_call_add(struct single_call *single, const struct call *call)
{
	const struct call *outer = single->call;
	if (single->ended || call->id < outer->id || call->thread != outer->thread ||
	    track_cpu(call->thread, call->cpu) != track_cpu(outer->thread, outer->cpu))
		return;

	struct call_node *node = &single->tree.nodes.items[call->path];
	node->calls++;
	weight_add(&node->self, (struct weight){ .count = call->spent.instructions,
						 .amount = latency_of(&call->spent) });
	if (call->spent.paused.off_cpu)
		call_tree_add_pause(&single->tree, call->path,
				    (struct pause_times){ .off_cpu = call->spent.paused.off_cpu });
	single->ended = call->id == outer->id;
}

static int look_inside(void *context, const struct call *call, const struct call_tree *tree,
		       struct hind_error *err)
{
	(void)tree;
	(void)err;
	struct compared_calls *compared = context;

	single_call_add(&compared->slowest, call);
	single_call_add(&compared->typical, call);
	return 0;
}

/* From each path's time off the processor with its callees, to that without. */
static int subtract_callees_pauses(struct call_tree *tree, struct hind_error *err)
{
	AUTO_FREE uint64_t *callees = calloc(tree->paused.count + 1, sizeof(*callees));
	if (!callees)
		return fail_memory(err);

	for (size_t i = tree->paused.count; i-- > 1;) {
		uint64_t total = max_u64(tree->paused.items[i].off_cpu, callees[i]);
		tree->paused.items[i].off_cpu = total - callees[i];
		callees[tree->nodes.items[i].parent] += total;
	}
	return 0;
}

static int single_call_totals(struct single_call *single, struct hind_error *err)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };
	AUTO_FREE struct weight *callees = calloc(single->tree.nodes.count, sizeof(*callees));
	if (!callees)
		return fail_memory(err);

	for (size_t i = single->tree.nodes.count; i-- > 1;) {
		struct call_node *node = &single->tree.nodes.items[i];
		/* An inlined function has no calls of its own, so it has only its callees'. */
		struct weight total = { .count = max_u64(node->self.count, callees[i].count),
					.amount = max_u64(node->self.amount, callees[i].amount) };
		node->self = (struct weight){ .count = total.count - callees[i].count,
					      .amount = total.amount - callees[i].amount };
		weight_add(&callees[node->parent], total);
	}
	TRY(subtract_callees_pauses(&single->tree, err));
	TRY(call_outline_make(&single->tree, err, &outline));
	return call_outline_functions(&outline, err, &single->totals);
}

static struct function_cost cost_of(const struct function_total *total, bool timeless)
{
	uint64_t off_cpu = min_u64(total->paused.off_cpu, total->self.amount);

	if (timeless)
		return (struct function_cost){ .calls = total->calls,
					       .self = total->self.count,
					       .total = total->total.count };
	return (struct function_cost){ .calls = total->calls,
				       .self = total->self.amount - off_cpu,
				       .total = total->total.amount,
				       .off_cpu = off_cpu };
}

static int by_falling_excess(const void *left, const void *right)
{
	const struct cost_comparison *a = left, *b = right;
	int order = compare_u64(b->slowest.total - b->typical.total,
				a->slowest.total - a->typical.total);
	return order ? order : function_compare(a->function, b->function);
}

static int list_comparisons(const struct compared_calls *compared, struct function_profile *out,
			    struct hind_error *err)
{
	AUTO(table_free) struct table typical = { 0 };
	bool timeless = out->slowest.timeless;

	vec_for_each(total, &compared->typical.totals) {
		struct table_entry *entry = table_insert(&typical, (uintptr_t)total->function, 0);
		if (!entry)
			return fail_memory(err);
		entry->pointer = total;
	}
	vec_for_each(total, &compared->slowest.totals) {
		const struct function_total *usual =
			table_pointer(&typical, (uintptr_t)total->function, 0);
		struct cost_comparison comparison = { .function = total->function,
						      .slowest = cost_of(total, timeless) };
		if (usual)
			comparison.typical = cost_of(usual, timeless);
		if (comparison.slowest.total > comparison.typical.total &&
		    !vec_push(&out->comparisons, comparison))
			return fail_memory(err);
	}
	vec_sort(&out->comparisons, by_falling_excess);
	return 0;
}

static int compare_calls(const struct recording *recording, const struct profile_options *options,
			 struct profile *profile, struct function_profile *out,
			 struct hind_error *err)
{
	AUTO(compared_calls_free)
	struct compared_calls compared = { .slowest = { .call = &out->slowest.calls.items[0] },
					   .typical = { .call = &out->typical } };

	TRY(single_call_init(&compared.slowest, &profile->tree, err));
	TRY(single_call_init(&compared.typical, &profile->tree, err));
	TRY(profile_replay(recording, options,
			   &(struct call_sink){ .call = look_inside, .context = &compared }, err,
			   profile));
	TRY(single_call_totals(&compared.slowest, err));
	TRY(single_call_totals(&compared.typical, err));
	return list_comparisons(&compared, out, err);
}

int function_profile_add_calls(const struct recording *recording,
			       const struct profile_options *options, struct profile *profile,
			       struct function_profile *out, struct hind_error *err)
{
	struct call_search search = { .result = out };
	struct call_sink sink = { .wants = is_wanted,
				  .call = count_instructions,
				  .context = &search };
	const struct latencies *lengths = &profile->latencies;

	if (recording->trace.timeless) {
		TRY(profile_replay(recording, options, &sink, err, profile));
		latencies_finish(&out->counted_lengths);
		if (out->counted_lengths.failed)
			return fail_memory(err);
		lengths = &out->counted_lengths;
	}
	struct histogram histogram = latencies_of(lengths, out->total.function);
	search.median = histogram_percentile(&histogram, 50);

	sink.call = rank_call;
	TRY(profile_replay(recording, options, &sink, err, profile));
	longest_finish(&out->slowest);
	if (out->typical.id && out->typical.id != out->slowest.calls.items[0].id)
		TRY(compare_calls(recording, options, profile, out, err));

	/* Only now, since each replay builds the profile's latencies anew. */
	out->lengths = latencies_of(lengths, out->total.function);
	return 0;
}
