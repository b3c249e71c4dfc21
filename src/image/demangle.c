#include "image/demangle.h"

#include <ctype.h>

/* Or libiberty's header declares basename() again. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

static void append_piece(const char *piece, size_t size, void *out)
{
	text_bytes(out, piece, size);
}

/* camlList__map_123 is List.map_123, and $2b is a plus sign. */
static bool demangle_ocaml(struct text *out, const char *name)
{
	static const char prefix[] = "caml";
	if (strncmp(name, prefix, strlen(prefix)) != 0)
		return false;
	const char *at = name + strlen(prefix);
	if (*at < 'A' || *at > 'Z')
		return false;
	while (*at) {
		if (at[0] == '_' && at[1] == '_') {
			text_char(out, '.');
			at += 2;
		} else if (at[0] == '$' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
			text_char(out, (char)strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16));
			at += 3;
		} else {
			text_char(out, *at++);
		}
	}
	return true;
}

bool demangle(struct text *out, const char *name)
{
	if (*name != '_')
		return demangle_ocaml(out, name);
	/* Rust's older names are valid C++ names too. Either demangler may give up halfway. */
	size_t start = out->size;
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append_piece, out))
		return true;
	out->size = start;
	if (cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append_piece, out))
		return true;
	out->size = start;
	return false;
}
