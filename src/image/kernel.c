/* The kernel's code: a copy of its memory (kcore), or the file that it was booted from. */
#include <dirent.h>
#include <errno.h>

#include "image/elf_symbols.h"
#include "image/internal.h"

static bool try_kcore(struct image *kernel, const char *folder, bool is_trusted)
{
	struct image_set *set = kernel->set;
	struct binary kcore;
	int error = binary_open(path_of("%s/kcore", folder).text, &kcore);
	if (!error && !kcore.segments.count) {
		binary_close(&kcore);
		error = ENOEXEC;
	}
	if (error == ENOMEM)
		set->out_of_memory = true;
	if (error && is_trusted && !is_absence(error))
		finding_set(set, &kernel->code_finding, IMAGE_UNUSABLE,
			    "cannot use %s/kcore (%s): give the kernel's file with --vmlinux",
			    folder, file_error_text(error));
	if (error)
		return false;

	const char *list = arena_string(&set->arena, path_of("%s/kallsyms", folder).text);
	set->out_of_memory |= !list;
	if (!list || !(is_trusted || kallsyms_is_of_this_boot(set, list))) {
		binary_close(&kcore);
		return false;
	}
	set->kcore_kallsyms = list;
	kernel->code = kcore;
	kernel->code_finding.state = IMAGE_FOUND;
	return kernel->is_kcore = kernel->searched = true;
}

/* perf buildid-cache --kcore makes a folder for each copy, named by its date. */
static bool try_cached_kcores(struct image *kernel)
{
	const struct build_id *id = &kernel->description.build_id;
	if (!id->size || !kernel->set->build_id_cache)
		return false;

	struct path copies = path_of("%s/[kernel.kcore]/%s", kernel->set->build_id_cache,
				     build_id_text(id).digits);
	struct dirent **entries = NULL;
	bool found = false;
	for (int left = scandir(copies.text, &entries, NULL, alphasort); left-- > 0;) {
		struct path folder = path_of("%s/%s", copies.text, entries[left]->d_name);
		found = found || try_kcore(kernel, folder.text, false);
		free(entries[left]);
	}
	free(entries);
	return found;
}

bool image_find_kcore(struct image *kernel)
{
	const struct image_set *set = kernel->set;
	if (kernel->searched || kernel != set->kernel)
		return kernel->is_kcore;
	if (unpack_kcore(kernel) || set->is_sealed)
		return kernel->is_kcore;
	if (set->kcore_folder && try_kcore(kernel, set->kcore_folder, true))
		return true;

	/* The running kernel's own kcore is terabytes long, and cannot be mapped. */
	const char *list = set->kallsyms_path;
	if (list && strcmp(list, "/proc/kallsyms") != 0 &&
	    try_kcore(kernel, path_of("%.*s.", folder_length(list), list).text, false))
		return true;
	return !set->vmlinux && try_cached_kcores(kernel);
}

/* Where the symbol that the recording gives the address of was linked. */
static uint64_t linked_anchor(const struct image *kernel)
{
	struct elf_symbols symbols = binary_symbols(&kernel->code, SHT_SYMTAB);
	GElf_Sym symbol;

	for (size_t i = 1; i < symbols.count; i++)
		if (strcmp(elf_symbol_at(&symbols, i, &symbol), kernel->anchor_symbol) == 0)
			return symbol.st_value;
	return binary_section_named(&kernel->code, ".text").header.sh_addr;
}

static bool try_usual_places(struct image *kernel, const char *root)
{
	static const char *const places[][2] = {
		{ "/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
	};
	const char *release = kernel->set->release;

	if (try_code(kernel, path_of("%s/vmlinux", *root ? root : ".").text) ||
	    try_code(kernel, path_of("%s/boot/vmlinux", root).text))
		return true;
	for (size_t i = 0; release && i < COUNT_OF(places); i++)
		if (try_code(kernel,
			     path_of("%s%s%s%s", root, places[i][0], release, places[i][1]).text))
			return true;
	return false;
}

static bool search_vmlinux(struct image *kernel)
{
	const struct image_set *set = kernel->set;
	const struct image_description *wanted = &kernel->description;
	bool has_problem = kernel->code_finding.state != IMAGE_UNTOUCHED;

	if (set->vmlinux)
		return try_code(kernel, set->vmlinux);
	if (set->is_sealed)
		return find_file(kernel);
	if (unpack_code(kernel))
		return true;
	if (*set->symfs && try_usual_places(kernel, set->symfs))
		return true;
	/* Nothing but a build id shows that one of this machine's kernels is the recorded one. */
	if (wanted->build_id.size && (find_file(kernel) || try_usual_places(kernel, "")))
		return true;

	/* Other kernels are to be expected in these places. */
	if (!has_problem)
		kernel->code_finding.state = IMAGE_UNTOUCHED;
	return false;
}

bool find_vmlinux(struct image *kernel)
{
	if (kernel != kernel->set->kernel || !search_vmlinux(kernel))
		return false;
	if (kernel->anchor && *kernel->anchor_symbol)
		kernel->slide = kernel->anchor - linked_anchor(kernel);
	return true;
}

const uint8_t *kernel_code(const struct image *kernel, uint64_t address, size_t *size)
{
	vec_for_each(segment, &kernel->code.segments) {
		uint64_t distance = address - kernel->slide - segment->address;
		struct span file = span_of(kernel->code.bytes, kernel->code.size, false);
		if (distance < segment->file_size && span_bytes(&file, segment->offset) &&
		    span_bytes(&file, distance) && file.left) {
			*size = min_u64(file.left, segment->file_size - distance);
			return file.at;
		}
	}
	*size = 0;
	return NULL;
}

void add_vmlinux_symbols(struct image *kernel)
{
	size_t count = binary_section_count(&kernel->code);
	AUTO_FREE struct section_place *places = calloc(count + 1, sizeof(*places));
	if (!places) {
		kernel->symbols.failed = true;
		return;
	}
	/* Per-CPU variables are linked at 0, and are not at any one address. */
	for (size_t i = 1; i < count; i++)
		places[i] = (struct section_place){
			.loaded = binary_section_at(&kernel->code, i).header.sh_addr != 0,
			.shift = kernel->slide,
		};
	add_placed_symbols(&kernel->symbols, &kernel->code, places);
}

void visit_kernel_symbols(struct image_set *set, symbol_visitor *visit, void *context)
{
	struct image *kernel = set->kernel;
	if (visit_kallsyms(set, visit, context) || !kernel)
		return;

	pthread_mutex_lock(&kernel->lock);
	find_code(kernel);
	struct elf_symbols symbols = binary_symbols(&kernel->code, SHT_SYMTAB);
	for (size_t i = 1; i < symbols.count; i++) {
		GElf_Sym symbol;
		const char *name = elf_symbol_at(&symbols, i, &symbol);
		if (*name)
			visit(context, name, symbol.st_value + kernel->slide,
			      GELF_ST_BIND(symbol.st_info) != STB_LOCAL);
	}
	pthread_mutex_unlock(&kernel->lock);
}
