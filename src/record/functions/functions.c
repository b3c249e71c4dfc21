#include "record/functions/functions.h"

#include <errno.h>

#include "image/bounds.h"
#include "image/function_name.h"
#include "image/lone_file.h"
#include "image/named_functions.h"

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

/* A filter is one range, so a function comes before its copies. */
int find_functions(struct image *image, const char *name, struct hind_error *err, symbol_list *out)
{
	AUTO_NAMED_FUNCTIONS named_functions found = { 0 };
	if (!image_find_functions(image, name, &found))
		return fail_memory(err);

	bool has_original = false;
	vec_for_each(function, &found) {
		has_original |= !function->is_copy;
		if (function->is_resolver)
			return fail(err, HIND_ERR_ARGUMENT,
				    "'%s' is an IFUNC in %s, whose routine is chosen only at run "
				    "time; name that routine, which hindtrace report --function %s "
				    "shows",
				    name, image_describe(image)->path, name);
	}
	vec_for_each(function, &found) {
		struct symbol symbol = { .start = function->start,
					 .end = function->end,
					 .binding = function->binding };
		if (!(function->is_copy && has_original) && !vec_push(out, symbol))
			return fail_memory(err);
	}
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
	AUTO(function_name_free) struct function_name wanted = function_name_of(name);
	enum name_match best = NAME_OF_COPY;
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
		enum name_match match = function_name_match(&wanted, line + 2, NULL);
		if (match > best) {
			best = match;
			out->count = 0;
		}
		if (match == best && !vec_push(out, symbol))
			return fail_memory(err);
	}
	settle(out);
	return wanted.scratch.failed ? fail_memory(err) : 0;
}

static bool add_trigger(const struct named_function *function, trigger_list *out)
{
	vec_for_each(known, out)
		if (known->start == function->start)
			return true;
	return vec_push(out, (struct trigger_function){ .start = function->start,
							.end = function->end,
							.is_resolver = function->is_resolver });
}

static int add_triggers(const struct lone_file *file, const named_functions *found,
			struct hind_error *err, trigger_list *out)
{
	vec_for_each(function, found)
		if (!add_trigger(function, out))
			return fail_memory(err);
	return image_set_check(file->set, err);
}

static int search_file(const struct lone_file *file, const char *name, struct hind_error *err,
		       trigger_list *out)
{
	AUTO_NAMED_FUNCTIONS named_functions found = { 0 };
	return image_find_functions(file->image, name, &found)
		       ? add_triggers(file, &found, err, out)
		       : fail_memory(err);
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
		if (*elf_symbol_at(&table, i, &symbol) &&
		    function_offset_of(code, &symbol, &start) && start == function->start)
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

int find_candidate_routines(const char *path, const struct trigger_function *resolver,
			    struct hind_error *err, trigger_list *out)
{
	AUTO_LONE_FILE struct lone_file file = { 0 };
	AUTO_NAMED_FUNCTIONS named_functions found = { 0 };
	struct named_function code = { .start = resolver->start, .end = resolver->end };
	TRY(lone_file_open(path, err, &file));
	return image_find_routines(file.image, &code, &found)
		       ? add_triggers(&file, &found, err, out)
		       : fail_memory(err);
}
