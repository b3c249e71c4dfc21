#include "support/images.h"

#include <inttypes.h>

#include "support/test.h"

static struct image_set *current;

__attribute__((destructor)) static void destroy_current(void)
{
	image_set_destroy(current);
	current = NULL;
}

struct image_set *fresh_images(struct image_search search)
{
	destroy_current();
	unsetenv("DEBUGINFOD_URLS");
	if (!search.build_id_cache)
		search.build_id_cache = scratch(".debug");
	struct hind_error err = { 0 };
	assert_ok(image_set_create(&search, &err, &current), &err);
	return current;
}

struct image *add_image(enum image_kind kind, const char *path, const char *build_id)
{
	struct build_id id = { 0 };
	for (const char *at = build_id; at && *at && id.size < BUILD_ID_LONGEST; at += 2)
		id.bytes[id.size++] = strtoul(format("%.2s", at), NULL, 16);
	struct image *image = image_set_add(current, kind, path, &id);
	assert_non_null(image);
	return image;
}

struct image *scratch_image(const char *name)
{
	fresh_images((struct image_search){ 0 });
	return add_image(IMAGE_FILE, scratch(name), NULL);
}

const char *symbol_text(struct image *image, uint64_t offset)
{
	const struct symbol *symbol = image_symbol_at(image, offset);
	if (!symbol)
		return "[unknown]";
	return format("%s+0x%" PRIx64, image_symbol_name(image, symbol), offset - symbol->start);
}

const struct symbol *symbol_named(struct image *image, const char *name)
{
	size_t count;
	const struct symbol *symbols = image_symbols(image, &count);
	for (size_t i = 0; i < count; i++)
		if (strcmp(image_symbol_name(image, &symbols[i]), name) == 0)
			return &symbols[i];
	fail_test("%s has no symbol %s", image_describe(image)->path, name);
}

uint64_t offset_of_address(struct image *image, uint64_t address)
{
	size_t count;
	const struct image_segment *segments = image_segments(image, &count);
	for (size_t i = 0; i < count; i++)
		if (address - segments[i].address < segments[i].file_size)
			return address - segments[i].address + segments[i].offset;
	fail_test("%s does not load %" PRIx64, image_describe(image)->path, address);
}
