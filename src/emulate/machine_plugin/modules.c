/* The layout of the kernel's structure for a module differs from build to build. But the function
 * that starts a module reads that structure, and one of the words around any of its members points
 * at the module's symbols, among which is the structure itself. */
#include "emulate/machine_plugin/modules.h"

#include <elf.h>

#include "base/table.h"
#include "emulate/machine_plugin/processor.h"
#include "emulate/machine_plugin/reports.h"

enum { STARTER_REACH = 1024, MODULE_REACH = 2048, MOST_SYMBOLS = 1 << 20 };

struct module_symbols {
	uint64_t entries;
	uint32_t count;
	uint64_t strings;
};

static uint64_t modules_from, starter_address;
static bool awaits_module;

void modules_start(uint64_t text_end, uint64_t starter)
{
	modules_from = text_end;
	starter_address = starter;
}

/* NULL unless @table is that of the module whose structure has a member at @member. */
static Elf64_Sym *read_symbols(const struct module_symbols *table, uint64_t member)
{
	Elf64_Sym first;
	if (table->entries < modules_from || table->strings < modules_from ||
	    table->count > MOST_SYMBOLS || !processor_read(table->entries, &first, sizeof(first)) ||
	    first.st_name || first.st_value || first.st_size)
		return NULL;
	Elf64_Sym *symbols = calloc(table->count + 1, sizeof(*symbols));
	if (symbols && processor_read(table->entries, symbols, table->count * sizeof(*symbols)))
		for (size_t i = 0; i < table->count; i++)
			if (member - symbols[i].st_value < symbols[i].st_size)
				return symbols;
	free(symbols);
	return NULL;
}

static bool is_own_code(const Elf64_Sym *symbol)
{
	unsigned type = ELF64_ST_TYPE(symbol->st_info);
	return (type == STT_FUNC || type == STT_NOTYPE) && symbol->st_shndx != SHN_UNDEF &&
	       symbol->st_value >= modules_from && symbol->st_size && symbol->st_size <= UINT32_MAX;
}

static void report_function(const Elf64_Sym *symbol, uint64_t strings)
{
	struct module_function function = { .size = symbol->st_size };
	/* The page after the name's may not be there. */
	uint64_t name = strings + symbol->st_name;
	size_t most = sizeof(function.name) - 1;
	if (!processor_read(name, function.name, most) &&
	    !processor_read(name, function.name,
			    min_u64(most, GUEST_PAGE_SIZE - name % GUEST_PAGE_SIZE)))
		return;
	reports_add(CPU_MODULE_FUNCTION, symbol->st_value, &function, sizeof(function));
	reports_add_code(symbol->st_value, symbol->st_size);
}

/* Of several names, the first is the module's own, and a later one is such as init_module. */
static void report_functions(const struct module_symbols *table, const Elf64_Sym *symbols)
{
	AUTO(table_free) struct table starts = { 0 };
	for (size_t i = 0; i < table->count; i++) {
		size_t known = starts.count;
		if (is_own_code(&symbols[i]) &&
		    table_intern(&starts, symbols[i].st_value, 0) > known)
			report_function(&symbols[i], table->strings);
	}
}

static void on_load(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
	(void)cpu, (void)access, (void)data;
	if (!awaits_module || address < modules_from || address % sizeof(uint64_t))
		return;
	for (int offset = -MODULE_REACH; offset < MODULE_REACH; offset += sizeof(uint64_t)) {
		uint64_t pointer;
		struct module_symbols table;
		if (!processor_read(address + offset, &pointer, sizeof(pointer)) ||
		    pointer < modules_from || !processor_read(pointer, &table, sizeof(table)))
			continue;
		AUTO_FREE Elf64_Sym *symbols = read_symbols(&table, address);
		if (symbols) {
			report_functions(&table, symbols);
			awaits_module = false;
			return;
		}
	}
}

static void on_starter(unsigned cpu, void *data)
{
	(void)cpu, (void)data;
	awaits_module = true;
}

/* A mov of 64 bits into a register. */
static bool is_load(const uint8_t *code, size_t size)
{
	return size > 2 && (code[0] & 0xf8) == 0x48 && code[1] == 0x8b;
}

void modules_on_translation(struct qemu_block *translation, const struct guest_block *block,
			    const uint8_t *code)
{
	if (!starter_address || block->start - starter_address >= STARTER_REACH)
		return;
	if (block->start == starter_address)
		qemu_plugin_register_vcpu_tb_exec_cb(translation, on_starter,
						     QEMU_CALLBACK_USES_NO_REGISTERS, NULL);
	for (size_t i = 0; i < block->instructions; i++) {
		struct qemu_instruction *instruction = qemu_plugin_tb_get_insn(translation, i);
		size_t size = qemu_plugin_insn_size(instruction);
		if (is_load(code, size))
			processor_watch_memory(instruction, on_load, NULL);
		code += size;
	}
}
