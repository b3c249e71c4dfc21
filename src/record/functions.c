#include "record/functions.h"

#include <errno.h>

#include "image/binary.h"

/* A version after the name does not count, but a PLT stub is not the function. */
static bool is_called(const char *symbol, const char *name, bool copies)
{
	size_t length = strlen(name);
	if (strncmp(symbol, name, length) != 0)
		return false;
	const char *rest = symbol + length;
	return !*rest || (copies && *rest == '.' && !strstr(rest, ".cold")) ||
	       (*rest == '@' && strcmp(rest, "@plt") != 0);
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
			   bool copies, symbol_list *out)
{
	struct elf_symbols table = binary_symbols(binary, type);
	for (size_t i = 0; i < table.count; i++) {
		GElf_Sym entry;
		struct symbol symbol = { 0 };
		if (!is_called(elf_symbol_at(&table, i, &entry), name, copies) ||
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
int find_functions(struct image *image, const char *name, bool copies, struct hind_error *err,
		   symbol_list *out)
{
	size_t count;
	const struct symbol *symbols = image_symbols(image, &count);
	for (size_t i = 0; i < count; i++)
		if (is_called(image_symbol_name(image, &symbols[i]), name, copies) &&
		    !vec_push(out, symbols[i]))
			return fail_memory(err);

	AUTO(binary_close) struct binary binary = { 0 };
	int error = binary_open(image_describe(image)->path, &binary);
	if (error == ENOMEM ||
	    (!error && !(add_from_table(&binary, SHT_SYMTAB, name, copies, out) &&
			 add_from_table(&binary, SHT_DYNSYM, name, copies, out))))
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
