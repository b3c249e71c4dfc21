#include "profile/diff/file_pairs.h"

#include "base/build_id.h"
#include "system/jit.h"

static const char *name_of(const struct image *image)
{
	return image_describe(image)->short_name;
}

/* Some libraries can be run, as the C library can. */
static bool has_name_of_library(const struct image *image)
{
	const char *extension = strrchr(name_of(image), '.');
	return strstr(name_of(image), ".so.") || (extension && !strcmp(extension, ".so"));
}

bool is_main_program(struct image *image)
{
	return image_describe(image)->kind == IMAGE_FILE && !has_name_of_library(image) &&
	       !image_has_jit_code(image) && image_is_program(image);
}

static bool has_same_bytes(struct image *a, struct image *b)
{
	if (image_describe(a)->kind != IMAGE_FILE || image_describe(b)->kind != IMAGE_FILE)
		return false;

	size_t size_a, size_b;
	const uint8_t *bytes_a = image_code(a, 0, &size_a), *bytes_b = image_code(b, 0, &size_b);
	return bytes_a && bytes_b && size_a == size_b && !memcmp(bytes_a, bytes_b, size_a);
}

/* Go's linker and lld may give a file no build id. */
static bool has_same_build(struct image *a, struct image *b)
{
	return a == b ||
	       (image_build_id(a)->size ? build_id_equal(image_build_id(a), image_build_id(b))
					: has_same_bytes(a, b));
}

static size_t length_without_version(const char *name)
{
	const char *version = strstr(name, ".so.");
	return version ? version - name + strlen(".so") : strlen(name);
}

static bool has_same_name(struct image *a, struct image *b)
{
	size_t length = length_without_version(name_of(a));
	return length == length_without_version(name_of(b)) &&
	       !strncmp(name_of(a), name_of(b), length);
}

static bool is_same_file(struct image *a, struct image *b)
{
	return has_same_name(a, b) && has_same_build(a, b);
}

static bool has_same_path(struct image *a, struct image *b)
{
	return !strcmp(image_describe(a)->path, image_describe(b)->path);
}

static struct file_pair *find_pair(const struct file_pairs *pairs, int side, struct image *image)
{
	bool generated = image_has_jit_code(image);

	vec_for_each(known, &pairs->list) {
		struct image *other = (*known)->images[side];
		if (generated ? (*known)->is_generated
			      : other && !(*known)->is_generated && is_same_file(other, image))
			return *known;
	}
	return NULL;
}

void file_pairs_add(struct file_pairs *pairs, int side, struct image *image)
{
	if (!image || pairs->failed || file_pair_of(pairs, side, image))
		return;
	struct file_pair *pair = find_pair(pairs, side, image);
	if (!pair && vec_reserve(&pairs->list, 1) && (pair = calloc(1, sizeof(*pair)))) {
		pairs->list.items[pairs->list.count++] = pair;
		pair->number = pairs->list.count;
		pair->is_generated = image_has_jit_code(image);
	}
	struct table_entry *entry =
		pair ? table_insert(&pairs->by_image, (uintptr_t)image, side) : NULL;
	pairs->failed = !entry;
	if (!entry)
		return;
	entry->pointer = pair;
	pair->images[side] = pair->images[side] ? pair->images[side] : image;
}

/* Its image on @side, if the other side has none yet. */
static struct image *single_image(const struct file_pair *pair, int side)
{
	return pair->is_generated || pair->images[!side] ? NULL : pair->images[side];
}

/* Leaves @b with no image. */
static void join(struct file_pairs *pairs, struct file_pair *a, struct file_pair *b)
{
	a->images[SIDE_B] = b->images[SIDE_B];
	a->is_rebuilt = !has_same_build(a->images[SIDE_A], a->images[SIDE_B]);
	b->images[SIDE_B] = NULL;
	for (struct table_entry *entry = NULL; (entry = table_next(&pairs->by_image, entry));)
		if (entry->pointer == b)
			entry->pointer = a;
}

static void join_if(struct file_pairs *pairs, bool (*fits)(struct image *a, struct image *b))
{
	vec_for_each(a, &pairs->list)
		vec_for_each(b, &pairs->list)
			if (single_image(*a, SIDE_A) && single_image(*b, SIDE_B) &&
			    fits((*a)->images[SIDE_A], (*b)->images[SIDE_B]))
				join(pairs, *a, *b);
}

