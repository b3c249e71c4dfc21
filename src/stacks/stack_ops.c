#include "stacks/stack_ops.h"

#include "arch/x86/idioms.h"

/* A block's moves, as if it were a run and its branch were taken. */
struct block_facts {
	const struct spot *entry, *after; /* the second is where it falls through to, or NULL */
	const struct spot *last;
	bool has_branch_move; /* the last of `moves` is for the branch */
	uint32_t count;
	struct move moves[];
};

static const struct function no_function = { .name = "", .dso = "" };
static const struct spot no_spot = { .place = { .function = &no_function } };
static const struct moves no_moves = { .entry = &no_spot };
static const struct inline_chain no_chain;

void move_cache_forget(struct move_cache *cache)
{
	pt_graph_release(cache->graph);
	cache->graph = NULL;
	cache->by_run.count = cache->by_block.count = 0;
	table_free(&cache->spots);
	arena_free(&cache->arena);
}

void move_cache_free(struct move_cache *cache)
{
	move_cache_forget(cache);
	vec_free(&cache->by_run);
	vec_free(&cache->by_block);
	vec_free(&cache->scratch);
}

size_t move_cache_size(const struct move_cache *cache)
{
	return cache->arena.reserved + cache->spots.room * sizeof(struct table_entry);
}

void move_cache_use(struct move_cache *cache, struct pt_graph *graph)
{
	if (graph == cache->graph)
		return;
	move_cache_forget(cache);
	cache->graph = pt_graph_hold(graph);
}

static void *allocate(struct move_cache *cache, size_t size)
{
	void *bytes = arena_alloc(&cache->arena, size);
	cache->failed |= !bytes;
	return bytes;
}

static const struct spot *new_spot(struct move_cache *cache, const struct mapping *mapping,
				   uint64_t ip)
{
	struct spot *spot = allocate(cache, sizeof(*spot));
	if (!spot)
		return &no_spot;
	*spot = (struct spot){ .ip = ip,
			       .mapping = mapping,
			       .place = function_place(cache->functions, mapping, ip) };
	return spot;
}

const struct spot *move_cache_spot(struct move_cache *cache, const struct mapping *mapping,
				   uint64_t ip)
{
	struct table_entry *entry = table_insert(&cache->spots, ip, (uintptr_t)mapping);
	cache->failed |= !entry;
	if (!entry)
		return &no_spot;
	if (!entry->pointer)
		entry->pointer = (void *)new_spot(cache, mapping, ip);
	return entry->pointer;
}

static bool in_same_place(const struct spot *a, const struct spot *b)
{
	return a->place.start == b->place.start && a->place.function == b->place.function;
}

/* The spot at @ip, which is often in the same place as @near. NULL if it is in another mapping. */
static const struct spot *spot_near(struct move_cache *cache, const struct spot *near, uint64_t ip)
{
	if (near == &no_spot || ip < near->mapping->start || ip >= near->mapping->end)
		return NULL;
	if (ip < near->place.start || ip >= near->place.end || near->place.has_others)
		return move_cache_spot(cache, near->mapping, ip);

	struct spot *spot = allocate(cache, sizeof(*spot));
	if (!spot)
		return &no_spot;
	*spot = (struct spot){ .ip = ip, .mapping = near->mapping, .place = near->place };
	return spot;
}

/* Stripped and inline thunks have no name to tell them by. */
static const struct spot *mark_if_thunk(struct move_cache *cache, const struct spot *spot)
{
	struct spot *marked = spot && spot != &no_spot && thunk_starts_at(spot->mapping, spot->ip)
				      ? allocate(cache, sizeof(*marked))
				      : NULL;
	if (!marked)
		return spot;
	*marked = *spot;
	marked->place.is_thunk = true;
	return marked;
}

static void add(struct move_cache *cache, struct move move)
{
	cache->failed |= !vec_push(&cache->scratch, move);
}

static const struct inline_chain *chain_at(struct move_cache *cache, const struct mapping *mapping,
					   uint64_t ip, const struct inline_chain *before)
{
	const struct function *functions[MOST_INLINED];
	size_t count = functions_inlined_at(cache->functions, mapping, ip, functions);
	size_t size = count * sizeof(functions[0]);

	if (before && before->count == count && memcmp(before->functions, functions, size) == 0)
		return before;
	struct inline_chain *chain = count ? allocate(cache, sizeof(*chain) + size) : NULL;
	if (!chain)
		return &no_chain;
	chain->count = count;
	memcpy(chain->functions, functions, size);
	return chain;
}

/* Adds the moves between the block's instructions, and gives the place of its last. */
static const struct spot *add_inner_moves(struct move_cache *cache, const struct block *block,
					  const struct spot *spot)
{
	if (!cache->inlined && block_last_ip(block) < spot->place.end)
		return spot;

	const struct inline_chain *chain = NULL;
	uint8_t lengths[UINT8_MAX];
	uint64_t ip = block->ip;

	block_lengths(block, lengths);
	for (unsigned i = 0; i < block->instructions; ip += lengths[i++]) {
		const struct spot *next =
			i && ip >= spot->place.end ? spot_near(cache, spot, ip) : spot;
		if (next && !in_same_place(spot, next)) {
			add(cache, (struct move){ .kind = MOVE_JUMP,
						  .instructions = i,
						  .from = spot,
						  .to = next });
			spot = next;
			chain = NULL;
		}
		const struct inline_chain *here =
			cache->inlined ? chain_at(cache, block->mapping, ip, chain) : NULL;
		if (here != chain)
			add(cache, (struct move){ .kind = MOVE_INLINE,
						  .instructions = i,
						  .chain = chain = here });
	}
	return spot;
}

