#include "pt/graph.h"

#include "base/pages.h"
#include "flow/packed_branches.h"
#include "pt/memo.h"

struct pt_graph *pt_graph_create(bool single_step, bool keeps_runs)
{
	struct pt_graph *graph = calloc(1, sizeof(*graph));
	if (!graph)
		return NULL;
	graph->longest_block = single_step ? 1 : UINT8_MAX;
	graph->keeps_runs = keeps_runs;
	atomic_init(&graph->references, 1);
	if (!vec_push(&graph->blocks, NULL) || !memo_table_create(graph)) {
		pt_graph_release(graph);
		return NULL;
	}
	return graph;
}

struct pt_graph *pt_graph_hold(struct pt_graph *graph)
{
	atomic_fetch_add(&graph->references, 1);
	return graph;
}

static void free_tables(struct pt_graph *graph)
{
	pages_free(graph->memos, memo_table_size(graph));
	graph->memos = NULL;
	table_free(&graph->views);
	table_free(&graph->blocks_by_address);
	table_free(&graph->single_runs);
}

void pt_graph_release(struct pt_graph *graph)
{
	if (!graph || atomic_fetch_sub(&graph->references, 1) > 1)
		return;
	free_tables(graph);
	vec_free(&graph->blocks);
	arena_free(&graph->arena);
	free(graph);
}

void pt_graph_retire(struct pt_graph *graph)
{
	if (graph)
		free_tables(graph);
	pt_graph_release(graph);
}

size_t pt_graph_size(const struct pt_graph *graph)
{
	size_t entries =
		graph->views.room + graph->blocks_by_address.room + graph->single_runs.room;
	return memo_table_size(graph) + graph->arena.reserved +
	       entries * sizeof(struct table_entry) + graph->blocks.room * sizeof(struct block *);
}

static void *run_out_of_memory(struct pt_graph *graph)
{
	graph->out_of_memory = true;
	return NULL;
}

void pt_graph_set_view(struct pt_graph *graph, struct space space, enum x86_mode mode)
{
	graph->space = space;
	graph->mode = mode;
	graph->recent_mapping = NULL;

	/* Layouts are aligned, which leaves room for the mode. */
	uint64_t view =
		table_intern(&graph->views, (uintptr_t)space.user | mode, (uintptr_t)space.kernel);
	if (view)
		graph->view = view;
	else
		run_out_of_memory(graph);
}

static bool mapping_holds(const struct mapping *mapping, uint64_t ip)
{
	return mapping && ip >= mapping->start && ip < mapping->end;
}

/* @prefix_size is 0 for a whole block. */
static struct block *find_or_add(struct pt_graph *graph, uint64_t ip, const struct mapping *mapping,
				 uint8_t mode, uint16_t prefix_size)
{
	uint64_t variant = (mapping ? mapping->index + 1ULL : 0) << 24 | prefix_size << 8 | mode;
	struct table_entry *entry = table_insert(&graph->blocks_by_address, ip, variant);
	if (!entry)
		return run_out_of_memory(graph);
	if (entry->pointer)
		return entry->pointer;

	struct block *block = arena_alloc(&graph->arena, sizeof(*block));
	if (!block || graph->blocks.count >> (32 - OUTCOME_BITS) ||
	    !vec_push(&graph->blocks, block))
		return run_out_of_memory(graph);
	block->ip = ip;
	block->mapping = mapping;
	block->index = graph->blocks.count - 1;
	block->mode = mode;
	return entry->pointer = block;
}

struct block *pt_graph_block(struct pt_graph *graph, uint64_t ip)
{
	struct target *target = pt_graph_target_slot(graph, ip);
	if (target->ip == ip && target->view == graph->view)
		return pt_graph_block_of(graph, target->handle);

