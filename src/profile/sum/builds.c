#include "profile/sum/builds.h"

#include "base/escape.h"
#include "base/prefix.h"
#include "stacks/function_key.h"
#include "system/jit.h"

#define JIT_NAME "[JIT]"

struct kept_build {
	struct image *best; /* of its copies */
	size_t rank;	    /* of that one */
	bool ranks_vary;
};

void kept_builds_free(struct kept_builds *builds)
{
	image_set_destroy(builds->images);
	arena_free(&builds->arena);
	vec_free(&builds->list);
	vec_free(&builds->wanted);
	table_free(&builds->by_identity);
	table_free(&builds->by_kept_image);
	table_free(&builds->functions_by_key);
	table_free(&builds->by_part_image);
	table_free(&builds->by_part_function);
}

int kept_builds_check(const struct kept_builds *builds, struct hind_error *err)
{
	if (builds->functions)
		TRY(function_set_check(builds->functions, err));
	return builds->failed ? fail_memory(err) : image_set_check(builds->images, err);
}

int kept_builds_begin_functions(struct kept_builds *builds, bool inlined, struct hind_error *err,
				struct function_set **out)
{
	table_clear(&builds->functions_by_key);
	if (!(*out = builds->functions = function_set_create()))
		return fail_memory(err);
	if (inlined)
		function_set_use_inlined(*out);
	return 0;
}

bool kept_builds_end_part(struct kept_builds *builds, struct recording *recording)
{
	system_destroy(recording->system);
	recording->system = NULL;
	bool fits = image_set_take(builds->images, recording->images, builds->wanted.items,
				   builds->wanted.count);
	recording->images = NULL;
	builds->wanted.count = 0;
	table_clear(&builds->by_part_image);
	table_clear(&builds->by_part_function);
	return fits;
}

static void remember(struct kept_builds *builds, struct table *table, uint64_t key, uint64_t subkey,
		     const void *value)
{
	struct table_entry *entry = table_insert(table, key, subkey);

	if (entry)
		entry->pointer = (void *)value;
	builds->failed |= !entry;
}

/* Generated code that is named after its process or its recording goes into one image. What the
 * kernel has made keeps its name. */
static bool joins_jit_image(const struct image *image)
{
	const struct image_description *file = image_describe(image);

	return image_has_jit_code(image) &&
	       (file->kind != IMAGE_ANONYMOUS || has_prefix(file->short_name, JIT_NAME));
}

const char *dso_in_sum(const struct function *function)
{
	return function->image && joins_jit_image(function->image) ? JIT_NAME : function->dso;
}

/* NULL when out of memory. */
static struct image *generated_image(struct kept_builds *builds, const struct image *image)
{
	struct image *kept;

	if (!joins_jit_image(image))
		kept = image_set_add(builds->images, IMAGE_ANONYMOUS, image_describe(image)->path,
				     NULL);
	else if (!(kept = builds->generated))
		kept = builds->generated = image_set_add_jit_names(builds->images, JIT_NAME, false);
	builds->failed |= !kept;
	return kept;
}

static bool is_elf(const struct image *image)
{
	return image_describe(image)->kind == IMAGE_FILE ||
	       image_describe(image)->kind == IMAGE_VDSO;
}

/* A program that has no build id may have been rebuilt in its place. */
static uint64_t identity_of(struct image *image)
{
	const struct image_description *file = image_describe(image);
	const struct build_id *id = image_build_id(image);
	size_t size;

	if (id->size)
		return hash_bytes(id->bytes, sizeof(id->bytes));
	const uint8_t *bytes = is_elf(image) ? image_code(image, 0, &size) : NULL;
	return bytes ? hash_bytes(bytes, size)
		     : hash_pair(hash_bytes(file->path, strlen(file->path)), file->file_version);
}

/* One archive may have a file's debug symbols, and another not even the file. */
static size_t rank_of(struct image *image)
{
	size_t count;

	image_symbols(image, &count);
	return count + (is_elf(image) && image_state(image) == IMAGE_FOUND);
}

static struct kept_build *find_build(struct kept_builds *builds, struct image *image)
{
	uint64_t identity = identity_of(image), kind = image_describe(image)->kind;
	struct kept_build *build = table_pointer(&builds->by_identity, identity, kind);
	size_t rank = rank_of(image);

	if (build && is_elf(image))
		build->ranks_vary |= rank != build->rank;
	if (build && rank <= build->rank)
		return build;
	if (!vec_push(&builds->wanted, image))
		return NULL;
	if (!build) {
		build = arena_alloc(&builds->arena, sizeof(*build));
		if (!build || !vec_push(&builds->list, build))
			return NULL;
		remember(builds, &builds->by_identity, identity, kind, build);
	}
	build->best = image;
	build->rank = rank;
	remember(builds, &builds->by_kept_image, (uintptr_t)image, 0, build);
	return build;
}

