#include "system/kernel.h"

#include "base/prefix.h"

enum { KSYMBOL_GOES_AWAY = 1 };
/* How far before a changed byte an instruction that has it can start. */
enum { INSTRUCTION_REACH = 14 };

static const struct mapping *mapping_at(const struct system *system, uint64_t address)
{
	return layout_find(timeline_latest(&system->kernel.exact), address);
}

static bool is_from_kcore(const struct system *system, const struct mapping *mapping)
{
	return mapping && system->has_kcore && mapping->image == system->kernel_text.image;
}

/* A copy of memory also has modules, and code that no record tells of. */
static void map_kcore(struct system *system, struct image *kernel)
{
	size_t count;
	const struct image_segment *segments = image_segments(kernel, &count);

	system->has_kcore = true;
	for (size_t i = 0; i < count; i++) {
		uint64_t start = segments[i].address;
		struct mapping mapping = { .start = start,
					   .end = start + segments[i].file_size,
					   .offset = start,
					   .image = kernel,
					   .executable = true };
		if (segments[i].executable)
			model_map(system, &system->kernel, &mapping);
	}
}

void kernel_on_mmap(struct system *system, const struct origins *origins,
		    const struct perf_mmap *mmap)
{
	struct mapping mapping = origins_kernel_mapping(origins, mmap);
	if (!mapping.image) {
		system->failed = true;
		return;
	}
	/* A 64-bit kernel has the upper half; a 32-bit one has no fixed place. */
	if (mapping.start && mapping.start < mapping.end)
		system->kernel_start = min_u64(system->kernel_start, mapping.start);
	if (!is_from_kcore(system, mapping_at(system, mapping.start)))
		model_map(system, &system->kernel, &mapping);

	if (image_describe(mapping.image)->kind != IMAGE_KERNEL || system->kernel_text.image)
		return;
	system->kernel_text = mapping;
	if (image_find_kcore(mapping.image))
		map_kcore(system, mapping.image);
}

/* Makes @mapping have @bytes from @start to @end. They go on a little beyond that. */
static void add_patch(struct system *system, struct mapping *mapping, uint64_t start, uint64_t end,
		      struct span bytes)
{
	struct mapping patch = { .start = start,
				 .end = end,
				 .bytes = arena_copy(&system->arena, &bytes, sizeof(bytes)) };
	bool replaced;

	if (patch.bytes)
		mapping->patches =
			layout_map(&system->patches, mapping->patches, &patch, 0, &replaced);
	else
		system->failed = true;
}

/* A BPF trampoline is said to fill a page, even if other code is then packed into that. */
static bool is_spare_room(const struct mapping *old, const struct perf_ksymbol *symbol)
{
	const struct image_description *image = image_describe(old->image);
	return image->kind == IMAGE_ANONYMOUS && has_prefix(image->path, "bpf") &&
	       !has_prefix(image->path, "bpf_prog_") && strcmp(image->path, symbol->name) != 0;
}

/* Code that the kernel made, such as a BPF program, is an image named after its one symbol. */
void kernel_on_ksymbol(struct system *system, struct image_set *images,
		       const struct perf_ksymbol *symbol)
{
	uint64_t start = symbol->address;
	const struct mapping *old = mapping_at(system, start);

	if (symbol->flags & KSYMBOL_GOES_AWAY) {
		if (old && image_describe(old->image)->kind == IMAGE_ANONYMOUS)
			model_unmap(system, &system->kernel, old);
		return;
	}
	bool in_text = start >= system->kernel_text.start && start < system->kernel_text.end;
	bool is_taken = old && !is_from_kcore(system, old) && !is_spare_room(old, symbol);
	if ((old && in_text) || is_taken || start + symbol->length <= start)
		return;

	struct mapping mapping = { .start = start,
				   .end = start + symbol->length,
				   .offset = start,
				   .image = image_set_add(images, IMAGE_ANONYMOUS, symbol->name,
							  NULL),
				   .executable = true };
	if (!mapping.image) {
		system->failed = true;
		return;
	}
	size_t size = 0;
	const uint8_t *copied =
		system->has_kcore ? image_code(system->kernel_text.image, start, &size) : NULL;
	if (copied)
		add_patch(system, &mapping, start, mapping.end, span_of(copied, size, false));
	model_map(system, &system->kernel, &mapping);
}

/* Copies the bytes next to @address, going by @step, for as long as there are any. */
static size_t copy_neighbours(const struct mapping *mapping, uint64_t address, int step,
			      uint8_t *out)
{
	size_t count = 0, size;

	for (; count < INSTRUCTION_REACH; count++, address += step, out += step) {
		bool is_inside = mapping_holds(mapping, address);
		const uint8_t *byte = is_inside ? mapping_code(mapping, address, &size) : NULL;
		if (!byte)
			break;
		*out = *byte;
	}
	return count;
}

/* What was decoded from a mapping stays valid, because the changed one is another mapping. */
void kernel_on_text_poke(struct system *system, const struct perf_text_poke *poke)
{
	const struct mapping *old = mapping_at(system, poke->address);
	if (!old || !poke->new_length)
		return;

	size_t length = min_u64(poke->new_length, old->end - poke->address);
	uint8_t *bytes = arena_alloc(&system->arena, length + 2 * INSTRUCTION_REACH);
	if (!bytes) {
		system->failed = true;
		return;
	}
	bytes += INSTRUCTION_REACH;
	memcpy(bytes, poke->new_bytes, length);
	size_t before = copy_neighbours(old, poke->address - 1, -1, bytes - 1);
	size_t after = copy_neighbours(old, poke->address + length, 1, bytes + length);

	struct mapping changed = *old;
	add_patch(system, &changed, poke->address - before, poke->address + length,
		  span_of(bytes - before, before + length + after, false));
	model_fill(system, &system->kernel, &changed);
}
