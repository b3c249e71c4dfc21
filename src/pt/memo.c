#include "pt/memo.h"

#include "base/pages.h"

enum {
	/* In bytes. */
	FIRST_TABLE_SIZE = 2 << 20,
	LARGE_TABLE_SIZE = 8 << 20,
	COSTLY_TABLE_SIZE = 32 << 20,
	LARGEST_TABLE_SIZE = 1 << 30,
	COPIED_AT_ONCE = HUGE_PAGE_SIZE,

	LONGEST_PRELUDE = 256,
	MOST_TRIES = 256,
	COUNTED_AT_ONCE = 64
};

/* In a place whose memo is being written. It is a key of block 0, which there never is. */
#define KEY_TO_COME HANDLE_FACTOR

static const struct memo unusual_memo = { .exit = MEMO_UNUSUAL };

/* A run as it is being walked. */
struct memo_walk {
	struct block *blocks[RUN_MOST_BLOCKS];
	struct walk_state {
		struct block *next;
		struct block *return_sites[MEMO_MOST_CALLS];
		unsigned count, taken, instructions, branches, outcomes;
		int depth;
	} now, decided; /* the second as of the last outcome used */
};

static uint32_t size_of(const struct memo_table *table)
{
	return table->mask + sizeof(struct memo);
}

bool pt_graph_is_large(const struct pt_graph *graph)
{
	return size_of(graph->memos) >= LARGE_TABLE_SIZE;
}

static struct memo_table *new_table(uint32_t size)
{
	struct memo_table *table = size <= LARGEST_TABLE_SIZE ? calloc(1, sizeof(*table)) : NULL;
	if (!table || !(table->memos = pages_alloc(size))) {
		free(table);
		return NULL;
	}
	table->mask = size - sizeof(struct memo);
	atomic_init(&table->references, 1);
	return table;
}

bool memo_table_create(struct pt_shared_graph *shared)
{
	if ((shared->memos = new_table(FIRST_TABLE_SIZE)))
		pages_touch(shared->memos->memos, FIRST_TABLE_SIZE);
	return shared->memos;
}

void memo_table_release(struct memo_table *table)
{
	if (!table || atomic_fetch_sub(&table->references, 1) > 1)
		return;
	pages_free(table->memos, size_of(table));
	free(table);
}

void memo_table_leave(struct pt_graph *graph)
{
	if (graph->memos)
		graph->memos->count += graph->new_memos;
	memo_table_release(graph->memos);
	graph->memos = NULL;
	graph->new_memos = 0;
}

/* The place that has @key, or else the first unused one, or NULL. Sets *@found to its key. */
static struct memo *probe(const struct memo_table *table, uint32_t key, uint32_t *found)
{
	for (uint32_t home = key & table->mask, tries = 0; tries < MOST_TRIES; tries++) {
		struct memo *memo = memo_at(table->memos, home ^ tries * sizeof(*memo));
		*found = memo->key;
		if (*found == key || !*found)
			return memo;
	}
	return NULL;
}

static void fill(struct memo *place, const struct memo *memo, uint32_t key)
{
	enum { REST = offsetof(struct memo, next) };

	memcpy((uint8_t *)place + REST, (const uint8_t *)memo + REST, sizeof(*memo) - REST);
	atomic_store_explicit(&place->key, key, memory_order_release);
}

/* A memo stays near its first place, so different parts go to different places. */
static void copy_part(const struct memo_table *old, uint32_t part, struct memo_table *larger)
{
	const struct memo *memo = memo_at(old->memos, part * COPIED_AT_ONCE);
	uint32_t count = 0, found;

	for (uint32_t at = part * COPIED_AT_ONCE; at < size_of(larger); at += size_of(old))
		pages_touch(memo_at(larger->memos, at), COPIED_AT_ONCE);
	for (const struct memo *end = memo_at(memo, COPIED_AT_ONCE); memo < end; memo++) {
		uint32_t key = memo->key;
		struct memo *place = key && key != KEY_TO_COME ? probe(larger, key, &found) : NULL;
		if (place)
			fill(place, memo, key);
		count += !!place;
	}
	larger->count += count;
}

