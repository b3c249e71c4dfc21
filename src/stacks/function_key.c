#include "stacks/function_key.h"

#include "base/prefix.h"
#include "base/table.h"
#include "image/build_id.h"
#include "image/demangle.h"

/* The files of generated code are named after their processes, and so count as one. */
static bool is_generated(const struct function *function)
{
	return function->image && image_is_generated(function->image);
}

static void add_build(struct text *key, const struct function *function)
{
	const struct image_description *image =
		function->image && !is_generated(function) ? image_describe(function->image) : NULL;
	struct build_id_text id =
		image ? build_id_text(&image->build_id) : (struct build_id_text){ 0 };
	size_t length = strlen(id.digits);

	/* Older recordings pad every id with zeros. */
	while (length && id.digits[length - 1] == '0')
		length--;
	text_bytes(key, id.digits, length);
	text_printf(key, "%s\n", image && !length ? image->path : "");
}

static void add_file_name(struct text *key, const struct function *function)
{
	const char *name = is_generated(function) ? "" : function->dso;
	const char *version = strstr(name, ".so.");

	text_bytes(key, name, version ? version - name + strlen(".so") : strlen(name));
	text_char(key, '\n');
}

/* Without what differs from build to build: Rust's hash, and suffixes such as .isra.0. */
static void add_source_name(struct text *key, const struct function_origin *origin)
{
	const char *linkage_name = origin->linkage_name;
	size_t length = mangled_length(linkage_name);

	if (has_rust_hash(linkage_name) || has_prefix(linkage_name, "_R")) {
		if (!demangle(key, linkage_name))
			text_string(key, linkage_name);
	} else {
		/* Go's names have dots of their own. */
		const char *suffix = linkage_name + length;
		bool is_copy = *suffix == '@' || has_prefix(linkage_name, "_Z") ||
			       strstr(suffix, ".isra.") || strstr(suffix, ".constprop.") ||
			       strstr(suffix, ".part.") || strstr(suffix, ".llvm.") ||
			       strstr(suffix, ".lto_priv.") || strstr(suffix, ".__uniq.");
		text_bytes(key, linkage_name, is_copy ? length : strlen(linkage_name));
	}
	if (origin->symbol && image_symbol_is_stub(origin->image, origin->symbol))
		text_string(key, "@plt");
	qualifier_append(key, QUALIFIER_UNIT, origin);
}

bool function_keys_of(const struct function *function, struct function_keys *out)
{
	const struct function_origin *origin = is_generated(function) ? NULL : function->origin;
	const char *name = function->origin ? function->origin->linkage_name : function->name;
	AUTO_TEXT struct text key = { 0 };

	add_build(&key, function);
	text_string(&key, name);
	/* A stub may have two halves, of which either can have run. */
	if (origin && !(origin->symbol && image_symbol_is_stub(origin->image, origin->symbol)))
		qualifier_append(&key, QUALIFIER_PLACE, origin);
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
