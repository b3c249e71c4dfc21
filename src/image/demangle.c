#include "image/demangle.h"

#include <ctype.h>
#include <setjmp.h>

/* Or libiberty's header declares basename() again. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/prefix.h"

/* A name can refer to its own parts, so that each few letters double its length. */
enum { LONGEST_NAME = 64 << 10 };

struct sink {
	struct text *text;
	size_t end;
	jmp_buf too_long; /* a callback has no other way to stop a demangler */
};

typedef int demangler(const char *name, int options, demangle_callbackref append, void *sink);

static void append_piece(const char *piece, size_t size, void *data)
{
	struct sink *sink = data;
	text_bytes(sink->text, piece, size);
	if (sink->text->size > sink->end || sink->text->failed)
		longjmp(sink->too_long, 1);
}

/* Appends nothing if it gives up halfway. */
static bool try_demangler(demangler *attempt, int options, struct text *out, const char *name)
{
	struct sink sink = { .text = out, .end = out->size + LONGEST_NAME };

	if (setjmp(sink.too_long) == 0) {
		if (attempt(name, options, append_piece, &sink))
			return true;
	}
	out->size = sink.end - LONGEST_NAME;
	return out->failed;
}

/* camlList__map_123 is List.map_123, and $2b is a plus sign. */
static bool demangle_ocaml(struct text *out, const char *name)
{
	const char *at = name;
	if (!take_prefix(&at, "caml") || *at < 'A' || *at > 'Z')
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

bool demangle_as_in_perf(struct text *out, const char *name, perf_changes changes)
{
	int options = changes & CHANGE_PARAMETERS ? DMGL_PARAMS : DMGL_NO_OPTS;

	if (*name != '_')
		return demangle_ocaml(out, name);
	/* Rust's older names are valid C++ names too. */
	return try_demangler(rust_demangle_callback, DMGL_NO_OPTS, out, name) ||
	       try_demangler(cplus_demangle_v3_callback, options, out, name);
}

bool demangle(struct text *out, const char *name)
{
	return demangle_as_in_perf(out, name, 0);
}

bool demangle_signature(struct text *out, const char *name, bool with_result)
{
	int options = DMGL_PARAMS | DMGL_ANSI | (with_result ? 0 : DMGL_RET_DROP);
	return (has_prefix(name, "_ZN") &&
		try_demangler(rust_demangle_callback, DMGL_VERBOSE, out, name)) ||
	       try_demangler(cplus_demangle_v3_callback, options, out, name);
}

/* Rust's older names have dots of their own, and end with a hash. NULL for other names. */
static const char *past_rust_hash(const char *name)
{
	enum { HASH_DIGITS = 16 };

	for (const char *hash = name; has_prefix(name, "_ZN") && (hash = strstr(hash, "17h"));) {
		hash += strlen("17h");
		if (strspn(hash, "0123456789abcdef") == HASH_DIGITS && hash[HASH_DIGITS] == 'E')
			return hash + HASH_DIGITS + 1;
	}
	return NULL;
}

bool has_rust_hash(const char *name)
{
	return past_rust_hash(name);
}

size_t mangled_length(const char *name)
{
	const char *end = past_rust_hash(name);
	return end ? (size_t)(end - name) : strcspn(name, ".@");
}

const char *constructor_variant(const char *name)
{
	static const char *const constructors[] = { NULL, "complete", "base", "allocating",
						    "unified" };
	static const char *const destructors[] = { NULL, "deleting", "complete", "base",
						   "unified" };
	size_t constructor = is_gnu_v3_mangled_ctor(name),
	       destructor = is_gnu_v3_mangled_dtor(name);

	if (constructor && constructor < COUNT_OF(constructors))
		return constructors[constructor];
	return destructor < COUNT_OF(destructors) ? destructors[destructor] : NULL;
}
