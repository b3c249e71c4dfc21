/* libdw runs a function's instructions from their start for each question. So each answer is kept,
 * in a form that needs no libdw, and equal ones are kept once. */
#include "image/frame_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>

#include "image/internal.h"

enum { MOST_OPERATIONS = 128, X86_64_REGISTERS = 17, X86_64_SP = 7, AARCH64_SP = 31 };

struct frame_rules {
	Dwarf_CFI *eh_frame;
	bool sought_debug_frame;
	Dwarf *dwarf;		 /* only if it has a .debug_frame */
	struct table by_offset;	 /* `no_rule` where there is none */
	struct table by_content; /* by hash and size */
	struct arena arena;
	uint64_t draft[(sizeof(struct frame_rule) +
			MOST_OPERATIONS * sizeof(struct rule_operation)) /
		       8];
};

static const struct frame_rule no_rule;

void frame_rules_destroy(struct frame_rules *rules)
{
	if (!rules)
		return;
	if (rules->eh_frame)
		dwarf_cfi_end(rules->eh_frame);
	dwarf_end(rules->dwarf);
	table_free(&rules->by_offset);
	table_free(&rules->by_content);
	arena_free(&rules->arena);
	free(rules);
}

static bool has_debug_frame(const struct binary *binary)
{
	return binary->elf && (binary_section_named(binary, ".debug_frame").handle ||
			       binary_section_named(binary, ".zdebug_frame").handle);
}

/* Opening it unpacks all debug information, so that waits until .eh_frame lacks an address. */
static Dwarf_CFI *debug_frame(struct image *image, struct frame_rules *rules)
{
	if (!rules->sought_debug_frame) {
		const struct binary *file =
			has_debug_frame(&image->code) ? &image->code : find_debug_file(image);
		if (has_debug_frame(file))
			rules->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	}
	rules->sought_debug_frame = true;
	return rules->dwarf ? dwarf_getcfi(rules->dwarf) : NULL;
}

/* False if @rule has no room for it. */
static bool add_expression(struct frame_rule *rule, const Dwarf_Op *operations, size_t count,
			   struct value_rule *value)
{
	if (count > MOST_OPERATIONS - rule->operation_count)
		return false;
	value->first_operation = rule->operation_count;
	value->operation_count = count;
	for (size_t i = 0; i < count; i++)
		rule->operations[rule->operation_count++] =
			(struct rule_operation){ .code = operations[i].atom,
						 .first = operations[i].number,
						 .second = operations[i].number2 };
	return true;
}

static bool read_cfa(Dwarf_Frame *frame, struct frame_rule *rule)
{
	Dwarf_Op *operations;
	size_t count;
	if (dwarf_frame_cfa(frame, &operations, &count) || !count)
		return false;

	if (count == 1 && operations->atom == DW_OP_bregx && operations->number < RULED_REGISTERS) {
		rule->cfa = (struct value_rule){ .kind = RULE_REGISTER,
						 .base = operations->number,
						 .offset = operations->number2 };
		return true;
	}
	rule->cfa.kind = RULE_EXPRESSION;
	return add_expression(rule, operations, count, &rule->cfa);
}

static bool read_register(Dwarf_Frame *frame, unsigned machine, unsigned number,
			  struct frame_rule *rule)
{
	Dwarf_Op room[3], *operations;
	size_t count;
	if (dwarf_frame_register(frame, (int)number, room, &operations, &count))
		return false;
	/* libdw also calls a register undefined that nothing mentions, even x86's rbx, which calls
	 * preserve. So only that of the return address is believed. */
	if (!count) {
		rule->is_outermost |= operations && number == rule->return_register;
		return true;
	}
	/* That is the stack pointer's usual rule, and goes without saying. */
	bool is_cfa = count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
		      operations[1].atom == DW_OP_stack_value;
	if (is_cfa && number == (machine == EM_X86_64 ? X86_64_SP : AARCH64_SP))
		return true;

