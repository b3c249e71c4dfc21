/* A kernel module's code. Its file is not linked, so this lays it out and links its branches as
 * the kernel did when it loaded it. */
#include "base/prefix.h"
#include "image/elf_symbols.h"
#include "image/internal.h"

enum { MOST_PADDING = 16 << 20, UNRESOLVED = 1 };

struct linker {
	struct image *module;
	const struct section_place *places;
	size_t section_count;
	struct elf_symbols symbols;
	struct table imports; /* addresses, by the hash and length of a name */
};

/* Start-up code is loaded elsewhere, and freed. */
static bool stays_as_code(const struct section *section)
{
	const uint64_t flags = SHF_ALLOC | SHF_EXECINSTR;
	return (section->header.sh_flags & flags) == flags && !has_prefix(section->name, ".init");
}

/* Code comes first in a module, in the order of the file. */
static void lay_out(struct image *module, size_t count)
{
	struct text *text = &module->linked_code;

	for (size_t i = 1; i < count; i++) {
		struct section section = binary_section_at(&module->code, i);
		if (!stays_as_code(&section))
			continue;
		struct span bytes = binary_section_bytes(&module->code, &section);
		uint64_t alignment = max_u64(section.header.sh_addralign, 1);
		uint64_t padding = (alignment - text->size % alignment) % alignment;
		if (padding > MOST_PADDING ||
		    text->size + padding + bytes.left > module->code.size + MOST_PADDING)
			return;
		text_repeat(text, '\0', padding);
		module->places[i] = (struct section_place){ .loaded = true, .shift = text->size };
		text_bytes(text, bytes.at, bytes.left);
	}
}

static uint64_t import_address(const struct linker *linker, const char *name)
{
	return table_number(&linker->imports, hash_bytes(name, strlen(name)), strlen(name));
}

/* False when out of memory. */
static bool set_import(struct linker *linker, const char *name, uint64_t address)
{
	struct table_entry *entry =
		table_insert(&linker->imports, hash_bytes(name, strlen(name)), strlen(name));
	if (entry)
		entry->number = address;
	return entry;
}

static void offer_symbol(void *context, const char *name, uint64_t address, bool is_global)
{
	struct linker *linker = context;
	uint64_t known = import_address(linker, name);

	if (address && known && (is_global || known == UNRESOLVED) &&
	    !set_import(linker, name, address))
		linker->module->set->out_of_memory = true;
}

static void find_imports(struct linker *linker)
{
	struct image_set *set = linker->module->set;

	for (size_t i = 1; i < linker->symbols.count; i++) {
		GElf_Sym symbol;
		const char *name = elf_symbol_at(&linker->symbols, i, &symbol);
		if (*name && symbol.st_shndx == SHN_UNDEF && !set_import(linker, name, UNRESOLVED))
			set->out_of_memory = true;
	}
	visit_kernel_symbols(set, offer_symbol, linker);
}

/* From the start of the module. False if the symbol's place is not known. */
static bool symbol_offset(const struct linker *linker, size_t index, uint64_t *offset)
{
	GElf_Sym symbol = { 0 };
	const char *name = elf_symbol_at(&linker->symbols, index, &symbol);

	if (symbol.st_shndx == SHN_UNDEF) {
		uint64_t address = import_address(linker, name);
		*offset = address - linker->module->anchor;
		return address > UNRESOLVED;
	}
	if (symbol.st_shndx >= linker->section_count)
		return false;
	*offset = symbol.st_value + linker->places[symbol.st_shndx].shift;
	return linker->places[symbol.st_shndx].loaded;
}

static void relocate(const struct linker *linker, const struct section *relocations)
{
	const struct text *text = &linker->module->linked_code;
	uint64_t base = linker->places[relocations->header.sh_info].shift;
	struct span in = binary_section_bytes(&linker->module->code, relocations);

	while (in.left >= sizeof(Elf64_Rela)) {
		uint64_t place = base + span_u64(&in), info = span_u64(&in);
		uint64_t addend = span_u64(&in), target;
		bool is_relative =
			ELF64_R_TYPE(info) == R_X86_64_PC32 || ELF64_R_TYPE(info) == R_X86_64_PLT32;
		/* A branch to an unknown place must lead to a gap, and not to the next line. */
		uint32_t distance = symbol_offset(linker, ELF64_R_SYM(info), &target)
					    ? target + addend - place
					    : (uint32_t)INT32_MIN;
		if (is_relative && place < text->size && text->size - place >= sizeof(distance))
			memcpy(text->bytes + place, &distance, sizeof(distance));
	}
}

static void link_branches(struct image *module, size_t count)
{
	struct linker linker = { .module = module,
				 .places = module->places,
				 .section_count = count,
				 .symbols = binary_symbols(&module->code, SHT_SYMTAB) };

	find_imports(&linker);
	for (size_t i = 1; i < count; i++) {
		struct section section = binary_section_at(&module->code, i);
		size_t target = section.header.sh_info;
		if (section.header.sh_type == SHT_RELA && target < count &&
		    module->places[target].loaded)
			relocate(&linker, &section);
	}
	table_free(&linker.imports);
}

bool find_module(struct image *module)
{
	/* Without a build id, this machine's module of that name may be another kernel's. */
	const struct image_set *set = module->set;
	bool is_safe = module->description.build_id.size || *set->symfs || set->is_running_kernel;
	if (!(is_safe || set->archive) || !find_file(module))
		return false;

	size_t count = binary_section_count(&module->code);
	module->places = calloc(count + 1, sizeof(*module->places));
	if (module->places)
		lay_out(module, count);
	if (!module->places || module->linked_code.failed) {
		module->set->out_of_memory = true;
		return false;
	}
	if (module->code.machine == EM_X86_64)
		link_branches(module, count);
	return true;
}
