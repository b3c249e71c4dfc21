#include "image/elf_symbols.h"

/* What the symbols of one section have in common. */
struct home {
	uint64_t bias; /* an address less this is a file offset */
	bool loaded, keeps_labels;
};

static struct home home_of(const struct binary *code, const struct binary *source, size_t index)
{
	struct section section = binary_section_at(source, index);
	struct home home = {
		.loaded = section.header.sh_flags & SHF_ALLOC,
		.keeps_labels = strstr(section.name, "text") || strstr(section.name, "data"),
	};
	uint64_t address = section.header.sh_addr, offset;
	if (!home.loaded)
		return home;
	if (binary_offset_of(code, address, &offset)) {
		home.bias = address - offset;
		return home;
	}
	/* Zeroed data has no bytes in the file, and counts as part of the segment before it. */
	home.bias = address - section.header.sh_offset;
	vec_for_each(segment, &code->segments)
		if (segment->address <= address)
			home.bias = segment->address - segment->offset;
	return home;
}

/* $x, $d.1 and the like only mark where code and data alternate. */
static bool is_mapping_symbol(uint16_t machine, const char *name)
{
	if (name[0] != '$' || !name[1] || !strchr("adtx", name[1]))
		return false;
	if (machine == EM_ARM || machine == EM_AARCH64)
		return name[2] == '\0' || name[2] == '.';
	return machine == EM_RISCV;
}

static bool is_wanted(const GElf_Sym *symbol, const struct home *home)
{
	unsigned visibility = GELF_ST_VISIBILITY(symbol->st_other);
	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
	case STT_OBJECT:
		return home->loaded;
	case STT_NOTYPE:
		return home->loaded && home->keeps_labels && visibility != STV_HIDDEN &&
		       visibility != STV_INTERNAL;
	default:
		return false;
	}
}

static void add_table(struct symbol_table *table, const struct binary *code,
		      const struct binary *source, uint32_t type,
		      const struct section_place *places)
{
	struct elf_symbols symbols = binary_symbols(source, type);
	if (!symbols.count)
		return;
	size_t home_count = min_u64(binary_section_count(source), SHN_LORESERVE);
	AUTO_FREE struct home *homes = calloc(home_count, sizeof(*homes));
	if (!homes || !vec_reserve(&table->entries, symbols.count)) {
		table->failed = true;
		return;
	}
	for (size_t i = 1; i < home_count; i++) {
		homes[i] = home_of(code, source, i);
		if (places) {
			homes[i].loaded &= places[i].loaded;
			homes[i].bias = -places[i].shift;
		}
	}

	for (size_t i = 1; i < symbols.count; i++) {
		GElf_Sym symbol = { 0 };
		const char *name = elf_symbol_at(&symbols, i, &symbol);
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE && !vec_push(&table->sources, name))
			table->failed = true;
		if (!*name || symbol.st_shndx >= home_count ||
		    !is_wanted(&symbol, &homes[symbol.st_shndx]) ||
		    is_mapping_symbol(source->machine, name))
			continue;
		/* An odd address says that the function is Thumb code. */
		if (source->machine == EM_ARM && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			symbol.st_value &= ~(uint64_t)1;
		symbol_table_add(table, symbol.st_value - homes[symbol.st_shndx].bias,
				 symbol.st_size, GELF_ST_BIND(symbol.st_info), name);
		/* A file's statics follow its name. A linker also makes hidden globals local. */
		if (type == SHT_SYMTAB && GELF_ST_BIND(symbol.st_info) == STB_LOCAL &&
		    GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT)
			vec_last(&table->entries)->source = table->sources.count;
	}
	symbol_table_settle(table);
}

void add_elf_symbols(struct symbol_table *table, const struct binary *code,
		     const struct binary *debug)
{
	const struct binary *source = binary_symbols(debug, SHT_SYMTAB).count ? debug : code;
	add_table(table, code, source, SHT_SYMTAB, NULL);
	add_table(table, code, source, SHT_DYNSYM, NULL);
}

void add_placed_symbols(struct symbol_table *table, const struct binary *file,
			const struct section_place *places)
{
	add_table(table, file, file, SHT_SYMTAB, places);
}
