#include "pt/graph.h"

#include "arch/x86/decode.h"
#include "base/pages.h"
#include "pt/memo.h"

struct pt_graph *pt_graph_create(bool single_step, bool keeps_runs)
{
	struct pt_graph *graph = calloc(1, sizeof(*graph));
	if (!graph)
		return NULL;
	graph->longest_block = single_step ? 1 : UINT8_MAX;
	graph->keeps_runs = keeps_runs;
	graph->code = code_store_create();
	if (!graph->code || !memo_table_create(graph)) {
		pt_graph_destroy(graph);
		return NULL;
	}
	graph->blocks = graph->code->blocks.items;
	return graph;
}

void pt_graph_destroy(struct pt_graph *graph)
{
	if (!graph)
		return;
	pages_free(graph->memos, memo_table_size(graph));
	table_free(&graph->views);
	table_free(&graph->blocks_by_address);
	table_free(&graph->single_runs);
	code_store_release(graph->code);
	free(graph);
}

size_t pt_graph_size(const struct pt_graph *graph)
{
	size_t entries =
		graph->views.room + graph->blocks_by_address.room + graph->single_runs.room;
	return memo_table_size(graph) + entries * sizeof(struct table_entry) +
	       code_store_size(graph->code);
}

static void *run_out_of_memory(struct pt_graph *graph)
{
	graph->out_of_memory = true;
	return NULL;
}

void pt_graph_set_view(struct pt_graph *graph, struct space space, enum code_mode mode)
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

	struct block *block = code_store_add_block(graph->code);
	graph->blocks = graph->code->blocks.items;
	if (!block || block->index >> (32 - OUTCOME_BITS))
		return run_out_of_memory(graph);
	block->ip = ip;
	block->mapping = mapping;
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

	return block->class == INSN_JUMP && block->displacement == sizeof(mark) &&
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

const struct run *pt_graph_add_run(struct pt_graph *graph, struct block *const *blocks,
				   unsigned count, unsigned taken)
{
	const struct run *run = code_store_add_run(graph->code, blocks, count, taken);
	return run ? run : run_out_of_memory(graph);
}

const struct run *pt_graph_single_run(struct pt_graph *graph, const struct block *block, bool taken)
{
	struct table_entry *entry = table_insert(&graph->single_runs, block->index, taken);
	if (!entry)
		return run_out_of_memory(graph);
	if (!entry->pointer)
		entry->pointer =
			(void *)pt_graph_add_run(graph, &graph->blocks[block->index], 1, taken);
	return entry->pointer;
}
