#include "flow/idioms.h"
#include "pt/flow_state.h"

void return_stack_make_room(struct return_stack *returns)
{
	enum { KEPT = RETURN_STACK_SIZE / 2 };

	if (returns->depth < RETURN_STACK_SIZE)
		return;
	memmove(&returns->blocks[1], &returns->blocks[1 + returns->depth - KEPT],
		KEPT * sizeof(returns->blocks[0]));
	returns->depth = KEPT;
}

/* The return site of the newest call, or NULL. */
static const struct block *pop_return(struct pt_flow *flow)
{
	struct return_stack *returns = &flow->returns;
	return returns->depth ? pt_graph_block_of(flow->graph, returns->blocks[returns->depth--])
			      : NULL;
}

/* False when out of memory. */
static bool add_visit(struct pt_flow *flow, const struct run *run)
{
	struct trail *trail = flow->trail;
	if (!flow->wants.bare_runs)
		return vec_push(&trail->visits, (struct run_visit){ .run = run,
								    .time = flow->time,
								    .cycles = flow->cycles });

	if (flow->time != flow->listed_time &&
	    !vec_push(&trail->time_changes,
		      (struct time_change){ .visit = trail->runs.count,
					    .instructions = flow->instructions,
					    .time = flow->time,
					    .cycles = flow->cycles }))
		return false;
	flow->listed_time = flow->time;
	return vec_push(&trail->runs, run);
}

/* Adds @block to the trail, and goes on at @next. */
static void execute(struct pt_flow *flow, struct block *block, bool taken, uint64_t next)
{
	if (block_pushes_return(block)) {
		const struct block *site = pt_graph_successor(flow->graph, block, false);
		return_stack_make_room(&flow->returns);
		flow->returns.blocks[++flow->returns.depth] = block_handle(site);
	}
	if (flow->wants.visits)
		flow->out_of_memory |=
			!add_visit(flow, pt_graph_single_run(flow->graph, block, taken));
	flow->instructions += block->instructions;
	flow->branches += taken;
	flow->ip = next;
}

/* Executes the instructions of @block that start before @stop. */
static void execute_before(struct pt_flow *flow, const struct block *block, uint64_t stop)
{
	struct block *prefix = stop > block->ip ? pt_graph_prefix(flow->graph, block, stop) : NULL;
	if (prefix)
		execute(flow, prefix, false, stop);
}

/* The last instruction of @block is not what the trace describes. */
static void give_up_at(struct pt_flow *flow, const struct block *block, enum gap_cause cause)
{
	execute_before(flow, block, block_last_ip(block));
	flow_emit_gap(flow, cause);
}

/* Executes @block, whose branch gets an event of its own. */
static void branch_by_event(struct pt_flow *flow, struct block *block, uint64_t to, uint16_t flags)
{
	uint64_t from = block_last_ip(block);

	flow_take_time(flow);
	execute(flow, block, false, from);
	flow_emit_branch(flow, from, to, branch_flags_of(block->class) | flags, true);
}

static void take_indirect(struct pt_flow *flow, struct block *block, uint64_t to, bool ends_trace)
{
	if (block->class == INSN_RETURN)
		pop_return(flow);
	if (ends_trace || !to || insn_is_far(block->class) || flow->toggles_interrupts) {
		branch_by_event(flow, block, to, ends_trace ? BRANCH_TRACE_END : 0);
		flow->went_to_zero = !to && !ends_trace;
		return;
	}
	execute(flow, block, true, to);
	flow_apply_mode(flow);
}

/* Brent's way of finding a cycle, among the targets of direct jumps. */
struct loop_guard {
	uint64_t jumps, marked;
};

static bool closes_loop(struct loop_guard *guard, uint64_t target)
{
	if (++guard->jumps > 2 && target == guard->marked)
		return true;
	if (!(guard->jumps & (guard->jumps - 1)))
		guard->marked = target;
	return false;
}

