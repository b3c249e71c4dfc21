/* Source lines and inlined calls, from DWARF. libdw finds an address only through .debug_aranges,
 * which clang does not write, so we index the units ourselves, and a unit's functions on
 * first use. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <errno.h>

#include "base/prefix.h"
#include "base/search.h"
#include "image/demangle.h"
#include "image/internal.h"

enum { DEEPEST_SCOPE = 256 };

struct code_range {
	uint64_t start, end;
	Dwarf_Die owner;
};

typedef VEC(struct code_range) code_ranges;

struct lines {
	struct image_set *set;
	Dwarf *dwarf, *shared_dwarf;
	struct binary shared_file;
	code_ranges units;
	struct table functions; /* from a unit's offset to its code_ranges */
	struct table strings;	/* from libdw's strings to what we made of them */
	struct arena arena;
};

void lines_destroy(struct lines *lines)
{
	if (!lines)
		return;
	for (struct table_entry *entry = NULL; (entry = table_next(&lines->functions, entry));)
		vec_free((code_ranges *)entry->pointer);
	table_free(&lines->functions);
	table_free(&lines->strings);
	arena_free(&lines->arena);
	vec_free(&lines->units);
	dwarf_end(lines->dwarf);
	dwarf_end(lines->shared_dwarf);
	binary_close(&lines->shared_file);
	free(lines);
}

static void add_ranges(struct lines *lines, code_ranges *ranges, Dwarf_Die *owner)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(owner, at, &base, &start, &end)) > 0;) {
		/* The linker leaves the code that it has discarded at address 0. */
		if (start && start < end &&
		    !vec_push(ranges,
			      (struct code_range){ .start = start, .end = end, .owner = *owner }))
			lines->set->out_of_memory = true;
	}
}

static int compare_ranges(const void *a, const void *b)
{
	return compare_u64(((const struct code_range *)a)->start,
			   ((const struct code_range *)b)->start);
}

static int compare_address_to_range(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct code_range *range = item;
	return address < range->start ? -1 : address >= range->end;
}

static Dwarf_Die *owner_of(const code_ranges *ranges, uint64_t address)
{
	if (!ranges || !ranges->count)
		return NULL;
	struct code_range *range = bsearch(&address, ranges->items, ranges->count, sizeof(*range),
					   compare_address_to_range);
	return range ? &range->owner : NULL;
}

/* Left to itself, libdw would open whatever the link names, and keep it open. */
static bool attach_shared_file(struct image *image, struct lines *lines)
{
	const char *link;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(lines->dwarf, &link, &bytes);
	if (size <= 0)
		return size == 0;
	struct build_id id = build_id_of(bytes, size);
	if (find_shared_debug_file(image, link, &id, &lines->shared_file))
		lines->shared_dwarf = dwarf_begin_elf(lines->shared_file.elf, DWARF_C_READ, NULL);
	if (lines->shared_dwarf)
		dwarf_setalt(lines->dwarf, lines->shared_dwarf);
	return lines->shared_dwarf;
}

static struct lines *open_lines(struct image *image)
{
	struct lines *lines = calloc(1, sizeof(*lines));
	if (!lines) {
		image->set->out_of_memory = true;
		return NULL;
	}
	lines->set = image->set;
	Elf *debug = find_debug_file(image)->elf;
	if (debug)
		lines->dwarf = dwarf_begin_elf(debug, DWARF_C_READ, NULL);
	if (!lines->dwarf)
		lines->dwarf = dwarf_begin_elf(image->code.elf, DWARF_C_READ, NULL);
	if (!lines->dwarf || !attach_shared_file(image, lines))
		return lines;

	Dwarf_Die unit;
	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(lines->dwarf, at, &at, NULL, NULL, &unit, NULL);) {
		/* libdw gives a unit even if it could not allocate its table of abbreviations. */
		if (errno == ENOMEM)
			break;
		add_ranges(lines, &lines->units, &unit);
	}
	vec_sort(&lines->units, compare_ranges);
	return lines;
}

/* A function may lie within a namespace, a type or another function. */
static void add_functions(struct lines *lines, code_ranges *functions, Dwarf_Die *parent,
			  unsigned depth)
{
	Dwarf_Die child;
	if (depth == DEEPEST_SCOPE || dwarf_child(parent, &child))
		return;
	do {
		if (dwarf_tag(&child) == DW_TAG_subprogram)
			add_ranges(lines, functions, &child);
		add_functions(lines, functions, &child, depth + 1);
	} while (dwarf_siblingof(&child, &child) == 0);
}

