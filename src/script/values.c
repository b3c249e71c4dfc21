#include "script/values.h"

#include "arch/instruction_set.h"
#include "base/prefix.h"
#include "perfdata/data_source.h"

/* A run of registers with one name: PREFIX alone, or PREFIX and a number. */
struct register_run {
	const char *prefix;
	uint8_t first_bit, last_bit;
	uint8_t first_number, bits_each; /* both 0 if there is no number */
};

static const struct register_run x86_registers[] = {
	{ .prefix = "AX", .first_bit = 0, .last_bit = 0 },
	{ .prefix = "BX", .first_bit = 1, .last_bit = 1 },
	{ .prefix = "CX", .first_bit = 2, .last_bit = 2 },
	{ .prefix = "DX", .first_bit = 3, .last_bit = 3 },
	{ .prefix = "SI", .first_bit = 4, .last_bit = 4 },
	{ .prefix = "DI", .first_bit = 5, .last_bit = 5 },
	{ .prefix = "BP", .first_bit = 6, .last_bit = 6 },
	{ .prefix = "SP", .first_bit = 7, .last_bit = 7 },
	{ .prefix = "IP", .first_bit = 8, .last_bit = 8 },
	{ .prefix = "FLAGS", .first_bit = 9, .last_bit = 9 },
	{ .prefix = "CS", .first_bit = 10, .last_bit = 10 },
	{ .prefix = "SS", .first_bit = 11, .last_bit = 11 },
	{ .prefix = "DS", .first_bit = 12, .last_bit = 12 },
	{ .prefix = "ES", .first_bit = 13, .last_bit = 13 },
	{ .prefix = "FS", .first_bit = 14, .last_bit = 14 },
	{ .prefix = "GS", .first_bit = 15, .last_bit = 15 },
	{ "R", 16, 23, 8, 1 },
	{ "XMM", 32, 63, 0, 2 },
	{ 0 },
};

static const struct register_run arm64_registers[] = {
	{ "x", 0, 29, 0, 1 },
	{ .prefix = "lr", .first_bit = 30, .last_bit = 30 },
	{ .prefix = "sp", .first_bit = 31, .last_bit = 31 },
	{ .prefix = "pc", .first_bit = 32, .last_bit = 32 },
	{ .prefix = "vg", .first_bit = 46, .last_bit = 46 },
	{ 0 },
};

static const struct register_run arm_registers[] = {
	{ "r", 0, 10, 0, 1 },
	{ .prefix = "fp", .first_bit = 11, .last_bit = 11 },
	{ .prefix = "ip", .first_bit = 12, .last_bit = 12 },
	{ .prefix = "sp", .first_bit = 13, .last_bit = 13 },
	{ .prefix = "lr", .first_bit = 14, .last_bit = 14 },
	{ .prefix = "pc", .first_bit = 15, .last_bit = 15 },
	{ 0 },
};

static const struct register_run *registers_of(const char *arch)
{
	enum instruction_set isa = *arch ? isa_of_name(arch) : ISA_X86_64;

	if (isa == ISA_UNKNOWN)
		return has_prefix(arch, "arm") ? arm_registers : NULL;
	return isa == ISA_ARM64 ? arm64_registers : x86_registers;
}

void script_register_name(const char *arch, unsigned bit, struct text *text)
{
	const struct register_run *run = registers_of(arch);
	while (run && run->prefix && (bit < run->first_bit || bit > run->last_bit))
		run++;
	if (!run || !run->prefix) {
		text_string(text, "unknown");
		return;
	}
	text_string(text, run->prefix);
	if (run->bits_each)
		text_unsigned(text, run->first_number + (bit - run->first_bit) / run->bits_each, 0);
}

void script_registers(const struct perf_registers *registers, const char *arch, struct text *text)
{
	if (!registers->values)
		return;
	text_string(text, " ABI:");
	text_unsigned(text, registers->abi, 0);
	text_char(text, ' ');
	script_register_values(registers, arch, text);
}

void script_register_values(const struct perf_registers *registers, const char *arch,
			    struct text *text)
{
	const uint64_t *value = registers->values;
	for (uint64_t mask = value ? registers->mask : 0; mask; mask &= mask - 1) {
		size_t start = text->size;
		script_register_name(arch, __builtin_ctzll(mask), text);
		text_pad(text, start, 5);
		text_string(text, ":0x");
		text_hex(text, *value++, 0);
		text_char(text, ' ');
	}
}

/* Adds to the list that began at @start. */
static void print_choice(const char *name, size_t start, struct text *text)
{
	if (text->size > start)
		text_string(text, " or ");
	text_string(text, name);
}

static void print_choices(unsigned bits, const char *const *names, struct text *text)
{
	for (size_t start = text->size; bits; bits &= bits - 1)
		print_choice(names[__builtin_ctz(bits)], start, text);
}

