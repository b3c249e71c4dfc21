#include "recording/raw.h"

#include <ctype.h>
#include <errno.h>

#include "base/input.h"
#include "spe/record.h"

enum { PAGE_SIZE_4K = 4096 };

typedef VEC(struct mapping) mapping_list;

/* An address is hexadecimal, unless it has no 0x and only starts a page when read as decimal. */
static bool parse_base(const char *text, uint64_t *out)
{
	char *end;
	errno = 0;
	*out = strtoull(text, &end, 16);
	if (!isxdigit((unsigned char)*text) || *end || errno)
		return false;

	uint64_t decimal = strtoull(text, &end, 10);
	if (*out % PAGE_SIZE_4K && !*end && decimal % PAGE_SIZE_4K == 0)
		*out = decimal;
	return true;
}

/* BASE is where the start of the file's lowest segment was, as /proc/PID/maps shows it. */
static int map_image(struct image_set *images, const char *argument, mapping_list *mappings,
		     struct hind_error *err)
{
	const char *colon = strrchr(argument, ':');
	uint64_t base = 0;
	bool has_base = colon && access(argument, F_OK) != 0 && parse_base(colon + 1, &base);

	AUTO_FREE char *path = has_base ? strndup(argument, colon - argument) : strdup(argument);
	struct image *image = path ? image_set_add(images, IMAGE_FILE, path, NULL) : NULL;
	if (!image)
		return fail_memory(err);

	size_t count, mapped = mappings->count;
	const struct image_segment *segments = image_segments(image, &count);
	uint64_t lowest = UINT64_MAX;
	for (size_t i = 0; i < count; i++)
		lowest = min_u64(lowest, segments[i].address & -(uint64_t)PAGE_SIZE_4K);

	for (const struct image_segment *segment = segments; count--; segment++) {
		uint64_t start = segment->address + (has_base ? base - lowest : 0);
		struct mapping mapping = { .start = start,
					   .end = start + segment->file_size,
					   .offset = segment->offset,
					   .image = image,
					   .executable = true };
		if (segment->executable && mapping.end > start && !vec_push(mappings, mapping))
			return fail_memory(err);
	}
	if (mappings->count > mapped)
		return 0;
	const char *problem = image_problem(image);
	return fail(err, HIND_ERR_FORMAT, "--image %s: %s", path,
		    problem ? problem
			    : "it has no code to load; give the ELF program or library that ran");
}

static int build_system(struct recording *recording, const struct recording_options *options,
			mapping_list *mappings, struct hind_error *err)
{
	for (size_t i = 0; i < options->image_count; i++)
		TRY(map_image(recording->images, options->images[i], mappings, err));

	const char *comm =
		mappings->count ? image_describe(mappings->items[0].image)->short_name : "raw";
	return system_build_fixed(comm, mappings->items, mappings->count, err, &recording->system);
}

enum raw_format raw_format_of(enum raw_format asked, const char *path, const uint8_t *start,
			      size_t size)
{
	const char *ending = strrchr(path, '.');

	if (asked != RAW_GUESS)
		return asked;
	return (ending && !strcmp(ending, ".spe")) || spe_recognize(start, size) ? RAW_SPE : RAW_PT;
}

int raw_open(struct recording *recording, const struct recording_options *options,
	     struct hind_error *err)
{
	struct input input;
	TRY(input_open(options->path, err, &input));
	recording->raw = (struct aux_buffer){ .cpu = -1, .size = input.size, .fd = input.fd };
	recording->name = input.name;

	uint8_t start[RAW_PROBE_SIZE];
	size_t size = min_u64(input.size, sizeof(start));
	TRY(read_exactly(input.fd, input.name, 0, start, size, err));
	recording->has_spe =
		raw_format_of(options->raw_format, options->path, start, size) == RAW_SPE;
	recording->has_flow = !recording->has_spe;
	TRY(streams_from_buffer(&recording->raw, recording->name, err, &recording->streams));

	mapping_list mappings = { 0 };
	int status = build_system(recording, options, &mappings, err);
	vec_free(&mappings);
	return status;
}
