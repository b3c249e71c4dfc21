/* One file of code or debug information, mapped, with no descriptor left open. It is usually ELF,
 * of any class, byte order and machine. All zero is a closed one. */
#ifndef IMAGE_BINARY_H
#define IMAGE_BINARY_H

#include <gelf.h>

#include "base/build_id.h"
#include "base/vec.h"
#include "image/image.h"

struct binary {
	Elf *elf; /* not thread-safe, unlike the other members */
	const uint8_t *bytes;
	size_t size;
	uint16_t machine;
	bool swapped;
	bool is_program; /* it has a fixed address, or names its dynamic linker */
	bool is_cut;	 /* it ends before its table of sections does, which linkers put last */
	struct build_id build_id;
	uint64_t entry, unwind_index; /* the addresses of its start and of .eh_frame_hdr, or 0 */
	VEC(struct image_segment) segments;
	void *copy;    /* behind `bytes`, if they are not a file's */
	void *mapping; /* or behind them, if they are a part of a file */
	size_t mapping_size;
};

/* These give 0 or an errno value: see open_regular(), and ENOEXEC for damaged headers. */
int binary_open(const char *path, struct binary *out);
/* Also takes a file that is compressed, as modules are. */
int binary_open_compressed(const char *path, struct binary *out);
/* The part of @fd from @position on, which is a multiple of 8. */
int binary_open_within(int fd, uint64_t position, size_t size, struct binary *out);
/* Shares the bytes of @within, which is such a part and outlives it. */
int binary_open_again(const struct binary *within, struct binary *out);
/* The file that the code of an IMAGE_FILE was found in, which may be in an archive. */
int binary_open_image(struct image *image, struct binary *out);
int binary_open_own_vdso(struct binary *out);
void binary_close(struct binary *binary);

struct section {
	Elf_Scn *handle; /* NULL if there is no such section */
	GElf_Shdr header;
	const char *name;
};

struct section binary_section_at(const struct binary *binary, size_t index);
struct section binary_section_named(const struct binary *binary, const char *name);
size_t binary_section_count(const struct binary *binary);
/* What the file holds of the section, which may be nothing. */
struct span binary_section_bytes(const struct binary *binary, const struct section *section);

/* Converts between file offsets and linked addresses. False outside the loaded part of the file. */
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);
bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address);

/* A symbol table with its strings. A damaged one is empty. */
struct elf_symbols {
	Elf_Data *entries;
	size_t count;
	const char *strings;
	size_t strings_size;
};

/* @type is SHT_SYMTAB or SHT_DYNSYM. */
struct elf_symbols binary_symbols(const struct binary *binary, uint32_t type);
/* Gives the name, which is "" if the symbol has none or does not exist. */
const char *elf_symbol_at(const struct elf_symbols *symbols, size_t index, GElf_Sym *out);

#endif
