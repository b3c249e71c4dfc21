#include "profile/missing_files.h"

bool missing_file_next(const struct image_set *images, const struct tally *tally, size_t *index,
		       struct missing_file *out)
{
	while (*index < image_set_count(images)) {
		const struct image *image = image_set_at(images, *index);
		uint64_t gaps = tally && *index < tally->gaps_by_image.count
					? tally->gaps_by_image.items[*index]
					: 0;
		++*index;
		if (!gaps && image_state(image) != IMAGE_OTHER_BUILD)
			continue;

		*out = (struct missing_file){ .description = image_describe(image),
					      .problem = image_problem(image),
					      .gaps = gaps };
		return true;
	}
	return false;
}

const struct image_description *first_with_guessed_names(const struct image_set *images)
{
	for (size_t i = 0; i < image_set_count(images); i++) {
		const struct image_description *image = image_describe(image_set_at(images, i));
		if (image->has_guessed_names)
			return image;
	}
	return NULL;
}