/* An assembler describes a function once for each of its names. addr2line gives the last. */
static void sort_functions(code_ranges *functions)
{
	size_t kept = 0;

	vec_sort(functions, compare_ranges);
	vec_for_each(range, functions) {
		struct code_range *last = kept ? &functions->items[kept - 1] : NULL;
		if (!last || last->start != range->start || last->end != range->end)
			functions->items[kept++] = *range;
		else if (dwarf_dieoffset(&range->owner) > dwarf_dieoffset(&last->owner))
			*last = *range;
	}
	functions->count = kept;
}

static const code_ranges *functions_of(struct lines *lines, Dwarf_Die *unit)
{
	code_ranges *functions = table_pointer(&lines->functions, dwarf_dieoffset(unit), 0);
	if (functions)
		return functions;
	functions = arena_alloc(&lines->arena, sizeof(*functions));
	struct table_entry *entry =
		functions ? table_insert(&lines->functions, dwarf_dieoffset(unit), 0) : NULL;
	if (!entry) {
		lines->set->out_of_memory = true;
		return NULL;
	}
	entry->pointer = functions;
	add_functions(lines, functions, unit, 0);
	sort_functions(functions);
	return functions;
}

/* Keeps @made as what @source becomes with @context. */
static const char *remember(struct lines *lines, const char *source, const char *context,
			    const struct text *made)
{
	char *copy = arena_text(&lines->arena, made);
	struct table_entry *entry =
		copy ? table_insert(&lines->strings, (uintptr_t)source, (uintptr_t)context) : NULL;
	if (!entry) {
		lines->set->out_of_memory = true;
		return source;
	}
	entry->pointer = copy;
	return copy;
}

static const char *string_attribute(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* @absent if the entry lacks it. */
static uint64_t number_attribute(Dwarf_Die *entry, unsigned name, uint64_t absent)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) ? absent : value;
}

static const char *linkage_name(Dwarf_Die *function)
{
	const char *linked = string_attribute(function, DW_AT_linkage_name);
	return linked ? linked : string_attribute(function, DW_AT_MIPS_linkage_name);
}

static const char *function_name(struct lines *lines, Dwarf_Die *function, const char *linked)
{
	if (!linked)
		return string_attribute(function, DW_AT_name);
	const char *known = table_pointer(&lines->strings, (uintptr_t)linked, 0);
	if (known)
		return known;
	AUTO_TEXT struct text name = { 0 };
	if (lines->set->mangled || !demangle_as_in_perf(&name, linked, lines->set->changes))
		return linked;
	return remember(lines, linked, NULL, &name);
}

static const char *full_path(struct lines *lines, Dwarf_Die *unit, const char *file)
{
	const char *folder = string_attribute(unit, DW_AT_comp_dir);
	/* A relative folder, from a reproducible build, would add nothing. */
	if (!file || *file == '/' || !folder || *folder != '/')
		return file;
	const char *known = table_pointer(&lines->strings, (uintptr_t)file, (uintptr_t)folder);
	if (known)
		return known;
	AUTO_TEXT struct text path = { 0 };
	text_printf(&path, "%s/%s", folder, has_prefix(file, "./") ? file + 2 : file);
	return remember(lines, file, folder, &path);
}

static struct source_frame place_of_address(struct lines *lines, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line;
	if (!row || dwarf_lineno(row, &line))
		return (struct source_frame){ 0 };
	return (struct source_frame){ .function = NULL,
				      .file = full_path(lines, unit,
							dwarf_linesrc(row, NULL, NULL)),
				      .line = line };
}

static struct source_frame place_of_call(struct lines *lines, Dwarf_Die *unit, Dwarf_Die *call)
{
	struct source_frame place = { .line = number_attribute(call, DW_AT_call_line, 0) };
	uint64_t index = number_attribute(call, DW_AT_call_file, UINT64_MAX);
	Dwarf_Files *files;
	size_t count;
	if (dwarf_getsrcfiles(unit, &files, &count) == 0 && index < count)
		place.file = full_path(lines, unit, dwarf_filesrc(files, index, NULL, NULL));
	return place;
}

