#include "stacks/function_key.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/build_id.h"
#include "base/prefix.h"
#include "base/table.h"
#include "image/demangle.h"

/* The files of generated code are named after their processes, and so count as one. */
static bool is_generated(const struct function *function)
{
	return function->image && image_is_generated(function->image);
}

static void add_build(struct text *key, const struct function *function)
{
	struct image *image = is_generated(function) ? NULL : function->image;
	struct build_id_text id =
		image ? build_id_text(image_build_id(image)) : (struct build_id_text){ 0 };
	size_t length = strlen(id.digits);

	/* Older recordings pad every id with zeros. */
	while (length && id.digits[length - 1] == '0')
		length--;
	text_bytes(key, id.digits, length);
	text_printf(key, "%s\n", image && !length ? image_describe(image)->path : "");
}

static void add_place(struct text *key, const struct function_origin *origin)
{
	/* A stub may have two halves, of which either can have run. */
	if (origin->symbol && image_symbol_is_stub(origin->image, origin->symbol))
		return;
	/* A kernel moves at each boot. */
	if (origin->symbol && image_describe(origin->image)->kind == IMAGE_KERNEL)
		text_printf(key, "[%" PRIx64 "]",
			    origin->symbol->start - image_anchored_at(origin->image));
	else
		qualifier_append(key, QUALIFIER_PLACE, origin);
}

/* Code with no symbol is named after its file, whose name is no part of a build. */
static const char *own_name(const struct function *function)
{
	if (function->origin)
		return function->origin->linkage_name;
	const char *offset = strrchr(function->name, '+');
	return offset && has_prefix(offset, "+0x") ? offset : function->name;
}

static void add_file_name(struct text *key, const struct function *function)
{
	const char *name = is_generated(function) ? "" : function->dso;
	const char *version = strstr(name, ".so.");

	text_bytes(key, name, version ? version - name + strlen(".so") : strlen(name));
	text_char(key, '\n');
}

/* Go's names have dots of their own. */
size_t source_length(const char *name)
{
	static const char *const marks[] = { ".isra.", ".constprop.", ".part.",
					     ".llvm.", ".lto_priv.",  ".__uniq." };
	size_t length = mangled_length(name);
	if (name[length] == '@' || has_prefix(name, "_Z"))
		return length;

	for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
		for (size_t i = 0; i < COUNT_OF(marks); i++)
			if (has_prefix(dot, marks[i]) &&
			    isdigit((unsigned char)dot[strlen(marks[i])]))
				return dot - name;
	return strlen(name);
}

/* Rust's hashes and the names of its units differ from build to build. */
static void add_source_name(struct text *key, const struct function_origin *origin)
{
	const char *name = origin->linkage_name;
	bool is_rust = (has_rust_hash(name) || has_prefix(name, "_R")) && demangle(key, name);

	if (!is_rust) {
		text_bytes(key, name, source_length(name));
		qualifier_append(key, QUALIFIER_UNIT, origin);
	}
	if (origin->symbol && image_symbol_is_stub(origin->image, origin->symbol))
		text_string(key, "@plt");
}

bool function_key_in_file(const struct function_origin *origin, uint64_t *out)
{
	AUTO_TEXT struct text key = { 0 };

	add_source_name(&key, origin);
	*out = hash_bytes(key.bytes, key.size);
	return !key.failed;
}

bool function_keys_of(const struct function *function, struct function_keys *out)
{
	const struct function_origin *origin = is_generated(function) ? NULL : function->origin;
	const char *name = own_name(function);
	AUTO_TEXT struct text key = { 0 };

	add_build(&key, function);
	text_string(&key, name);
	if (origin)
		add_place(&key, origin);
	if (key.failed)
		return false;
	out->in_build = hash_bytes(key.bytes, key.size);

	key.size = 0;
	add_file_name(&key, function);
	if (origin)
		add_source_name(&key, origin);
	else
		text_string(&key, name);
	out->across_builds = hash_bytes(key.bytes, key.size);
	return !key.failed;
}
