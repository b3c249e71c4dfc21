#include "translate/runtime/bad_target.h"

#include "arch/x86/decode.h"
#include "translate/runtime/instruction.h"
#include "translate/runtime/lock.h"
#include "translate/runtime/log.h"
#include "translate/runtime/regions.h"

static bool fits_48_bits(uint64_t address)
{
	return (int64_t)(address << 16) >> 16 == (int64_t)address;
}

/* With five levels of page tables, it could. */
static bool has_code(struct runtime_thread *thread, uint64_t address)
{
	lock_process(thread);
	bool found = !thread->process->has_left && has_room_for_regions(thread->process) &&
		     find_region(thread, address);
	unlock_process(thread);
	return found;
}

static bool read_instruction(uint64_t ip, uint8_t bytes[X86_LONGEST_INSTRUCTION],
			     struct instruction *out)
{
	size_t size = X86_LONGEST_INSTRUCTION;
	if (!read_program(bytes, ip, size)) {
		size = page_of(ip) + CODE_PAGE_SIZE - ip;
		if (size > X86_LONGEST_INSTRUCTION || !read_program(bytes, ip, size))
			return false;
	}
	return decode_instruction(bytes, size, ip, out);
}

static size_t logged_by(const struct runtime_process *process,
			const struct instruction *instruction)
{
	bool is_call = is_logged_call(instruction);
	bool has_time =
		process->channel->stamps_calls && (is_call || instruction->kind == KIND_RETURN);
	bool has_target = instruction->kind >= KIND_INDIRECT_JUMP;
	if (instruction->kind == KIND_CONDITIONAL || instruction->kind == KIND_COUNTING)
		return 1;
	size_t time_size = has_target ? LOG_STAMP_SIZE : LOG_ENTRY_SIZE;
	return has_time * time_size + (is_call + has_target) * LOG_ENTRY_SIZE;
}

/* Translated code does not keep the address of a branch, which would slow every return. So this
 * follows the log as a decoder would, from the last stamp, whose place is in `ip`. */
static bool undo_last_branch(struct runtime_thread *thread)
{
	enum { MOST_STEPS = 1 << 20 };
	uint8_t *log = pointer_to(max_u64(address_of(thread->after_resume),
					  thread->slot->head - thread->position_bias));
	uint8_t bytes[X86_LONGEST_INSTRUCTION];
	struct instruction at;
	uint64_t ip = thread->ip;

	for (int step = 0;; step++) {
		if (step == MOST_STEPS || log >= thread->log || !read_instruction(ip, bytes, &at) ||
		    at.kind > KIND_RETURN)
			return false;
		uint8_t *end = log + logged_by(thread->process, &at);
		if (end == thread->log)
			break;
		if (at.kind >= KIND_INDIRECT_JUMP)
			ip = log_entry_value(load_u64(end - LOG_ENTRY_SIZE));
		else if (at.kind >= KIND_JUMP || (is_direct_branch(&at) && *log))
			ip = target_of(&at);
		else
			ip = next_ip(&at);
		log = end;
	}
	if (at.kind == KIND_RETURN)
		thread->registers[RSP] -= sizeof(uint64_t) + released_by_return(&at);
	else if (at.kind == KIND_INDIRECT_CALL)
		thread->registers[RSP] += sizeof(uint64_t);
	rewind_log(thread, log);
	thread->ip = ip;
	return true;
}

bool refuse_target(struct runtime_thread *thread)
{
	uint64_t target = thread->target;
	/* This is how a program with a smashed stack usually dies. */
	bool faults_at_branch = !fits_48_bits(target) && !has_code(thread, target);
	if (faults_at_branch) {
		thread->fault.code = SI_KERNEL;
		if (thread->is_traced && undo_last_branch(thread)) {
			pause_tracing(thread);
			return true;
		}
	}
	thread->ip = target;
	if (thread->is_traced && (faults_at_branch || (int64_t)target <= 0)) {
		rewind_log(thread, thread->log - LOG_ENTRY_SIZE);
		end_tracing(thread, EVENT_BAD_TARGET);
	}
	return faults_at_branch;
}
