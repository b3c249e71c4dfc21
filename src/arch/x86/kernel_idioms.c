#include "arch/x86/kernel_idioms.h"

#include "arch/x86/decode.h"
#include "arch/x86/starts_with.h"

#define INT3 "\xcc"
#define UD2 "\x0f\x0b"
#define PAUSE "\xf3\x90"
#define LFENCE "\x0f\xae\xe8"
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define HLT "\xf4"
#define MWAIT "\x0f\x01\xc9"
#define MWAITX "\x0f\x01\xfb"
#define LONG_NOP "\x0f\x1f\x44\x00\x00"
#define LONG_CLEAR_EAX "\x2e\x2e\x2e\x31\xc0"
#define SHIFT_PER_CPU "\x65\x48\xc1"

bool x86_is_trap(const uint8_t *code, size_t size)
{
	return STARTS_WITH(code, size, INT3) || STARTS_WITH(code, size, UD2) ||
	       STARTS_WITH(code, size, PAUSE) || STARTS_WITH(code, size, LFENCE);
}

bool x86_stands_for_call(const uint8_t *code, size_t size)
{
	return STARTS_WITH(code, size, LONG_NOP) || STARTS_WITH(code, size, LONG_CLEAR_EAX);
}

bool x86_waits(const uint8_t *code, size_t size)
{
	return STARTS_WITH(code, size, HLT) || STARTS_WITH(code, size, MWAIT) ||
	       STARTS_WITH(code, size, MWAITX);
}

size_t x86_thunk_preamble(const uint8_t *code, size_t size)
{
	size_t at = STARTS_WITH(code, size, ENDBR64) ? strlen(ENDBR64) : 0;
	struct insn shift;

	if (STARTS_WITH(code + at, size - at, SHIFT_PER_CPU) &&
	    x86_decode(code + at, size - at, CODE_MODE_64, &shift))
		at += shift.length;
	return at;
}

bool x86_only_jumps(const uint8_t *code, size_t size)
{
	enum { REX_B = 0x41, OP_INDIRECT = 0xff, JUMP_TO_RAX = 0xe0 };
	size_t at = size && code[0] == REX_B;

	return size > at + 2 && code[at] == OP_INDIRECT && (code[at + 1] & ~7) == JUMP_TO_RAX &&
	       STARTS_WITH(code + at + 2, size - at - 2, INT3);
}
