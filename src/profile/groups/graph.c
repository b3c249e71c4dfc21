/* Each tree of paths.h is added a level at a time. A walker follows one path of it, and is dropped
 * once the chain that it is on has become too light within that tree.
 *
 * What is heavy in the whole trace is heavy in at least one of its trees. So one pass finds every
 * node that is needed, and if it has dropped anything, a second counts those nodes exactly. */
#include "profile/groups/graph.h"

struct walker {
	uint32_t start; /* the node of the tree that is in the row */
	uint32_t at;	/* the one that it has come to */
	uint32_t node;	/* of the graph; or its parent, until the walker is placed */
	uint32_t candidate;
	struct weight weight;
};

typedef VEC(struct walker) walker_list;

/* A node that the current tree would give. */
struct candidate_node {
	struct weight total;
	uint32_t node; /* 0 if it is too light */
	bool is_decided;
};

enum direction {
	TO_CALLERS,
	TO_CALLEES,
	FROM_OUTERMOST, /* to the node that it started from */
};

struct graph_builder {
	struct group_graph *graph;
	enum direction direction;
	bool is_call_tree;
	struct row_finder finder;
	struct table children; /* by parent, and by the function or the row */
	size_t tree_count;
	bool only_counts;

	const struct call_outline *outline;
	walker_list walkers, next_walkers;
	VEC(struct candidate_node) candidates;
	VEC(uint32_t) jumps; /* see find_jumps() */
};

static void graph_builder_free(struct graph_builder *builder)
{
	row_finder_free(&builder->finder);
	table_free(&builder->children);
	vec_free(&builder->walkers);
	vec_free(&builder->next_walkers);
	vec_free(&builder->candidates);
	vec_free(&builder->jumps);
}

static const struct call_node *path_at(const struct graph_builder *builder, uint32_t node)
{
	return &builder->outline->tree->nodes.items[node];
}

static uint32_t depth_at(const struct graph_builder *builder, uint32_t node)
{
	return builder->outline->nodes[node].depth;
}

/* Skew-binary jump pointers, by which any ancestor is a logarithmic number of steps away. */
static bool find_jumps(struct graph_builder *builder)
{
	if (!vec_extend_to(&builder->jumps, builder->outline->count))
		return false;
	uint32_t *jumps = builder->jumps.items;
	for (size_t node = 1; node < builder->outline->count; node++) {
		uint32_t parent = path_at(builder, node)->parent, far = jumps[parent];
		bool joins = depth_at(builder, parent) - depth_at(builder, far) ==
			     depth_at(builder, far) - depth_at(builder, jumps[far]);
		jumps[node] = joins ? jumps[far] : parent;
	}
	return true;
}

static uint32_t ancestor_at(const struct graph_builder *builder, uint32_t node, uint32_t depth)
{
	while (depth_at(builder, node) > depth) {
		uint32_t far = builder->jumps.items[node];
		node = depth_at(builder, far) >= depth ? far : path_at(builder, node)->parent;
	}
	return node;
}

static void add_own_cost(const struct graph_builder *builder, uint32_t path,
			 struct graph_node *node)
{
	weight_add(&node->self, path_at(builder, path)->self);
	node->calls += path_at(builder, path)->calls;
	pause_times_add(&node->paused, call_tree_paused(builder->outline->tree, path));
}

static uint32_t row_at(const struct graph_builder *builder, uint32_t node)
{
	return builder->is_call_tree && depth_at(builder, node) != 2
		       ? 0
		       : builder->finder.nodes.items[node].row;
}

static bool has_cost(const struct graph_builder *builder, const struct walker *walker)
{
	return walker->weight.count || walker->weight.amount || builder->direction == TO_CALLEES ||
	       path_at(builder, walker->start)->calls ||
	       pause_times_sum(call_tree_paused(builder->outline->tree, walker->start));
}

/* Of a row that is on a stack several times, callers are those of the innermost, and callees those
 * of the outermost. */
static bool start_walkers(struct graph_builder *builder)
{
	const struct call_outline *outline = builder->outline;
	bool has_totals = builder->graph->options.grouping.has_totals;

	builder->walkers.count = 0;
	if (!vec_extend_to(&builder->walkers, outline->count))
		return false;
	struct walker *walkers = builder->walkers.items;
	for (uint32_t node = 1; node < outline->count; node++) {
		uint32_t outer = builder->finder.nodes.items[node].outer;
		struct weight weight =
			has_totals ? outline->nodes[node].total : path_at(builder, node)->self;
		if (!row_at(builder, node) || (outer && builder->direction == TO_CALLEES))
			continue;
		walkers[node] = (struct walker){ .start = node, .at = node, .weight = weight };
		if (builder->direction == FROM_OUTERMOST)
			walkers[node].at = ancestor_at(builder, node, 2);
		if (outer && has_totals)
			weight_add(&walkers[outer].weight,
				   (struct weight){ .count = -weight.count,
						    .amount = -weight.amount });
	}

	builder->walkers.count = 0;
	for (uint32_t node = 1; node < outline->count; node++)
		if (walkers[node].start && has_cost(builder, &walkers[node]))
			walkers[builder->walkers.count++] = walkers[node];
	return true;
}

