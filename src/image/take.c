/* Lets some images of a set outlive their recording. */
#include "archive/reader.h"
#include "image/internal.h"

static bool has_shared_debug_file(const struct binary *binary)
{
	return binary->elf && binary_section_named(binary, ".gnu_debugaltlink").handle;
}

/* A member of an archive stays mapped after that is closed, but cannot be opened then. */
static void unpack_all(struct image *image)
{
	struct source_frame unused;
	size_t count;

	image_symbols(image, &count);
	if (!image_binary(image)->elf)
		return;
	pthread_mutex_lock(&image->lock);
	const struct binary *debug = find_debug_file(image);
	pthread_mutex_unlock(&image->lock);
	if (has_shared_debug_file(debug) || has_shared_debug_file(&image->code))
		image_line_at(image, 0, &unused);
}

static void release_the_rest(struct image_set *donor, bool needs_kernel)
{
	size_t kept = 0;

	vec_for_each(image, &donor->images) {
		if ((*image)->is_taken || (needs_kernel && *image == donor->kernel))
			donor->images.items[kept++] = *image;
		else
			image_release(*image);
	}
	donor->images.count = kept;
	table_free(&donor->by_identity);
	archive_close(donor->chosen_packed_cache);
	donor->archive = donor->packed_cache = donor->chosen_packed_cache = NULL;
	if (needs_kernel)
		return;
	kallsyms_destroy(donor->kallsyms);
	donor->kallsyms = NULL;
	donor->kernel = NULL;
}

bool image_set_take(struct image_set *set, struct image_set *donor, struct image *const *images,
		    size_t count)
{
	bool needs_kernel = false, fits = true;

	if (!count) {
		image_set_destroy(donor);
		return true;
	}
	for (size_t i = 0; i < count; i++) {
		enum image_kind kind = images[i]->description.kind;
		if (donor->archive || donor->packed_cache || donor->chosen_packed_cache)
			unpack_all(images[i]);
		needs_kernel |= kind == IMAGE_KERNEL || kind == IMAGE_MODULE;
		images[i]->is_taken = true;
		images[i]->description.index = set->images.count;
		fits = fits && vec_push(&set->images, images[i]);
	}
	release_the_rest(donor, needs_kernel);
	donor->next_donor = set->donors;
	set->donors = donor;
	return fits;
}
