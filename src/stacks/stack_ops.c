#include "stacks/stack_ops.h"

#include "flow/idioms.h"

/* A block's ops, as if it were a run and its branch were taken. */
struct block_facts {
	const struct code_addr *entry,
		*after; /* the second is where it falls through to, or NULL */
	const struct code_addr *last;
	bool has_branch_op; /* the last of `ops` is for the branch */
	uint32_t count;
	struct stack_op ops[];
};

static const struct function no_function = { .name = "", .dso = "" };
static const struct code_addr no_addr = { .range = { .function = &no_function } };
static const struct inline_chain no_chain;

void op_cache_use(struct op_cache *cache, struct code_store *code)
{
	if (code == cache->writer.store)
		return;
	table_free(&cache->addrs);
	code_writer_switch(&cache->writer, code);
}

void op_cache_free(struct op_cache *cache)
{
	op_cache_use(cache, NULL);
	vec_free(&cache->scratch);
}

static void *allocate(struct op_cache *cache, size_t size)
{
	void *bytes = code_writer_alloc(&cache->writer, size);
	cache->failed |= !bytes;
	return bytes;
}

static const struct code_addr *new_addr(struct op_cache *cache, const struct mapping *mapping,
					uint64_t ip)
{
	struct code_addr *addr = allocate(cache, sizeof(*addr));
	if (!addr)
		return &no_addr;
	*addr = (struct code_addr){ .ip = ip,
				    .mapping = mapping,
				    .range = function_range_at(cache->functions, mapping, ip) };
	return addr;
}

const struct code_addr *op_cache_addr(struct op_cache *cache, const struct mapping *mapping,
				      uint64_t ip)
{
	struct table_entry *entry = table_insert(&cache->addrs, ip, (uintptr_t)mapping);
	cache->failed |= !entry;
	if (!entry)
		return &no_addr;
	if (!entry->pointer)
		entry->pointer = (void *)new_addr(cache, mapping, ip);
	return entry->pointer;
}

static bool in_same_range(const struct code_addr *a, const struct code_addr *b)
{
	return a->range.start == b->range.start && a->range.function == b->range.function;
}

/* @ip, which is often in the same range as @near. NULL if it is in another mapping. */
static const struct code_addr *addr_near(struct op_cache *cache, const struct code_addr *near,
					 uint64_t ip)
{
	if (!mapping_holds(near->mapping, ip))
		return NULL;
	if (ip < near->range.start || ip >= near->range.end || near->range.has_others)
		return op_cache_addr(cache, near->mapping, ip);

	struct code_addr *addr = allocate(cache, sizeof(*addr));
	if (!addr)
		return &no_addr;
	*addr = (struct code_addr){ .ip = ip, .mapping = near->mapping, .range = near->range };
	return addr;
}

static const struct code_addr *as_thunk(struct op_cache *cache, const struct code_addr *addr)
{
	struct code_addr *marked = allocate(cache, sizeof(*marked));
	if (!marked)
		return addr;
	*marked = *addr;
	marked->range.is_thunk = true;
	return marked;
}

/* Stripped and inline thunks have no name to tell them by, nor have those that a kernel makes. */
static const struct code_addr *mark_if_thunk(struct op_cache *cache, const struct code_addr *addr)
{
	if (!addr || addr == &no_addr || addr->range.is_thunk)
		return addr;
	bool is_thunk = thunk_starts_at(addr->mapping, addr->ip) ||
			(addr->ip >= cache->kernel_start &&
			 (code_only_jumps(addr->mapping, addr->ip) ||
			  code_is_padding(addr->mapping, addr->ip, addr->range.end)));
	return is_thunk ? as_thunk(cache, addr) : addr;
}

static void add(struct op_cache *cache, struct stack_op op)
{
	cache->failed |= !vec_push(&cache->scratch, op);
}