static bool starts_instruction(struct pt_flow *flow, const struct block *block, uint64_t ip)
{
	if (ip <= block->ip || ip > block_last_ip(block))
		return false;
	const struct block *prefix = pt_graph_prefix(flow->graph, block, ip);
	return prefix && block_end(prefix) == ip;
}

/* Where a walk ends before it reaches a branch that needs a packet. 0 is nowhere. */
struct walk_goal {
	uint64_t instruction; /* just before it */
	uint64_t jump_target; /* just before a direct branch to it */
	bool filtered;	      /* just before a direct branch out of the address filter */
	bool keeps_block;     /* before the whole block that has `instruction` */
	bool writes_cr3;      /* just after a `mov` to CR3 */
};

static bool is_filtered(const struct pt_flow *flow, uint64_t ip)
{
	return address_filter_excludes(&flow->setup->filter, &flow->context.space, ip);
}

static bool ends_walk(const struct pt_flow *flow, const struct block *block, struct walk_goal goal)
{
	if (block->class != INSN_JUMP && block->class != INSN_CALL)
		return block->class != INSN_PLAIN;
	uint64_t target = block_target(block);
	return (target && target == goal.jump_target) ||
	       (goal.filtered && is_filtered(flow, target));
}

/* Follows direct branches. Returns the block that it stopped at, not yet executed; or NULL at the
 * goal's instruction or after a gap. */
static struct block *walk_directly(struct pt_flow *flow, struct walk_goal goal)
{
	struct loop_guard guard = { 0 };

	goal.instruction = flow_block_address(flow, goal.instruction);
	goal.jump_target = flow_block_address(flow, goal.jump_target);
	while ((flow->ip = flow_block_address(flow, flow->ip)) != goal.instruction || !flow->ip) {
		struct block *block = pt_graph_block(flow->graph, &flow->view, flow->ip);
		if (block)
			pt_graph_decode(flow->graph, block);
		if (!block || !block->instructions || flow->out_of_memory) {
			flow_emit_gap(flow, GAP_NO_CODE);
			break;
		}

		if (flow->ip == flow->setup->switch_ip && flow_follows_switches(flow))
			flow_switch_thread(flow);
		if (starts_instruction(flow, block, goal.instruction)) {
			if (!goal.keeps_block)
				execute_before(flow, block, goal.instruction);
			break;
		}
		uint64_t after_write = goal.writes_cr3 ? block_after_cr3_write(block) : 0;
		if (after_write) {
			execute_before(flow, block, after_write);
			break;
		}
		if (ends_walk(flow, block, goal))
			return block;
		if (block->class == INSN_PLAIN) {
			execute(flow, block, false, block_end(block));
			continue;
		}
		uint64_t target = block_target(block);
		if (closes_loop(&guard, target)) {
			give_up_at(flow, block, GAP_ENDLESS_LOOP);
			break;
		}
		execute(flow, block, true, target);
		if (block->emulates_ptwrite && flow->outcomes != NO_OUTCOMES)
			flow_emit_emulated_ptwrite(flow);
	}
	return NULL;
}

/* As in perf, a time holds from the first branch that needs a packet, and so does the context at
 * that time. */
static struct block *walk(struct pt_flow *flow, struct walk_goal goal)
{
	struct block *block = walk_directly(flow, goal);
	if (!block || !flow_context_is_stale(flow))
		return block;

	execute_before(flow, block, block_last_ip(block));
	flow_update_context(flow, flow->setup->traits.traces_kernel);
	/* The branch itself may have been rewritten. Walking to it again must not switch again. */
	return flow->ip == flow->setup->switch_ip ? block : walk_directly(flow, goal);
}

static bool use_outcome(struct pt_flow *flow)
{
	uint64_t oldest = 1ULL << (62 - __builtin_clzll(flow->outcomes));
	bool taken = flow->outcomes & oldest;

	flow->outcomes = (flow->outcomes & (oldest - 1)) | oldest;
	return taken;
}

