#include "pt/graph.h"

#include "arch/x86/decode.h"
#include "base/pages.h"
#include "pt/memo.h"

/* In a shard's key, in place of the size of a part. */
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
	pthread_cond_init(&shared->memos_replaced, NULL);
	/* They are held so briefly that a wait is cheaper spent spinning. */
	for (size_t i = 0; i < BLOCK_SHARDS; i++)
		shared->shards[i].lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;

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
		free(shared->shards[i].slots);
		table_free(&shared->shards[i].others);
	}
	memo_table_release(shared->memos);
	pthread_mutex_destroy(&shared->memo_lock);
	pthread_cond_destroy(&shared->memos_replaced);
	code_store_release(shared->code);
	free(shared);
}

bool pt_shared_graph_suits(const struct pt_shared_graph *shared, const struct trail_wants *wants)
{
	const struct trail_wants *own = &shared->wants;
	return own->plain == wants->plain && own->visits == wants->visits &&
	       own->common_mappings == wants->common_mappings &&
	       own->annotator.annotate == wants->annotator.annotate &&
	       own->annotator.replaces_blocks == wants->annotator.replaces_blocks;
}

size_t pt_shared_graph_size(const struct pt_shared_graph *shared)
{
	const struct code_store *code = shared->code;
	return code->size + shared->memo_size + 3 * sizeof(struct block_slot) * code->block_count;
}

