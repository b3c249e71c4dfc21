#ifndef IMAGE_DEMANGLE_H
#define IMAGE_DEMANGLE_H

#include "base/text.h"
#include "perfdata/perf_changes.h"

/* Appends a C++, Rust or OCaml name as its source spells it, without parameters or hash. Returns
 * false, and appends nothing, for any other name. */
bool demangle(struct text *out, const char *name);
/* The same, as the perf with these @changes has it. */
bool demangle_as_in_perf(struct text *out, const char *name, perf_changes changes);
/* The same with C++'s parameters or Rust's hash, and false for a name that has neither. Only a
 * template's name has the type of its result. */
bool demangle_signature(struct text *out, const char *name, bool with_result);

bool has_rust_hash(const char *name);
/* Of a C++ or Rust name, without a suffix such as .isra.0 or a version. */
size_t mangled_length(const char *name);
/* Which of a class's constructors or destructors it is, such as "base" or "deleting"; or NULL. */
const char *constructor_variant(const char *name);

#endif
