#include "pt/graph.h"

#include "arch/x86/decode.h"
#include "pt/memo.h"

/* In a shard's key, in place of a mapping's number. */
#define SINGLE_RUN (1ULL << 63)

struct pt_shared_graph *pt_shared_graph_create(const struct trail_wants *wants, uint64_t switch_ip)
{
	struct pt_shared_graph *shared = calloc(1, sizeof(*shared));
	if (!shared)
		return NULL;
	atomic_init(&shared->references, 1);
	shared->wants = *wants;
	shared->switch_ip = switch_ip;
	pthread_mutex_init(&shared->memo_lock, NULL);
	for (size_t i = 0; i < BLOCK_SHARDS; i++)
		pthread_mutex_init(&shared->shards[i].lock, NULL);

	shared->code = code_store_create();
	if (shared->code && memo_table_create(shared))
		return shared;
	pt_shared_graph_release(shared);
	return NULL;
}

struct pt_shared_graph *pt_shared_graph_hold(struct pt_shared_graph *shared)
{
	atomic_fetch_add(&shared->references, 1);
	return shared;
}

void pt_shared_graph_release(struct pt_shared_graph *shared)
{
	if (!shared || atomic_fetch_sub(&shared->references, 1) > 1)
		return;
	for (size_t i = 0; i < BLOCK_SHARDS; i++) {
		pthread_mutex_destroy(&shared->shards[i].lock);
		table_free(&shared->shards[i].entries);
	}
	memo_table_release(shared->memos);
	pthread_mutex_destroy(&shared->memo_lock);
	code_store_release(shared->code);
	free(shared);
}

bool pt_shared_graph_suits(const struct pt_shared_graph *shared, const struct trail_wants *wants)
{
	const struct trail_wants *own = &shared->wants;
	return own->plain == wants->plain && own->visits == wants->visits &&
	       own->annotator.annotate == wants->annotator.annotate &&
	       own->annotator.replaces_blocks == wants->annotator.replaces_blocks;
}

size_t pt_shared_graph_size(const struct pt_shared_graph *shared)
{
	const struct code_store *code = shared->code;
	return code->size + 2 * sizeof(struct table_entry) * code->block_count;
}

struct pt_graph *pt_graph_create(struct pt_shared_graph *shared, unsigned worker,
				 struct run_annotator annotator)
{
	struct pt_graph *graph = calloc(1, sizeof(*graph));
	if (!graph)
		return NULL;
	graph->shared = pt_shared_graph_hold(shared);
	graph->worker = worker;
	graph->annotator = annotator;
	code_writer_switch(&graph->writer, shared->code);
	memo_table_take_newest(graph);
	return graph;
}

void pt_graph_destroy(struct pt_graph *graph)
{
	if (!graph)
		return;
	memo_table_leave(graph);
	text_free(&graph->annotation);
	table_free(&graph->views);
	code_writer_switch(&graph->writer, NULL);
	pt_shared_graph_release(graph->shared);
	free(graph);
}

static void *run_out_of_memory(struct pt_graph *graph)
{
	graph->out_of_memory = true;
	return NULL;
}

struct pt_view pt_graph_view(struct pt_graph *graph, struct space space, enum code_mode mode)
{
	/* Layouts are aligned, which leaves room for the mode. */
	uint64_t number =
		table_intern(&graph->views, (uintptr_t)space.user | mode, (uintptr_t)space.kernel);
	graph->out_of_memory |= !number;
	return (struct pt_view){ .number = number ? number : UINT32_MAX,
				 .space = space,
				 .mode = mode };
}

static bool mapping_holds(const struct mapping *mapping, uint64_t ip)
{
	return mapping && ip >= mapping->start && ip < mapping->end;
}

/* Neighbours share one, since one worker tends to meet them together. */
static struct block_shard *lock_shard(const struct pt_graph *graph, uint64_t ip)
{
	struct block_shard *shard = &graph->shared->shards[hash_pair(ip >> 10, 0) % BLOCK_SHARDS];
	pthread_mutex_lock(&shard->lock);
	return shard;
}