/* Under the lock, which it lets go meanwhile. */
static void finish_replacing(struct pt_shared_graph *shared)
{
	for (struct memo_table *larger; (larger = shared->larger_memos);) {
		struct memo_table *old = shared->memos;
		uint32_t parts = size_of(old) / COPIED_AT_ONCE, part = old->parts_begun;
		if (part == parts) {
			pthread_cond_wait(&shared->memos_replaced, &shared->memo_lock);
			continue;
		}
		old->parts_begun++;
		pthread_mutex_unlock(&shared->memo_lock);
		copy_part(old, part, larger);
		pthread_mutex_lock(&shared->memo_lock);
		if (++old->parts_copied < parts)
			continue;

		shared->memos = larger;
		shared->larger_memos = NULL;
		shared->memo_size = size_of(larger);
		memo_table_release(old);
		pthread_cond_broadcast(&shared->memos_replaced);
	}
}

void memo_table_take_newest(struct pt_graph *graph)
{
	memo_table_leave(graph);
	pthread_mutex_lock(&graph->shared->memo_lock);
	finish_replacing(graph->shared);
	graph->memos = graph->shared->memos;
	graph->memos->references++;
	pthread_mutex_unlock(&graph->shared->memo_lock);
}

static void count_new_memo(struct pt_graph *graph)
{
	struct pt_shared_graph *shared = graph->shared;
	struct memo_table *table = graph->memos;
	if (++graph->new_memos < COUNTED_AT_ONCE)
		return;

	graph->new_memos = 0;
	/* With runs, memory is short, and flows that take turns hardly mind a longer search. */
	uint32_t eighths = size_of(table) >= COSTLY_TABLE_SIZE && shared->wants.visits ? 7 : 4;
	uint32_t most = size_of(table) / sizeof(struct memo) / 8 * eighths;
	uint32_t count = atomic_fetch_add(&table->count, COUNTED_AT_ONCE) + COUNTED_AT_ONCE;
	if (count > most - most / 32 && !table->is_replaced)
		shared->memo_size = 2 * size_of(table);
	if (count <= most)
		return;

	pthread_mutex_lock(&shared->memo_lock);
	if (!table->is_replaced) {
		shared->larger_memos = new_table(2 * size_of(table));
		table->is_replaced = shared->larger_memos;
		graph->out_of_memory |= !shared->larger_memos;
	}
	finish_replacing(shared);
	pthread_mutex_unlock(&shared->memo_lock);
}

static bool oldest_outcome(unsigned outcomes, unsigned *rest)
{
	unsigned oldest = 1U << (30 - __builtin_clz(outcomes));
	*rest = (outcomes & (oldest - 1)) | oldest;
	return outcomes & oldest;
}

static bool has_room_for(const struct walk_state *state, const struct block *block)
{
	return state->count < RUN_MOST_BLOCKS &&
	       state->instructions + block->instructions <= UINT8_MAX &&
	       (state->depth < MEMO_MOST_CALLS || !block_pushes_return(block));
}

static void append(struct pt_graph *graph, struct memo_walk *walk, struct block *block, bool taken)
{
	struct walk_state *state = &walk->now;

	if (block_pushes_return(block))
		state->return_sites[state->depth++] = pt_graph_successor(graph, block, false);
	state->taken |= (unsigned)taken << state->count;
	state->instructions += block->instructions;
	state->branches += taken;
	walk->blocks[state->count++] = block;
}

/* Takes the branch that ends the next block by the oldest outcome. False if that makes no sense. */
static bool decide(struct pt_graph *graph, struct memo_walk *walk)
{
	struct walk_state *state = &walk->now;
	struct block *block = state->next;
	bool taken = oldest_outcome(state->outcomes, &state->outcomes);

	if (block->class == INSN_CONDITIONAL)
		state->next = pt_graph_successor(graph, block, taken);
	else if (!taken)
		return false;
	else
		state->next = --state->depth < 0 ? NULL : state->return_sites[state->depth];
	append(graph, walk, block, taken);
	walk->decided = *state;
	return true;
}

/* A loop of direct jumps sends no packet, so following it would never end. */
static bool reaches_a_packet(struct pt_graph *graph, struct block *block)
{
	for (int i = 0; block && i < LONGEST_PRELUDE; i++) {
		pt_graph_decode(graph, block);
		if (!block->instructions || block->class == INSN_CONDITIONAL ||
		    insn_is_indirect(block->class))
			return true;
		block = pt_graph_successor(graph, block, block->class != INSN_PLAIN);
	}
	return false;
}