/* Moves @scope to its block or inlined call that holds @address. False if none does. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;
	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		if (dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

/* The function that holds @address, and then each call inlined in it that does. */
static size_t find_calls(struct lines *lines, Dwarf_Die *unit, uint64_t address,
			 Dwarf_Die calls[DEEPEST_SCOPE])
{
	const Dwarf_Die *function = owner_of(functions_of(lines, unit), address);
	if (!function)
		return 0;
	size_t count = 1;
	Dwarf_Die scope = calls[0] = *function;
	while (count < DEEPEST_SCOPE && enter_scope(&scope, address))
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[count++] = scope;
	return count;
}

static size_t find_frames(struct lines *lines, Dwarf_Die *unit, uint64_t address,
			  struct source_frame *frames, size_t most)
{
	Dwarf_Die calls[DEEPEST_SCOPE];
	size_t depth = find_calls(lines, unit, address, calls), count = min_u64(depth, most);
	frames[0] = place_of_address(lines, unit, address);
	if (!depth)
		return frames[0].file != NULL;
	for (size_t i = 0; i < count; i++) {
		if (i)
			frames[i] = place_of_call(lines, unit, &calls[depth - i]);
		Dwarf_Die *function = &calls[depth - 1 - i];
		frames[i].function = function_name(lines, function, linkage_name(function));
	}
	return count;
}

/* dwarf_decl_file() takes DWARF 5's file 0, which Clang uses, for none. */
static const char *file_of_definition(struct lines *lines, Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die unit;
	Dwarf_Files *files;
	size_t count;

	if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, &count) || index >= count)
		return NULL;
	return full_path(lines, &unit, dwarf_filesrc(files, index, NULL, NULL));
}

static struct source_function describe_function(struct lines *lines, Dwarf_Die *function)
{
	const char *linked = linkage_name(function);
	int line;

	return (struct source_function){
		.name = function_name(lines, function, linked),
		.linkage_name = linked,
		.file = file_of_definition(lines, function),
		.line = dwarf_decl_line(function, &line) ? 0 : line,
		.is_static = !dwarf_hasattr_integrate(function, DW_AT_external),
	};
}

static bool linked_address(const struct image *image, uint64_t offset, uint64_t *address)
{
	if (image->description.kind != IMAGE_KERNEL)
		return binary_address_of(&image->code, offset, address);
	*address = offset - image->slide;
	return true;
}

static void unlock_lines(struct image *image)
{
	/* Otherwise a failed allocation in libdw would pass for a lack of debug information. */
	if (errno == ENOMEM)
		image->set->out_of_memory = true;
	pthread_mutex_unlock(&image->lock);
}

/* The unit that holds @offset, or NULL. With one, the caller has the image's lock, since libdw
 * fills in its caches as it goes and has no locks of its own. */
static Dwarf_Die *lock_unit_at(struct image *image, uint64_t offset, uint64_t *address)
{
	size_t size;
	if (!image_code(image, offset, &size) || !linked_address(image, offset, address))
		return NULL;

	pthread_mutex_lock(&image->lock);
	errno = 0;
	if (!image->sought_lines)
		image->lines = open_lines(image);
	image->sought_lines = true;
	Dwarf_Die *unit = image->lines ? owner_of(&image->lines->units, *address) : NULL;
	if (!unit)
		unlock_lines(image);
	return unit;
}

size_t image_source_at(struct image *image, uint64_t offset, struct source_frame *frames,
		       size_t most)
{
	uint64_t address;
	Dwarf_Die *unit = most ? lock_unit_at(image, offset, &address) : NULL;
	if (!unit)
		return 0;

	size_t count = find_frames(image->lines, unit, address, frames, most);
	unlock_lines(image);
	return count;
}

bool image_line_at(struct image *image, uint64_t offset, struct source_frame *out)
{
	uint64_t address;
	Dwarf_Die *unit = lock_unit_at(image, offset, &address);
	if (!unit)
		return false;

	*out = place_of_address(image->lines, unit, address);
	unlock_lines(image);
	return out->file && out->line;
}