	struct value_rule *value = &rule->registers[rule->count++];
	value->target = number;
	if (count == 1 && operations->atom == DW_OP_regx && operations->number < RULED_REGISTERS) {
		value->kind = RULE_REGISTER;
		value->base = operations->number;
		return true;
	}
	if (operations->atom == DW_OP_call_frame_cfa &&
	    (count == 1 || (count == 2 && operations[1].atom == DW_OP_plus_uconst))) {
		value->kind = RULE_SAVED_NEAR_CFA;
		value->offset = count == 2 ? operations[1].number : 0;
		return true;
	}
	bool is_value = operations[count - 1].atom == DW_OP_stack_value;
	value->kind = is_value ? RULE_EXPRESSION : RULE_SAVED_AT_EXPRESSION;
	return add_expression(rule, operations, count - is_value, value);
}

/* @rule is all zero, and has room for MOST_OPERATIONS. */
static bool read_rule(struct image *image, uint64_t address, struct frame_rule *rule)
{
	struct frame_rules *rules = image->frame_rules;
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (dwarf_cfi_addrframe(rules->eh_frame, address, &frame) &&
	    dwarf_cfi_addrframe(debug_frame(image, rules), address, &frame))
		return false;

	int registers = image->code.machine == EM_X86_64 ? X86_64_REGISTERS : RULED_REGISTERS;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
	if (return_register < 0 || return_register >= registers)
		return false;
	rule->return_register = return_register;
	for (int number = 0; number < registers; number++)
		if (!read_register(frame, image->code.machine, number, rule))
			return false;
	return read_cfa(frame, rule) || rule->is_outermost;
}

/* NULL when out of memory. */
static const struct frame_rule *keep_once(struct frame_rules *rules, const struct frame_rule *rule)
{
	size_t size = sizeof(*rule) + rule->operation_count * sizeof(*rule->operations);
	uint64_t hash = hash_pair(hash_bytes(rule, offsetof(struct frame_rule, registers) +
							   rule->count * sizeof(*rule->registers)),
				  hash_bytes(rule->operations, size - sizeof(*rule)));
	const void *known = table_pointer(&rules->by_content, hash, size);
	if (known && !memcmp(known, (const void *)rule, size))
		return known;

	void *copy = arena_copy(&rules->arena, rule, size);
	struct table_entry *entry = copy ? table_insert(&rules->by_content, hash, size) : NULL;
	return entry ? entry->pointer = copy : NULL;
}

/* The same. */
static const struct frame_rule *find_rule(struct image *image, uint64_t offset, uint64_t address)
{
	errno = 0;
	if (!image->frame_rules) {
		if (!(image->frame_rules = calloc(1, sizeof(*image->frame_rules))))
			return NULL;
		image->frame_rules->eh_frame = dwarf_getcfi_elf(image->code.elf);
	}
	struct frame_rules *rules = image->frame_rules;
	const struct frame_rule *found = table_pointer(&rules->by_offset, offset, 0);
	if (found)
		return found;

	struct frame_rule *rule = memset(rules->draft, 0, sizeof(*rule));
	if (read_rule(image, address, rule))
		found = keep_once(rules, rule);
	else if (errno != ENOMEM)
		found = &no_rule;
	struct table_entry *entry = found ? table_insert(&rules->by_offset, offset, 0) : NULL;
	return entry ? entry->pointer = (void *)found : NULL;
}

const struct frame_rule *image_frame_rule(struct image *image, uint64_t offset)
{
	uint64_t address;
	if (!binary_address_of(image_binary(image), offset, &address))
		return NULL;

	pthread_mutex_lock(&image->lock);
	const struct frame_rule *rule = find_rule(image, offset, address);
	pthread_mutex_unlock(&image->lock);
	if (!rule)
		image->set->out_of_memory = true;
	return rule == &no_rule ? NULL : rule;
}

bool image_is_start_code(struct image *image, uint64_t offset)
{
	enum { LONGEST = 128 }; /* that of glibc's dynamic linker has 72 bytes */
	const struct binary *binary = image_binary(image);
	uint64_t start;

	/* An old linker gives a library the start of its text for an entry point. */
	if (!binary->entry || !binary_offset_of(binary, binary->entry, &start) ||
	    offset - start >= LONGEST)
		return false;
	return binary->is_program ? !image_has_symbol_within(image, start, offset + 1)
				  : !strncmp(image_describe(image)->short_name, "ld-", 3);
}