struct pt_graph *pt_graph_create(struct pt_shared_graph *shared, unsigned worker,
				 struct run_annotator annotator)
{
	struct pt_graph *graph = calloc(1, sizeof(*graph));
	if (!graph)
		return NULL;
	pages_touch(graph, sizeof(*graph));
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

void pt_graph_number_view(struct pt_graph *graph, struct pt_view *view)
{
	/* Layouts are aligned, which leaves room for the mode. */
	uint64_t number = table_intern(&graph->views, (uintptr_t)view->space.user | view->mode,
				       (uintptr_t)view->space.kernel);
	graph->out_of_memory |= !number;
	view->number = number ? number : UINT32_MAX;
}

/* Neighbours share one, since one worker tends to meet them together. */
static struct block_shard *lock_shard(const struct pt_graph *graph, uint64_t ip)
{
	struct block_shard *shard = &graph->shared->shards[hash_pair(ip >> 10, 0) % BLOCK_SHARDS];
	pthread_mutex_lock(&shard->lock);
	return shard;
}

/* What besides its address makes a block the one that it is. */
static uint32_t variant_of(const struct mapping *mapping, uint8_t mode)
{
	return (mapping ? mapping->index + 1 : 0) << 2 | mode;
}

static struct block *new_block(struct pt_graph *graph, uint64_t ip, const struct mapping *mapping,
			       uint8_t mode)
{
	struct block *block = code_store_add_block(graph->writer.store);
	if (block) {
		block->ip = ip;
		block->mapping = mapping;
		block->mode = mode;
	}
	return block;
}

static bool grow_shard(struct block_shard *shard)
{
	uint32_t room = shard->room ? 2 * shard->room : 64;
	struct block_slot *slots = calloc(room, sizeof(*slots));
	if (!slots)
		return false;

	for (const struct block_slot *old = shard->slots; old && old < shard->slots + shard->room;
	     old++) {
		uint32_t at = old->hash;
		while (old->index && slots[at & (room - 1)].index)
			at++;
		if (old->index)
			slots[at & (room - 1)] = *old;
	}
	free(shard->slots);
	shard->slots = slots;
	shard->room = room;
	return true;
}

/* Neighbours get near slots, and so share a cache miss. */
static struct block *find_in_shard(struct pt_graph *graph, struct block_shard *shard, uint64_t ip,
				   const struct mapping *mapping, uint8_t mode)
{
	uint32_t hash =
		(uint32_t)(hash_pair(ip >> 7, variant_of(mapping, mode)) >> 32) + ip % 128 / 8;
	if (2 * shard->count >= shard->room && !grow_shard(shard))
		return NULL;

	for (uint32_t at = hash;; at++) {
		struct block_slot *slot = &shard->slots[at & (shard->room - 1)];
		struct block *block = NULL;
		if (!slot->index) {
			if ((block = new_block(graph, ip, mapping, mode)))
				*slot = (struct block_slot){ .hash = hash, .index = block->index };
			shard->count++;
			return block;
		}
		if (slot->hash == hash)
			block = code_store_block(graph->writer.store, slot->index);
		if (block && block->ip == ip && block->mapping == mapping && block->mode == mode)
			return block;
	}
}

static struct block *find_or_add(struct pt_graph *graph, uint64_t ip, const struct mapping *mapping,
				 uint8_t mode)
{
	struct block_shard *shard = lock_shard(graph, ip);
	struct block *block = find_in_shard(graph, shard, ip, mapping, mode);

	pthread_mutex_unlock(&shard->lock);
	return block ? block : run_out_of_memory(graph);
}

static const struct mapping *mapping_at(struct pt_graph *graph, const struct pt_view *view,
					uint64_t ip)
{
	struct page_mapping *page =
		&graph->pages[hash_pair(ip >> 12, view->number) >> (64 - PAGE_MAPPING_BITS)];

	if (page->view != view->number || !mapping_holds(page->mapping, ip)) {
		const struct mapping *common =
			view->common ? system_common_mapping(view->common, ip) : NULL;
		page->mapping = common ? common : space_find(&view->space, ip);
		page->view = view->number;
	}
	return page->mapping;
}

const struct mapping *pt_graph_mapping(struct pt_graph *graph, const struct pt_view *view,
				       uint64_t *ip)
{
	const struct mapping *mapping = mapping_at(graph, view, *ip);
	return view->common ? mapping_to_common(mapping, ip) : mapping;
}

uint32_t pt_graph_find_handle(struct pt_graph *graph, const struct pt_view *view, uint64_t ip)
{
	struct target *target = pt_graph_target_slot(graph, ip);
	uint32_t *known_variant = &graph->target_variants[target - graph->targets];
	const struct mapping *mapping = mapping_at(graph, view, ip);
	uint32_t variant = variant_of(mapping, view->mode);

	if (target->ip != ip || !target->handle || *known_variant != variant) {
		uint64_t place = ip;
		mapping = pt_graph_mapping(graph, view, &place);
		target->handle = block_handle(find_or_add(graph, place, mapping, view->mode));
	}
	target->ip = ip;
	target->view = view->number;
	*known_variant = variant;
	return target->handle;
}

struct block *pt_graph_block(struct pt_graph *graph, const struct pt_view *view, uint64_t ip)
{
	return pt_graph_block_of(graph, pt_graph_handle(graph, view, ip));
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
	struct block_shard *shard = lock_shard(graph, block->ip);
	struct table_entry *entry = table_insert(&shard->others, block->index, stop - block->ip);

	if (entry && !entry->pointer)
		entry->pointer = new_block(graph, block->ip, block->mapping, block->mode);
	struct block *prefix = entry ? entry->pointer : NULL;
	pthread_mutex_unlock(&shard->lock);
	if (prefix && !prefix->decoded)
		decode_before(graph, prefix, stop);
	return prefix ? prefix : run_out_of_memory(graph);
}

struct block *pt_graph_successor(struct pt_graph *graph, struct block *block, bool taken)
{
	struct block *successor = block->successors[taken];
	if (successor)
		return successor;

	uint64_t ip = taken ? block_target(block) : block_end(block);
	const struct mapping *mapping = mapping_holds(block->mapping, ip) ? block->mapping : NULL;
	successor = find_or_add(graph, ip, mapping, block->mode);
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
	struct table_entry *entry = table_insert(&shard->others, block->index, SINGLE_RUN | taken);

	if (entry && !entry->pointer)
		entry->pointer = (void *)pt_graph_add_run(graph, &block, 1, taken);
	const struct run *run = entry ? entry->pointer : NULL;
	pthread_mutex_unlock(&shard->lock);
	return run ? run : run_out_of_memory(graph);
}
