/* What BOLT and llvm-profgen need to know of where a binary's code is. Addresses are as linked. */
#ifndef EXPORT_COMPILERS_CODE_LAYOUT_H
#define EXPORT_COMPILERS_CODE_LAYOUT_H

#include "image/binary.h"

struct plt_sections {
	GElf_Shdr headers[4]; /* all zero for one that the file lacks */
};

struct plt_sections plt_sections_of(const struct binary *file);
bool plt_sections_hold(const struct plt_sections *plt, uint64_t address);

/* By default, llvm-profgen counts from the page in which the code starts. */
uint64_t llvm_code_start(const struct binary *file);

#endif
