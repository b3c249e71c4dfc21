/* The tables behind decode.c: what follows each opcode. */
#ifndef ARCH_X86_OPCODES_H
#define ARCH_X86_OPCODES_H

#include "arch/x86/decode.h"

/* The FORM_ bits, and above them an enum insn_class. */
typedef uint16_t opcode_form;

enum {
	FORM_IMMEDIATE = 0x07, /* its size in bytes, given 32-bit operands */
	FORM_WORD = 0x08,      /* the immediate is two bytes shorter with 16-bit operands */
	FORM_MODRM = 0x10,
	FORM_NOT_64 = 0x20,    /* no opcode in 64-bit mode */
	FORM_IRREGULAR = 0x40, /* the table does not tell the form */
	FORM_PREFIX = FORM_IRREGULAR | 1,
	FORM_INVALID = FORM_IRREGULAR | 2,
	FORM_CLASS_SHIFT = 8,
};

#define FORM_CLASS(class) ((class) << FORM_CLASS_SHIFT)

/* Where the opcodes that follow 0F start in x86_forms. */
enum { X86_ESCAPED = 256 };

extern const opcode_form x86_forms[2 * 256] __attribute__((visibility("hidden")));
/* A ModRM byte with the SIB byte and displacement that it calls for. Not for 16-bit addresses. */
extern const uint8_t x86_modrm_lengths[256] __attribute__((visibility("hidden")));

#endif
