#include "flow/block.h"

#include "arch/x86/decode.h"

uint16_t branch_flags_of(uint8_t class)
{
	static const uint16_t flags[] = {
		[INSN_PLAIN] = 0,
		[INSN_CONDITIONAL] = BRANCH_TAKEN | BRANCH_CONDITIONAL,
		[INSN_JUMP] = BRANCH_TAKEN,
		[INSN_CALL] = BRANCH_TAKEN | BRANCH_CALL,
		[INSN_INDIRECT_JUMP] = BRANCH_TAKEN,
		[INSN_INDIRECT_CALL] = BRANCH_TAKEN | BRANCH_CALL,
		[INSN_RETURN] = BRANCH_TAKEN | BRANCH_RETURN,
		[INSN_FAR_JUMP] = BRANCH_TAKEN,
		[INSN_FAR_CALL] = BRANCH_TAKEN | BRANCH_CALL,
		[INSN_FAR_RETURN] = BRANCH_TAKEN | BRANCH_RETURN,
		[INSN_INTERRUPT] = BRANCH_TAKEN | BRANCH_CALL | BRANCH_INTERRUPT,
		[INSN_INTERRUPT_RETURN] = BRANCH_TAKEN | BRANCH_RETURN | BRANCH_INTERRUPT,
		[INSN_SYSCALL] = BRANCH_TAKEN | BRANCH_CALL | BRANCH_SYSCALL,
		[INSN_SYSRET] = BRANCH_TAKEN | BRANCH_RETURN | BRANCH_SYSCALL,
		[INSN_VM_ENTRY] = BRANCH_TAKEN | BRANCH_CALL | BRANCH_VM_ENTRY,
	};
	return flags[class];
}

const uint8_t *block_code(const struct block *block)
{
	size_t size;
	return mapping_code(block->mapping, block->ip, &size);
}

void block_lengths(const struct block *block, uint8_t lengths[UINT8_MAX])
{
	const uint8_t *code = block_code(block);

	for (size_t i = 0, at = 0; i < block->instructions; at += lengths[i++]) {
		struct insn instruction = { 0 };
		x86_decode(code + at, block->size - at, block->mode, &instruction);
		lengths[i] = instruction.length;
	}
}
