/* What .eh_frame knows, which a stripped file still has: where functions are, and where an
 * exception lands. Offsets are an image's. Callable from any thread. */
#ifndef IMAGE_UNWIND_H
#define IMAGE_UNWIND_H

#include "image/image.h"

struct unwind_entry {
	uint64_t start, end;
	uint64_t address; /* of `start`, as linked */
	/* It starts with a frame already set up, so it is jumped to and not called. */
	bool continues_a_frame;
	uint64_t handlers; /* the linked address of its table of landing pads, or 0 */
	uint64_t place;	   /* its own linked address */
};

bool unwind_entry_at(struct image *image, uint64_t offset, struct unwind_entry *out);
/* The one that ends at @place in .eh_frame. */
bool unwind_entry_before(struct image *image, uint64_t place, struct unwind_entry *out);

/* Where an exception lands that passes through the call that returns to @offset; or 0. */
uint64_t unwind_landing_pad(struct image *image, uint64_t offset);

/* Whether a program starts at @offset. */
bool image_is_entry_point(struct image *image, uint64_t offset);

#endif
