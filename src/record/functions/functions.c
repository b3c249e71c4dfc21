#include "record/functions/functions.h"

#include <errno.h>

#include "image/lone_file.h"
#include "record/functions/bounds.h"
#include "record/functions/names.h"

/* A version after the name does not count, but a PLT stub is not the function. */
static bool is_called(const char *symbol, const char *name)
{
	size_t length = strlen(name);
	if (strncmp(symbol, name, length) != 0)
		return false;
	const char *rest = symbol + length;
	return !*rest || (*rest == '@' && strcmp(rest, "@plt") != 0);
}

static int compare_symbols(const void *a, const void *b)
{
	return compare_u64(((const struct symbol *)a)->start, ((const struct symbol *)b)->start);
}

static void settle(symbol_list *list)
{
	if (!list->items)
		return;
	vec_sort(list, compare_symbols);
	size_t kept = 0;
	vec_for_each(symbol, list)
		if (!kept || symbol->start != list->items[kept - 1].start)
			list->items[kept++] = *symbol;
	list->count = kept;
}

static bool add_from_table(const struct binary *binary, uint32_t type, const char *name,
			   symbol_list *out)
{
	struct elf_symbols table = binary_symbols(binary, type);
	for (size_t i = 0; i < table.count; i++) {
		GElf_Sym entry;
		struct symbol symbol = { 0 };
		if (!is_called(elf_symbol_at(&table, i, &entry), name) ||
		    GELF_ST_TYPE(entry.st_info) != STT_FUNC || entry.st_shndx == SHN_UNDEF ||
		    !binary_offset_of(binary, entry.st_value, &symbol.start))
			continue;
		symbol.end = symbol.start + entry.st_size;
		symbol.binding = GELF_ST_BIND(entry.st_info);
		if (!vec_push(out, symbol))
			return false;
	}
	return true;
}

/* The image has demangled names and those in debug files, but only one name for an address, so the
 * file's own tables are searched too. */
int find_functions(struct image *image, const char *name, struct hind_error *err, symbol_list *out)
{
	size_t count;
	const struct symbol *symbols = image_symbols(image, &count);
	for (size_t i = 0; i < count; i++)
		if (is_called(image_symbol_name(image, &symbols[i]), name) &&
		    !vec_push(out, symbols[i]))
			return fail_memory(err);

	AUTO(binary_close) struct binary binary = { 0 };
	int error = binary_open(image_describe(image)->path, &binary);
	if (error == ENOMEM || (!error && !(add_from_table(&binary, SHT_SYMTAB, name, out) &&
					    add_from_table(&binary, SHT_DYNSYM, name, out))))
		return fail_memory(err);
	settle(out);
	return 0;
}

/* A line is "ADDRESS TYPE NAME", and a function ends where the next symbol starts. */
int find_kernel_functions(const struct host *host, const char *name, struct hind_error *err,
			  symbol_list *out)
{
	AUTO_TEXT struct text lines = { 0 };
	if (read_regular(path_of("%s/kallsyms", host->proc).text, &lines) == ENOMEM)
		return fail_memory(err);
	text_terminated(&lines);
	size_t position = 0;
	for (char *line; (line = next_line(&lines, &position));) {
		struct symbol symbol = { 0 };
		if (!take_hex_field(&line, &symbol.start) || !symbol.start || strlen(line) < 3)
			continue;
		vec_for_each(found, out)
			if (found->end == found->start && symbol.start > found->start)
				found->end = symbol.start;
		line[2 + strcspn(line + 2, " \t")] = '\0';
		symbol.end = symbol.start;
		symbol.binding = line[0] == 't' ? STB_LOCAL : STB_GLOBAL;
		if (!strcmp(line + 2, name) && !vec_push(out, symbol))
			return fail_memory(err);
	}
	settle(out);
	return 0;
}

static int compare_triggers(const void *a, const void *b)
{
	const struct trigger_function *one = a, *other = b;
	return one->start != other->start ? compare_u64(one->start, other->start)
					  : other->is_resolver - one->is_resolver;
}

static void settle_triggers(trigger_list *list)
{
	vec_sort(list, compare_triggers);
	size_t kept = 0;
	vec_for_each(function, list)
		if (!kept || function->start != list->items[kept - 1].start)
			list->items[kept++] = *function;
	list->count = kept;
}

/* Code in assembly often has plain labels. An import's value may be its PLT stub. */
static bool is_function(const struct binary *code, const GElf_Sym *symbol, uint64_t *offset)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
	       code_offset_of(code, symbol->st_value, offset);
}

