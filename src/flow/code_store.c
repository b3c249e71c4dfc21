#include "flow/code_store.h"

#include "flow/packed_branches.h"

struct code_store *code_store_create(void)
{
	struct code_store *store = calloc(1, sizeof(*store));
	if (!store || !vec_push(&store->blocks, NULL)) {
		free(store);
		return NULL;
	}
	atomic_init(&store->references, 1);
	return store;
}

struct code_store *code_store_hold(struct code_store *store)
{
	atomic_fetch_add(&store->references, 1);
	return store;
}

void code_store_release(struct code_store *store)
{
	if (!store || atomic_fetch_sub(&store->references, 1) > 1)
		return;
	vec_free(&store->blocks);
	arena_free(&store->arena);
	free(store);
}

size_t code_store_size(const struct code_store *store)
{
	return store->arena.reserved + store->blocks.room * sizeof(struct block *);
}

struct block *code_store_add_block(struct code_store *store)
{
	struct block *block = arena_alloc(&store->arena, sizeof(*block));
	if (!block || !vec_push(&store->blocks, block))
		return NULL;
	block->index = store->blocks.count - 1;
	return block;
}

static bool needs_no_packet(const struct block *block)
{
	return block->class == INSN_PLAIN || block->class == INSN_JUMP || block->class == INSN_CALL;
}

const struct run *code_store_add_run(struct code_store *store, struct block *const *blocks,
				     unsigned count, unsigned taken)
{
	size_t front = store->packs_branches ? packed_branches_size(taken) : 0;
	uint8_t *bytes =
		arena_alloc(&store->arena, front + sizeof(struct run) + count * sizeof(*blocks));
	if (!bytes)
		return NULL;

	struct run *run = (struct run *)(bytes + front);
	run->index = store->run_count++;
	run->taken = taken;
	run->count = count;
	for (unsigned i = 0; i < count; i++) {
		run->blocks[i] = blocks[i];
		run->instructions += blocks[i]->instructions;
		run->branches += taken >> i & 1;
	}
	while (run->timed_block < count && needs_no_packet(blocks[run->timed_block]))
		run->timed_block++;
	if (store->packs_branches)
		pack_branches(run);
	return run;
}
