/* One replay finds a function's slowest calls and a typical one; another looks inside two of them.
 */
#include "profile/function_profile.h"

struct search {
	struct study *study;
	uint64_t median;
};

static bool is_subject(void *context, const struct function *function, uint64_t nanoseconds)
{
	(void)nanoseconds;
	return function == ((const struct search *)context)->study->total.function;
}

static int count_instructions(void *context, const struct call *call, const struct call_tree *tree,
			      struct hind_error *err)
{
	struct latencies *lengths = &((struct search *)context)->study->counted_lengths;

	latencies_add(lengths, tree->nodes.items[call->path].function, call->spent.instructions);
	return lengths->failed ? fail_memory(err) : 0;
}

/* A call that was seen whole beats any that was not. */
static uint64_t oddness(const struct search *search, const struct call *call)
{
	uint64_t length = length_of(&call->spent, search->study->slowest.timeless);
	uint64_t distance = max_u64(length, search->median) - min_u64(length, search->median);

	return distance | (uint64_t) !!(call->flags & (CALL_NO_CALL | CALL_NO_RETURN)) << 63;
}

static int rank_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	(void)tree;
	struct search *search = context;
	struct study *study = search->study;

	if (!study->typical.id || oddness(search, call) < oddness(search, &study->typical))
		study->typical = *call;
	return longest_offer(&study->slowest, call, err);
}

/* What happened within one call, as a copy of the profile's tree. */
struct inside {
	const struct call *call;
	struct call_tree tree; /* `self` and `paused` have whole calls, until inside_totals() */
	bool ended;
	function_totals totals;
};

struct insides {
	struct inside slowest, typical;
};

static void insides_free(struct insides *insides)
{
	call_tree_free(&insides->slowest.tree);
	call_tree_free(&insides->typical.tree);
	vec_free(&insides->slowest.totals);
	vec_free(&insides->typical.totals);
}

static int inside_init(struct inside *inside, const struct call_tree *tree, struct hind_error *err)
{
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		uint32_t parent = i == inside->call->path ? CALL_TREE_ROOT : node->parent;
		if (!vec_push(&inside->tree.nodes,
			      (struct call_node){ .function = node->function, .parent = parent }))
			return fail_memory(err);
	}
	return 0;
}

/* A call is inside another if it starts later and ends sooner. */
static void inside_add(struct inside *inside, const struct call *call)
{
	const struct call *outer = inside->call;
	if (inside->ended || call->id < outer->id || call->thread != outer->thread ||
	    lane_cpu(call->thread, call->cpu) != lane_cpu(outer->thread, outer->cpu))
		return;

	struct call_node *node = &inside->tree.nodes.items[call->path];
	node->calls++;
	weight_add(&node->self, (struct weight){ .count = call->spent.instructions,
						 .amount = latency_of(&call->spent) });
	if (call->spent.paused.off_cpu)
		call_tree_add_pause(&inside->tree, call->path,
				    (struct pause_times){ .off_cpu = call->spent.paused.off_cpu });
	inside->ended = call->id == outer->id;
}

static int look_inside(void *context, const struct call *call, const struct call_tree *tree,
		       struct hind_error *err)
{
	(void)tree;
	(void)err;
	struct insides *insides = context;

	inside_add(&insides->slowest, call);
	inside_add(&insides->typical, call);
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

static int inside_totals(struct inside *inside, struct hind_error *err)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };
	AUTO_FREE struct weight *callees = calloc(inside->tree.nodes.count, sizeof(*callees));
	if (!callees)
		return fail_memory(err);

	for (size_t i = inside->tree.nodes.count; i-- > 1;) {
		struct call_node *node = &inside->tree.nodes.items[i];
		/* An inlined function has no calls of its own, so it has only its callees'. */
		struct weight total = { .count = max_u64(node->self.count, callees[i].count),
					.amount = max_u64(node->self.amount, callees[i].amount) };
		node->self = (struct weight){ .count = total.count - callees[i].count,
					      .amount = total.amount - callees[i].amount };
		weight_add(&callees[node->parent], total);
	}
	TRY(subtract_callees_pauses(&inside->tree, err));
	TRY(call_outline_make(&inside->tree, err, &outline));
	return call_outline_functions(&outline, err, &inside->totals);
}

