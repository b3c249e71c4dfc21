/* The relocations that the dynamic linker applies to a file. */
#ifndef IMAGE_RELOCATIONS_H
#define IMAGE_RELOCATIONS_H

#include "image/binary.h"

/* Goes through all the relocations of a file. Set only `file`. */
struct relocation_cursor {
	const struct binary *file;
	size_t section, next;
	Elf_Data *entries;
};

bool next_relocation(struct relocation_cursor *in, GElf_Rela *out);

/* What the file holds at @address, before any relocation. */
uint64_t word_in_file(const struct binary *file, uint64_t address);

#endif
