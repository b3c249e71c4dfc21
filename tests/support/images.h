/* Images for tests. They look for their cache in the scratch folder, never in the user's home. */
#ifndef TESTS_SUPPORT_IMAGES_H
#define TESTS_SUPPORT_IMAGES_H

#include "image/image.h"

/* Replaces the current set with a new one. */
struct image_set *fresh_images(struct image_search search);
/* Adds to the current set. @build_id is in hex, or NULL. */
struct image *add_image(enum image_kind kind, const char *path, const char *build_id);
/* A file in the scratch folder, alone in a fresh set. */
struct image *scratch_image(const char *name);

/* "NAME+0xN" or "[unknown]", as perf prints it. */
const char *symbol_text(struct image *image, uint64_t offset);
/* Fails unless there is such a symbol. */
const struct symbol *symbol_named(struct image *image, const char *name);
/* The file offset of a linked address. */
uint64_t offset_of_address(struct image *image, uint64_t address);

#endif
