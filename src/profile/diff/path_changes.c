#include "profile/diff/comparison.h"
#include "stacks/fold.h"

/* A path that one side lacks counts as a change only if it is this many times as heavy as any that
 * the side has folded away. */
enum { SURELY_NEW = 4 };

struct path_cost {
	uint64_t calls, off_cpu;
	struct weight self, total;
	bool exists;
};

struct path_costs {
	struct path_cost sides[SIDES];
};

/* Its functions are the `shown` of pairs, and its weights say how much changed. */
struct joint_tree {
	struct call_tree tree;
	VEC(struct path_costs) costs; /* by node */
	double folded_share[SIDES];   /* no folded path had more; 0 if there is none */
	bool by_amount;
};

static void joint_tree_free(struct joint_tree *joint)
{
	call_tree_free(&joint->tree);
	vec_free(&joint->costs);
}

static int add_side(const struct comparison *comparison, int side, struct joint_tree *joint,
		    struct hind_error *err)
{
	const struct call_tree *own = &comparison->sides[side].profile.tree;
	AUTO(call_outline_free) struct call_outline outline = { 0 };
	AUTO_FREE uint32_t *places = calloc(own->nodes.count, sizeof(*places));
	double least_share = 1;

	TRY(call_outline_make_unsorted(own, err, &outline));
	if (!places)
		return fail_memory(err);
	for (uint32_t at = CALL_TREE_ROOT; (at = call_outline_next(&outline, at, false));) {
		const struct call_node *node = &own->nodes.items[at];
		const struct function *shown =
			&function_pair_of(&comparison->functions, side, node->function)->shown;
		uint32_t parent = places[node->parent];
		/* One copy of a function goes on in another. */
		bool continues = joint->tree.nodes.items[parent].function == shown &&
				 own->nodes.items[node->parent].function != node->function;

		places[at] = continues ? parent : call_tree_child(&joint->tree, parent, shown);
		if (joint->tree.failed || !vec_extend_to(&joint->costs, joint->tree.nodes.count))
			return fail_memory(err);
		struct path_cost *cost = &joint->costs.items[places[at]].sides[side];
		cost->exists = true;
		cost->calls += continues ? 0 : node->calls;
		cost->off_cpu += call_tree_paused(own, at).off_cpu;
		weight_add(&cost->self, node->self);

		double share = call_outline_share(&outline, outline.nodes[at].total);
		least_share = node->parent && share < least_share ? share : least_share;
	}
	joint->folded_share[side] = own->folded_paths ? least_share : 0;
	return 0;
}

static bool may_be_folded(const struct comparison *comparison, const struct joint_tree *joint,
			  const struct path_costs *costs, int side)
{
	const struct compared_profile *own = &comparison->sides[side];
	struct weight other = costs->sides[!side].total;

	/* A path is also kept for a time that has nothing to do with its instructions. */
	if (joint->by_amount || own->profile.tree.periods_vary)
		other.count = 0;
	else
		other.amount = 0;
	return !costs->sides[side].exists && own->profile.tree.folded_paths &&
	       call_tree_share(&own->profile.tree, other, own->whole.weight) <=
		       SURELY_NEW * joint->folded_share[side];
}

/* Adds up the totals, and folds on both sides what either may have folded. */
static void add_up(const struct comparison *comparison, struct joint_tree *joint)
{
	for (size_t i = joint->costs.count; i-- > 1;) {
		struct path_costs *costs = &joint->costs.items[i];
		struct path_costs *parent = &joint->costs.items[joint->tree.nodes.items[i].parent];

		for (int side = 0; side < SIDES; side++) {
			weight_add(&costs->sides[side].total, costs->sides[side].self);
			weight_add(&parent->sides[side].total, costs->sides[side].total);
		}
		if (parent == joint->costs.items ||
		    (!may_be_folded(comparison, joint, costs, SIDE_A) &&
		     !may_be_folded(comparison, joint, costs, SIDE_B)))
			continue;
		for (int side = 0; side < SIDES; side++) {
			struct weight self = costs->sides[side].self;
			weight_add(&parent->sides[side].self, self);
			weight_add(&parent->sides[side].total,
				   (struct weight){ .count = -self.count, .amount = -self.amount });
			parent->sides[side].off_cpu += costs->sides[side].off_cpu;
			costs->sides[side] = (struct path_cost){ 0 };
		}
	}
}

