#include "arch/disassemble.h"

#ifdef HAVE_ZYDIS

#include <Zydis/Zydis.h>

bool can_disassemble(void)
{
	return true;
}

static void start_formatter(ZydisFormatter *formatter)
{
	static const ZydisFormatterProperty paddings[] = {
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING,
		ZYDIS_FORMATTER_PROP_IMM_PADDING,
	};

	ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
	for (size_t i = 0; i < COUNT_OF(paddings); i++)
		ZydisFormatterSetProperty(formatter, paddings[i], ZYDIS_PADDING_DISABLED);
}

void disassemble(const uint8_t *code, size_t size, enum code_mode mode, uint64_t address,
		 struct text *text)
{
	static const struct {
		ZydisMachineMode machine;
		ZydisStackWidth stack;
	} modes[] = {
		[CODE_MODE_64] = { ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64 },
		[CODE_MODE_32] = { ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32 },
		[CODE_MODE_16] = { ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16 },
	};
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	char words[256];

	ZydisDecoderInit(&decoder, modes[mode].machine, modes[mode].stack);
	start_formatter(&formatter);
	bool known = ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &instruction,
							 operands)) &&
		     ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
			     &formatter, &instruction, operands, instruction.operand_count_visible,
			     words, sizeof(words), address, NULL));
	text_string(text, known ? words : "(bad)");
}

#else

bool can_disassemble(void)
{
	return false;
}

void disassemble(const uint8_t *code, size_t size, enum code_mode mode, uint64_t address,
		 struct text *text)
{
	(void)code;
	(void)size;
	(void)mode;
	(void)address;
	text_string(text, "(bad)");
}

#endif
