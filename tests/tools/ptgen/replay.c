#include "replay.h"

#include <err.h>

#include "blocks.h"
#include "options.h"
#include "scheduler.h"

/* In instructions. */
static int64_t until_interrupt, until_overflow, still_lost;

static int64_t about(uint64_t mean)
{
	return mean ? (int64_t)(1 + random_below(2 * mean)) : INT64_MAX;
}

/* The instructions from @from up to @to. */
static void retire(struct guest_thread *thread, const struct guest_block *block, int from, int to)
{
	struct trace_unit *unit = thread->unit;
	uint64_t count = to - from, ip_sum = count == block->count ? block->ip_sum : 0;

	if (!count)
		return;
	for (int i = from; count != block->count && i < to; i++)
		ip_sum += instruction_ip(block, i);
	if (!unit->enabled)
		unit_enable(unit, instruction_ip(block, from));
	else if (unit->out.size >= unit->next_psb)
		unit_psb(unit, instruction_ip(block, from));
	thread->truth.instructions += count;
	thread->truth.ip_sum += ip_sum;
	unit->truth.instructions += count;
	unit->truth.ip_sum += ip_sum;

	/* Three instructions a cycle, and a stall in one block of 16. */
	uint64_t dice = random_below(48);
	unit_advance(unit, (count + dice % 3) / 3 + (dice < 3 ? 16 : 0));
}

/* Gives whether a branch to user code was taken. */
static bool trace_ending(struct guest_thread *thread, const struct guest_block *block, uint64_t to)
{
	struct trace_unit *unit = thread->unit;

	switch (block->ending) {
	case ENDS_IN_KERNEL:
		unit_disable(unit);
		unit_advance(unit, KERNEL_TICKS / 4 + random_below(KERNEL_TICKS));
		thread->system_calls++;
		return false;
	case ENDS_IN_CONDITIONAL:
		unit_conditional(unit, to != block->end);
		return to != block->end;
	case ENDS_IN_JUMP:
		return true;
	case ENDS_IN_CALL:
		/* A call to the next instruction only fetches the IP. */
		if (to != block->end)
			unit_call(unit, block->end);
		return true;
	case ENDS_IN_INDIRECT_CALL:
		unit_call(unit, block->end);
		unit_indirect(unit, to);
		return true;
	case ENDS_IN_INDIRECT_JUMP:
		unit_indirect(unit, to);
		return true;
	case ENDS_IN_RETURN:
		unit_return(unit, to);
		return true;
	default:
		return false;
	}
}

static void finish_block(struct guest_thread *thread, const struct guest_block *block, int first,
			 uint64_t to)
{
	retire(thread, block, first, block->count);
	if (!trace_ending(thread, block, to))
		return;
	truth_add_branch(&thread->truth, block->last_ip, to);
	truth_add_branch(&thread->unit->truth, block->last_ip, to);
	if (thread->branch_list)
		fprintf(thread->branch_list, "%" PRIx64 " %" PRIx64 "\n", block->last_ip, to);
}

static bool ends_in_packet(const struct guest_block *block)
{
	return block->ending == ENDS_IN_CONDITIONAL || block->ending == ENDS_IN_INDIRECT_JUMP ||
	       block->ending == ENDS_IN_INDIRECT_CALL || block->ending == ENDS_IN_RETURN;
}

static void run_block(struct guest_thread *thread, const struct guest_block *block, int first,
		      uint64_t to)
{
	until_interrupt -= block->count;
	if (until_interrupt < 0) {
		int at = first + random_below(block->count - first);
		retire(thread, block, first, at);
		interrupt(thread, instruction_ip(block, at));
		first = at;
		until_interrupt = about(options.irq);
	}
	finish_block(thread, block, first, to);

	/* A loss starts just after a packet, so that every decoder stops at the same place. */
	until_overflow -= block->count;
	if (until_overflow < 0 && !thread->unit->tnt_count && ends_in_packet(block)) {
		still_lost = 100 + random_below(5000);
		until_overflow = about(options.ovf);
	}
}

