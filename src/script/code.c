#include "script/code.h"

#include <inttypes.h>

#include "arch/disassemble.h"
#include "arch/instruction_set.h"
#include "arch/x86/decode.h"
#include "base/escape.h"
#include "base/hexdump.h"

enum {
	LONGEST_STRETCH = 16384 - X86_LONGEST_INSTRUCTION,
	/* How far to look for a branch that the stack has missed. */
	MISSED_BRANCH_REACH = 128,
	INSTRUCTION_WIDTH = 30,
};

static struct machine_code decode(const uint8_t *bytes, size_t size, enum code_mode mode)
{
	struct machine_code code = { .bytes = bytes, .mode = mode };
	if (!bytes || !x86_decode(bytes, size, mode, &code.decoded))
		code.decoded.length = 0;
	return code;
}

/* Only x86 code is shown. A recording that names no architecture is taken for one of x86-64. */
static struct machine_code read_instruction(const struct script_format *format, enum code_mode mode,
					    const struct resolved_addr *location)
{
	enum instruction_set isa = *format->arch ? isa_of_name(format->arch) : ISA_X86_64;
	size_t size = 0;
	const uint8_t *bytes =
		isa == ISA_X86_64 || isa == ISA_X86_32 ? location_code(location, &size) : NULL;

	return decode(bytes, size, isa == ISA_X86_32 ? CODE_MODE_32 : mode);
}

static struct machine_code fetch(const struct script_line *line,
				 const struct resolved_addr *location)
{
	return read_instruction(line->event->format, line->detail->code_mode, location);
}

struct machine_code location_instruction(const struct script_format *format,
					 const struct resolved_addr *location)
{
	return read_instruction(format, CODE_MODE_64, location);
}

struct machine_code line_instruction(const struct script_line *line)
{
	const struct sample_detail *detail = line->detail;
	if (detail->code_size)
		return decode(detail->code, detail->code_size, detail->code_mode);
	struct resolved_addr location = locate_ip(line);
	return fetch(line, &location);
}

void print_disassembly(const struct script_line *line, const struct machine_code *code,
		       uint64_t address)
{
	const struct insn *decoded = &code->decoded;
	struct text *text = line->text;
	size_t start = text->size;

	disassemble(code->bytes, decoded->length, code->mode, address, text);
	if (!insn_is_direct(decoded->class) || text->failed)
		return;

	struct resolved_addr target =
		locate(line, address + decoded->length + decoded->displacement);
	const char *space = memrchr(text->bytes + start, ' ', text->size - start);
	uint64_t distance;
	if (space && location_symbol(line, &target, &distance)) {
		text->size = space + 1 - text->bytes;
		print_symbol(line, &target, true);
	}
}

static void print_bytes(const struct machine_code *code, struct text *text)
{
	text_string(text, "insn:");
	text_hex_bytes(text, code->bytes, code->decoded.length, " ");
}

/* The code that a branch stack went through. */
struct code_listing {
	const struct script_line *line;
	const char *symbol; /* that the last label was for */
	uint64_t cycles;
};

static void print_label(struct code_listing *listing, const struct resolved_addr *location)
{
	const struct script_line *line = listing->line;
	uint64_t distance;
	const char *symbol = location_symbol(line, location, &distance);
	if (!symbol || symbol == listing->symbol)
		return;

	listing->symbol = symbol;
	text_char(line->text, '\t');
	text_name(line->text, symbol, 0);
	if (distance)
		text_printf(line->text, "+%" PRIu64, distance);
	text_char(line->text, ':');
	print_source(line, location, "\t");
	text_char(line->text, '\n');
}

static struct machine_code start_row(const struct script_line *line,
				     const struct resolved_addr *location, int width)
{
	struct machine_code code = fetch(line, location);
	struct text *text = line->text;

	text_printf(text, "\t%016" PRIx64 "\t", location->address);
	size_t start = text->size;
	if (!code.decoded.length) {
		text_string(text, "<bad>");
	} else if (line_shows(line, FIELD_BRSTACKDISASM)) {
		print_disassembly(line, &code, location->address);
	} else {
		print_bytes(&code, text);
		text_char(text, ' ');
	}
	text_pad(text, start, -width);
	return code;
}

static struct insn print_row(const struct script_line *line, const struct resolved_addr *location)
{
	struct machine_code code = start_row(line, location, 0);

	if (line_shows(line, FIELD_BRSTACKINSNLEN))
		text_printf(line->text, "\tilen: %u", code.decoded.length);
	text_char(line->text, '\n');
	print_source_code(line, location);
	return code.decoded;
}

