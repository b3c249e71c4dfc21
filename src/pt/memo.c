#include "pt/memo.h"

#include "base/pages.h"

enum { FIRST_TABLE_BITS = 16, LONGEST_PRELUDE = 256 };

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

size_t memo_table_size(const struct pt_graph *graph)
{
	return (graph->memo_mask + 1ULL) * sizeof(struct memo);
}

static struct memo *probe(const struct pt_graph *graph, uint32_t key)
{
	/* The second place to try is in the same cache line as the first. */
	for (uint32_t home = memo_home(key, graph->memo_shift), tries = 0;; tries++) {
		struct memo *memo = &graph->memos[home ^ tries];
		if (memo->key == key || !memo->key)
			return memo;
	}
}

static bool resize(struct pt_graph *graph, unsigned bits)
{
	struct memo *old = graph->memos, *larger = pages_alloc(sizeof(struct memo) << bits);
	size_t old_size = memo_table_size(graph);
	if (!larger)
		return false;

	graph->memos = larger;
	graph->memo_mask = (1U << bits) - 1;
	graph->memo_shift = 32 - bits;
	for (size_t i = 0; old && i < old_size / sizeof(*old); i++)
		if (old[i].key)
			*probe(graph, old[i].key) = old[i];
	pages_free(old, old_size);
	return true;
}

bool memo_table_create(struct pt_graph *graph)
{
	return resize(graph, FIRST_TABLE_BITS);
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
		pt_graph_decode(graph, block);
		if (!block->instructions || insn_is_far(block->class) || block->emulates_ptwrite ||
		    block->ip == graph->switch_ip)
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

static struct memo make_memo(struct pt_graph *graph, uint32_t key)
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
	struct memo memo = { .key = key, .exit = walk.decided.count ? MEMO_DECIDED : exit };
	if (memo.exit == MEMO_UNUSUAL || graph->out_of_memory)
		return memo;

	if (graph->keeps_runs)
		memo.run = pt_graph_add_run(graph, walk.blocks, end->count, end->taken);
	memo.next = block_handle(end->next);
	memo.instructions = end->instructions;
	memo.branches = end->branches;
	memo.outcomes_left = end->outcomes;
	memo.depth_change = end->depth;
	for (int i = 0; i < end->depth; i++)
		memo.return_sites[i] = block_handle(end->return_sites[i]);
	return memo;
}

const struct memo *memo_find(struct pt_graph *graph, uint32_t key)
{
	struct memo *memo = probe(graph, key);
	if (memo->key)
		return memo;

	struct memo made = make_memo(graph, key);
	if (graph->memo_count > graph->memo_mask / 2) {
		graph->out_of_memory |= !resize(graph, 32 - graph->memo_shift + 1);
		memo = probe(graph, key);
	}
	if (graph->out_of_memory)
		return &unusual_memo;
	graph->memo_count++;
	*memo = made;
	return memo;
}
