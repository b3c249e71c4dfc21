/* Which routine an IFUNC stands for. Its symbol is only a resolver, which the dynamic linker runs
 * to fill the slots through which the calls go. */
#include <fcntl.h>

#include "image/bounds.h"
#include "image/lone_file.h"
#include "image/relocations.h"
#include "record/existing.h"
#include "record/functions/functions.h"

static bool is_type(const struct binary *file, const GElf_Rela *relocation, uint32_t on_x86_64,
		    uint32_t on_aarch64)
{
	return GELF_R_TYPE(relocation->r_info) ==
	       (file->machine == EM_AARCH64 ? on_aarch64 : on_x86_64);
}

/* What the process adds to the file's linked addresses. */
static bool load_bias(const struct binary *file, const struct perf_mmap *map, uint64_t *out)
{
	vec_for_each(segment, &file->segments) {
		if (segment->executable && segment->offset < map->offset + map->length &&
		    map->offset < segment->offset + segment->file_size) {
			*out = map->start - map->offset + segment->offset - segment->address;
			return true;
		}
	}
	return false;
}

struct slot_search {
	int memory; /* of the process */
	const struct map_list *maps;
	const struct perf_mmap *map; /* these four are of the resolver */
	const struct binary *file;
	uint64_t bias, address;
	VEC(const char *) names;

	uint64_t routine;
	bool has_lazy_slot, has_eager_slot; /* that is still empty */
};

/* 0 while it holds what the file does, or the address of the stub that will bind it. */
static uint64_t read_slot(const struct slot_search *search, const struct binary *file,
			  uint64_t bias, uint64_t slot)
{
	uint64_t value, unbound = word_in_file(file, slot);
	if (pread(search->memory, &value, sizeof(value), (off_t)(bias + slot)) != sizeof(value))
		return 0;
	return value == unbound || value == unbound + bias ? 0 : value;
}

static void read_own_slots(struct slot_search *search)
{
	struct relocation_cursor in = { .file = search->file };
	for (GElf_Rela relocation; !search->routine && next_relocation(&in, &relocation);) {
		if (is_type(in.file, &relocation, R_X86_64_IRELATIVE, R_AARCH64_IRELATIVE) &&
		    (uint64_t)relocation.r_addend == search->address) {
			search->routine =
				read_slot(search, in.file, search->bias, relocation.r_offset);
			search->has_eager_slot = true;
		}
	}
}

static bool gather_exported_names(struct slot_search *search)
{
	struct elf_symbols table = binary_symbols(search->file, SHT_DYNSYM);
	for (size_t i = 1; i < table.count; i++) {
		GElf_Sym symbol;
		const char *name = elf_symbol_at(&table, i, &symbol);
		if (*name && GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC &&
		    symbol.st_value == search->address && !vec_push(&search->names, name))
			return false;
	}
	return true;
}

/* A slot for that name may as well lead to another file's function, or to an older version. */
static bool is_resolvers_choice(const struct slot_search *search, const char *name, uint64_t value)
{
	vec_for_each(map, &search->maps->all)
		if (value - map->start < map->length && !strcmp(map->path, "[vdso]"))
			return true;
	struct elf_symbols table = binary_symbols(search->file, SHT_DYNSYM);
	for (size_t i = 1; i < table.count; i++) {
		GElf_Sym symbol;
		if (!strcmp(elf_symbol_at(&table, i, &symbol), name) &&
		    symbol.st_value + search->bias == value)
			return false;
	}
	return value - search->map->start < search->map->length;
}

static bool binds_at_once(const struct binary *file)
{
	Elf_Data *entries = elf_getdata(binary_section_named(file, ".dynamic").handle, NULL);
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(entries, i, &entry); i++)
		if (entry.d_tag == DT_BIND_NOW ||
		    (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_BIND_NOW) ||
		    (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_NOW))
			return true;
	return false;
}

static bool is_exported_as(const struct slot_search *search, const char *name)
{
	vec_for_each(exported, &search->names)
		if (!strcmp(*exported, name))
			return true;
	return false;
}

static void read_named_slots(struct slot_search *search, const struct binary *file, uint64_t bias)
{
	struct elf_symbols imports = binary_symbols(file, SHT_DYNSYM);
	struct relocation_cursor in = { .file = file };
	for (GElf_Rela relocation; !search->routine && next_relocation(&in, &relocation);) {
		GElf_Sym symbol;
		const char *name = elf_symbol_at(&imports, GELF_R_SYM(relocation.r_info), &symbol);
		if (relocation.r_addend || !is_exported_as(search, name))
			continue;
		uint64_t value = read_slot(search, file, bias, relocation.r_offset);
		if (value)
			search->routine = is_resolvers_choice(search, name, value) ? value : 0;
		else if (is_type(file, &relocation, R_X86_64_JUMP_SLOT, R_AARCH64_JUMP_SLOT) &&
			 !binds_at_once(file))
			search->has_lazy_slot = true;
		else
			search->has_eager_slot = true;
	}
}

static void read_slots_of_importers(struct slot_search *search)
{
	vec_for_each(map, &search->maps->all) {
		AUTO(binary_close) struct binary file = { 0 };
		uint64_t bias;
		if (!search->routine && map->executable && map->path[0] == '/' &&
		    !binary_open(mapped_file_path(map).text, &file) && load_bias(&file, map, &bias))
			read_named_slots(search, &file, bias);
	}
}

int read_chosen_routine(int32_t pid, const struct perf_mmap *map, const char *path,
			const struct trigger_function *resolver, struct hind_error *err,
			struct chosen_routine *out)
{
	*out = (struct chosen_routine){ 0 };
	AUTO_LONE_FILE struct lone_file file = { 0 };
	TRY(lone_file_open(path, err, &file));
	AUTO_MAP_LIST struct map_list maps = { 0 };
	AUTO_CLOSE int memory = open(path_of("/proc/%d/mem", pid).text, O_RDONLY | O_CLOEXEC);
	struct slot_search search = {
		.memory = memory, .maps = &maps, .map = map, .file = file.code
	};
	if (memory < 0 || !load_bias(file.code, map, &search.bias) ||
	    !binary_address_of(file.code, resolver->start, &search.address))
		return 0;

	read_own_slots(&search);
	if (!search.routine) {
		TRY(map_list_read(&maps, &(struct host){ .proc = "/proc" }, pid, err));
		bool complete = gather_exported_names(&search);
		if (complete && search.names.count)
			read_slots_of_importers(&search);
		vec_free(&search.names);
		if (!complete)
			return fail_memory(err);
	}

	uint64_t start = search.routine, offset = start - map->start + map->offset;
	if (!start)
		*out = (struct chosen_routine){
			.awaits_relocation = search.has_eager_slot,
			.awaits_first_call = search.has_lazy_slot && !search.has_eager_slot,
		};
	else if (start - map->start < map->length)
		*out = (struct chosen_routine){
			.start = start, .end = start + function_end(file.image, offset) - offset
		};
	else
		*out = (struct chosen_routine){ .start = start, .end = start + 1 };
	return 0;
}
