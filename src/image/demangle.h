#ifndef IMAGE_DEMANGLE_H
#define IMAGE_DEMANGLE_H

#include "base/text.h"

/* Appends a C++, Rust or OCaml name as its source spells it, without parameters or hash. Returns
 * false, and appends nothing, for any other name. */
bool demangle(struct text *out, const char *name);
/* The same for C++ alone, with parameters. Only a template's name has the type of its result. */
bool demangle_signature(struct text *out, const char *name, bool with_result);

#endif