static uint64_t key_of(const struct graph_builder *builder, const struct walker *walker)
{
	return walker->node ? (uintptr_t)path_at(builder, walker->at)->function
			    : row_at(builder, walker->start);
}

/* 0 when out of memory. */
static uint32_t group_of(struct graph_builder *builder, const struct walker *walker)
{
	struct group_graph *graph = builder->graph;
	if (!walker->node)
		return row_at(builder, walker->start);

	const struct group *above =
		&graph->groups.list.items[graph->nodes.items[walker->node].group - 1];
	struct owner owner = { .group = group_reduce(above, GROUP_OWNER_KEYS) };
	struct group group;
	if (!path_source_group(&graph->source, &owner, path_at(builder, walker->at)->function,
			       &group))
		return 0;
	return group_set_number(&graph->groups, &group);
}

static int decide(struct graph_builder *builder, const struct walker *walker,
		  struct candidate_node *candidate, struct hind_error *err)
{
	struct group_graph *graph = builder->graph;
	double least_share = graph->options.least_share;
	uint64_t most = graph->source.options.max_paths;

	candidate->is_decided = true;
	candidate->node = table_number(&builder->children, walker->node, key_of(builder, walker));
	if (candidate->node)
		return 0;
	if (builder->only_counts ||
	    call_outline_share(builder->outline, candidate->total) < least_share) {
		graph->leaves_out = true;
		return 0;
	}
	if (most && graph->nodes.count / (least_share > 0 ? PATHS_IN_MEMORY : 1) > most)
		return fail(err, HIND_ERR_ARGUMENT,
			    "this tree has more than %llu paths; leave out the light ones with "
			    "--min-percent, or keep all with --max-paths 0",
			    (unsigned long long)most);

	struct graph_node node = { .parent = walker->node, .group = group_of(builder, walker) };
	struct table_entry *entry =
		node.group && graph->nodes.count < UINT32_MAX && vec_push(&graph->nodes, node)
			? table_insert(&builder->children, walker->node, key_of(builder, walker))
			: NULL;
	if (!entry)
		return fail_memory(err);
	entry->number = candidate->node = graph->nodes.count - 1;
	return 0;
}

/* Moves each walker from its parent in the graph to its own node, or drops it. */
static int place_walkers(struct graph_builder *builder, struct hind_error *err)
{
	AUTO(table_free) struct table numbers = { 0 };
	size_t kept = 0;

	builder->candidates.count = 0;
	vec_for_each(walker, &builder->walkers) {
		uint64_t number = table_intern(&numbers, walker->node, key_of(builder, walker));
		if (!number || !vec_extend_to(&builder->candidates, number))
			return fail_memory(err);
		walker->candidate = number - 1;
		weight_add(&builder->candidates.items[number - 1].total, walker->weight);
	}
	vec_for_each(walker, &builder->walkers) {
		struct candidate_node *candidate = &builder->candidates.items[walker->candidate];
		if (!candidate->is_decided)
			TRY(decide(builder, walker, candidate, err));
		if (!(walker->node = candidate->node))
			continue;
		weight_add(&builder->graph->nodes.items[walker->node].total, walker->weight);
		builder->walkers.items[kept++] = *walker;
	}
	builder->walkers.count = kept;
	return 0;
}

/* Queues what follows @walker, whose frame is in the graph. False when out of memory. */
static bool step_on(struct graph_builder *builder, struct walker walker)
{
	const struct outline_node *nodes = builder->outline->nodes;
	struct graph_node *node = &builder->graph->nodes.items[walker.node];
	bool outward = builder->direction == TO_CALLERS;

	/* A row has all its own costs already. */
	if (node->parent && (builder->direction != FROM_OUTERMOST || walker.at == walker.start))
		add_own_cost(builder, outward ? walker.start : walker.at, node);

	if (builder->direction == TO_CALLEES) {
		weight_add(&node->ended, path_at(builder, walker.at)->self);
		for (walker.at = nodes[walker.at].first_child; walker.at;
		     walker.at = nodes[walker.at].next_sibling) {
			walker.weight = nodes[walker.at].total;
			if (!vec_push(&builder->next_walkers, walker))
				return false;
		}
		return true;
	}
	if (outward ? nodes[walker.at].depth == 2 : walker.at == walker.start) {
		weight_add(&node->ended, walker.weight);
		return true;
	}
	walker.at = outward ? path_at(builder, walker.at)->parent
			    : ancestor_at(builder, walker.start, nodes[walker.at].depth + 1);
	return vec_push(&builder->next_walkers, walker);
}