static void take_compressed_return(struct pt_flow *flow, struct block *block)
{
	const struct block *site = pop_return(flow);

	if (!use_outcome(flow) || !site || !flow->setup->compresses_returns) {
		give_up_at(flow, block, GAP_MISMATCH);
		return;
	}
	flow_take_time(flow);
	execute(flow, block, true, site->ip);
}

void flow_walk_outcomes(struct pt_flow *flow)
{
	struct block *block;
	uint64_t target;

	while (flow->outcomes != NO_OUTCOMES && (block = walk(flow, (struct walk_goal){ 0 }))) {
		if (block->class == INSN_CONDITIONAL) {
			bool taken = use_outcome(flow);
			flow_take_time(flow);
			execute(flow, block, taken, taken ? block_target(block) : block_end(block));
		} else if (block->class == INSN_RETURN) {
			take_compressed_return(flow, block);
		} else if (flow_read_deferred_tip(flow, &target)) {
			take_indirect(flow, block, target, false);
		} else if (flow_overflows_next(flow)) {
			/* The overflow took the TIP, and is the only gap. */
			execute_before(flow, block, block_last_ip(block));
			flow->outcomes = NO_OUTCOMES;
		} else {
			give_up_at(flow, block, GAP_MISMATCH);
		}
	}
}

/* Where the direct branch that ends @block left the address filter for, or 0. */
static uint64_t way_out_of_filter(const struct pt_flow *flow, const struct block *block)
{
	if (is_filtered(flow, block_target(block)))
		return block_target(block);
	return is_filtered(flow, block_end(block)) ? block_end(block) : 0;
}

/* Only the kernel can write CR3. A raw stream has no event to say what it traces. */
static bool may_write_cr3(const struct pt_flow *flow)
{
	return flow->setup->traits.traces_kernel || !flow->setup->traits.event;
}

void flow_walk_past_cr3_write(struct pt_flow *flow)
{
	if (may_write_cr3(flow))
		walk_directly(flow, (struct walk_goal){ .filtered = true, .writes_cr3 = true });
}

void flow_walk_to_branch(struct pt_flow *flow, uint64_t target, bool ends_trace)
{
	/* With an address filter, tracing also ends at a direct branch, or with no branch at all.
	 * With erratum SKL014, the packet does not say where that branch went. With a filter on
	 * CR3, it ends at a write to that register. */
	uint64_t outside = ends_trace ? target : 0;
	struct walk_goal goal = { .instruction = outside,
				  .jump_target = outside,
				  .filtered = ends_trace && !target,
				  .writes_cr3 = ends_trace && !target && may_write_cr3(flow) };
	struct block *block = walk(flow, goal);

	outside = flow_block_address(flow, outside);
	if (block && goal.filtered)
		outside = way_out_of_filter(flow, block);
	if (!block) {
		if (flow->sync == SYNC_FOLLOWING)
			flow_emit_branch(flow, flow->ip, target, BRANCH_TAKEN | BRANCH_TRACE_END,
					 false);
	} else if (insn_is_indirect(block->class)) {
		flow_take_time(flow);
		take_indirect(flow, block, target, ends_trace);
	} else if (outside && (outside == block_target(block) || outside == block_end(block))) {
		branch_by_event(flow, block, outside, BRANCH_TRACE_END);
	} else {
		give_up_at(flow, block, GAP_MISMATCH);
	}
}

static bool walk_to(struct pt_flow *flow, struct walk_goal goal)
{
	const struct block *block = walk(flow, goal);
	if (block)
		give_up_at(flow, block, GAP_MISMATCH);
	return flow->sync == SYNC_FOLLOWING;
}

bool flow_walk_to_ip(struct pt_flow *flow, uint64_t ip)
{
	return walk_to(flow, (struct walk_goal){ .instruction = ip });
}

bool flow_walk_to_block(struct pt_flow *flow, uint64_t ip)
{
	return walk_to(flow, (struct walk_goal){ .instruction = ip, .keeps_block = true });
}