size_t image_functions_at(struct image *image, uint64_t offset, struct source_function *out,
			  size_t most)
{
	uint64_t address;
	Dwarf_Die *unit = lock_unit_at(image, offset, &address), calls[DEEPEST_SCOPE];
	if (!unit)
		return 0;

	size_t count = min_u64(find_calls(image->lines, unit, address, calls), most);
	for (size_t i = 0; i < count; i++)
		out[i] = describe_function(image->lines, &calls[i]);
	unlock_lines(image);
	return count;
}

/* An address less @bias is an offset. */
static bool add_inlined_ranges(Dwarf_Die *scope, uint64_t bias, unsigned depth, inlined_ranges *out)
{
	Dwarf_Addr base, start, end;
	Dwarf_Die child;

	for (ptrdiff_t at = 0; dwarf_tag(scope) == DW_TAG_inlined_subroutine &&
			       (at = dwarf_ranges(scope, at, &base, &start, &end)) > 0;)
		if (!vec_push(out, (struct inlined_range){ .start = start - bias,
							   .end = end - bias,
							   .call = dwarf_dieoffset(scope) }))
			return false;
	for (int none = depth == DEEPEST_SCOPE || dwarf_child(scope, &child); !none;
	     none = dwarf_siblingof(&child, &child))
		if (!add_inlined_ranges(&child, bias, depth + 1, out))
			return false;
	return true;
}

bool image_inlined_ranges(struct image *image, uint64_t offset, inlined_ranges *out)
{
	uint64_t address;
	Dwarf_Die *unit = lock_unit_at(image, offset, &address);
	if (!unit)
		return true;

	Dwarf_Die *function = owner_of(functions_of(image->lines, unit), address);
	bool fits = !function || add_inlined_ranges(function, address - offset, 0, out);
	unlock_lines(image);
	return fits;
}

static uint64_t row_address(Dwarf_Lines *rows, size_t index)
{
	Dwarf_Addr address;
	return dwarf_lineaddr(dwarf_onesrcline(rows, index), &address) ? UINT64_MAX : address;
}

static size_t first_row_from(Dwarf_Lines *rows, size_t count, uint64_t address)
{
	return PARTITION_POINT(at, count, row_address(rows, at) < address);
}

/* Fills in all but the offset. */
static bool read_statement(struct lines *lines, Dwarf_Die *unit, Dwarf_Line *row,
			   struct statement *out)
{
	bool begins, ends;
	int line, column;
	if (dwarf_linebeginstatement(row, &begins) || dwarf_lineendsequence(row, &ends) ||
	    dwarf_lineno(row, &line) || dwarf_linecol(row, &column) || !begins || ends || !line ||
	    !column)
		return false;
	*out = (struct statement){ .file = full_path(lines, unit, dwarf_linesrc(row, NULL, NULL)),
				   .line = line,
				   .column = column };
	return out->file;
}

/* Clang, and GCC at -O0, call nearly every row a statement. A true mark is a row of its own, before
 * that of the instruction at its address. */
static struct statement *find_statements(struct lines *lines, Dwarf_Die *unit, uint64_t address,
					 uint64_t start, uint64_t end, size_t *count)
{
	const char *producer = string_attribute(unit, DW_AT_producer);
	Dwarf_Lines *rows;
	size_t row_count;
	if (!producer || !has_prefix(producer, "GNU ") ||
	    dwarf_getsrclines(unit, &rows, &row_count))
		return NULL;

	size_t first = first_row_from(rows, row_count, address);
	size_t last = first_row_from(rows, row_count, address + (end - start));
	struct statement *found = last > first ? calloc(last - first, sizeof(*found)) : NULL;
	bool has_marks = false;
	for (size_t at = first; found && at < last; at++) {
		if (!read_statement(lines, unit, dwarf_onesrcline(rows, at), &found[*count]))
			continue;
		found[(*count)++].offset = start + (row_address(rows, at) - address);
		has_marks |= row_address(rows, at) == row_address(rows, at + 1);
	}
	if (has_marks)
		return found;
	free(found);
	*count = 0;
	return NULL;
}

struct statement *image_statements(struct image *image, uint64_t start, uint64_t end, size_t *count)
{
	uint64_t address;
	Dwarf_Die *unit = lock_unit_at(image, start, &address);
	*count = 0;
	if (!unit)
		return NULL;

	struct statement *found = find_statements(image->lines, unit, address, start, end, count);
	unlock_lines(image);
	return found;
}
