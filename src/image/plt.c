/* A stub is named by the GOT slot that it jumps through. Counting relocations instead, as perf 6.1
 * does, goes wrong whenever the linker orders them differently from the stubs. perf's names go in a
 * table of their own, for text that has to equal its own. */
#include <limits.h>

#include "base/table.h"
#include "image/elf_symbols.h"

struct stub {
	uint64_t offset, size;
	uint64_t slot; /* the address of its GOT entry */
};

struct relocations {
	Elf_Data *entries;
	size_t count;
	bool has_addends;
};

struct plt_reader {
	struct symbol_table *table;
	const struct binary *code;
	struct elf_symbols imports;
	struct relocations lazy; /* .rela.plt or .rel.plt */
	uint64_t got;		 /* what %ebx holds in 32-bit position-independent code */
	VEC(struct stub) stubs;
	bool has_resolvers;
	struct symbol_table resolvers; /* the exported indirect functions, by address */
	struct table targets;	       /* from a slot to the name of what it will hold */
};

/* Holds a slot's place in `targets` until its relocation is seen. */
static const char no_relocation[] = "?";

static struct relocations relocations_of(const struct binary *code, struct section section)
{
	uint32_t type = section.header.sh_type;
	Elf_Data *data =
		type == SHT_RELA || type == SHT_REL ? elf_getdata(section.handle, NULL) : NULL;
	if (!data)
		return (struct relocations){ 0 };
	size_t size =
		gelf_fsize(code->elf, type == SHT_RELA ? ELF_T_RELA : ELF_T_REL, 1, EV_CURRENT);
	return (struct relocations){ .entries = data,
				     .count = min_u64(data->d_size / size, INT_MAX),
				     .has_addends = type == SHT_RELA };
}

static struct relocations either_relocations(const struct binary *code, const char *with_addends,
					     const char *without)
{
	struct section section = binary_section_named(code, with_addends);
	return relocations_of(code, section.handle ? section : binary_section_named(code, without));
}

/* All zero if there is no such entry. */
static GElf_Rela relocation_at(const struct relocations *relocations, size_t index)
{
	GElf_Rela full = { 0 };
	GElf_Rel brief;
	if (index >= relocations->count)
		return full;
	if (relocations->has_addends)
		gelf_getrela(relocations->entries, index, &full);
	else if (gelf_getrel(relocations->entries, index, &brief))
		full = (GElf_Rela){ .r_offset = brief.r_offset,
				    .r_info = brief.r_info,
				    .r_addend = 0 };
	return full;
}

struct plt_layout {
	uint64_t header_size, stub_size;
};

static struct plt_layout usual_layout(const struct plt_reader *in, const struct section *section)
{
	switch (in->code->machine) {
	case EM_ARM:
		return (struct plt_layout){ .header_size = 20, .stub_size = 12 };
	case EM_AARCH64:
	case EM_RISCV:
		return (struct plt_layout){ .header_size = 32, .stub_size = 16 };
	default:
		return (struct plt_layout){ .header_size = section->header.sh_entsize,
					    .stub_size = section->header.sh_entsize };
	}
}

static void add_stub(struct plt_reader *in, const struct section *section, uint64_t at,
		     uint64_t size, uint64_t slot)
{
	if (!slot)
		return;
	struct stub stub = { .offset = section->header.sh_offset + at, .size = size, .slot = slot };
	struct table_entry *target = table_insert(&in->targets, slot, 0);
	if (target)
		target->pointer = (void *)no_relocation;
	if (!target || !vec_push(&in->stubs, stub))
		in->table->failed = true;
}

static bool skip_opcode(struct span *code, const char *opcode)
{
	size_t size = strlen(opcode);
	return code->left >= size && memcmp(code->at, opcode, size) == 0 && span_bytes(code, size);
}

static bool skip_endbr(struct span *code)
{
	return skip_opcode(code, "\xf3\x0f\x1e\xfa") || skip_opcode(code, "\xf3\x0f\x1e\xfb");
}

