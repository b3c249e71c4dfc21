/* What the translator has to know of an instruction, beyond its length. It errs on the safe side:
 * an instruction may be said to use r11, or to store, and not do so. */
#ifndef TRANSLATE_RUNTIME_INSTRUCTION_H
#define TRANSLATE_RUNTIME_INSTRUCTION_H

#include "translate/runtime/state.h"

enum instruction_kind {
	KIND_PLAIN,
	KIND_POP_FLAGS,
	KIND_CONDITIONAL,
	KIND_COUNTING, /* loop and jrcxz */
	/* The next instruction is not reached from those below. */
	KIND_JUMP,
	KIND_CALL,
	KIND_INDIRECT_JUMP,
	KIND_INDIRECT_CALL,
	KIND_RETURN,
	KIND_SYSCALL,
	KIND_TRAP,	     /* int3 and the like */
	KIND_FAULT,	     /* ud2 and hlt */
	KIND_INVALID,	     /* an opcode that 64-bit mode lacks */
	KIND_UNTRANSLATABLE, /* for `reason` */
};

struct instruction {
	const uint8_t *bytes;
	uint64_t ip;
	int32_t displacement; /* of a direct branch or a rip-relative operand */
	uint8_t length;
	uint8_t kind;
	uint8_t opcode;
	uint8_t reason;		/* enum leave_reason */
	uint8_t modrm_at;	/* 0 if it has no ModRM byte */
	uint8_t extension;	/* the bits W, R, X and B as in a REX prefix */
	uint8_t third_register; /* of a VEX or EVEX prefix */
	bool uses_r11, may_write_r11;
	bool is_rip_relative, has_fs_prefix, has_address_prefix;
	bool is_plain_lea;
	/* It sets all arithmetic flags and reads none, cannot fault, and leaves r11 alone. */
	bool replaces_flags;
};

enum { REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };
enum { LONGEST_FLAG_REPLACER = 7 };

/* False if the @size bytes at @bytes end before the instruction does. */
bool decode_instruction(const uint8_t *bytes, size_t size, uint64_t ip, struct instruction *out);

/* The same without its shortcut for the usual instructions, which is tested against this. */
bool decode_any_instruction(const uint8_t *bytes, size_t size, uint64_t ip,
			    struct instruction *out);
/* Whether it may change the code that follows it, or is where a change by others has to show. */
bool may_change_code(const struct instruction *instruction);

/* Whether it loads the stack pointer as a switch of coroutines does. */
bool may_switch_stack(const struct instruction *instruction);

static inline uint64_t next_ip(const struct instruction *instruction)
{
	return instruction->ip + instruction->length;
}

/* Of a direct branch or a rip-relative operand. */
static inline uint64_t target_of(const struct instruction *instruction)
{
	return next_ip(instruction) + instruction->displacement;
}

static inline bool is_direct_branch(const struct instruction *instruction)
{
	return instruction->kind >= KIND_CONDITIONAL && instruction->kind <= KIND_CALL;
}

/* A call to the next instruction only fetches its address, and PT does not count it as a call. */
static inline bool is_logged_call(const struct instruction *instruction)
{
	return instruction->kind == KIND_INDIRECT_CALL ||
	       (instruction->kind == KIND_CALL && instruction->displacement);
}

/* What a return takes off the stack besides its target. */
uint16_t released_by_return(const struct instruction *instruction);

#endif
