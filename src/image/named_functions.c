#include "image/named_functions.h"

#include "image/bounds.h"
#include "image/function_name.h"
#include "image/internal.h"
#include "image/qualifiers.h"

struct name_search {
	struct image *image;
	struct function_name name;
	named_functions *found;
	bool failed;
};

static void add_symbol(struct name_search *search, const struct symbol *symbol,
		       enum name_match match)
{
	struct named_function function = { .start = symbol->start,
					   .end = symbol->end,
					   .binding = symbol->binding,
					   .is_copy = match == NAME_OF_COPY };
	search->failed |= !vec_push(search->found, function);
}

/* @source is the image's code or its debug file. */
static void search_elf_table(struct name_search *search, const struct binary *source, uint32_t type)
{
	struct elf_symbols table = binary_symbols(source, type);
	struct symbol_versions versions = symbol_versions_of(source);

	for (size_t i = 1; i < table.count; i++) {
		GElf_Sym symbol = { 0 };
		const char *spelling = elf_symbol_at(&table, i, &symbol);
		const char *version = type == SHT_DYNSYM && search->name.version
					      ? symbol_version(&versions, i)
					      : NULL;
		enum name_match match = function_name_match(&search->name, spelling, version);
		uint64_t start;
		if (!match || !function_offset_of(&search->image->code, &symbol, &start))
			continue;
		struct named_function function = {
			.start = start,
			.end = start + symbol.st_size,
			.binding = GELF_ST_BIND(symbol.st_info),
			.is_copy = match == NAME_OF_COPY,
			.is_resolver = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
		};
		search->failed |= !vec_push(search->found, function);
	}
}

/* The image keeps only one name for an address, so its file's own tables are searched. */
static void search_elf_file(struct name_search *search)
{
	struct image *image = search->image;
	const struct binary *code = image_binary(image);
	if (!code->elf)
		return;

	pthread_mutex_lock(&image->lock);
	search_elf_table(search, code, SHT_DYNSYM);
	search_elf_table(search, code, SHT_SYMTAB);
	search_elf_table(search, find_debug_file(image), SHT_SYMTAB);
	pthread_mutex_unlock(&image->lock);
}

static void search_symbols(struct name_search *search, bool wants_stubs)
{
	size_t count;
	const struct symbol *symbols = image_symbols(search->image, &count);

	for (size_t i = 0; i < count; i++) {
		const struct symbol_entry *entry = &search->image->symbols.entries.items[i];
		enum name_match match =
			entry->is_stub == wants_stubs
				? function_name_match(&search->name, entry->name, NULL)
				: NAME_DIFFERS;
		if (match)
			add_symbol(search, &symbols[i], match);
	}
}

static void visit_kernel_alias(void *context, const char *name, uint64_t address, bool is_global)
{
	(void)is_global;
	struct name_search *search = context;
	struct image *image = search->image;
	enum name_match match = function_name_match(&search->name, name, NULL);
	uint64_t offset = address - (image->description.kind == IMAGE_MODULE ? image->anchor : 0);
	const struct symbol *symbol = match ? image_symbol_at(image, offset) : NULL;

	if (symbol && symbol->start == offset)
		add_symbol(search, symbol, match);
}

/* At one address, what says most comes first. */
static int compare_functions(const void *left, const void *right)
{
	const struct named_function *a = left, *b = right;
	if (a->start != b->start)
		return compare_u64(a->start, b->start);
	if (a->is_resolver != b->is_resolver)
		return b->is_resolver - a->is_resolver;
	if (a->is_copy != b->is_copy)
		return a->is_copy - b->is_copy;
	return (b->binding == STB_GLOBAL) - (a->binding == STB_GLOBAL);
}

static void settle(struct image *image, named_functions *list)
{
	size_t kept = 0;

	vec_sort(list, compare_functions);
	vec_for_each(function, list) {
		if (function->end == function->start)
			function->end = function_end(image, function->start);
		if (!kept || function->start != list->items[kept - 1].start)
			list->items[kept++] = *function;
	}
	list->count = kept;
}

static bool finish(struct name_search *search)
{
	bool failed = search->failed || search->name.scratch.failed;
	function_name_free(&search->name);
	return !failed;
}

bool image_find_stubs(struct image *image, const char *name, named_functions *out)
{
	struct name_search search = { .image = image,
				      .name = function_name_of(name),
				      .found = out };

	/* A stub's name has no version. */
	search.name.version = NULL;
	search_symbols(&search, true);
	return finish(&search);
}

static bool find_unqualified(struct image *image, const char *name, named_functions *out)
{
	struct name_search search = { .image = image,
				      .name = function_name_of(name),
				      .found = out };
	enum image_kind kind = image->description.kind;

	if (search.name.version && !strcmp(search.name.version, "plt"))
		return image_find_stubs(image, name, out);
	if (kind == IMAGE_FILE || kind == IMAGE_VDSO)
		search_elf_file(&search);
	else
		search_symbols(&search, false);
	/* The symbols are loaded by now, so the visitor takes no lock. */
	if (kind == IMAGE_KERNEL || kind == IMAGE_MODULE)
		visit_kernel_symbols(image->set, visit_kernel_alias, &search);
	settle(image, out);
	return finish(&search);
}

static bool keep_qualified(struct image *image, const char *qualifier, size_t length,
			   named_functions *list)
{
	AUTO_TEXT struct text own = { 0 };
	size_t kept = 0;

	vec_for_each(function, list) {
		const struct symbol *symbol = image_symbol_at(image, function->start);
		if (!symbol)
			continue;
		struct function_origin origin = origin_of_symbol(image, symbol);
		for (enum qualifier kind = QUALIFIER_VARIANT; kind <= QUALIFIER_DSO; kind++) {
			own.size = 0;
			qualifier_append(&own, kind, &origin);
			if (own.size == length &&
			    !memcmp(text_terminated(&own), qualifier, length)) {
				list->items[kept++] = *function;
				break;
			}
		}
	}
	list->count = kept;
	return !own.failed;
}

/* Brackets may also be part of a name, so the whole of it is tried first. */
bool image_find_functions(struct image *image, const char *name, named_functions *out)
{
	size_t whole = strlen(name), length = whole;
	AUTO_FREE char *rest = strdup(name);
	if (!rest)
		return false;

	for (;; rest[length] = '\0') {
		if (!find_unqualified(image, rest, out))
			return false;
		if (out->count)
			break;
		if (!(length = last_qualifier(name, length)))
			return true;
	}
	for (size_t start; whole > length; whole = start) {
		start = last_qualifier(name, whole);
		if (!keep_qualified(image, name + start, whole - start, out))
			return false;
	}
	return true;
}