/* @source is the file's code or its debug file. False when out of memory. */
static bool add_triggers(const struct lone_file *file, const struct binary *source, uint32_t type,
			 struct function_name *name, trigger_list *out)
{
	struct elf_symbols table = binary_symbols(source, type);
	struct symbol_versions versions = symbol_versions_of(source);
	for (size_t i = 1; i < table.count; i++) {
		GElf_Sym symbol = { 0 };
		const char *spelling = elf_symbol_at(&table, i, &symbol);
		const char *version =
			type == SHT_DYNSYM && name->version ? symbol_version(&versions, i) : NULL;
		uint64_t start;
		if (!is_function(file->code, &symbol, &start) ||
		    !function_name_matches(name, spelling, version))
			continue;
		struct trigger_function function = {
			.start = start,
			.end = symbol.st_size ? start + symbol.st_size
					      : function_end(file->image, start),
			.is_resolver = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
		};
		if (!vec_push(out, function))
			return false;
	}
	return !name->scratch.failed;
}

static bool add_stubs(struct image *image, const char *name, trigger_list *out)
{
	size_t count;
	const struct symbol *symbols = image_symbols(image, &count);
	for (size_t i = 0; i < count; i++)
		if (!strcmp(image_symbol_name(image, &symbols[i]), name) &&
		    !vec_push(out, (struct trigger_function){ .start = symbols[i].start,
							      .end = symbols[i].end }))
			return false;
	return true;
}

static int search_file(const struct lone_file *file, const char *text, struct hind_error *err,
		       trigger_list *out)
{
	AUTO(function_name_free) struct function_name name = function_name_of(text);
	bool complete =
		name.version && !strcmp(name.version, "plt")
			? add_stubs(file->image, text, out)
			: add_triggers(file, file->code, SHT_DYNSYM, &name, out) &&
				  add_triggers(file, file->code, SHT_SYMTAB, &name, out) &&
				  add_triggers(file, lone_file_debug(file), SHT_SYMTAB, &name, out);
	settle_triggers(out);
	return complete ? image_set_check(file->set, err) : fail_memory(err);
}

static bool exports_name(const struct binary *code, const char *name)
{
	struct elf_symbols table = binary_symbols(code, SHT_DYNSYM);
	for (size_t i = 1; i < table.count; i++) {
		GElf_Sym symbol;
		if (!strcmp(elf_symbol_at(&table, i, &symbol), name) &&
		    symbol.st_shndx != SHN_UNDEF)
			return true;
	}
	return false;
}

static bool exports_function(const struct binary *code, const struct trigger_function *function)
{
	struct elf_symbols table = binary_symbols(code, SHT_DYNSYM);
	for (size_t i = 1; i < table.count; i++) {
		GElf_Sym symbol;
		uint64_t start;
		if (*elf_symbol_at(&table, i, &symbol) && is_function(code, &symbol, &start) &&
		    start == function->start)
			return true;
	}
	return false;
}

/* glibc's dynamic linker runs before libc can, so it has a malloc, a strlen and more of its own,
 * which no program calls. libc is not mapped yet when we meet them, but it lies beside the linker.
 * If it does not, nothing tells the copies from the linker's other private functions. */
static int drop_copies_of_libc(const struct lone_file *linker, const char *name,
			       struct hind_error *err, trigger_list *found)
{
	const char *path = image_describe(linker->image)->path;
	AUTO_LONE_FILE struct lone_file libc = { 0 };
	AUTO_TRIGGER_LIST trigger_list in_libc = { 0 };
	TRY(lone_file_open(path_of("%.*slibc.so.6", folder_length(path), path).text, err, &libc));
	TRY(search_file(&libc, name, err, &in_libc));
	bool are_copies = !libc.code->elf;
	vec_for_each(function, &in_libc)
		are_copies |= exports_function(libc.code, function);

	size_t kept = 0;
	vec_for_each(function, found)
		if (!are_copies || exports_function(linker->code, function))
			found->items[kept++] = *function;
	found->count = kept;
	return 0;
}

int find_trigger_functions(const char *path, const char *name, struct hind_error *err,
			   trigger_list *out)
{
	AUTO_LONE_FILE struct lone_file file = { 0 };
	TRY(lone_file_open(path, err, &file));
	TRY(search_file(&file, name, err, out));
	bool is_linker = out->count && exports_name(file.code, "_rtld_global");
	return is_linker ? drop_copies_of_libc(&file, name, err, out) : 0;
}