/* How many symbols two files have, and how many of those are in both. */
struct symbol_overlap {
	size_t fewer, more, shared;
};

static void list_names(struct file_pairs *pairs, struct image *image, bool with_stubs,
		       struct table *out)
{
	size_t count;
	const struct symbol *symbols = image_symbols(image, &count);

	for (size_t i = 0; i < count; i++) {
		const char *name = image_symbol_linkage_name(image, &symbols[i]);
		if (with_stubs || !image_symbol_is_stub(image, &symbols[i]))
			pairs->failed |= !table_intern(out, hash_bytes(name, strlen(name)), 0);
	}
}

static struct symbol_overlap overlap_of(struct file_pairs *pairs, const struct file_pair *a,
					const struct file_pair *b, bool with_stubs)
{
	AUTO(table_free) struct table in_a = { 0 };
	AUTO(table_free) struct table in_b = { 0 };

	list_names(pairs, a->images[SIDE_A], with_stubs, &in_a);
	list_names(pairs, b->images[SIDE_B], with_stubs, &in_b);
	struct symbol_overlap overlap = { .fewer = min_u64(in_a.count, in_b.count),
					  .more = max_u64(in_a.count, in_b.count) };
	for (struct table_entry *name = NULL; (name = table_next(&in_a, name));)
		overlap.shared += table_number(&in_b, name->key, 0) != 0;
	return overlap;
}

/* With the file that shares the most functions, if that is over half of those of each. */
static void join_by_symbols(struct file_pairs *pairs, struct file_pair *a)
{
	struct file_pair *best = NULL;
	double most = 0.5;

	vec_for_each(b, &pairs->list) {
		struct image *other = single_image(*b, SIDE_B);
		if (!other || is_main_program(other) != is_main_program(a->images[SIDE_A]))
			continue;
		struct symbol_overlap overlap = overlap_of(pairs, a, *b, false);
		double share = (double)overlap.shared / (double)max_u64(overlap.more, 1);
		best = share > most ? *b : best;
		most = share > most ? share : most;
	}
	if (best)
		join(pairs, a, best);
}

/* NULL unless exactly one is left. */
static struct file_pair *last_program(const struct file_pairs *pairs, int side)
{
	struct file_pair *found = NULL;

	vec_for_each(pair, &pairs->list) {
		if (!single_image(*pair, side) || !is_main_program((*pair)->images[side]))
			continue;
		if (found)
			return NULL;
		found = *pair;
	}
	return found;
}

int file_pairs_finish(struct file_pairs *pairs, struct hind_error *err)
{
	join_if(pairs, is_same_file);
	join_if(pairs, has_same_path);
	join_if(pairs, has_same_name);
	join_if(pairs, has_same_build);
	vec_for_each(pair, &pairs->list)
		if (single_image(*pair, SIDE_A))
			join_by_symbols(pairs, *pair);

	struct file_pair *a = last_program(pairs, SIDE_A), *b = last_program(pairs, SIDE_B);
	/* A stripped program still names what it imports. */
	if (a && b) {
		struct symbol_overlap overlap = overlap_of(pairs, a, b, true);
		if (2 * overlap.shared >= overlap.fewer)
			join(pairs, a, b);
	}
	return pairs->failed ? fail_memory(err) : 0;
}

bool file_pairs_are_of_other_programs(const struct file_pairs *pairs)
{
	bool has_program[SIDES] = { false, false };

	vec_for_each(pair, &pairs->list) {
		for (int side = 0; side < SIDES; side++) {
			struct image *image = (*pair)->images[side];
			if (!image || !is_main_program(image))
				continue;
			if ((*pair)->images[!side])
				return false;
			has_program[side] = true;
		}
	}
	return has_program[SIDE_A] && has_program[SIDE_B];
}

void file_pairs_free(struct file_pairs *pairs)
{
	vec_for_each(pair, &pairs->list) {
		code_pairs_free(&(*pair)->code);
		free(*pair);
	}
	vec_free(&pairs->list);
	table_free(&pairs->by_image);
}

const struct code_pairs *file_pair_code(struct file_pairs *pairs, struct file_pair *pair)
{
	if (!pair->has_code_pairs)
		pairs->failed |= !code_pairs_make(pair->images, &pair->code);
	pair->has_code_pairs = true;
	return &pair->code;
}
