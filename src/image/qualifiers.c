#include "image/qualifiers.h"

#include <inttypes.h>

#include "base/prefix.h"
#include "image/demangle.h"
#include "image/internal.h"

struct function_origin origin_of_symbol(struct image *image, const struct symbol *symbol)
{
	return (struct function_origin){ .image = image,
					 .name = image_symbol_name(image, symbol),
					 .linkage_name = image_symbol_linkage_name(image, symbol),
					 .symbol = symbol };
}

/* Otherwise the name that is shown has all that the linkage name says. */
static bool is_demangled(const struct function_origin *origin)
{
	return *origin->linkage_name == '_' && !has_prefix(origin->name, origin->linkage_name);
}

static void append_signature(struct text *out, const struct function_origin *origin,
			     const char *mangled)
{
	if (demangle_signature(out, mangled, false) && origin->symbol &&
	    image_symbol_is_stub(origin->image, origin->symbol))
		text_string(out, "@plt");
}

static void append_variant(struct text *out, const char *mangled)
{
	const char *variant = constructor_variant(mangled);
	if (variant)
		text_printf(out, "[%s]", variant);
}

static void append_from_mangled(struct text *out, enum qualifier kind,
				const struct function_origin *origin)
{
	AUTO_FREE char *mangled =
		strndup(origin->linkage_name, mangled_length(origin->linkage_name));
	if (!mangled)
		out->failed = true;
	else if (kind == QUALIFIER_SIGNATURE)
		append_signature(out, origin, mangled);
	else
		append_variant(out, mangled);
}

/* Some suffixes only keep a static's name apart from others', which its file does more plainly. */
static void append_clone(struct text *out, const char *linkage_name)
{
	const char *at = linkage_name + mangled_length(linkage_name);
	size_t start = out->size;

	while (*at == '.') {
		if (take_prefix(&at, ".llvm.") || take_prefix(&at, ".__uniq.") ||
		    take_prefix(&at, ".lto_priv.")) {
			at += strspn(at, "0123456789");
			continue;
		}
		size_t length = 1 + strcspn(at + 1, ".@");
		text_string(out, out->size == start ? "[clone" : "");
		text_bytes(out, at, length);
		at += length;
	}
	text_string(out, out->size == start ? "" : "]");
}

void append_plain_path(struct text *out, const char *path)
{
	size_t start = out->size;

	while (*path && !out->failed) {
		size_t length = strcspn(path, "/");
		length += path[length] == '/';
		if (has_prefix(path, "../")) {
			out->size -= out->size > start;
			while (out->size > start && out->bytes[out->size - 1] != '/')
				out->size--;
		} else if (!has_prefix(path, "./")) {
			text_bytes(out, path, length);
		}
		path += length;
	}
}

/* Its last @count parts. */
static void append_path(struct text *out, const char *path, unsigned count)
{
	AUTO_TEXT struct text plain = { 0 };

	append_plain_path(&plain, path ? path : "");
	const char *whole = text_terminated(&plain), *start = whole + strlen(whole);
	while (start > whole && (start[-1] != '/' || --count))
		start--;
	if (*start)
		text_printf(out, "[%s]", start);
	out->failed |= plain.failed;
}

static const char *unit_of(const struct function_origin *origin)
{
	const struct symbol_table *table = &origin->image->symbols;
	return origin->symbol
		       ? symbol_table_source(table, &table->entries.items[origin->symbol->index])
		       : origin->file;
}

static const char *file_of(const struct function_origin *origin)
{
	struct source_function source = { .file = origin->file };
	if (origin->symbol && image_has_file(origin->image))
		image_functions_at(origin->image, origin->symbol->start, &source, 1);
	return source.file;
}

/* The address is the one that nm or kallsyms gives, and an offset in a module. */
static void append_place(struct text *out, const struct function_origin *origin)
{
	if (origin->symbol) {
		uint64_t address = origin->symbol->start;
		if (origin->image->description.kind == IMAGE_FILE)
			binary_address_of(&origin->image->code, address, &address);
		text_printf(out, "[0x%" PRIx64 "]", address);
	} else if (origin->file) {
		text_char(out, '[');
		append_plain_path(out, origin->file);
		text_printf(out, ":%u]", origin->line);
	}
}

static void append_dso(struct text *out, const char *dso)
{
	if (*dso == '[')
		text_string(out, dso);
	else
		text_printf(out, "[%s]", dso);
}

void qualifier_append(struct text *out, enum qualifier kind, const struct function_origin *origin)
{
	switch (kind) {
	case QUALIFIER_SIGNATURE:
	case QUALIFIER_VARIANT:
		if (is_demangled(origin))
			append_from_mangled(out, kind, origin);
		break;
	case QUALIFIER_CLONE:
		if (is_demangled(origin))
			append_clone(out, origin->linkage_name);
		break;
	case QUALIFIER_UNIT:
		append_path(out, unit_of(origin), 1);
		break;
	case QUALIFIER_FILE:
	case QUALIFIER_FOLDER:
		append_path(out, file_of(origin), kind == QUALIFIER_FILE ? 1 : 2);
		break;
	case QUALIFIER_PLACE:
		append_place(out, origin);
		break;
	case QUALIFIER_DSO:
		append_dso(out, origin->image->description.short_name);
		break;
	}
}

size_t last_qualifier(const char *name, size_t length)
{
	const char *open = length && name[length - 1] == ']' ? memrchr(name, '[', length) : NULL;
	return open ? open - name : 0;
}