/* 0 if the @code that ends at address @end is no stub. */
static uint64_t x86_slot(const struct plt_reader *in, struct span code, uint64_t end)
{
	bool wide = in->code->machine == EM_X86_64;
	skip_endbr(&code);
	/* mov $index, %r11d or %ecx, from mold */
	if (skip_opcode(&code, wide ? "\x41\xbb" : "\xb9"))
		span_u32(&code);
	/* push $index: the lazy half of a stub that starts in .plt.sec */
	if (skip_opcode(&code, "\x68")) {
		size_t index = span_u32(&code) / (wide ? 1 : sizeof(Elf32_Rel));
		return relocation_at(&in->lazy, index).r_offset;
	}
	skip_opcode(&code, "\xf2"); /* bnd */
	/* jmp *slot(%ebx) */
	if (skip_opcode(&code, "\xff\xa3"))
		return (uint32_t)(in->got + span_u32(&code));
	/* jmp *slot(%rip), or jmp *slot */
	if (!skip_opcode(&code, "\xff\x25"))
		return 0;
	uint32_t operand = span_u32(&code);
	return wide ? end - code.left + (int32_t)operand : operand;
}

static void find_x86_stubs(struct plt_reader *in, const struct section *section)
{
	struct span code = binary_section_bytes(in->code, section), first = code;
	bool is_short = strcmp(section->name, ".plt.got") == 0 && !skip_endbr(&first) &&
			section->header.sh_entsize != 16;
	/* A static program has only stubs for resolvers, which never bind lazily. */
	is_short |= !in->imports.count && section->header.sh_addralign == 8;
	size_t size = is_short ? 8 : 16;
	for (uint64_t at = 0; code.left >= size; at += size) {
		uint64_t end = section->header.sh_addr + at + size;
		add_stub(in, section, at, size, x86_slot(in, span_take(&code, size), end));
	}
}

/* The address that "adrp x16, page; ldr x17, [x16, #offset]" loads from, or 0. */
static uint64_t aarch64_slot(const uint8_t *code, uint64_t address)
{
	uint32_t adrp = load_u32(code), ldr = load_u32(code + 4);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;
	return ((address >> 12) + (pages ^ sign) - sign) * 4096 + (ldr >> 10 & 0xfff) * 8;
}

/* Branch protection makes stubs longer, so their size is not known beforehand. */
static void find_aarch64_stubs(struct plt_reader *in, const struct section *section)
{
	static const uint32_t bti_c = 0xd503245f, br_x17 = 0xd61f0220;
	struct span code = binary_section_bytes(in->code, section);
	uint64_t start = 0, slot = 0;
	for (uint64_t at = 0; at + 4 <= code.left; at += 4) {
		uint64_t loaded = at + 8 <= code.left
					  ? aarch64_slot(code.at + at, section->header.sh_addr + at)
					  : 0;
		if (loaded) {
			slot = loaded;
			start = at && load_u32(code.at + at - 4) == bti_c ? at - 4 : at;
		} else if (load_u32(code.at + at) == br_x17) {
			add_stub(in, section, start, at + 4 - start, slot);
			slot = 0;
		}
	}
}

/* For machines whose code we do not read: a header, then a stub for each relocation. */
static void count_stubs(struct plt_reader *in, const struct section *section)
{
	struct plt_layout layout = usual_layout(in, section);
	uint64_t header = layout.header_size, size = layout.stub_size;
	struct span code = binary_section_bytes(in->code, section);
	span_bytes(&code, header);
	for (size_t i = 0; size && i < in->lazy.count && span_bytes(&code, size); i++)
		add_stub(in, section, header + i * size, size,
			 relocation_at(&in->lazy, i).r_offset);
}

