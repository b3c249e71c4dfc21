/* Where the slowest call of a function spent more than the typical one. */
#include "profile/function_profile.h"

/* What happened within one call, as a copy of a pass's tree. */
struct single_call {
	const struct call *call;
	/* `self` and the pauses have whole calls, until single_call_totals(). */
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

/* A call is inside another if it starts later and ends sooner. */
static int look_inside(void *context, const struct call *call, const struct call_tree *tree,
		       struct hind_error *err)
{
	struct single_call *single = context;
	const struct call *outer = single->call;
	if (single->ended || call->id < outer->id || call->thread != outer->thread ||
	    track_cpu(call->thread, call->cpu) != track_cpu(outer->thread, outer->cpu))
		return 0;

	for (size_t i = single->tree.nodes.count; i <= call->path; i++)
		if (!vec_push(&single->tree.nodes,
			      (struct call_node){ .function = tree->nodes.items[i].function,
						  .parent = tree->nodes.items[i].parent }))
			return fail_memory(err);
	struct call_node *node = &single->tree.nodes.items[call->path];
	node->calls++;
	weight_add(&node->self, (struct weight){ .count = call->spent.instructions,
						 .amount = latency_of(&call->spent) });
	if (call->spent.paused.off_cpu)
		call_tree_add_pause(&single->tree, call->path,
				    (struct pause_times){ .off_cpu = call->spent.paused.off_cpu });
	single->ended = call->id == outer->id;
	node->parent = single->ended ? CALL_TREE_ROOT : node->parent;
	return 0;
}

/* From the checkpoint before the call, up to its end. */
static int replay_call(const struct recording *recording, const struct profile_options *options,
		       const struct profile *settled, struct single_call *single,
		       struct hind_error *err)
{
	AUTO(profile_free) struct profile profile = { 0 };
	struct call_sink sink = { .call = look_inside, .context = single };

	profile_init_from(&profile, settled);
	if (options->rules == STACKS_PERF)
		return profile_replay(recording, options, &sink, err, &profile);

	struct pass_options window = {
		.filter = options->filter,
		.inlined = options->inlined,
		.skips = SKIPS_LATENCIES,
		.start = profile_checkpoint_before(settled, END_OF_TIME, single->call->id),
		.progress = options->progress,
	};
	struct stack_pass *pass;
	int status;
	TRY(stack_pass_open(recording, &window, &sink, &profile, err, &pass));
	do
		status = stack_pass_step(pass, err);
	while (status > 0 && !single->ended);
	stack_pass_close(pass);
	return status < 0 ? status : 0;
}

/* From each path's time off the processor with its callees, to that without. */
static int subtract_callees_pauses(struct call_tree *tree, struct hind_error *err)
{
	AUTO_FREE uint64_t *callees = calloc(tree->nodes.count + 1, sizeof(*callees));
	if (!callees)
		return fail_memory(err);

	for (size_t i = tree->nodes.count; i-- > 1;) {
		uint64_t total = call_tree_paused(tree, i).off_cpu;
		if (total)
			call_tree_add_pause(
				tree, i,
				(struct pause_times){ .off_cpu = -min_u64(total, callees[i]) });
		callees[tree->nodes.items[i].parent] += max_u64(total, callees[i]);
	}
	return 0;
}

static int single_call_totals(struct single_call *single, struct hind_error *err)
{
	AUTO_FREE struct weight *callees = calloc(single->tree.nodes.count + 1, sizeof(*callees));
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
	return function_totals_list(&single->tree, NULL, err, &single->totals);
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

int function_profile_compare_calls(const struct recording *recording,
				   const struct profile_options *options,
				   const struct profile *profile, struct function_profile *out,
				   struct hind_error *err)
{
	AUTO(compared_calls_free)
	struct compared_calls compared = { .slowest = { .call = &out->slowest.calls.items[0] },
					   .typical = { .call = &out->typical } };

	TRY(replay_call(recording, options, profile, &compared.slowest, err));
	TRY(replay_call(recording, options, profile, &compared.typical, err));
	TRY(single_call_totals(&compared.slowest, err));
	TRY(single_call_totals(&compared.typical, err));
	return list_comparisons(&compared, out, err);
}