/* A call into its own function only plays with the processor's return stack. */
static bool is_real_call(const struct block *block, const struct spot *from, const struct spot *to)
{
	if (!block->displacement || thunk_starts_at(block->mapping, block_last_ip(block)))
		return false;
	return !to || to->place.is_thunk || !to->place.start || to->ip == to->place.start ||
	       !in_same_place(from, to);
}

/* False if taking the branch does nothing to a stack. */
static bool branch_move(struct move_cache *cache, const struct block *block, struct move *move)
{
	const struct spot *from = move->from;
	uint64_t target = block_target(block);

	switch (block->class) {
	case X86_CONDITIONAL:
	case X86_JUMP:
		if (target >= from->place.start && target < from->place.end)
			return false;
		move->kind = MOVE_JUMP;
		move->to = mark_if_thunk(cache, spot_near(cache, from, target));
		return !move->to || !in_same_place(from, move->to);
	case X86_CALL:
		move->kind = MOVE_CALL;
		move->to = mark_if_thunk(cache, spot_near(cache, from, target));
		return is_real_call(block, from, move->to);
	case X86_INDIRECT_CALL:
		move->kind = MOVE_CALL;
		return true;
	case X86_INDIRECT_JUMP:
		move->kind = MOVE_INDIRECT_JUMP;
		return true;
	case X86_RETURN:
		move->kind = thunk_exit_at(block->mapping, block->ip) == THUNK_JUMPS
				     ? MOVE_INDIRECT_JUMP
				     : MOVE_RETURN;
		return true;
	default:
		return false;
	}
}

static const struct block_facts *learn_block(struct move_cache *cache, const struct block *block,
					     const struct spot *near)
{
	const struct spot *entry = near && near->mapping == block->mapping
					   ? spot_near(cache, near, block->ip)
					   : move_cache_spot(cache, block->mapping, block->ip);
	size_t first = cache->scratch.count;
	const struct spot *last = cache->failed ? NULL : add_inner_moves(cache, block, entry);
	if (cache->failed)
		return NULL;

	/* The kernel's switches are changes of thread, which the trace tells of. */
	if (block->ip < cache->kernel_start && block_switches_stack(block))
		add(cache,
		    (struct move){ .kind = MOVE_STACK, .instructions = block->instructions - 1 });
	struct move branch = { .instructions = block->instructions,
			       .branches = 1,
			       .from = last,
			       .next_ip = block_end(block) };
	bool has_branch_move = branch_move(cache, block, &branch);
	if (has_branch_move)
		add(cache, branch);

	size_t count = cache->scratch.count - first;
	cache->scratch.count = first;
	struct block_facts *facts = allocate(cache, sizeof(*facts) + count * sizeof(struct move));
	if (cache->failed)
		return NULL;
	if (block->instructions == 1 && block->class == X86_CALL)
		entry = mark_if_thunk(cache, entry);
	bool falls_out = block->class <= X86_CONDITIONAL && block_end(block) >= last->place.end;
	const struct spot *after = falls_out ? spot_near(cache, last, block_end(block)) : NULL;
	*facts = (struct block_facts){ .entry = entry,
				       .after = after && !in_same_place(last, after) ? after : NULL,
				       .last = last,
				       .has_branch_move = has_branch_move,
				       .count = count };
	if (count)
		memcpy(facts->moves, cache->scratch.items + first, count * sizeof(struct move));
	return facts;
}

static const struct block_facts *facts_of(struct move_cache *cache, const struct block *block,
					  const struct spot *near)
{
	if (!vec_extend_to(&cache->by_block, cache->graph->blocks.count))
		return NULL;
	const struct block_facts **facts = &cache->by_block.items[block->index];
	if (!*facts)
		*facts = learn_block(cache, block, near);
	return *facts;
}

/* Adds the moves of the run's blocks to the scratch list, and gives its entry. */
static const struct spot *gather(struct move_cache *cache, const struct run *run)
{
	const struct spot *entry = NULL, *near = NULL;
	unsigned instructions = 0, branches = 0;
	size_t open = SIZE_MAX; /* a move that waits to learn where it led */

	for (unsigned i = 0; i < run->count; i++) {
		const struct block_facts *facts = facts_of(cache, run->blocks[i], near);
		bool taken = run->taken >> i & 1;
		if (!facts || !vec_reserve(&cache->scratch, facts->count + 1))
			return NULL;
		if (open != SIZE_MAX)
			cache->scratch.items[open].to = facts->entry;

		for (size_t m = 0; m < facts->count - (facts->has_branch_move && !taken); m++) {
			struct move move = facts->moves[m];
			move.instructions += instructions;
			move.branches += branches;
			add(cache, move);
		}
		instructions += run->blocks[i]->instructions;
		branches += taken;
		if (!taken && facts->after)
			add(cache, (struct move){ .kind = MOVE_JUMP,
						  .instructions = instructions,
						  .branches = branches,
						  .from = facts->last,
						  .to = facts->after });
		open = taken && facts->has_branch_move ? cache->scratch.count - 1 : SIZE_MAX;
		entry = i ? entry : facts->entry;
		near = facts->last;
	}
	return entry;
}

const struct moves *move_cache_make(struct move_cache *cache, const struct run *run)
{
	cache->scratch.count = 0;
	const struct spot *entry = gather(cache, run);
	size_t size = cache->scratch.count * sizeof(struct move);
	struct moves *moves = entry ? allocate(cache, sizeof(*moves) + size) : NULL;

	if (!moves || !vec_extend_to(&cache->by_run, cache->graph->run_count)) {
		cache->failed = true;
		return &no_moves;
	}
	moves->entry = entry;
	moves->count = cache->scratch.count;
	if (size)
		memcpy(moves->items, cache->scratch.items, size);
	return cache->by_run.items[run->index] = moves;
}