static void print_outcome(unsigned bits, size_t start, struct text *text)
{
	text_string(text, text->size == start ? "N/A" : "");
	text_string(text, bits & SOURCE_HIT ? " hit" : "");
	text_string(text, bits & SOURCE_MISS ? " miss" : "");
}

static const char *const level_places[] = {
	"N/A",
	"",
	"",
	"L1",
	"LFB/MAB",
	"L2",
	"L3",
	"Local RAM",
	"Remote RAM (1 hop)",
	"Remote RAM (2 hops)",
	"Remote Cache (1 hop)",
	"Remote Cache (2 hops)",
	"I/O",
	"Uncached",
};
static const char *const level_numbers[16] = {
	"",   "L1",  "L2",  "L3",	 "L4",	    "L5",  "L6",   "L7",
	"L8", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM", "N/A",
};
static const char *const hop_distances[8] = {
	"", "core, same node ", "node, same socket ", "socket, same board ", "board ", "", "", "",
};

static void print_distance(union data_source source, struct text *text)
{
	text_string(text, source.remote ? "Remote " : "");
	text_string(text, hop_distances[source.hops]);
}

/* By the bits and by the number. */
static void print_levels(union data_source source, struct text *text)
{
	size_t start = text->size;
	print_distance(source, text);
	size_t list = text->size;
	if (!source.hops)
		print_choices(source.level & ~(SOURCE_HIT | SOURCE_MISS), level_places, text);
	if (source.level_number)
		print_choice(level_numbers[source.level_number], list, text);
	print_outcome(source.level, start, text);
}

/* By the number, or else by the bits. */
static void print_one_level(union data_source source, struct text *text)
{
	static const char *const renamed[16] = {
		[5] = "L2 MHB", "Memory-side Cache", "Unknown level 7", "Uncached"
	};
	unsigned number = source.level_number;
	unsigned bits = source.level & ~(SOURCE_UNKNOWN | SOURCE_HIT | SOURCE_MISS);

	if (number && number != LEVEL_NUMBER_UNKNOWN) {
		print_distance(source, text);
		text_string(text, renamed[number] ? renamed[number] : level_numbers[number]);
	} else if (bits) {
		print_choices(bits, level_places, text);
	} else {
		text_string(text, "N/A");
		return;
	}
	text_string(text, source.level & SOURCE_HIT    ? " hit"
			  : source.level & SOURCE_MISS ? " miss"
						       : " ");
}

static void print_data_source_words(union data_source source, perf_changes changes,
				    struct text *text)
{
	static const char *const operations[] = { "N/A", "LOAD", "STORE", "PFETCH", "EXEC", "No" };
	static const char *const snoops[] = { "N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer" };
	static const char *const tlbs[] = { "N/A", "", "", "L1", "L2", "Walker", "Fault" };
	static const char *const locks[] = { "No", "N/A", "Yes", "N/A" };
	static const char *const blocks[] = { " N/A", " Data", " Addr", " Data Addr" };

	text_string(text, "|OP ");
	text_string(text, operations[__builtin_ctz(source.operation | 1U << 5)]);
	text_string(text, "|LVL ");
	(changes & CHANGE_LEVEL_NUMBER ? print_one_level : print_levels)(source, text);

	text_string(text, "|SNP ");
	unsigned snoop = source.snoop | source.more_snoop << 5;
	print_choices(snoop ? snoop : 1, snoops, text);

	text_string(text, "|TLB ");
	size_t start = text->size;
	print_choices(source.tlb & ~(SOURCE_HIT | SOURCE_MISS), tlbs, text);
	print_outcome(source.tlb, start, text);

	text_string(text, "|LCK ");
	text_string(text, locks[source.lock]);
	text_string(text, "|BLK ");
	text_string(text, blocks[source.blocked & 1 ? 0 : source.blocked >> 1]);
}

void script_data_source(uint64_t source, perf_changes changes, size_t *width, struct text *text)
{
	enum { PERF_CUTS_AT = 99 };
	size_t start = text->size;
	text_hex(text, source, 16);
	text_char(text, ' ');
	print_data_source_words((union data_source){ .value = source }, changes, text);

	text->size = min_u64(text->size, start + PERF_CUTS_AT);
	*width = max_u64(*width, text->size - start);
	text_pad(text, start, -(int)*width);
}

void script_data_source_words(uint64_t source, struct text *text)
{
	print_data_source_words((union data_source){ .value = source }, 0, text);
}

void script_page_size(uint64_t size, struct text *text)
{
	if (!size) {
		text_string(text, " N/A");
		return;
	}
	const char *unit = "BKMG";
	/* perf keeps the number above 1, so a gigabyte is 1024M. */
	for (; size >= 2048 && unit[1]; size /= 1024)
		unit++;
	text_char(text, ' ');
	text_unsigned(text, size, 0);
	text_char(text, *unit);
}
