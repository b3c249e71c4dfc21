#include "profile/diff/place_numbers.h"

#include "base/options.h"
#include "image/named_functions.h"

enum file_verdict {
	FILE_SKIPPED = 1,
	FILE_COMPARED,
	FILE_COMPARED_BUT_LIBRARIES, /* those of library_code.h */
	FILE_COMPARED_WITH_LINES,    /* and without the functions that have no lines */
};

int place_numbers_init(struct place_numbers *places, const struct image_set *const images[SIDES],
		       struct hind_error *err)
{
	for (int side = 0; side < SIDES; side++) {
		for (size_t i = 0; i < image_set_count(images[side]); i++) {
			struct image *image = image_set_at(images[side], i);
			if (image_state(image) != IMAGE_UNTOUCHED)
				file_pairs_add(&places->files, side, image);
		}
	}
	return file_pairs_finish(&places->files, err);
}

void place_numbers_free(struct place_numbers *places)
{
	file_pairs_free(&places->files);
	table_free(&places->of_blocks);
	table_free(&places->verdicts);
	library_code_free(&places->library_code);
	arena_free(&places->arena);
}

static bool has_line(struct image *image, uint64_t offset)
{
	struct source_frame source;
	return image_line_at(image, offset, &source);
}

static bool has_any_lines(struct image *image)
{
	size_t count;
	const struct symbol *symbols = image_symbols(image, &count);

	for (size_t i = 0; i < count; i++)
		if (has_line(image, symbols[i].start))
			return true;
	return false;
}

/* Whether @image defines the function, and with or without source lines as @with_lines says. */
static bool defines(struct place_numbers *places, struct image *image, const char *name,
		    bool with_lines)
{
	AUTO_NAMED_FUNCTIONS named_functions found = { 0 };

	places->failed |= !image_find_functions(image, name, &found);
	return found.count && has_line(image, found.items->start) == with_lines;
}

/* In a static program, only debug information tells its own code from the C library's. */
static bool has_libc_without_lines(struct place_numbers *places, struct image *image)
{
	return defines(places, image, "__libc_start_main", false) &&
	       defines(places, image, "main", true);
}

static bool is_named(const char *dsos, struct image *image)
{
	return image && is_listed(dsos, image_describe(image)->short_name);
}

static enum file_verdict judge_file(struct place_numbers *places, const struct file_pair *file)
{
	const struct compared_code *choice = &places->choice;
	const struct function *function = choice->function;
	struct image *a = file->images[SIDE_A], *b = file->images[SIDE_B], *any = a ? a : b;
	enum image_kind kind = image_describe(any)->kind;
	bool has_function = function && function->image == any;

	if (choice->dsos)
		return is_named(choice->dsos, a) || is_named(choice->dsos, b) || has_function
			       ? FILE_COMPARED
			       : FILE_SKIPPED;
	if (choice->libraries && kind != IMAGE_KERNEL && kind != IMAGE_MODULE)
		return FILE_COMPARED;
	if (!is_main_program(any))
		return has_function ? FILE_COMPARED : FILE_SKIPPED;

	const struct symbol *symbol =
		has_function && function->origin ? function->origin->symbol : NULL;
	if (has_function && (!symbol || !has_line(any, symbol->start) ||
			     is_library_code(&places->library_code, any, symbol)))
		return FILE_COMPARED;
	/* What is left out on one side must be left out on the other. */
	if (a && b && file->is_rebuilt && has_any_lines(a) != has_any_lines(b))
		return FILE_COMPARED;
	if (!has_libc_without_lines(places, any) || (a && b && !has_libc_without_lines(places, b)))
		return FILE_COMPARED_BUT_LIBRARIES;
	places->skips_static_libc = true;
	return FILE_COMPARED_WITH_LINES;
}

static enum file_verdict verdict_of(struct place_numbers *places, const struct file_pair *file)
{
	struct table_entry *entry = table_insert(&places->verdicts, file->number, 0);

	places->failed |= !entry;
	if (entry && !entry->number)
		entry->number = judge_file(places, file);
	return entry ? entry->number : FILE_SKIPPED;
}

/* @symbol holds @offset, or is NULL. */
static bool is_compared(struct place_numbers *places, enum file_verdict verdict,
			struct image *image, const struct symbol *symbol, uint64_t offset)
{
	if (verdict == FILE_SKIPPED || verdict == FILE_COMPARED)
		return verdict == FILE_COMPARED;
	if (verdict == FILE_COMPARED_WITH_LINES &&
	    !has_line(image, symbol ? symbol->start : offset))
		return false;
	return !symbol || !is_library_code(&places->library_code, image, symbol);
}

static uint64_t name_number(struct image *image, const struct symbol *symbol)
{
	const char *name = symbol ? image_symbol_linkage_name(image, symbol) : "";
	return hash_bytes(name, strlen(name));
}

/* In the terms of side A's build. */
static uint64_t number_in_rebuilt(struct place_numbers *places, struct file_pair *file, int side,
				  uint64_t offset, struct numbered_place *place)
{
	struct image *image = file->images[side];
	const struct paired_range *range =
		place->is_stub
			? NULL
			: paired_range_at(file_pair_code(&places->files, file), side, offset);

	place->is_changed = !range || !range->partner || range->shape != range->partner->shape;
	if (!range || (!range->partner && range->name))
		return name_number(image, image_symbol_at(image, offset));
	if (!range->partner)
		return range->shape;
	return (side == SIDE_A ? range : range->partner)->start +
	       (place->is_changed ? 0 : offset - range->start);
}

struct numbered_place place_number_at(struct place_numbers *places, int side,
				      const struct mapping *mapping, uint64_t ip)
{
	struct file_pair *file = mapping && !mapping_is_generated(mapping)
					 ? file_pair_of(&places->files, side, mapping->image)
					 : NULL;
	if (!file || file->is_generated)
		return (struct numbered_place){ .number = PLACE_UNKNOWN };

	struct image *image = mapping->image;
	uint64_t offset = mapping_offset(mapping, ip), number = offset;
	const struct symbol *symbol = image_symbol_at(image, offset);
	enum file_verdict verdict = verdict_of(places, file);
	struct numbered_place place = { .is_stub = symbol && image_symbol_is_stub(image, symbol) };

	place.is_compared = (!place.is_stub || places->choice.libraries) &&
			    is_compared(places, verdict, image, symbol, offset);
	if (file->is_rebuilt)
		number = number_in_rebuilt(places, file, side, offset, &place);
	else if (image_describe(image)->kind == IMAGE_KERNEL)
		number -= image_anchored_at(image);
	place.number = hash_pair(number, file->number);
	places->failed |= places->files.failed || places->library_code.failed;
	return place;
}

const struct block_places *place_numbers_of_block(struct place_numbers *places, int side,
						  const struct block *block)
{
	/* An interrupt leaves a shorter block at the same address. */
	uint64_t subkey = ((uint64_t)block->mapping->index * SIDES + side) << 16 | block->size;
	const struct block_places *known = table_pointer(&places->of_blocks, block->ip, subkey);
	if (LIKELY(known))
		return known;

	struct block_places new = {
		.first = place_number_at(places, side, block->mapping, block->ip),
		.last = place_number_at(places, side, block->mapping, block_last_ip(block)),
	};
	void *copy = places->failed ? NULL : arena_copy(&places->arena, &new, sizeof(new));
	struct table_entry *entry =
		copy ? table_insert(&places->of_blocks, block->ip, subkey) : NULL;
	return entry ? entry->pointer = copy : NULL;
}
