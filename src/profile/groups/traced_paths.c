/* A pass has one tree for all threads, since frames move between them at a fork and in a coroutine.
 * So each cost is also booked here, on a copy of its path that lies under its owner. */
#include "profile/groups/traced_paths.h"

struct path_copy {
	uint32_t owner; /* its node; 0 if the path has no copy */
	uint32_t node;
};

struct cost_copier {
	struct path_source *source;
	const struct path_reader *reader;
	struct call_tree tree;
	size_t most_nodes;	      /* then the reader gets it, and a new one begins */
	VEC(struct path_copy) copies; /* the latest of each path of the pass */
	VEC(uint32_t) missing;

	/* The owner of the last cost. */
	const struct thread *thread;
	int32_t cpu;
	uint64_t time;
	uint32_t owner;
};

static void cost_copier_free(struct cost_copier *copier)
{
	call_tree_free(&copier->tree);
	vec_free(&copier->copies);
	vec_free(&copier->missing);
}

static void start_tree(struct cost_copier *copier)
{
	call_tree_free(&copier->tree);
	copier->tree.failed = !call_tree_add_root(&copier->tree);
	copier->copies.count = 0;
	copier->thread = NULL;
}

static int give_tree(struct cost_copier *copier, struct hind_error *err)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };

	TRY(call_outline_make_unsorted(&copier->tree, err, &outline));
	TRY(copier->reader->take(copier->reader->context, &outline, NULL, err));
	start_tree(copier);
	return 0;
}

static bool find_owner(struct cost_copier *copier, const struct added_cost *cost)
{
	if (cost->thread == copier->thread && cost->cpu == copier->cpu &&
	    cost->time == copier->time)
		return true;

	const struct owner *owner =
		owners_find_at(copier->source->owners, cost->thread, cost->time, cost->cpu);
	if (!owner)
		return false;
	copier->thread = cost->thread;
	copier->cpu = cost->cpu;
	copier->time = cost->time;
	copier->owner = call_tree_child(&copier->tree, CALL_TREE_ROOT, &owner->mark);
	return true;
}

/* Only the @most innermost frames. The copy of a caller is no help then, since it has another. */
static uint32_t copy_end_of_path(struct cost_copier *copier, const struct call_node *nodes,
				 uint32_t path, uint64_t most)
{
	uint32_t node = copier->owner;

	for (; path && copier->missing.count < most; path = nodes[path].parent)
		copier->tree.failed |= !vec_push(&copier->missing, path);
	while (copier->missing.count)
		node = call_tree_child(
			&copier->tree, node,
			nodes[copier->missing.items[--copier->missing.count]].function);
	return node;
}

static uint32_t copy_path(struct cost_copier *copier, const struct call_node *nodes, uint32_t path)
{
	struct path_copy *copies = copier->copies.items;

	for (; path && copies[path].owner != copier->owner; path = nodes[path].parent)
		copier->tree.failed |= !vec_push(&copier->missing, path);
	/* Or else a very deep stack would be copied for each cost. */
	copier->most_nodes = max_u64(copier->most_nodes, 4 * copier->missing.count);

	uint32_t node = path ? copies[path].node : copier->owner;
	while (copier->missing.count) {
		path = copier->missing.items[--copier->missing.count];
		node = call_tree_child(&copier->tree, node, nodes[path].function);
		copies[path] = (struct path_copy){ .owner = copier->owner, .node = node };
	}
	return node;
}

static int take_cost(void *context, const struct added_cost *cost, const struct call_tree *tree,
		     struct hind_error *err)
{
	struct cost_copier *copier = context;
	uint64_t max_stack = copier->source->options.max_stack;

	if (copier->tree.nodes.count > copier->most_nodes)
		TRY(give_tree(copier, err));
	if (copier->tree.failed || !find_owner(copier, cost) ||
	    (!max_stack && !vec_extend_to(&copier->copies, cost->path + 1ULL)))
		return fail_memory(err);

	uint32_t node = max_stack
				? copy_end_of_path(copier, tree->nodes.items, cost->path, max_stack)
				: copy_path(copier, tree->nodes.items, cost->path);
	copier->tree.nodes.items[node].calls += cost->calls;
	weight_add(&copier->tree.nodes.items[node].self, cost->self);
	if (pause_times_sum(cost->paused))
		call_tree_add_pause(&copier->tree, node, cost->paused);
	return 0;
}

/* The pass is about to give its paths new numbers. */
static int forget_copies(void *context, const struct call_outline *outline, const uint32_t *kept,
			 struct hind_error *err)
{
	(void)outline, (void)kept, (void)err;
	((struct cost_copier *)context)->copies.count = 0;
	return 0;
}

static void restart(void *context)
{
	struct cost_copier *copier = context;

	start_tree(copier);
	copier->reader->restart(copier->reader->context);
}

int traced_paths_read(struct path_source *source, const struct path_reader *reader,
		      struct hind_error *err)
{
	struct profile_options options = source->options;
	uint64_t budget =
		min_u64(options.max_paths ? options.max_paths : USUAL_MAX_PATHS, USUAL_MAX_PATHS);
	AUTO(cost_copier_free)
	struct cost_copier copier = { .source = source,
				      .reader = reader,
				      .most_nodes = budget / PATHS_IN_MEMORY };
	/* With no `fold`, the pass finds only each function and not its callers, which
	 * is faster. */
	struct call_sink sink = { .cost = take_cost,
				  .fold = options.max_stack == 1 ? NULL : forget_copies,
				  .restart = restart,
				  .context = &copier };

	options.skips = SKIPS_ALL;
	start_tree(&copier);
	TRY((source->traced.session ? profile_replay : profile_build)(source->recording, &options,
								      &sink, err, &source->traced));
	return give_tree(&copier, err);
}