/* @prefix_size is 0 for a whole block. */
static struct block *find_or_add(struct pt_graph *graph, uint64_t ip, const struct mapping *mapping,
				 uint8_t mode, uint16_t prefix_size)
{
	uint64_t variant = (mapping ? mapping->index + 1ULL : 0) << 24 | prefix_size << 8 | mode;
	struct block_shard *shard = lock_shard(graph, ip);
	struct table_entry *entry = table_insert(&shard->entries, ip, variant);
	struct block *block = entry ? entry->pointer : NULL;

	if (entry && !block && (block = code_store_add_block(graph->writer.store))) {
		block->ip = ip;
		block->mapping = mapping;
		block->mode = mode;
		entry->pointer = block;
	}
	pthread_mutex_unlock(&shard->lock);
	return block ? block : run_out_of_memory(graph);
}

struct block *pt_graph_block(struct pt_graph *graph, struct pt_view *view, uint64_t ip)
{
	struct target *target = pt_graph_target_slot(graph, ip);
	if (target->ip == ip && target->view == view->number)
		return pt_graph_block_of(graph, target->handle);

	if (!mapping_holds(view->recent_mapping, ip))
		view->recent_mapping = space_find(&view->space, ip);
	struct block *block = find_or_add(graph, ip, view->recent_mapping, view->mode, 0);
	if (block)
		*target = (struct target){ .ip = ip,
					   .view = view->number,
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

static void scan(const struct pt_graph *graph, struct block *block, uint64_t stop)
{
	size_t size;
	const uint8_t *code = mapping_code(block->mapping, block->ip, &size);
	if (!code)
		return;

	struct x86_stretch stretch;
	x86_scan(code, size, stop - block->ip, graph->shared->wants.plain ? 1 : UINT8_MAX,
		 block->mode, &stretch);
	if (!stretch.instructions)
		return;
	block->size = stretch.size;
	block->instructions = stretch.instructions;
	block->last_length = stretch.last.length;
	block->class = stretch.last.class;
	block->displacement = stretch.last.displacement;
	block->emulates_ptwrite = jumps_over_ptwrite_mark(block, code, size);
}

static void decode_before(const struct pt_graph *graph, struct block *block, uint64_t stop)
{
	struct block_shard *shard = lock_shard(graph, block->ip);

	if (!block->decoded) {
		if (block->mapping)
			scan(graph, block, stop);
		atomic_store_explicit(&block->decoded, true, memory_order_release);
	}
	pthread_mutex_unlock(&shard->lock);
}

void pt_graph_decode(struct pt_graph *graph, struct block *block)
{
	if (!block->decoded)
		decode_before(graph, block,
			      block->mapping ? mapping_code_end(block->mapping, block->ip) : 0);
}

struct block *pt_graph_prefix(struct pt_graph *graph, const struct block *block, uint64_t stop)
{
	struct block *prefix =
		find_or_add(graph, block->ip, block->mapping, block->mode, stop - block->ip);
	if (prefix && !prefix->decoded)
		decode_before(graph, prefix, stop);
	return prefix;
}

struct block *pt_graph_successor(struct pt_graph *graph, struct block *block, bool taken)
{
	struct block *successor = block->successors[taken];
	if (successor)
		return successor;

	uint64_t ip = taken ? block_target(block) : block_end(block);
	const struct mapping *mapping = mapping_holds(block->mapping, ip) ? block->mapping : NULL;
	successor = find_or_add(graph, ip, mapping, block->mode, 0);
	atomic_store_explicit(&block->successors[taken], successor, memory_order_release);
	return successor;
}

const struct run *pt_graph_add_run(struct pt_graph *graph, struct block *const *blocks,
				   unsigned count, unsigned taken)
{
	const struct run_annotator *annotator = &graph->annotator;
	union run_draft draft;

	run_draft_fill(&draft, blocks, count, taken);
	graph->annotation.size = 0;
	if (annotator->annotate)
		annotator->annotate(annotator->context, graph->worker, graph->writer.store,
				    &draft.run, &graph->annotation);
	if (annotator->replaces_blocks && count > 1)
		draft.run.count = 0;
	const struct run *run = code_writer_add_run(&graph->writer, &draft.run, &graph->annotation);
	return run ? run : run_out_of_memory(graph);
}

const struct run *pt_graph_single_run(struct pt_graph *graph, struct block *block, bool taken)
{
	struct block_shard *shard = lock_shard(graph, block->ip);
	struct table_entry *entry = table_insert(&shard->entries, block->index, SINGLE_RUN | taken);

	if (entry && !entry->pointer)
		entry->pointer = (void *)pt_graph_add_run(graph, &block, 1, taken);
	const struct run *run = entry ? entry->pointer : NULL;
	pthread_mutex_unlock(&shard->lock);
	return run ? run : run_out_of_memory(graph);
}