/* A signal came, or QEMU started again inside the block. A signal is placed before the last
 * instruction, which runs after sigreturn, when its outcome shows. */
static void cut_block_short(struct guest_thread *thread, const struct guest_block *block, int first,
			    const struct guest_block *next)
{
	int at = first;

	while (at < block->count - 1 && (next->is_handler || instruction_ip(block, at) != next->ip))
		at++;
	retire(thread, block, first, at);
	if (instruction_ip(block, at) != next->ip)
		interrupt(thread, block->last_ip);
}

static void enter_handler(struct guest_thread *thread, int interrupted)
{
	thread->interrupted[thread->nesting++ % MAX_SIGNAL_NESTING] = interrupted;
	thread->signals++;
}

static void leave_handler(struct guest_thread *thread)
{
	if (!thread->nesting)
		return;
	thread->pending = thread->interrupted[--thread->nesting % MAX_SIGNAL_NESTING];
	if (thread->pending >= 0)
		thread->first = block_of(thread->pending)->count - 1;
}

static void end_overflow(struct guest_thread *thread)
{
	unit_overflow(thread->unit, instruction_ip(block_of(thread->pending), thread->first));
	thread->overflows++;
	still_lost = 0;
}

/* The block @id starts, which tells how the pending one ended. */
static void step(struct guest_thread *thread, uint32_t id)
{
	const struct guest_block *next = block_of(id);
	const struct guest_block *block = thread->pending < 0 ? NULL : block_of(thread->pending);
	bool is_normal = block && can_follow(block, next);

	if (block && block->ending == ENDS_IN_REP && next->ip == block->last_ip)
		return;
	if (block && still_lost &&
	    (still_lost <= block->count || !is_normal || block->ending == ENDS_IN_KERNEL))
		end_overflow(thread);

	if (is_normal && still_lost) {
		still_lost -= block->count;
		thread->unit->now += block->count / 2;
	} else if (is_normal) {
		run_block(thread, block, thread->first, next->ip);
	} else if (block) {
		cut_block_short(thread, block, thread->first, next);
	}
	if (!is_normal && next->is_handler)
		enter_handler(thread, thread->pending);
	thread->pending = id;
	thread->first = 0;
}

static void run(struct guest_thread *thread, const uint32_t *ids, size_t count, int system_call)
{
	schedule(thread);
	for (size_t i = 0; i < count; i++) {
		step(thread, ids[i]);
		if (thread->unit->out.size - thread->unit->drained >= options.aux && !still_lost)
			restart_tracing(thread);
	}
	if (still_lost)
		end_overflow(thread);
	thread->last_system_call = system_call;
	if (system_call < 0 || thread->pending < 0)
		return;

	const struct guest_block *block = block_of(thread->pending);
	if (block->ending == ENDS_IN_KERNEL) {
		finish_block(thread, block, thread->first, 0);
		thread->pending = -1;
	}
	finish_system_call(thread, system_call);
}

static void replay_record(const struct logged_header *header, const void *payload)
{
	if (header->type == LOGGED_BLOCK) {
		add_block(payload);
		return;
	}
	struct guest_thread *thread = thread_of(header->thread);
	if (header->type == LOGGED_RUN)
		run(thread, payload, header->size / sizeof(uint32_t), header->system_call);
	else if (header->type == LOGGED_MAP)
		map_code(thread, payload);
	else if (header->type == LOGGED_HANDLER)
		add_signal_handler(*(const uint64_t *)payload);
	else
		leave_handler(thread);
}

void replay(const uint8_t *log, size_t size)
{
	start_cpus();
	until_interrupt = about(options.irq);
	until_overflow = about(options.ovf);
	for (size_t at = 0; size - at >= sizeof(struct logged_header);) {
		const struct logged_header *header = (const void *)(log + at);

		at += sizeof(*header) + ((header->size + 7ull) & ~7ull);
		if (at > size || header->type > LOGGED_SIGRETURN)
			errx(1, "the flow log is damaged");
		replay_record(header, header + 1);
	}
	shut_down();
}
