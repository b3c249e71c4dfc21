/* A loop is a strongly connected part of the flow graph. Without the edges to its head, its inner
 * loops are found in the same way. Unlike dominators, that also finds a loop with two entrances,
 * which optimisers often make. */
#include "base/sort.h"
#include "profile/annotation/steps.h"

/* For Tarjan's algorithm. */
struct search_mark {
	uint32_t number, lowest; /* 0 before it is met */
	uint32_t next_edge;
	uint32_t parent;
	uint32_t part; /* the first-met node of its finished part, or NO_INDEX */
	uint64_t entries;
};

struct loop_finder {
	struct annotation *annotation;
	struct flow_graph *graph;
	struct search_mark *marks;
	uint32_t *unfinished; /* a stack of nodes */
	uint32_t unfinished_count, numbered;
};

static void loop_finder_free(struct loop_finder *finder)
{
	free(finder->marks);
	free(finder->unfinished);
}

static uint32_t loop_of(const struct loop_finder *finder, uint32_t node)
{
	return finder->annotation->instructions.items[node].loop;
}

/* Whether an edge to @node counts in a search of @loop. */
static bool is_searched(const struct loop_finder *finder, uint32_t loop, uint32_t node)
{
	const struct flow_node *own = &finder->graph->nodes.items[node];
	return own->first_version == node && loop_of(finder, node) == loop && !own->is_head;
}

static void meet(struct loop_finder *finder, uint32_t node, uint32_t parent)
{
	finder->numbered++;
	finder->marks[node] = (struct search_mark){
		.number = finder->numbered,
		.lowest = finder->numbered,
		.next_edge = finder->graph->nodes.items[node].first_edge,
		.parent = parent,
		.part = NO_INDEX,
	};
	finder->unfinished[finder->unfinished_count++] = node;
}

static void mark_parts_from(struct loop_finder *finder, uint32_t loop, uint32_t node)
{
	for (meet(finder, node, NO_INDEX); node != NO_INDEX;) {
		struct search_mark *mark = &finder->marks[node];
		if (mark->next_edge < finder->graph->nodes.items[node].end_edge) {
			uint32_t to = finder->graph->edges.items[mark->next_edge++].to;
			if (!is_searched(finder, loop, to))
				continue;
			if (!finder->marks[to].number) {
				meet(finder, to, node);
				node = to;
			} else if (finder->marks[to].part == NO_INDEX) {
				mark->lowest = min_u64(mark->lowest, finder->marks[to].number);
			}
			continue;
		}
		while (mark->lowest == mark->number && mark->part == NO_INDEX)
			finder->marks[finder->unfinished[--finder->unfinished_count]].part = node;
		node = mark->parent;
		if (node != NO_INDEX)
			finder->marks[node].lowest =
				min_u64(finder->marks[node].lowest, mark->lowest);
	}
}

#define for_each_edge(edge, graph, node)                                                    \
	/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name */              \
	for (const struct flow_edge *edge = edges_from(graph, node);                        \
	     (edge) && (edge) < (graph)->edges.items + (graph)->nodes.items[node].end_edge; \
	     (edge)++)

static const struct flow_edge *edges_from(const struct flow_graph *graph, uint32_t node)
{
	return graph->edges.count ? graph->edges.items + graph->nodes.items[node].first_edge : NULL;
}

/* Each of @members has its node as its number, and its part as its key. */
static void mark_parts(struct loop_finder *finder, uint32_t loop, struct keyed *members,
		       size_t count)
{
	finder->numbered = 0;
	for (size_t i = 0; i < count; i++)
		finder->marks[members[i].number] = (struct search_mark){ .part = NO_INDEX };
	/* From the head first, so that a part that never ran is met where it would be entered. */
	if (loop != NO_INDEX)
		mark_parts_from(finder, loop, finder->annotation->loops.items[loop].head);
	for (size_t i = 0; i < count; i++)
		if (!finder->marks[members[i].number].number)
			mark_parts_from(finder, loop, members[i].number);

	for (size_t i = 0; i < count; i++) {
		uint32_t node = members[i].number;
		members[i].key = finder->marks[node].part;
		if (finder->graph->nodes.items[node].is_entry)
			finder->marks[node].entries = UINT64_MAX / 2;
		for_each_edge(edge, finder->graph, node)
			if (is_searched(finder, loop, edge->to) &&
			    finder->marks[edge->to].part != members[i].key)
				finder->marks[edge->to].entries += edge->count;
	}
}

static bool is_cycle(const struct loop_finder *finder, const struct keyed *members, size_t count)
{
	uint32_t node = members->number;

	for_each_edge(edge, finder->graph, node)
		if (edge->to == node && !finder->graph->nodes.items[node].is_head)
			return true;
	return count > 1;
}

/* An interpreter may end each of its cases with a jump to the next. All those are then heads. */
static void mark_heads(struct loop_finder *finder, uint32_t loop, const struct keyed *members,
		       size_t count)
{
	struct flow_graph *graph = finder->graph;
	uint32_t head = finder->annotation->loops.items[loop].head;
	bool is_threaded = false;

	graph->nodes.items[head].is_head = true;
	for (size_t i = 0; i < count; i++)
		for_each_edge(edge, graph, members[i].number)
			is_threaded |= edge->is_indirect && edge->to == head;
	for (size_t i = 0; is_threaded && i < count; i++)
		for_each_edge(edge, graph, members[i].number)
			if (edge->is_indirect && loop_of(finder, edge->to) == loop)
				graph->nodes.items[edge->to].is_head = true;
}

