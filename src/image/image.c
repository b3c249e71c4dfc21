#include <stdarg.h>
#include <stdio.h>

#include "base/search.h"
#include "image/elf_symbols.h"
#include "image/internal.h"

NEVER_INLINE void image_load_once(struct image *image, _Atomic bool *done,
				  void (*load)(struct image *))
{
	pthread_mutex_lock(&image->lock);
	if (!*done) {
		load(image);
		*done = true;
	}
	pthread_mutex_unlock(&image->lock);
}

const struct binary *image_binary(struct image *image)
{
	if (UNLIKELY(!image->sought_code))
		image_load_once(image, &image->sought_code, find_code);
	return &image->code;
}

static bool has_elf_symbols(const struct image *image)
{
	return image->description.kind == IMAGE_FILE || image->description.kind == IMAGE_VDSO;
}

/* A list that the user gave comes before the symbols in a file. */
static void add_kernel_symbols(struct image *image)
{
	bool is_kernel = image->description.kind == IMAGE_KERNEL;

	if (!image->is_kcore && !(is_kernel && image->set->kallsyms_path)) {
		find_code(image);
		if (is_kernel)
			add_vmlinux_symbols(image);
		else if (image->places)
			add_placed_symbols(&image->symbols, &image->code, image->places);
	}
	if (image->symbols.entries.count)
		image->symbol_finding.state = IMAGE_FOUND;
	else if (is_kernel && image->code_finding.state == IMAGE_OTHER_BUILD)
		finding_set(image->set, &image->symbol_finding, IMAGE_OTHER_BUILD, "%s",
			    image->code_finding.problem ? image->code_finding.problem : "");
	else
		add_kallsyms_symbols(image);
}

static void load_symbols(struct image *image)
{
	enum image_kind kind = image->description.kind;

	if (unpack_lack_of_symbols(image)) {
		/* The archive says why there are none. */
	} else if (kind == IMAGE_KERNEL || kind == IMAGE_MODULE) {
		add_kernel_symbols(image);
	} else if (kind == IMAGE_ANONYMOUS) {
		add_perf_map_symbols(image);
	} else if (kind == IMAGE_JIT) {
		if (image->function)
			image_add_jit_name(image, 0, image->bytes.left, image->function);
		else
			symbol_table_sort(&image->symbols);
	} else if (image->code.elf) {
		image->symbols.demangles = image->perf_stubs.demangles = !image->set->mangled;
		const struct binary *debug = find_debug_file(image);
		image->symbols.keeps_shape = binary_section_named(&image->code, ".init").handle &&
					     (binary_symbols(&image->code, SHT_SYMTAB).count ||
					      binary_symbols(debug, SHT_SYMTAB).count);
		add_elf_symbols(&image->symbols, &image->code, debug);
		image->is_bare = !image->symbols.entries.count;
		add_plt_stubs(&image->symbols, &image->perf_stubs, &image->code);
		symbol_table_seal(&image->perf_stubs);
	}
	symbol_table_seal(&image->symbols);
}

static struct symbol_table *symbols_of(struct image *image)
{
	if (UNLIKELY(!image->sought_symbols)) {
		if (has_elf_symbols(image))
			image_binary(image);
		image_load_once(image, &image->sought_symbols, load_symbols);
	}
	return &image->symbols;
}

