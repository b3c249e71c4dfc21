/* The symbols of an ELF file, chosen as perf chooses them. docs/symbols.md has the rules. */
#ifndef IMAGE_ELF_SYMBOLS_H
#define IMAGE_ELF_SYMBOLS_H

#include "image/binary.h"
#include "image/symbol_table.h"

/* Adds and settles the symbols of @code, from @debug if that is open and has them. */
void add_elf_symbols(struct symbol_table *table, const struct binary *code,
		     const struct binary *debug);

/* Adds NAME@plt for each PLT stub to a settled table, and the names that only perf has for that
 * code to the empty @perf_stubs. Leaves both ready to seal. */
void add_plt_stubs(struct symbol_table *table, struct symbol_table *perf_stubs,
		   const struct binary *code);

struct section_place {
	bool loaded;
	uint64_t shift; /* added to the value of a symbol there */
};

/* For a file whose offsets mean nothing. @places has an entry for each of its sections. */
void add_placed_symbols(struct symbol_table *table, const struct binary *file,
			const struct section_place *places);

#endif