	if (!mapping_holds(graph->recent_mapping, ip))
		graph->recent_mapping = space_find(&graph->space, ip);
	struct block *block = find_or_add(graph, ip, graph->recent_mapping, graph->mode, 0);
	if (block)
		*target = (struct target){ .ip = ip,
					   .view = graph->view,
					   .handle = block_handle(block) };
	return block;
}

/* perf's convention for processors that have no PTWRITE. */
static bool jumps_over_ptwrite_mark(const struct block *block, const uint8_t *code, size_t size)
{
	static const char mark[16] = "\x0f\x0bperf,ptwrite  ";

	return block->class == X86_JUMP && block->displacement == sizeof(mark) &&
	       size - block->size >= sizeof(mark) &&
	       memcmp(code + block->size, mark, sizeof(mark)) == 0;
}

static void decode_before(const struct pt_graph *graph, struct block *block, uint64_t stop)
{
	size_t size;
	const uint8_t *code = mapping_code(block->mapping, block->ip, &size);
	if (!code)
		return;

	struct x86_stretch stretch;
	x86_scan(code, size, stop - block->ip, graph->longest_block, block->mode, &stretch);
	if (!stretch.instructions)
		return;
	block->size = stretch.size;
	block->instructions = stretch.instructions;
	block->last_length = stretch.last.length;
	block->class = stretch.last.class;
	block->displacement = stretch.last.displacement;
	block->emulates_ptwrite = jumps_over_ptwrite_mark(block, code, size);
}

void pt_graph_decode(struct pt_graph *graph, struct block *block)
{
	if (block->decoded)
		return;
	block->decoded = true;
	if (block->mapping)
		decode_before(graph, block, mapping_code_end(block->mapping, block->ip));
}

struct block *pt_graph_prefix(struct pt_graph *graph, const struct block *block, uint64_t stop)
{
	struct block *prefix =
		find_or_add(graph, block->ip, block->mapping, block->mode, stop - block->ip);
	if (prefix && !prefix->decoded) {
		prefix->decoded = true;
		decode_before(graph, prefix, stop);
	}
	return prefix;
}

struct block *pt_graph_successor(struct pt_graph *graph, struct block *block, bool taken)
{
	if (!block->successors[taken]) {
		uint64_t ip = taken ? block_target(block) : block_end(block);
		const struct mapping *mapping =
			mapping_holds(block->mapping, ip) ? block->mapping : NULL;
		block->successors[taken] = find_or_add(graph, ip, mapping, block->mode, 0);
	}
	return block->successors[taken];
}

static bool needs_no_packet(const struct block *block)
{
	return block->class == X86_PLAIN || block->class == X86_JUMP || block->class == X86_CALL;
}

const struct run *pt_graph_add_run(struct pt_graph *graph, struct block *const *blocks,
				   unsigned count, unsigned taken)
{
	size_t front = graph->packs_branches ? packed_branches_size(taken) : 0;
	uint8_t *bytes =
		arena_alloc(&graph->arena, front + sizeof(struct run) + count * sizeof(*blocks));
	if (!bytes)
		return run_out_of_memory(graph);

	struct run *run = (struct run *)(bytes + front);
	run->index = graph->run_count++;
	run->taken = taken;
	run->count = count;
	for (unsigned i = 0; i < count; i++) {
		run->blocks[i] = blocks[i];
		run->instructions += blocks[i]->instructions;
		run->branches += taken >> i & 1;
	}
	while (run->timed_block < count && needs_no_packet(blocks[run->timed_block]))
		run->timed_block++;
	if (graph->packs_branches)
		pack_branches(run);
	return run;
}

const struct run *pt_graph_single_run(struct pt_graph *graph, const struct block *block, bool taken)
{
	struct table_entry *entry = table_insert(&graph->single_runs, block->index, taken);
	if (!entry)
		return run_out_of_memory(graph);
	if (!entry->pointer)
		entry->pointer = (void *)pt_graph_add_run(graph, &graph->blocks.items[block->index],
							  1, taken);
	return entry->pointer;
}