void finding_set(struct image_set *set, struct finding *finding, enum image_state state,
		 const char *format, ...)
{
	char problem[3 * PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(problem, sizeof(problem), format, arguments);
	va_end(arguments);

	free(finding->problem);
	*finding = (struct finding){ .state = state, .problem = strdup(problem) };
	if (!finding->problem)
		set->out_of_memory = true;
}

/* Missing code matters more than missing names. */
static struct finding finding_of(const struct image *image)
{
	if (image->sought_code)
		return image->code_finding;
	return image->sought_symbols ? image->symbol_finding
				     : (struct finding){ .state = IMAGE_UNTOUCHED };
}

const struct build_id *image_build_id(struct image *image)
{
	const struct build_id *recorded = &image->description.build_id;
	return recorded->size || !has_elf_symbols(image) ? recorded
							 : &image_binary(image)->build_id;
}

enum image_state image_state(const struct image *image)
{
	return finding_of(image).state;
}

const char *image_problem(const struct image *image)
{
	struct finding finding = finding_of(image);
	return finding.state == IMAGE_FOUND ? NULL : finding.problem;
}

const struct image_description *image_describe(const struct image *image)
{
	return &image->description;
}

void image_anchor(struct image *image, const char *symbol, uint64_t address)
{
	snprintf(image->anchor_symbol, sizeof(image->anchor_symbol), "%s", symbol ? symbol : "");
	image->anchor = address;
}

uint64_t image_anchored_at(const struct image *image)
{
	return image->anchor;
}

void image_mark_end(struct image *kernel, uint64_t address)
{
	kernel->mapped_end = address;
}

void image_mark_guessed(struct image *image)
{
	image->description.has_guessed_names = true;
}

void image_mark_executable(struct image *image)
{
	image->is_executable = true;
}

const uint8_t *image_code(struct image *image, uint64_t offset, size_t *size)
{
	image_binary(image);
	if (image->description.kind == IMAGE_KERNEL)
		return kernel_code(image, offset, size);
	*size = offset < image->bytes.left ? image->bytes.left - offset : 0;
	return *size ? image->bytes.at + offset : NULL;
}

const struct image_segment *image_segments(struct image *image, size_t *count)
{
	const struct binary *code = image_binary(image);
	*count = code->segments.count;
	return code->segments.items;
}

const struct symbol *image_symbol_at(struct image *image, uint64_t offset)
{
	return symbol_table_find(symbols_of(image), offset);
}

const char *image_symbol_linkage_name(struct image *image, const struct symbol *symbol)
{
	return image->symbols.entries.items[symbol->index].name;
}

const char *image_symbol_name(struct image *image, const struct symbol *symbol)
{
	return symbol_table_name(&image->symbols, symbol);
}

const char *image_name_as_in_perf(struct image *image, uint64_t offset, uint64_t *distance)
{
	struct symbol_table *tables[] = { &image->perf_stubs, symbols_of(image) };

	if (image->is_bare && (image->set->changes & CHANGE_PLT_NAMES))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		const struct symbol *symbol = symbol_table_find(tables[i], offset);
		if (symbol) {
			*distance = offset - symbol->start;
			return symbol_table_name(tables[i], symbol);
		}
	}
	return NULL;
}

const struct symbol *image_symbol_as_in_perf(struct image *image, uint64_t offset,
					     const char **name)
{
	struct symbol_table *own = symbols_of(image), *table = &image->perf_stubs;
	const struct symbol *symbol = image->is_bare ? NULL : symbol_table_find(table, offset);

	if (!symbol)
		symbol = symbol_table_find(table = own, offset);
	if (!symbol || (table == own && own->entries.items[symbol->index].is_stub))
		return NULL;
	*name = symbol_table_name(table, symbol);
	return symbol;
}

const struct symbol *image_symbols(struct image *image, size_t *count)
{
	const struct symbol_table *table = symbols_of(image);
	*count = table->entries.count;
	return table->symbols;
}

bool image_has_symbol_within(struct image *image, uint64_t start, uint64_t end)
{
	size_t count;
	const struct symbol *symbols = image_symbols(image, &count);
	size_t next = PARTITION_POINT(at, count, symbols[at].start <= start);

	return next < count && symbols[next].start < end;
}

const struct perf_map_line *image_perf_map_lines(struct image *image, size_t *count)
{
	symbols_of(image);
	*count = image->perf_map_lines.count;
	return image->perf_map_lines.items;
}

bool image_is_generated(const struct image *image)
{
	return image->description.kind == IMAGE_ANONYMOUS || image->description.kind == IMAGE_JIT;
}

bool image_symbol_is_stub(struct image *image, const struct symbol *symbol)
{
	return image->symbols.entries.items[symbol->index].is_stub;
}

bool image_is_program(struct image *image)
{
	return image_binary(image)->is_program;
}

const char *image_file_path(struct image *image)
{
	size_t size;
	return image_code(image, 0, &size) ? image->code_path : NULL;
}
