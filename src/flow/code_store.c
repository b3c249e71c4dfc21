#include "flow/code_store.h"

struct code_store *code_store_create(void)
{
	struct code_store *store = calloc(1, sizeof(*store));
	if (!store)
		return NULL;
	pthread_mutex_init(&store->lock, NULL);
	atomic_init(&store->references, 1);
	if (code_store_add_block(store))
		return store;
	code_store_release(store);
	return NULL;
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
	pthread_mutex_destroy(&store->lock);
	arena_free(&store->arena);
	free(store);
}

static void *allocate(struct code_store *store, struct arena *arena, size_t size)
{
	size_t reserved = arena->reserved;
	void *bytes = arena_alloc(arena, size);

	if (UNLIKELY(arena->reserved > reserved))
		store->size += arena->reserved - reserved;
	return bytes;
}

struct block *code_store_add_block(struct code_store *store)
{
	uint32_t index = atomic_fetch_add(&store->block_count, 1);
	if (index >> BLOCK_INDEX_BITS)
		return NULL;

	_Atomic(struct block *) *segment = &store->segments[index >> BLOCK_SEGMENT_BITS];
	if (!*segment) {
		pthread_mutex_lock(&store->lock);
		if (!*segment)
			*segment = allocate(store, &store->arena,
					    sizeof(struct block) << BLOCK_SEGMENT_BITS);
		pthread_mutex_unlock(&store->lock);
	}
	if (!*segment)
		return NULL;
	struct block *block = code_store_block(store, index);
	block->index = index;
	return block;
}

void code_writer_switch(struct code_writer *writer, struct code_store *store)
{
	if (writer->store) {
		pthread_mutex_lock(&writer->store->lock);
		arena_absorb(&writer->store->arena, &writer->arena);
		pthread_mutex_unlock(&writer->store->lock);
		code_store_release(writer->store);
	}
	writer->store = store ? code_store_hold(store) : NULL;
}

void *code_writer_alloc(struct code_writer *writer, size_t size)
{
	return allocate(writer->store, &writer->arena, size);
}

static bool needs_no_packet(const struct block *block)
{
	return block->class == INSN_PLAIN || block->class == INSN_JUMP || block->class == INSN_CALL;
}

void run_draft_fill(union run_draft *draft, struct block *const *blocks, unsigned count,
		    unsigned taken)
{
	struct run *run = &draft->run;

	*run = (struct run){ .taken = taken, .count = count };
	for (unsigned i = 0; i < count; i++) {
		run->blocks[i] = blocks[i];
		run->instructions += blocks[i]->instructions;
		run->branches += taken >> i & 1;
		if (run->timed_block == i) {
			run->timed_instructions = run->instructions;
			run->timed_block += needs_no_packet(blocks[i]);
		}
	}
}

const struct run *code_writer_add_run(struct code_writer *writer, const struct run *draft,
				      const struct text *annotation)
{
	size_t size = sizeof(*draft) + draft->count * sizeof(draft->blocks[0]);
	uint8_t *bytes =
		annotation->failed ? NULL : code_writer_alloc(writer, annotation->size + size);
	if (!bytes)
		return NULL;
	if (annotation->size)
		memcpy(bytes, annotation->bytes, annotation->size);
	return memcpy(bytes + annotation->size, draft, size);
}