/* @image is kept or of the open recording, and is not generated. NULL when out of memory. */
static const struct kept_build *build_of(struct kept_builds *builds, struct image *image)
{
	struct kept_build *build = table_pointer(&builds->by_part_image, (uintptr_t)image, 0);

	if (build || (build = table_pointer(&builds->by_kept_image, (uintptr_t)image, 0)))
		return build;
	if ((build = find_build(builds, image)))
		remember(builds, &builds->by_part_image, (uintptr_t)image, 0, build);
	builds->failed |= !build;
	return build;
}

/* A kernel's offsets are addresses, and it moves at each boot. */
static struct image_offset site_in_copy(struct image *copy, struct image_offset site)
{
	if (image_describe(copy)->kind == IMAGE_KERNEL && image_anchored_at(copy) &&
	    image_anchored_at(site.image))
		site.offset += image_anchored_at(copy) - image_anchored_at(site.image);
	return (struct image_offset){ .image = copy, .offset = site.offset };
}

struct image_offset kept_site(struct kept_builds *builds, struct image_offset site)
{
	if (site.image && image_has_jit_code(site.image))
		return (struct image_offset){ .image = generated_image(builds, site.image) };

	const struct kept_build *build = site.image ? build_of(builds, site.image) : NULL;
	return build ? site_in_copy(build->best, site) : (struct image_offset){ 0 };
}

bool kept_site_in(struct kept_builds *builds, struct image *copy, struct image_offset *site)
{
	if (!copy || !site->image || image_has_jit_code(site->image) ||
	    build_of(builds, site->image) != build_of(builds, copy))
		return false;
	*site = site_in_copy(copy, *site);
	return true;
}

/* NULL if there is none. A copy of a kernel's memory has modules too, which move on their own. */
static const struct symbol *symbol_in_copy(struct image *copy, const struct function_origin *origin)
{
	if (copy == origin->image)
		return origin->symbol;

	uint64_t offset =
		site_in_copy(copy, (struct image_offset){ .image = origin->image,
							  .offset = origin->symbol->start })
			.offset;
	const struct symbol *symbol = image_symbol_at(copy, offset);
	if (!symbol || symbol->start != offset)
		return NULL;
	return is_elf(copy) || !strcmp(image_symbol_linkage_name(copy, symbol),
				       origin->linkage_name)
		       ? symbol
		       : NULL;
}

static const struct function *find_function(struct kept_builds *builds,
					    const struct function *function)
{
	const struct function_origin *origin = function->origin;
	struct function_keys keys;

	if (!function->image || image_has_jit_code(function->image))
		return function_set_copy(builds->functions, function,
					 function->image ? generated_image(builds, function->image)
							 : NULL);

	const struct kept_build *build = build_of(builds, function->image);
	if (!build || !function_keys_of(function, &keys)) {
		builds->failed = true;
		return function_set_copy(builds->functions, function, NULL);
	}
	const struct function *kept =
		table_pointer(&builds->functions_by_key, keys.in_build, (uintptr_t)build);
	if (kept)
		return kept;

	const struct symbol *symbol =
		origin && origin->symbol ? symbol_in_copy(build->best, origin) : NULL;
	kept = symbol ? function_of_symbol(builds->functions, build->best, symbol)
		      : function_set_copy(builds->functions, function, build->best);
	if (symbol || is_elf(build->best))
		remember(builds, &builds->functions_by_key, keys.in_build, (uintptr_t)build, kept);
	return kept;
}

const struct function *kept_function(struct kept_builds *builds, const struct function *function)
{
	if (function->index < FIRST_FUNCTION)
		return function;

	const struct function *kept = table_pointer(&builds->by_part_function, function->index, 0);
	if (!kept) {
		kept = find_function(builds, function);
		remember(builds, &builds->by_part_function, function->index, 0, kept);
	}
	return kept;
}

void kept_builds_describe(const struct kept_builds *builds, struct text *lines)
{
	enum { MOST_LINES = 5 };
	AUTO(table_free) struct table counts = { 0 };
	size_t told = 0;

	vec_for_each(build, &builds->list) {
		const char *name = image_describe((*build)->best)->short_name;
		struct table_entry *entry =
			table_insert(&counts, hash_bytes(name, strlen(name)), 0);
		lines->failed |= !entry;
		bool is_second = entry && ++entry->number == 2;
		if ((!is_second && !(*build)->ranks_vary) || told++ >= MOST_LINES)
			continue;
		text_name(lines, name, 0);
		text_string(lines, is_second ? " ran in several builds, which are kept apart\n"
					     : " has fewer symbols in some recordings, whose code "
					       "without a name is kept apart\n");
	}
	if (told > MOST_LINES)
		text_printf(lines, "the same holds for %zu more files\n", told - MOST_LINES);
}
