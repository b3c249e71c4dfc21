#include "arch/arm64/disassemble.h"
#include "arch/disassemble.h"
#include "base/hexdump.h"
#include "profile/annotation/steps.h"

static void note_missing_code(struct annotation *annotation)
{
	struct image *image = annotation->function->image;
	const char *problem = image ? image_problem(image) : NULL;

	text_printf(
		&annotation->notes,
		"only addresses can be shown where the code is missing or is not x86 or aarch64%s%s\n",
		problem ? ": " : "", problem ? problem : "");
}

bool annotation_disassemble(struct annotation *annotation)
{
	AUTO_TEXT struct text text = { 0 };
	bool has_arm64 = false, has_x86 = false, lacks_code = false, fits = true;

	vec_for_each(instruction, &annotation->instructions) {
		has_arm64 |= instruction->code && instruction->isa == ISA_ARM64;
		has_x86 |= instruction->code && instruction->isa != ISA_ARM64;
		lacks_code |= !instruction->code;
	}
	struct arm64_disassembler *arm64 = has_arm64 ? arm64_disassembler_open() : NULL;
	if (has_arm64 && !arm64)
		text_string(&annotation->notes,
			    "to disassemble aarch64 code, install libcapstone-dev "
			    "and build again\n");
	if (has_x86 && !can_disassemble())
		text_string(&annotation->notes,
			    "to disassemble x86 code, install libzydis-dev and build again\n");
	if (lacks_code)
		note_missing_code(annotation);

	vec_for_each(at, &annotation->instructions) {
		text.size = 0;
		if (!at->code) {
			text_char(&text, '?');
		} else if (at->isa == ISA_ARM64) {
			arm64_disassemble(arm64, at->code, at->address, &text);
		} else if (can_disassemble()) {
			disassemble(at->code, at->decoded.length, (enum code_mode)at->isa,
				    at->address, &text);
		} else {
			text_string(&text, ".byte");
			text_hex_bytes(&text, at->code, at->decoded.length, " ");
		}
		fits = fits && (at->text = arena_text(&annotation->texts, &text));
	}
	arm64_disassembler_close(arm64);
	return fits;
}