/* @instructions led up to the branch, or 0 if that is not known. */
static void print_branch_row(struct code_listing *listing, const struct resolved_addr *location,
			     const struct perf_branch *branch, unsigned instructions)
{
	struct text *text = listing->line->text;

	print_label(listing, location);
	struct machine_code code = start_row(listing->line, location, INSTRUCTION_WIDTH);
	text_char(text, '\t');
	if (line_shows(listing->line, FIELD_BRSTACKINSNLEN))
		text_printf(text, "ilen: %u\t", code.decoded.length);
	if (line_has_change(listing->line, CHANGE_BRANCH_LISTING) &&
	    line_shows(listing->line, FIELD_SRCLINE)) {
		print_source(listing->line, location, " srcline: ");
		text_char(text, '\t');
	}
	text_printf(text, "#%s%s%s%s", branch->predicted ? " PRED" : "",
		    branch->mispredicted ? " MISPRED" : "", branch->in_transaction ? " INTX" : "",
		    branch->aborted ? " ABORT" : "");

	unsigned cycles = branch->cycles;
	listing->cycles += cycles;
	if (cycles)
		text_printf(text, " %u cycles [%" PRIu64 "]", cycles, listing->cycles);
	if (cycles && instructions)
		text_printf(text, " %.2f IPC", (double)((float)instructions / (float)cycles));
	text_char(text, '\n');
	print_source_code(listing->line, location);
}

static bool crosses_sides(const struct script_line *line, uint64_t start, uint64_t end)
{
	const struct script_format *format = line->event->format;
	return start && end && script_mode_of(format, start) != script_mode_of(format, end);
}

/* False if the code from @start to @end cannot be listed. */
static bool find_stretch(const struct script_line *line, uint64_t start, uint64_t end,
			 struct resolved_addr *out)
{
	*out = locate_in_mode(line, start, script_mode_of(line->event->format, start));
	return start && end && !crosses_sides(line, start, end) && end - start <= LONGEST_STRETCH &&
	       fetch(line, out).bytes;
}

static void advance(struct resolved_addr *location, unsigned length)
{
	location->address += length;
	location->offset += length;
}

static void print_stretch(struct code_listing *listing, uint64_t start,
			  const struct perf_branch *branch)
{
	struct resolved_addr at;
	if (!find_stretch(listing->line, start, branch->from, &at))
		return;

	for (unsigned count = 1; at.address < branch->from + X86_LONGEST_INSTRUCTION; count++) {
		if (at.address == branch->from) {
			print_branch_row(listing, &at, branch, count);
			return;
		}
		print_label(listing, &at);
		unsigned length = print_row(listing->line, &at).length;
		if (!length)
			break;
		advance(&at, length);
	}
	text_string(listing->line->text, "\tmismatch of LBR data and executable\n");
}

static bool must_be_in_stack(const struct script_line *line, enum insn_class class)
{
	bool may_fall_through =
		class == INSN_CONDITIONAL && line_has_change(line, CHANGE_BRANCH_LISTING);
	return class != INSN_PLAIN && !may_fall_through;
}

/* From the newest branch to the sample. */
static void print_last_stretch(struct code_listing *listing, uint64_t start)
{
	const struct script_line *line = listing->line;
	uint64_t ip = line->sample->ip, end = ip < start ? start + MISSED_BRANCH_REACH : ip;
	struct resolved_addr at;
	bool found = find_stretch(line, start, end, &at);

	print_label(listing, &at);
	if (!found) {
		if (find_stretch(line, ip, ip, &at))
			print_row(line, &at);
		return;
	}
	while (at.address - start <= end - start) {
		struct insn instruction = print_row(line, &at);
		if (!instruction.length)
			return;
		if (at.address != ip && must_be_in_stack(line, instruction.class)) {
			text_string(line->text, "\t... not reaching sample ...\n");
			return;
		}
		advance(&at, instruction.length);
	}
}

static void print_listing(const struct script_line *line)
{
	const struct perf_branch *newest = line->sample->branches;
	uint64_t most_blocks = line->event->format->style.max_blocks;
	size_t older =
		min_u64(line->sample->branch_count - 1, most_blocks ? most_blocks : SIZE_MAX);
	struct code_listing listing = { .line = line };
	struct resolved_addr oldest;

	text_char(line->text, '\n');
	if (find_stretch(line, newest[older].from, newest[older].from, &oldest))
		print_branch_row(&listing, &oldest, &newest[older], 0);
	while (older) {
		uint64_t start = newest[older--].to;
		/* A stack of user branches has the return from the kernel, but not the entry. */
		if (older && crosses_sides(line, start, newest[older].from))
			older--;
		print_stretch(&listing, start, &newest[older]);
	}
	if (newest->from != line->sample->ip && !newest->aborted)
		print_last_stretch(&listing, newest->to);
}

void print_code_fields(const struct script_line *line)
{
	if (line_shows(line, FIELDS_OF_INSTRUCTION)) {
		struct machine_code code = line_instruction(line);
		if (line_shows(line, FIELD_INSNLEN)) {
			text_string(line->text, " ilen: ");
			text_unsigned(line->text, code.decoded.length, 0);
		}
		if (line_shows(line, FIELD_INSN) && code.decoded.length) {
			text_char(line->text, ' ');
			print_bytes(&code, line->text);
		}
		if (line_shows(line, FIELD_DISASM) && code.decoded.length && line->sample->ip) {
			text_string(line->text, "\t\t");
			print_disassembly(line, &code, line->sample->ip);
		}
	}
	if (line_shows(line, FIELDS_OF_LISTING) && line->sample->branch_count)
		print_listing(line);
}
