#include "system/fileless.h"

#include "base/prefix.h"
#include "image/companions.h"
#include "image/path.h"

enum { SMALL_PAGE = 4096, HUGE_PAGE = 2 << 20 };

/* The name comes first, since it takes time to look for a file. */
static bool may_lack_file(const struct image *image)
{
	static const char *const prefixes[] = { "/memfd:", "anon_inode:", "/dev/", "/run/",
						"/tmp/",   "/var/tmp/",	  "[anon" };
	const struct image_description *file = image_describe(image);

	if (file->build_id.size || file->file_version || names_code_file(file->path))
		return false;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (has_prefix(file->path, prefixes[i]))
			return true;
	return strstr(file->path, " (deleted)");
}

static bool lacks_file(struct image *image)
{
	return image_describe(image)->kind == IMAGE_ANONYMOUS ||
	       (may_lack_file(image) && !image_file_path(image));
}

static bool has_names(struct image *anonymous, uint64_t start, uint64_t end)
{
	return image_symbol_at(anonymous, start) || image_has_symbol_within(anonymous, start, end);
}

void fileless_use_perf_map(struct system *system, struct image_set *images, int32_t pid,
			   struct mapping *mapping)
{
	if (!mapping->executable ||
	    has_prefix(image_describe(mapping->image)->path, "/tmp/perf-") ||
	    !may_lack_file(mapping->image))
		return;
	struct path path = path_of("/tmp/perf-%d.map", pid);
	if (!perf_map_exists(images, path.text) || !lacks_file(mapping->image))
		return;

	struct image *names = image_set_add(images, IMAGE_ANONYMOUS, path.text, NULL);
	if (!names) {
		system->failed = true;
	} else if (has_names(names, mapping->start, mapping->end)) {
		mapping->image = names;
		mapping->offset = mapping->start;
	}
}

static bool is_file_code(const struct memory *memory, const struct mapping *old)
{
	return old && old->executable && !old->saved &&
	       image_describe(old->image)->kind == IMAGE_FILE &&
	       layout_find_in_era(timeline_latest(&memory->exact), old->start, memory->era);
}

/* The file offset at which the executable segment ends that @old has somewhere from @start to
 * @end; or 0. A file's first mapping reserves room for its data too. */
static uint64_t text_end(const struct mapping *old, uint64_t start, uint64_t end)
{
	size_t count;
	const struct image_segment *segments = image_segments(old->image, &count);

	for (size_t i = 0; i < count; i++) {
		uint64_t limit = align_up(segments[i].offset + segments[i].file_size, SMALL_PAGE);
		if (segments[i].executable && segments[i].offset < mapping_offset(old, end) &&
		    mapping_offset(old, start) < limit)
			return limit;
	}
	return 0;
}

/* No record tells of an munmap. A program is never unloaded, but a JIT compiler may get the
 * addresses of a library that was, though hardly in the shape of its text. */
static bool is_copy_of(const struct mapping *added, const struct mapping *old)
{
	if (!lacks_file(added->image) ||
	    !text_end(old, max_u64(added->start, old->start), min_u64(added->end, old->end)))
		return false;
	if (image_is_program(old->image))
		return true;

	bool is_same = added->start == old->start && added->end == old->end;
	bool is_huge_part = added->start >= old->start && added->end <= old->end &&
			    (added->start | added->end) % HUGE_PAGE == 0;
	return (is_same || is_huge_part) &&
	       !(image_describe(added->image)->kind == IMAGE_ANONYMOUS &&
		 has_names(added->image, added->start, added->end));
}

/* If the text moved before the recording began, only what was left around it is recorded as the
 * file's. @added goes on from @old, and must end within the same segment. */
static bool continues_text(const struct mapping *added, const struct mapping *old)
{
	return added->executable && lacks_file(added->image) &&
	       mapping_offset(old, added->end) <= text_end(old, old->end - 1, old->end);
}

static void map_part(struct system *system, struct memory *memory, const struct mapping *mapping,
		     uint64_t start, uint64_t end)
{
	struct mapping part = *mapping;

	part.start = start;
	part.end = end;
	part.offset += start - mapping->start;
	model_map(system, memory, &part);
}

void fileless_map(struct system *system, struct memory *memory, const struct mapping *mapping)
{
	if (image_describe(mapping->image)->kind != IMAGE_ANONYMOUS &&
	    !may_lack_file(mapping->image)) {
		model_map(system, memory, mapping);
		return;
	}

	const struct layout *layout = timeline_latest(&memory->exact);
	const struct mapping *old = layout_find(layout, mapping->start - 1);
	if (is_file_code(memory, old) && old->image != mapping->image &&
	    !layout_find_in_era(layout, mapping->start, memory->era) &&
	    continues_text(mapping, old)) {
		map_part(system, memory, old, mapping->start, mapping->end);
		return;
	}

	uint64_t start = mapping->start;
	for (old = layout_from(layout, start); old && old->start < mapping->end;
	     old = layout_from(layout, old->end)) {
		if (is_file_code(memory, old) && is_copy_of(mapping, old)) {
			map_part(system, memory, mapping, start, old->start);
			start = old->end;
		}
	}
	map_part(system, memory, mapping, start, mapping->end);
}