/* Walks as far as one run can go. The result holds if no outcome was used on the way. */
static enum memo_exit walk_run(struct pt_graph *graph, struct memo_walk *walk)
{
	struct walk_state *state = &walk->now;

	for (struct block *block; (block = state->next);) {
		if (!block->mapping)
			return state->count ? MEMO_PRELUDE : MEMO_ELSEWHERE;
		pt_graph_decode(graph, block);
		if (!block->instructions || insn_is_far(block->class) || block->emulates_ptwrite ||
		    block->ip == graph->shared->switch_ip)
			break;
		if (!has_room_for(state, block))
			return walk->decided.count || reaches_a_packet(graph, block) ? MEMO_PRELUDE
										     : MEMO_UNUSUAL;

		bool decidable = block->class == INSN_CONDITIONAL || block->class == INSN_RETURN;
		if (decidable && state->outcomes != NO_OUTCOMES) {
			if (!decide(graph, walk) || state->outcomes == NO_OUTCOMES)
				break;
		} else if (insn_is_indirect(block->class)) {
			append(graph, walk, block, true);
			state->next = NULL;
			return block->class == INSN_RETURN ? MEMO_RETURN : MEMO_INDIRECT;
		} else if (decidable) {
			break;
		} else {
			append(graph, walk, block, block->class != INSN_PLAIN);
			state->next = pt_graph_successor(graph, block, block->class != INSN_PLAIN);
		}
	}
	return MEMO_UNUSUAL;
}

/* A run that returns to its caller is the same, whatever outcomes are @left for there. */
static const struct run *run_of_return(struct pt_graph *graph, uint32_t key, unsigned left)
{
	unsigned outcomes = key * HANDLE_FACTOR_INVERSE % (1 << OUTCOME_BITS);
	unsigned used = outcomes >> (31 - __builtin_clz(left));

	return memo_find(graph, key + (used - outcomes) * HANDLE_FACTOR)->run;
}

static void make_memo(struct pt_graph *graph, uint32_t key, struct memo *memo)
{
	struct memo_walk walk;
	walk.decided.count = 0;
	walk.now = (struct walk_state){
		.next = pt_graph_block_of(graph, key),
		.outcomes = key * HANDLE_FACTOR_INVERSE % (1 << OUTCOME_BITS),
	};

	/* A run that used an outcome ends at the last one: an interrupt may come right after. */
	enum memo_exit exit = walk_run(graph, &walk);
	const struct walk_state *end = walk.decided.count ? &walk.decided : &walk.now;
	*memo = (struct memo){ .exit = walk.decided.count ? end->outcomes : exit };
	if (memo->exit == MEMO_ELSEWHERE)
		memo->ip = end->next->ip;
	if (memo->exit >= MEMO_ELSEWHERE || graph->out_of_memory)
		return;

	if (graph->shared->wants.visits && end->outcomes != NO_OUTCOMES && walk.decided.count &&
	    !end->next)
		memo->run = run_of_return(graph, key, end->outcomes);
	else if (graph->shared->wants.visits)
		memo->run = pt_graph_add_run(graph, walk.blocks, end->count, end->taken);
	memo->next = block_handle(end->next);
	memo->instructions = end->instructions;
	memo->branches = end->branches;
	memo->depth_change = end->depth;
	for (int i = 0; i < end->depth; i++)
		memo->return_sites[i] = block_handle(end->return_sites[i]);
}

const struct memo *memo_find(struct pt_graph *graph, uint32_t key)
{
	uint32_t found;
	struct memo made, *place = probe(graph->memos, key, &found);
	if (found != key && graph->memos->is_replaced) {
		memo_table_take_newest(graph);
		place = probe(graph->memos, key, &found);
	}
	if (found == key)
		return place;

	make_memo(graph, key, &made);
	if (graph->out_of_memory)
		return &unusual_memo;
	place = probe(graph->memos, key, &found);
	if (!found && atomic_compare_exchange_strong(&place->key, &found, KEY_TO_COME)) {
		fill(place, &made, key);
		count_new_memo(graph);
	}
	fill(&graph->spare_memo, &made, key);
	return &graph->spare_memo;
}