static bool step_all_on(struct graph_builder *builder)
{
	builder->next_walkers.count = 0;
	vec_for_each(walker, &builder->walkers)
		if (!step_on(builder, *walker))
			return false;

	walker_list done = builder->walkers;
	builder->walkers = builder->next_walkers;
	builder->next_walkers = done;
	return true;
}

static void add_costs_of_rows(struct graph_builder *builder)
{
	struct graph_node *nodes = builder->graph->nodes.items;

	weight_add(&nodes->total, builder->outline->nodes[CALL_TREE_ROOT].total);
	for (uint32_t path = 1; path < builder->outline->count; path++) {
		uint32_t row = row_at(builder, path);
		uint32_t node = row ? table_number(&builder->children, 0, row) : 0;
		add_own_cost(builder, path, nodes);
		if (node)
			add_own_cost(builder, path, &nodes[node]);
	}
}

static int add_tree(void *context, const struct call_outline *outline,
		    const struct event_profile *event, struct hind_error *err)
{
	struct graph_builder *builder = context;
	struct group_graph *graph = builder->graph;
	if (graph->event)
		return 0;
	graph->event = event ? event->name : NULL;
	graph->periods_vary = outline->tree->periods_vary;
	builder->outline = outline;
	builder->tree_count++;

	if (!row_finder_run(&builder->finder, outline) ||
	    (builder->direction == FROM_OUTERMOST && !find_jumps(builder)) ||
	    !start_walkers(builder))
		return fail_memory(err);
	TRY(place_walkers(builder, err));
	add_costs_of_rows(builder);
	if (!graph->row_is_first_frame)
		TRY(place_walkers(builder, err));

	for (size_t length = 1; builder->walkers.count; length++) {
		if (!step_all_on(builder))
			return fail_memory(err);
		if (length == LONGEST_GRAPH_CHAIN) {
			graph->has_cut_chains |= builder->walkers.count > 0;
			break;
		}
		TRY(place_walkers(builder, err));
	}
	return 0;
}

static void restart(void *context)
{
	struct graph_builder *builder = context;
	struct group_graph *graph = builder->graph;

	table_free(&builder->children);
	builder->tree_count = 0;
	graph->nodes.count = 1;
	*graph->nodes.items = (struct graph_node){ 0 };
	graph->leaves_out = graph->has_cut_chains = false;
}

static void prepare_source(const struct recording *recording, const struct profile_options *profile,
			   struct group_graph *graph)
{
	struct path_source *source = &graph->source;
	unsigned lines = graph->options.has_lines ? GROUP_BY_LINE : 0;

	*source = (struct path_source){ .recording = recording,
					.options = *profile,
					.grouping = graph->options.grouping };
	source->options.replays = true;
	source->frame_keys = lines | (source->grouping.keys & GROUP_SOURCE_KEYS);
	if (!source->grouping.keys)
		source->grouping.keys = GROUP_BY_SYMBOL | lines;
}

int group_graph_build(const struct recording *recording, const struct profile_options *profile,
		      const struct graph_options *options, struct hind_error *err,
		      struct group_graph *out)
{
	AUTO(graph_builder_free)
	struct graph_builder builder = {
		.graph = out,
		.direction = options->goes_outward	    ? TO_CALLERS
			     : options->grouping.has_totals ? TO_CALLEES
							    : FROM_OUTERMOST,
		.is_call_tree = !options->grouping.keys,
		.finder = { .source = &out->source, .groups = &out->groups },
	};
	struct path_reader reader = { .take = add_tree, .restart = restart, .context = &builder };

	out->options = *options;
	prepare_source(recording, profile, out);
	unsigned frame_keys = GROUP_BY_SYMBOL | out->source.frame_keys;
	out->row_is_first_frame = builder.direction != FROM_OUTERMOST &&
				  (out->source.grouping.keys & frame_keys) == frame_keys;
	if (!vec_extend_to(&out->nodes, 1))
		return fail_memory(err);
	TRY(path_source_read(&out->source, &reader, err));
	if (!builder.tree_count)
		return profile_refuse_no_samples(recording, err);
	if (builder.tree_count == 1 || !out->leaves_out)
		return 0;

	vec_for_each(node, &out->nodes)
		*node = (struct graph_node){ .parent = node->parent, .group = node->group };
	builder.only_counts = true;
	return path_source_read(&out->source, &reader, err);
}

void group_graph_free(struct group_graph *graph)
{
	path_source_free(&graph->source);
	group_set_free(&graph->groups);
	vec_free(&graph->nodes);
}
