#include "emulate/plugin/blocks.h"

#include "arch/x86/decode.h"

/* Whether it is a string instruction with a rep prefix. These have no operand bytes. */
static bool repeats(const uint8_t *code, size_t size)
{
	static const char other_prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67";
	bool has_rep = false;
	for (size_t i = 0; i + 1 < size; i++) {
		bool is_rep = code[i] == 0xf2 || code[i] == 0xf3, is_rex = code[i] >> 4 == 4;
		if (!is_rep && !is_rex &&
		    !memchr(other_prefixes, code[i], sizeof(other_prefixes) - 1))
			return false;
		has_rep |= is_rep;
	}
	uint8_t opcode = code[size - 1];
	return has_rep &&
	       ((opcode >= 0xa4 && opcode <= 0xaf) || (opcode >= 0x6c && opcode <= 0x6f));
}

static enum block_kind kind_of(const struct insn *last, const uint8_t *code)
{
	switch (last->class) {
	case INSN_PLAIN:
		return repeats(code, last->length) ? BLOCK_REPEAT : BLOCK_PLAIN;
	case INSN_CONDITIONAL:
		return BLOCK_CONDITIONAL;
	case INSN_JUMP:
		return BLOCK_JUMP;
	case INSN_CALL:
		/* A call to the next instruction only fetches the IP: PT keeps no return for it. */
		return last->displacement ? BLOCK_CALL : BLOCK_JUMP;
	case INSN_INDIRECT_CALL:
		return BLOCK_INDIRECT_CALL;
	case INSN_RETURN:
		return BLOCK_RETURN;
	case INSN_INTERRUPT:
	case INSN_SYSCALL:
		return BLOCK_KERNEL_ENTRY;
	default:
		return BLOCK_INDIRECT_JUMP;
	}
}

/* Describes the first @count instructions. False if the last is not whole: QEMU lists the start of
 * one that is invalid, and 7.2 also of one that crosses a page and so is left to the next block. */
static bool describe_first(const struct qemu_block *translation, size_t count, const uint8_t *code,
			   enum code_mode mode, struct guest_block *block)
{
	const struct qemu_instruction *last = qemu_plugin_tb_get_insn(translation, count - 1);
	uint64_t address = qemu_plugin_insn_vaddr(last);
	size_t size = qemu_plugin_insn_size(last);
	block->target = address + size;
	block->size = address + size - block->start;
	block->instructions = count;
	block->last_size = size;
	block->kind = BLOCK_PLAIN;

	struct insn decoded;
	code += address - block->start;
	if (!x86_decode(code, size, mode, &decoded))
		return false;
	block->kind = kind_of(&decoded, code);
	if (insn_is_direct(decoded.class))
		block->target += decoded.displacement;
	if (mode != CODE_MODE_64)
		block->target = (uint32_t)block->target;
	return true;
}

struct guest_block describe_block(const struct qemu_block *translation, const uint8_t *code,
				  enum code_mode mode)
{
	size_t count = qemu_plugin_tb_n_insns(translation);
	struct guest_block block = {
		.start = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(translation, 0)),
	};
	if (!describe_first(translation, count, code, mode, &block) && count > 1)
		describe_first(translation, count - 1, code, mode, &block);
	return block;
}