static struct share share_of(const struct function_total *total, bool timeless)
{
	uint64_t off_cpu = min_u64(total->paused.off_cpu, total->self.amount);

	if (timeless)
		return (struct share){ .calls = total->calls,
				       .self = total->self.count,
				       .total = total->total.count };
	return (struct share){ .calls = total->calls,
			       .self = total->self.amount - off_cpu,
			       .total = total->total.amount,
			       .off_cpu = off_cpu };
}

static int by_falling_excess(const void *left, const void *right)
{
	const struct contrast *a = left, *b = right;
	int order = compare_u64(b->slowest.total - b->typical.total,
				a->slowest.total - a->typical.total);
	return order ? order : function_compare(a->function, b->function);
}

static int list_contrasts(const struct insides *insides, struct study *study,
			  struct hind_error *err)
{
	AUTO(table_free) struct table typical = { 0 };
	bool timeless = study->slowest.timeless;

	vec_for_each(total, &insides->typical.totals) {
		struct table_entry *entry = table_insert(&typical, (uintptr_t)total->function, 0);
		if (!entry)
			return fail_memory(err);
		entry->pointer = total;
	}
	vec_for_each(total, &insides->slowest.totals) {
		const struct function_total *usual =
			table_pointer(&typical, (uintptr_t)total->function, 0);
		struct contrast contrast = { .function = total->function,
					     .slowest = share_of(total, timeless) };
		if (usual)
			contrast.typical = share_of(usual, timeless);
		if (contrast.slowest.total > contrast.typical.total &&
		    !vec_push(&study->contrasts, contrast))
			return fail_memory(err);
	}
	vec_sort(&study->contrasts, by_falling_excess);
	return 0;
}

static int compare_calls(const struct recording *recording, const struct profile_options *options,
			 struct profile *profile, struct study *study, struct hind_error *err)
{
	AUTO(insides_free)
	struct insides insides = { .slowest = { .call = &study->slowest.calls.items[0] },
				   .typical = { .call = &study->typical } };

	TRY(inside_init(&insides.slowest, &profile->tree, err));
	TRY(inside_init(&insides.typical, &profile->tree, err));
	TRY(profile_replay(recording, options,
			   &(struct call_sink){ .call = look_inside, .context = &insides }, err,
			   profile));
	TRY(inside_totals(&insides.slowest, err));
	TRY(inside_totals(&insides.typical, err));
	return list_contrasts(&insides, study, err);
}

int study_calls(const struct recording *recording, const struct profile_options *options,
		struct profile *profile, struct study *study, struct hind_error *err)
{
	struct search search = { .study = study };
	struct call_sink sink = { .wants = is_subject,
				  .call = count_instructions,
				  .context = &search };
	const struct latencies *lengths = &profile->latencies;

	if (recording->pt.timeless) {
		TRY(profile_replay(recording, options, &sink, err, profile));
		latencies_finish(&study->counted_lengths);
		if (study->counted_lengths.failed)
			return fail_memory(err);
		lengths = &study->counted_lengths;
	}
	struct histogram histogram = latencies_of(lengths, study->total.function);
	search.median = histogram_percentile(&histogram, 50);

	sink.call = rank_call;
	TRY(profile_replay(recording, options, &sink, err, profile));
	longest_finish(&study->slowest);
	if (study->typical.id && study->typical.id != study->slowest.calls.items[0].id)
		TRY(compare_calls(recording, options, profile, study, err));

	/* Only now, since each replay builds the profile's latencies anew. */
	study->lengths = latencies_of(lengths, study->total.function);
	return 0;
}
