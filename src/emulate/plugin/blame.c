#include "emulate/plugin/blame.h"

#include "arch/x86/decode.h"
#include "base/text.h"
#include "emulate/plugin/guest.h"
#include "emulate/plugin/report.h"

enum { TWO_BYTE_OPCODE = 0x0f, EVEX = 0x62, VEX3 = 0xc4, VEX2 = 0xc5 };

/* The instructions on AVX-512's mask registers have VEX prefixes. */
static bool uses_mask_registers(unsigned map, uint8_t opcode)
{
	if (map == 3)
		return opcode >= 0x30 && opcode <= 0x33;
	return map == 1 &&
	       ((opcode >= 0x41 && opcode <= 0x4b) || (opcode >= 0x90 && opcode <= 0x99));
}

static bool is_avx512(const uint8_t *code)
{
	return code[0] == EVEX || (code[0] == VEX2 && uses_mask_registers(1, code[2])) ||
	       (code[0] == VEX3 && uses_mask_registers(code[1] & 0x1f, code[3]));
}

/* ud0, ud1 and ud2, which is how a compiler writes a trap. */
static bool is_meant_to_fault(const uint8_t *code)
{
	return code[0] == TWO_BYTE_OPCODE &&
	       (code[1] == 0xff || code[1] == 0xb9 || code[1] == 0x0b);
}

/* That is where a signal comes that the program sent to itself, or that it waited for. */
static bool follows_syscall(uint64_t ip)
{
	uint8_t before[2];
	return guest_read(ip - sizeof(before), before, sizeof(before)) &&
	       before[0] == TWO_BYTE_OPCODE && before[1] == 0x05;
}

void blame_illegal_instruction(uint64_t ip, bool is_fatal)
{
	uint8_t code[2 * X86_LONGEST_INSTRUCTION] = { 0 };
	size_t size = 0;
	while (size < X86_LONGEST_INSTRUCTION && guest_read(ip + size, code + size, 1))
		size++;
	const uint8_t *opcode = code + strspn((const char *)code, "\x26\x2e\x36\x3e\x64\x65\x67");
	struct insn decoded;
	if (!x86_decode(code, size, CODE_MODE_64, &decoded) || is_meant_to_fault(opcode) ||
	    (follows_syscall(ip) && !is_avx512(opcode)))
		return;

	AUTO_TEXT struct text text = { 0 };
	text_string(&text, is_fatal ? "died of SIGILL at " : "got SIGILL at ");
	if (is_avx512(opcode)) {
		text_string(&text, "an AVX-512 instruction, which QEMU lacks (-march=native may "
				   "have put it there)");
	} else {
		text_string(&text, "the instruction");
		for (size_t i = 0; i < decoded.length; i++)
			text_printf(&text, " %02x", code[i]);
		text_string(&text, ", which QEMU lacks, though a real processor may have it");
	}
	report_blame(text_terminated(&text));
}
