#include "image/binary.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "image/files.h"

/* Real files have a handful, and each look-up goes through them all. */
enum { MOST_SEGMENTS = 1024 };

static struct span bytes_at(const struct binary *binary, uint64_t offset, uint64_t size)
{
	struct span file = span_of(binary->bytes, binary->size, binary->swapped);
	span_bytes(&file, offset);
	return span_take(&file, size);
}

static void look_for_build_id(struct binary *binary, struct span notes, uint64_t alignment)
{
	if (!binary->build_id.size)
		binary->build_id = build_id_in_notes(notes, alignment == 8 ? 8 : 4);
}

static int read_program_headers(struct binary *binary)
{
	size_t count;
	if (elf_getphdrnum(binary->elf, &count) || count > MOST_SEGMENTS)
		return ENOEXEC;
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;
		if (!gelf_getphdr(binary->elf, i, &header))
			return ENOEXEC;
		if (header.p_type == PT_NOTE)
			look_for_build_id(binary,
					  bytes_at(binary, header.p_offset, header.p_filesz),
					  header.p_align);
		struct image_segment segment = { .address = header.p_vaddr,
						 .offset = header.p_offset,
						 .file_size = header.p_filesz,
						 .executable = header.p_flags & PF_X };
		binary->is_program |= header.p_type == PT_INTERP;
		if (header.p_type == PT_GNU_EH_FRAME)
			binary->unwind_index = header.p_vaddr;
		if (header.p_type == PT_LOAD && !vec_push(&binary->segments, segment))
			return ENOMEM;
	}
	return 0;
}

static int read_headers(struct binary *binary)
{
	binary->bytes = (const uint8_t *)elf_rawfile(binary->elf, &binary->size);
	if (!binary->bytes || !binary->size)
		return ENOEXEC;
	GElf_Ehdr header;
	if (!gelf_getehdr(binary->elf, &header)) {
		/* Code can be mapped from any kind of file. */
		bool claims_elf =
			binary->size >= SELFMAG && memcmp(binary->bytes, ELFMAG, SELFMAG) == 0;
		return claims_elf ? ENOEXEC : 0;
	}
	binary->machine = header.e_machine;
	binary->is_program = header.e_type == ET_EXEC;
	binary->entry = header.e_entry;
	binary->swapped = header.e_ident[EI_DATA] == ELFDATA2MSB;
	uint64_t table_size = (uint64_t)header.e_shnum * header.e_shentsize;
	binary->is_cut = bytes_at(binary, header.e_shoff, table_size).left < table_size;

	/* Sections first: in a debug file, the program headers may point at nothing. */
	size_t count = binary_section_count(binary);
	for (size_t i = 1; i < count && !binary->build_id.size; i++) {
		struct section section = binary_section_at(binary, i);
		if (section.header.sh_type == SHT_NOTE)
			look_for_build_id(binary, binary_section_bytes(binary, &section),
					  section.header.sh_addralign);
	}
	return read_program_headers(binary);
}

/* errno was cleared before libelf was called. */
static int finish_opening(struct binary *binary, struct binary *out)
{
	int error = binary->elf ? read_headers(binary) : ENOEXEC;
	if (error) {
		if (errno == ENOMEM)
			error = ENOMEM;
		binary_close(binary);
		return error;
	}
	elf_cntl(binary->elf, ELF_C_FDDONE);
	*out = *binary;
	return 0;
}

int binary_open(const char *path, struct binary *out)
{
	AUTO_CLOSE int fd = -1;
	int error = open_regular(path, &fd);
	if (error)
		return error;
	errno = 0;
	struct binary binary = { .elf = elf_begin(fd, ELF_C_READ_MMAP, NULL) };
	return finish_opening(&binary, out);
}

int binary_open_compressed(const char *path, struct binary *out)
{
	AUTO_CLOSE int fd = -1;
	int error = open_regular(path, &fd);
	if (error)
		return error;
	errno = 0;
	struct binary binary = { .elf = dwelf_elf_begin(fd) };
	return finish_opening(&binary, out);
}

