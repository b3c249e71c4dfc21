/* The fields of `script` that show machine code. */
#ifndef SCRIPT_CODE_H
#define SCRIPT_CODE_H

#include "script/place.h"

struct machine_code {
	const uint8_t *bytes;
	struct insn decoded; /* its length is 0 if the code is not known */
	enum code_mode mode;
};

/* The sample's instruction: the one that the trace gave, or else the one at its address. */
struct machine_code line_instruction(const struct script_line *line);
/* The one at @location, where no trace says which mode it is in. */
struct machine_code location_instruction(const struct script_format *format,
					 const struct resolved_addr *location);

/* With the target of a direct branch as a symbol. */
void print_disassembly(const struct script_line *line, const struct machine_code *code,
		       uint64_t address);
/* FIELDS_OF_INSTRUCTION and FIELDS_OF_LISTING. */
void print_code_fields(const struct script_line *line);

#endif