static struct cost_change change_of(const struct path_costs *costs)
{
	struct cost_change change = { 0 };

	for (int side = 0; side < SIDES; side++) {
		const struct path_cost *cost = &costs->sides[side];
		uint64_t *values = change.values[side];
		values[MEASURE_CALLS] = cost->calls;
		values[MEASURE_SELF_COUNT] = cost->self.count;
		values[MEASURE_TOTAL_COUNT] = cost->total.count;
		values[MEASURE_SELF_AMOUNT] = cost->self.amount - cost->off_cpu;
		values[MEASURE_TOTAL_AMOUNT] = cost->total.amount;
		values[MEASURE_OFF_CPU] = cost->off_cpu;
	}
	return change;
}

/* How much the path itself adds to a change in @by. */
static uint64_t own_change(const struct path_costs *costs, enum measure by)
{
	const struct path_cost *a = &costs->sides[SIDE_A], *b = &costs->sides[SIDE_B];
	struct cost_change change = change_of(costs);

	if (by == MEASURE_TOTAL_AMOUNT)
		return distance_between(a->self.amount, b->self.amount);
	return change_size(&change, by == MEASURE_TOTAL_COUNT ? MEASURE_SELF_COUNT : by);
}

/* Its own shares of the two sides, as a whole number. */
static uint64_t own_width(const struct comparison *comparison, const struct path_costs *costs)
{
	double share = 0;

	for (int side = 0; side < SIDES; side++)
		share += call_tree_share(&comparison->sides[side].profile.tree,
					 costs->sides[side].self,
					 comparison->sides[side].whole.weight);
	return (uint64_t)(share * (double)(1ULL << 48));
}

static int list_paths(const struct joint_tree *joint, const struct change_options *options,
		      struct hind_error *err, struct changes *out)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };
	AUTO_FREE uint32_t *numbers = calloc(joint->tree.nodes.count, sizeof(*numbers));

	TRY(call_outline_make_above(&joint->tree, options->least_share, err, &outline));
	if (!numbers ||
	    (options->most_paths &&
	     !call_tree_keep_heaviest(&joint->tree, NULL, options->most_paths, numbers)))
		return fail_memory(err);
	out->leaves_out = outline.leaves_out;
	bool is_left_out = false;
	for (uint32_t at = CALL_TREE_ROOT; (at = call_outline_next(&outline, at, is_left_out));) {
		is_left_out = options->most_paths && !numbers[at];
		out->leaves_out |= is_left_out;
		if (is_left_out)
			continue;
		const struct call_node *node = &joint->tree.nodes.items[at];
		struct cost_change change = change_of(&joint->costs.items[at]);
		change.function = (const struct function_pair *)node->function;
		change.parent = numbers[node->parent];
		change.depth = outline.nodes[at].depth;
		if (!vec_push(&out->list, change))
			return fail_memory(err);
		numbers[at] = out->list.count;
	}
	return 0;
}

int changes_by_path(const struct comparison *comparison, const struct change_options *options,
		    struct hind_error *err, struct changes *out)
{
	AUTO(joint_tree_free)
	struct joint_tree joint = { .by_amount = options->by >= MEASURE_SELF_AMOUNT };

	if (!call_tree_add_root(&joint.tree) || !vec_extend_to(&joint.costs, 1))
		return fail_memory(err);
	TRY(add_side(comparison, SIDE_A, &joint, err));
	TRY(add_side(comparison, SIDE_B, &joint, err));
	call_tree_drop_index(&joint.tree);
	add_up(comparison, &joint);

	for (size_t i = 1; i < joint.costs.count; i++) {
		const struct path_costs *costs = &joint.costs.items[i];
		struct call_node *node = &joint.tree.nodes.items[i];
		node->self.count = own_change(costs, options->by);
		node->self.amount = options->most_paths ? own_width(comparison, costs) : 0;
		/* An outline has a node that weighs nothing only if that has calls. */
		node->calls = !options->only_changed &&
			      (costs->sides[SIDE_A].exists || costs->sides[SIDE_B].exists);
	}
	return list_paths(&joint, options, err, out);
}