static bool find_loops_in(struct loop_finder *finder, uint32_t loop, struct keyed *members,
			  size_t count);

static bool add_loop(struct loop_finder *finder, uint32_t parent, struct keyed *members,
		     size_t count)
{
	struct annotation *annotation = finder->annotation;
	uint32_t index = annotation->loops.count;
	struct annotated_loop loop = {
		.parent = parent,
		.depth = parent == NO_INDEX ? 1 : annotation->loops.items[parent].depth + 1,
		.head = members->key,
	};

	for (size_t i = 0; i < count; i++) {
		uint32_t node = members[i].number;
		annotation->instructions.items[node].loop = index;
		if (finder->marks[node].entries > finder->marks[loop.head].entries)
			loop.head = node;
	}
	if (!vec_push(&annotation->loops, loop))
		return false;
	mark_heads(finder, index, members, count);
	return loop.depth == DEEPEST_LOOP || find_loops_in(finder, index, members, count);
}

static bool find_loops_in(struct loop_finder *finder, uint32_t loop, struct keyed *members,
			  size_t count)
{
	mark_parts(finder, loop, members, count);
	if (!sort_keyed(members, count))
		return false;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && members[end].key == members[first].key)
			end++;
		if (is_cycle(finder, members + first, end - first) &&
		    !add_loop(finder, loop, members + first, end - first))
			return false;
	}
	return true;
}

bool loop_holds(const struct annotation *annotation, uint32_t outer, uint32_t inner)
{
	while (inner != NO_INDEX && inner > outer)
		inner = annotation->loops.items[inner].parent;
	return inner == outer;
}

/* A test that is too far from the head skips over a jump to it. */
static uint32_t past_jump(const struct loop_finder *finder, uint32_t node)
{
	const struct flow_node *own = &finder->graph->nodes.items[node];
	bool only_jumps = finder->annotation->instructions.items[node].decoded.class == INSN_JUMP &&
			  !own->is_head && own->end_edge > own->first_edge;
	return only_jumps ? finder->graph->edges.items[own->first_edge].to : node;
}

static uint32_t inlining_depth(const struct annotation *annotation, uint32_t node)
{
	uint32_t depth = 0;

	for (uint32_t call = annotation->instructions.items[node].inlined_call; call != NO_INDEX;
	     call = annotation->inlined_calls.items[call].parent)
		depth++;
	return depth;
}

/* The line of a `for` or a `while` comes before those of its body. */
static bool is_better_test(const struct annotation *annotation, uint32_t node, uint32_t other)
{
	if (other == NO_INDEX)
		return true;
	int order =
		compare_u64(inlining_depth(annotation, node), inlining_depth(annotation, other));
	return order ? order < 0
		     : annotation->instructions.items[node].line <
			       annotation->instructions.items[other].line;
}

/* Until the end, a loop's `line` is the instruction that tests it. */
static void describe_node(struct loop_finder *finder, uint32_t node)
{
	struct annotation *annotation = finder->annotation;
	struct flow_node *own = &finder->graph->nodes.items[node];
	struct annotated_instruction *instruction = &annotation->instructions.items[node];
	uint32_t loop = instruction->loop = loop_of(finder, own->first_version);

	for (uint32_t outer = loop; outer != NO_INDEX;
	     outer = annotation->loops.items[outer].parent)
		code_cost_add(&annotation->loops.items[outer].cost, &instruction->cost);
	if (loop == NO_INDEX)
		return;
	for_each_edge(edge, finder->graph, node) {
		uint32_t to = past_jump(finder, edge->to), headed = loop_of(finder, to);
		if (finder->graph->nodes.items[to].is_head && loop_holds(annotation, headed, loop))
			own->closes |= 1U << (annotation->loops.items[headed].depth - 1);
		if (instruction->decoded.class == INSN_CONDITIONAL &&
		    instruction->line != NO_INDEX &&
		    !loop_holds(annotation, loop, loop_of(finder, edge->to)) &&
		    is_better_test(annotation, node, annotation->loops.items[loop].line))
			annotation->loops.items[loop].line = node;
	}
}

bool annotation_find_loops(struct annotation *annotation, struct flow_graph *graph)
{
	size_t count = 0, all = annotation->instructions.count;
	AUTO(loop_finder_free)
	struct loop_finder finder = { .annotation = annotation,
				      .graph = graph,
				      .marks = calloc(all + 1, sizeof(*finder.marks)),
				      .unfinished = calloc(all + 1, sizeof(*finder.unfinished)) };
	AUTO_FREE struct keyed *members = calloc(all + 1, sizeof(*members));
	if (!finder.marks || !finder.unfinished || !members)
		return false;

	for (uint32_t node = 0; node < all; node++)
		if (graph->nodes.items[node].first_version == node)
			members[count++].number = node;
	if (!find_loops_in(&finder, NO_INDEX, members, count))
		return false;

	vec_for_each(loop, &annotation->loops)
		loop->line = NO_INDEX;
	for (uint32_t node = 0; node < all; node++)
		describe_node(&finder, node);
	vec_for_each(loop, &annotation->loops)
		loop->line = annotation->instructions
				     .items[loop->line == NO_INDEX ? loop->head : loop->line]
				     .line;
	return true;
}

uint64_t loop_trips_percentile(const struct annotated_loop *loop, unsigned percent)
{
	const struct trip_count *at = loop->distribution.items;

	for (uint64_t sum = at->entries; sum * 100 < loop->whole_entries * percent;
	     sum += at->entries)
		at++;
	return at->trips;
}