int binary_open_within(int fd, uint64_t position, size_t size, struct binary *out)
{
	size_t lead = position % sysconf(_SC_PAGESIZE);
	/* libelf may write to the memory that it is given. */
	char *mapping = mmap(NULL, lead + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
			     fd, (off_t)(position - lead));
	if (mapping == MAP_FAILED)
		return errno;
	errno = 0;
	struct binary binary = { .elf = elf_memory(mapping + lead, size),
				 .mapping = mapping,
				 .mapping_size = lead + size };
	return finish_opening(&binary, out);
}

int binary_open_own_vdso(struct binary *out)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel hands it over */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return ENOENT;
	size_t size = header->e_shoff + header->e_shnum * header->e_shentsize;
	/* libelf may write to the memory that it is given. */
	struct binary binary = { .copy = malloc(size) };
	if (!binary.copy)
		return ENOMEM;
	errno = 0;
	binary.elf = elf_memory(memcpy(binary.copy, header, size), size);
	return finish_opening(&binary, out);
}

int binary_open_again(const struct binary *within, struct binary *out)
{
	errno = 0;
	struct binary binary = { .elf = elf_memory((char *)within->bytes, within->size) };
	return finish_opening(&binary, out);
}

void binary_close(struct binary *binary)
{
	elf_end(binary->elf);
	vec_free(&binary->segments);
	free(binary->copy);
	if (binary->mapping)
		munmap(binary->mapping, binary->mapping_size);
	*binary = (struct binary){ 0 };
}

size_t binary_section_count(const struct binary *binary)
{
	size_t count;
	return elf_getshdrnum(binary->elf, &count) ? 0 : count;
}

struct section binary_section_at(const struct binary *binary, size_t index)
{
	struct section section = { .handle = elf_getscn(binary->elf, index) };
	if (!gelf_getshdr(section.handle, &section.header))
		return (struct section){ .name = "" };
	size_t names;
	if (elf_getshdrstrndx(binary->elf, &names) == 0)
		section.name = elf_strptr(binary->elf, names, section.header.sh_name);
	if (!section.name)
		section.name = "";
	return section;
}

struct section binary_section_named(const struct binary *binary, const char *name)
{
	for (size_t i = 1, count = binary_section_count(binary); i < count; i++) {
		struct section section = binary_section_at(binary, i);
		if (strcmp(section.name, name) == 0)
			return section;
	}
	return (struct section){ .name = "" };
}

struct span binary_section_bytes(const struct binary *binary, const struct section *section)
{
	const GElf_Shdr *header = &section->header;
	return bytes_at(binary, header->sh_offset,
			header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
}

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	vec_for_each(segment, &binary->segments) {
		if (address - segment->address < segment->file_size) {
			*offset = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}

bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	vec_for_each(segment, &binary->segments) {
		if (offset - segment->offset < segment->file_size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

static struct elf_symbols symbols_of(const struct binary *binary, const struct section *table)
{
	struct section strings = binary_section_at(binary, table->header.sh_link);
	struct span text = binary_section_bytes(binary, &strings);
	Elf_Data *entries = elf_getdata(table->handle, NULL);
	if (!entries || !text.left || text.at[text.left - 1])
		return (struct elf_symbols){ 0 };
	size_t count = entries->d_size / gelf_fsize(binary->elf, ELF_T_SYM, 1, EV_CURRENT);
	return (struct elf_symbols){ .entries = entries,
				     .count = min_u64(count, INT_MAX),
				     .strings = (const char *)text.at,
				     .strings_size = text.left };
}

struct elf_symbols binary_symbols(const struct binary *binary, uint32_t type)
{
	for (size_t i = 1, count = binary_section_count(binary); i < count; i++) {
		struct section section = binary_section_at(binary, i);
		if (section.header.sh_type == type)
			return symbols_of(binary, &section);
	}
	return (struct elf_symbols){ 0 };
}

const char *elf_symbol_at(const struct elf_symbols *symbols, size_t index, GElf_Sym *out)
{
	if (index >= symbols->count || !gelf_getsym(symbols->entries, index, out) ||
	    out->st_name >= symbols->strings_size)
		return "";
	return symbols->strings + out->st_name;
}