static void find_stubs(struct plt_reader *in, const char *section_name)
{
	struct section section = binary_section_named(in->code, section_name);
	if (in->code->machine == EM_X86_64 || in->code->machine == EM_386)
		find_x86_stubs(in, &section);
	else if (in->code->machine == EM_AARCH64)
		find_aarch64_stubs(in, &section);
	else if (strcmp(section_name, ".plt") == 0)
		count_stubs(in, &section);
}

static int compare_start(const void *offset, const void *entry)
{
	return compare_u64(*(const uint64_t *)offset,
			   ((const struct symbol_entry *)entry)->symbol.start);
}

/* "" if no symbol of the settled @table starts at @offset. */
static const char *name_at(const struct symbol_table *table, uint64_t offset)
{
	if (!table->entries.count)
		return "";
	const struct symbol_entry *entry = bsearch(
		&offset, table->entries.items, table->entries.count, sizeof(*entry), compare_start);
	return entry ? entry->name : "";
}

static void gather_resolvers(struct plt_reader *in)
{
	for (size_t i = 1; i < in->imports.count; i++) {
		GElf_Sym symbol;
		const char *name = elf_symbol_at(&in->imports, i, &symbol);
		if (*name && GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
			symbol_table_add(&in->resolvers, symbol.st_value, 1,
					 GELF_ST_BIND(symbol.st_info), name);
	}
	symbol_table_settle(&in->resolvers);
	in->has_resolvers = true;
	if (in->resolvers.failed)
		in->table->failed = true;
}

/* A relocation with no symbol runs a resolver, which bears the name of the function it picks. */
static const char *resolver_name(struct plt_reader *in, const struct relocations *relocations,
				 const GElf_Rela *relocation)
{
	bool prefers_exported = !(in->table->changes & CHANGE_PLT_NAMES);
	if (prefers_exported && !in->has_resolvers)
		gather_resolvers(in);
	uint64_t address = relocation->r_addend, offset;
	if (!relocations->has_addends &&
	    binary_offset_of(in->code, relocation->r_offset, &offset)) {
		struct span file = span_of(in->code->bytes, in->code->size, in->code->swapped);
		span_bytes(&file, offset);
		address = span_u32(&file);
	}
	const char *name = name_at(&in->resolvers, address);
	if (!*name && binary_offset_of(in->code, address, &offset))
		return name_at(in->table, offset);
	return name;
}

static void name_targets(struct plt_reader *in, const struct relocations *relocations)
{
	for (size_t i = 0; i < relocations->count; i++) {
		GElf_Rela relocation = relocation_at(relocations, i);
		struct table_entry *target = table_probe(&in->targets, relocation.r_offset, 0);
		if (!target->pointer)
			continue;
		GElf_Sym symbol;
		size_t index = GELF_R_SYM(relocation.r_info);
		target->pointer = (void *)(index ? elf_symbol_at(&in->imports, index, &symbol)
						 : resolver_name(in, relocations, &relocation));
	}
}

/* A symbol of the file's own at a stub's address wins. One that reaches into a stub, as the
 * sizeless _init does, ends there. */
static void make_room_for_stubs(struct symbol_table *table)
{
	struct symbol_entry *kept = table->entries.items;
	size_t count = 0;
	vec_for_each(entry, &table->entries) {
		struct symbol *previous = count ? &kept[count - 1].symbol : NULL;
		if (previous && previous->start == entry->symbol.start)
			continue;
		if (previous && entry->is_stub)
			previous->end = min_u64(previous->end, entry->symbol.start);
		kept[count++] = *entry;
	}
	table->entries.count = count;
}

static void add_stub_symbol(struct symbol_table *table, uint64_t offset, uint64_t size,
			    const char *name)
{
	symbol_table_add(table, offset, size, STB_GLOBAL, name);
	if (!table->failed)
		vec_last(&table->entries)->is_stub = true;
}

static void add_named_stubs(struct plt_reader *in)
{
	struct relocations eager = either_relocations(in->code, ".rela.dyn", ".rel.dyn");
	name_targets(in, &in->lazy);
	name_targets(in, &eager);
	vec_for_each(stub, &in->stubs) {
		const char *name = table_pointer(&in->targets, stub->slot, 0);
		if (name == no_relocation)
			continue;
		add_stub_symbol(in->table, stub->offset, stub->size, name);
	}
	symbol_table_sort(in->table);
	make_room_for_stubs(in->table);
}

/* The symbol that reaches over @offset from before it, as an _init with no size does; or NULL. */
static const struct symbol_entry *symbol_over(const struct symbol_table *table, uint64_t offset)
{
	const struct symbol_entry *last = NULL;
	vec_for_each(entry, &table->entries) {
		if (entry->symbol.start >= offset)
			break;
		last = entry;
	}
	return last && last->symbol.end > offset ? last : NULL;
}

/* Where _init lies over the stubs, the shape of perf's search tree decides which of the two it
 * finds. */
static void add_counted_stubs(const struct plt_reader *in, struct symbol_table *perf_stubs)
{
	struct section section = binary_section_named(in->code, ".plt");
	struct plt_layout layout = usual_layout(in, &section);
	uint64_t first = section.header.sh_offset + layout.header_size, size = layout.stub_size;
	if (!section.handle || !size || !in->lazy.count)
		return;

	struct tree_shape *shape = &in->table->shape;
	const struct symbol_entry *over = symbol_over(in->table, first);
	uint64_t end = first + in->lazy.count * size;
	if (over && over->node) {
		for (uint64_t stub = first; stub < end; stub += size)
			perf_stubs->failed |= !tree_shape_add(shape, stub);
		if (end >= over->symbol.end || tree_shape_meets(shape, end, over->node))
			end = over->symbol.end;
		symbol_table_add(perf_stubs, over->symbol.start, end - over->symbol.start,
				 over->symbol.binding, over->name);
	}
	for (size_t i = 0; i < in->lazy.count; i++) {
		GElf_Sym symbol;
		size_t index = GELF_R_SYM(relocation_at(&in->lazy, i).r_info);
		uint64_t stub = first + i * size;
		if (!over || stub >= end || !tree_shape_meets(shape, stub, over->node))
			add_stub_symbol(perf_stubs, stub, size,
					index ? elf_symbol_at(&in->imports, index, &symbol) : "");
	}
}

/* perf 7.2 names stubs as we do, so all that is left is the code for lazy binding: the start of
 * .plt, or all of it where the stubs are in .plt.sec. */
static void add_lazy_binding(const struct plt_reader *in, struct symbol_table *perf_stubs)
{
	struct section section = binary_section_named(in->code, ".plt");
	uint64_t start = section.header.sh_offset, size = section.header.sh_size;

	if (!binary_section_named(in->code, ".plt.sec").handle)
		vec_for_each(stub, &in->stubs)
			size = min_u64(size, stub->offset - start);
	if (size)
		symbol_table_add(perf_stubs, start, size, STB_GLOBAL, ".plt");
}

void add_plt_stubs(struct symbol_table *table, struct symbol_table *perf_stubs,
		   const struct binary *code)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct plt_reader in = { .table = table,
				 .code = code,
				 .imports = binary_symbols(code, SHT_DYNSYM) };
	bool perf_counts = !(table->changes & CHANGE_PLT_NAMES);
	if (!in.imports.count && perf_counts)
		return;
	in.lazy = either_relocations(code, ".rela.plt", ".rel.plt");
	struct section got = binary_section_named(code, ".got.plt");
	in.got = (got.handle ? got : binary_section_named(code, ".got")).header.sh_addr;

	if (perf_counts)
		add_counted_stubs(&in, perf_stubs);
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		find_stubs(&in, sections[i]);
	if (!perf_counts)
		add_lazy_binding(&in, perf_stubs);
	if (in.stubs.count)
		add_named_stubs(&in);
	vec_free(&in.stubs);
	symbol_table_free(&in.resolvers);
	table_free(&in.targets);
}