static const struct inline_chain *chain_at(struct op_cache *cache, const struct mapping *mapping,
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

/* Adds the ops between the block's instructions, and gives an address in the range of its last. */
static const struct code_addr *add_inner_ops(struct op_cache *cache, const struct block *block,
					     const struct code_addr *addr)
{
	if (!cache->inlined && block_last_ip(block) < addr->range.end)
		return addr;

	const struct inline_chain *chain = NULL;
	uint8_t lengths[UINT8_MAX];
	uint64_t ip = block->ip;

	block_lengths(block, lengths);
	for (unsigned i = 0; i < block->instructions; ip += lengths[i++]) {
		const struct code_addr *next =
			i && ip >= addr->range.end ? addr_near(cache, addr, ip) : addr;
		if (next && !in_same_range(addr, next)) {
			add(cache, (struct stack_op){ .kind = STACK_OP_JUMP,
						      .instructions = i,
						      .from = addr,
						      .to = next });
			addr = next;
			chain = NULL;
		}
		const struct inline_chain *here =
			cache->inlined ? chain_at(cache, block->mapping, ip, chain) : NULL;
		if (here != chain)
			add(cache, (struct stack_op){ .kind = STACK_OP_INLINE,
						      .instructions = i,
						      .chain = chain = here });
	}
	return addr;
}

/* A call into its own function only plays with the processor's return stack. */
static bool is_real_call(const struct block *block, const struct code_addr *from,
			 const struct code_addr *to)
{
	if (!block->displacement || thunk_starts_at(block->mapping, block_last_ip(block)) ||
	    (from->range.is_generated && block_calls_over_jump(block)))
		return false;
	return !to || to->range.is_thunk || !to->range.start || to->ip == to->range.start ||
	       !in_same_range(from, to);
}

static bool calls_own_function(const struct stack_op *op)
{
	const struct code_addr *to = op->to;
	return to && to->range.start && to->ip != to->range.start && in_same_range(op->from, to);
}

/* The kernel's assembly code also calls over a trap to fill the processor's return stack, and calls
 * labels of its own function that do return. */
static bool kernel_call_op(struct op_cache *cache, const struct block *block, struct stack_op *op)
{
	const struct code_addr *to = op->to;
	bool never_returns = code_is_trap(block->mapping, block_end(block));
	bool is_inner = calls_own_function(op);

	if (never_returns &&
	    (is_inner || thunk_exit_at(block->mapping, block_target(block)) == THUNK_RETURNS))
		return false;
	if (is_inner)
		op->to = as_thunk(cache, to);
	return is_real_call(block, op->from, op->to);
}

/* False if taking the branch does nothing to a stack. */
static bool branch_op(struct op_cache *cache, const struct block *block, struct stack_op *op)
{
	const struct code_addr *from = op->from;
	uint64_t target = block_target(block);

	switch (block->class) {
	case INSN_CONDITIONAL:
	case INSN_JUMP:
		if (target >= from->range.start && target < from->range.end)
			return false;
		op->kind = STACK_OP_JUMP;
		op->to = mark_if_thunk(cache, addr_near(cache, from, target));
		return !op->to || !in_same_range(from, op->to);
	case INSN_CALL:
		op->kind = STACK_OP_CALL;
		op->to = mark_if_thunk(cache, addr_near(cache, from, target));
		/* HotSpot's methods call the interpreter through stubs at their own ends. */
		if (from->range.is_generated && calls_own_function(op))
			op->to = as_thunk(cache, op->to);
		return block->ip >= cache->kernel_start ? kernel_call_op(cache, block, op)
							: is_real_call(block, from, op->to);
	case INSN_INDIRECT_CALL:
		op->kind = STACK_OP_CALL;
		return true;
	case INSN_INDIRECT_JUMP:
		op->kind = from->range.is_generated && !block_jumps_through_table(block)
				   ? STACK_OP_GENERATED_JUMP
				   : STACK_OP_INDIRECT_JUMP;
		return true;
	case INSN_RETURN:
		op->kind = thunk_exit_at(block->mapping, block->ip) == THUNK_JUMPS
				   ? STACK_OP_INDIRECT_JUMP
				   : STACK_OP_RETURN;
		return true;
	default:
		return false;
	}
}

/* They all count as made just before the block's last instruction, which is at @last. */
static void add_frame_ops(struct op_cache *cache, const struct block *block,
			  const struct code_addr *last, bool has_branch_op)
{
	struct stack_op op = { .instructions = block->instructions - 1, .to = last };
	struct frame_effects effects;

	/* A return thunk or an interrupt can part a retpoline from its return. */
	if (block->instructions <= 2 && block->class != INSN_RETURN &&
	    thunk_exit_at(block->mapping, block->ip) == THUNK_JUMPS) {
		op.kind = STACK_OP_FRAME;
		op.change = (struct frame_change){ .height = height_change_by(0),
						   .idiom = IDIOM_REDIRECTS_RETURN };
		add(cache, op);
	}
	/* The kernel's switches are changes of thread, which the trace tells of. */
	if (block->ip >= cache->kernel_start)
		return;
	uint8_t loads = block_stack_loads(block, last->range.is_generated);
	block_frame_effects(block, last->range.is_generated, &effects);
	for (size_t i = 0; i < effects.count; i++, loads = 0) {
		uint8_t idiom = effects.idioms[i].idiom;
		bool moves_frames = idiom >= IDIOM_LEAVES_CALLER;
		op.kind = moves_frames ? STACK_OP_RUNTIME : STACK_OP_FRAME;
		op.change = (struct frame_change){ .height = effects.idioms[i].height,
						   .loads = loads,
						   .idiom = idiom };
		add(cache, op);
	}

	if (last->range.is_generated && block->class == INSN_CALL && !has_branch_op)
		effects.height =
			height_change_then(effects.height, height_change_by(sizeof(uint64_t)));
	op.kind = STACK_OP_FRAME;
	op.change = (struct frame_change){ .height = effects.height, .loads = loads };
	if (loads || effects.height.added || effects.height.least != HEIGHT_WITHOUT_RETURN)
		add(cache, op);
}

static const struct block_facts *learn_block(struct op_cache *cache, const struct block *block,
					     const struct code_addr *near)
{
	const struct code_addr *entry = near && near->mapping == block->mapping
						? addr_near(cache, near, block->ip)
						: new_addr(cache, block->mapping, block->ip);
	size_t first = cache->scratch.count;
	if (entry->range.role && addr_starts_function(entry))
		add(cache, (struct stack_op){ .kind = STACK_OP_RUNTIME,
					      .change = { .height = height_change_by(0) },
					      .to = entry });
	const struct code_addr *last = cache->failed ? NULL : add_inner_ops(cache, block, entry);
	if (cache->failed)
		return NULL;

	struct stack_op branch = { .instructions = block->instructions,
				   .branches = 1,
				   .from = last,
				   .next_ip = block_end(block) };
	bool has_branch_op = branch_op(cache, block, &branch);
	add_frame_ops(cache, block, last, has_branch_op);
	if (has_branch_op)
		add(cache, branch);

	size_t count = cache->scratch.count - first;
	cache->scratch.count = first;
	struct block_facts *facts =
		allocate(cache, sizeof(*facts) + count * sizeof(struct stack_op));
	if (cache->failed)
		return NULL;
	if ((block->instructions == 1 && block->class == INSN_CALL) ||
	    block->ip >= cache->kernel_start)
		entry = mark_if_thunk(cache, entry);
	bool falls_out = insn_may_fall_through(block->class) && block_end(block) >= last->range.end;
	const struct code_addr *after = falls_out ? addr_near(cache, last, block_end(block)) : NULL;
	*facts = (struct block_facts){ .entry = entry,
				       .after = after && !in_same_range(last, after) ? after : NULL,
				       .last = last,
				       .has_branch_op = has_branch_op,
				       .count = count };
	if (count)
		memcpy(facts->ops, cache->scratch.items + first, count * sizeof(struct stack_op));
	return facts;
}

static const struct block_facts *facts_of(struct op_cache *cache, const struct block *block,
					  const struct code_addr *near)
{
	const struct block_facts *facts = block->annotation;

	/* Two workers that learn it at once learn the same. */
	if (!facts && (facts = learn_block(cache, block, near)))
		atomic_store_explicit(&((struct block *)block)->annotation, facts,
				      memory_order_release);
	return facts;
}

/* Adds the ops of the run's blocks to the scratch list, and gives its entry. */
static const struct code_addr *gather(struct op_cache *cache, const struct run *run)
{
	const struct code_addr *entry = NULL, *near = NULL;
	unsigned instructions = 0, branches = 0;
	size_t open = SIZE_MAX; /* an op that waits to learn where it led */

	for (unsigned i = 0; i < run->count; i++) {
		const struct block_facts *facts = facts_of(cache, run->blocks[i], near);
		bool taken = run_branch_at(run, i);
		if (!facts || !vec_reserve(&cache->scratch, facts->count + 1))
			return NULL;
		if (open != SIZE_MAX && !cache->scratch.items[open].to)
			cache->scratch.items[open].to = facts->entry;

		for (size_t m = 0; m < facts->count - (facts->has_branch_op && !taken); m++) {
			struct stack_op op = facts->ops[m];
			op.instructions += instructions;
			op.branches += branches;
			add(cache, op);
		}
		instructions += run->blocks[i]->instructions;
		branches += taken;
		if (!taken && facts->after)
			add(cache, (struct stack_op){ .kind = STACK_OP_JUMP,
						      .instructions = instructions,
						      .branches = branches,
						      .from = facts->last,
						      .to = facts->after });
		open = taken && facts->has_branch_op ? cache->scratch.count - 1 : SIZE_MAX;
		entry = i ? entry : facts->entry;
		near = facts->last;
	}
	return entry;
}

static uint32_t ordinary_callee(const struct code_addr *to)
{
	return to->range.is_thunk || to->range.saves_context ? 0 : to->range.function->index;
}

static void add_shortcut(struct stack_op *op)
{
	const struct code_addr *to = op->to;

	if (op->kind == STACK_OP_CALL && to)
		op->callee = ordinary_callee(to);
	if (op->kind != STACK_OP_RETURN)
		return;
	op->return_offset = to ? (int32_t)(to->ip - op->next_ip) : 0;
	op->is_usual_return = !to || op->next_ip + op->return_offset == to->ip;
}

void op_cache_annotate(struct op_cache *cache, const struct run *run, struct text *out)
{
	cache->scratch.count = 0;
	const struct code_addr *entry = gather(cache, run);
	if (!entry || cache->failed) {
		out->failed = true;
		return;
	}

	struct run_ops ops = { .count = cache->scratch.count,
			       .callee = ordinary_callee(entry),
			       .entry = entry,
			       .entry_ip = entry->ip };
	vec_for_each(op, &cache->scratch)
		add_shortcut(op);
	text_bytes(out, cache->scratch.items, ops.count * sizeof(struct stack_op));
	text_bytes(out, &ops, sizeof(ops));
}
