/* Whether a symbol is the function that a user named. All of these name _ZN2db3getEi.isra.0@@V2:
 *
 *     _ZN2db3getEi   _ZN2db3getEi.isra.0   db::get   db::get(int)   db::get@V2   db::get@@V2
 *
 * Blanks do not count in a demangled name, and an ABI tag, a template's arguments and result type,
 * what follows the parameters, and what spell_as_in_source() drops may be left out. A function's
 * .cold part is not called, so it matches only its own full name. */
#ifndef IMAGE_FUNCTION_NAME_H
#define IMAGE_FUNCTION_NAME_H

#include "base/text.h"
#include "image/binary.h"

struct function_name {
	const char *text;    /* borrowed */
	size_t length;	     /* without the version */
	const char *version; /* or NULL for any */
	const char *word;    /* a part of `text` that every matching symbol has */
	size_t word_length;
	struct text bare, scratch; /* `scratch` fails if either does */
};

struct function_name function_name_of(const char *text);
void function_name_free(struct function_name *name);

enum name_match { NAME_DIFFERS, NAME_OF_COPY, NAME_OF_FUNCTION };

/* @version is NULL if @symbol has none, or has it after an @. */
enum name_match function_name_match(struct function_name *name, const char *symbol,
				    const char *version);

/* The versions of a file's dynamic symbols, which their names do not hold. */
struct symbol_versions {
	Elf *elf;
	Elf_Data *indexes, *definitions;
	size_t strings;
};

struct symbol_versions symbol_versions_of(const struct binary *binary);
/* NULL if the dynamic symbol at @index is not defined with one. */
const char *symbol_version(const struct symbol_versions *versions, size_t index);

#endif
