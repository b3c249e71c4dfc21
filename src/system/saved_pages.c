#include "system/saved_pages.h"

#include "image/companions.h"

/* A hot patch is a jump or a few instructions. */
enum { LONGEST_HOT_PATCH = 32 };

void saved_pages_free(struct saved_pages *pages)
{
	vec_for_each(process, &pages->processes)
		vec_free(&(*process)->generated);
	vec_free(&pages->processes);
	table_free(&pages->by_memory);
}

/* NULL when out of memory. */
static struct saving_process *process_of(struct saved_pages *pages, const struct system_task *task)
{
	const struct memory *memory = task->memory;
	struct saving_process *process =
		table_pointer(&pages->by_memory, (uintptr_t)memory, memory->era);
	if (process)
		return process;

	struct table_entry *entry = NULL;
	process = arena_alloc(&pages->system->arena, sizeof(*process));
	if (process && vec_push(&pages->processes, process))
		entry = table_insert(&pages->by_memory, (uintptr_t)memory, memory->era);
	if (!entry) {
		pages->system->failed = true;
		return NULL;
	}
	*process = (struct saving_process){ .pid = task->thread.pid,
					    .index = pages->processes.count - 1 };
	return entry->pointer = process;
}

void saved_pages_inherit(struct saved_pages *pages, const struct system_task *child,
			 const struct system_task *parent)
{
	const struct saving_process *older = process_of(pages, parent);
	struct saving_process *younger = process_of(pages, child);

	if (older && younger && older->index < younger->index)
		younger->parent = older;
}

/* No record tells of an munmap, so generated code may lie where a library once was. Only the bytes
 * tell the two apart. Zeros say nothing: a copy may have them in place of code that did not run,
 * and a file has them where a relocation goes. */
static bool patches_file(const struct saved_page *page, const struct mapping *file)
{
	size_t size, same = 0, different = 0;
	const uint8_t *original =
		image_code(file->image, mapping_offset(file, page->address), &size);

	for (size_t i = 0; i < min_u64(size, SAVED_PAGE_SPAN); i++) {
		bool counts = original[i] && page->bytes.at[i];
		same += counts && original[i] == page->bytes.at[i];
		different += counts && original[i] != page->bytes.at[i];
	}
	if (same && same >= different)
		return true;
	/* The patch may be all that ran of the page. Unlike a library, a program is
	 * not unloaded. */
	return original && different <= LONGEST_HOT_PATCH && image_is_program(file->image);
}

/* The mapping of an ELF file that @old is or covers, or NULL. */
static const struct mapping *file_under(const struct mapping *old)
{
	if (!old || old->saved)
		return old ? old->saved->covered_file : NULL;

	enum image_kind kind = image_describe(old->image)->kind;
	size_t segments = 0;
	if (kind == IMAGE_FILE || kind == IMAGE_VDSO)
		image_segments(old->image, &segments);
	return segments ? old : NULL;
}

/* Empty unless @mapping is of one whole page in a code file that is at hand. */
static struct span bytes_of_copy(const struct mapping *mapping)
{
	size_t size = 0;
	const uint8_t *bytes = NULL;

	if (mapping->end - mapping->start == SAVED_PAGE_SPAN &&
	    mapping->start % SAVED_PAGE_SPAN == 0 && image_is_code_file(mapping->image))
		bytes = image_code(mapping->image, mapping->offset, &size);
	return span_of(bytes, size < SAVED_PAGE_SPAN ? 0 : size, false);
}

static bool map_copy(struct saved_pages *pages, const struct system_task *task,
		     const struct mapping *mapping)
{
	struct system *system = pages->system;
	struct memory *memory = task->memory;
	struct span bytes = bytes_of_copy(mapping);
	if (!bytes.left)
		return false;

	const struct mapping *old =
		layout_find_in_era(timeline_latest(&memory->exact), mapping->start, memory->era);
	const struct saved_page *previous = old ? old->saved : NULL;
	if (previous && previous->bytes.at == bytes.at)
		return true;

	struct saving_process *process = process_of(pages, task);
	struct saved_page *page = arena_alloc(&system->arena, sizeof(*page));
	if (!process || !page) {
		system->failed = true;
		return true;
	}
	*page = (struct saved_page){ .address = mapping->start,
				     .bytes = bytes,
				     .previous = previous,
				     .covered_file = file_under(old) };

	struct mapping copy = *mapping;
	copy.saved = page;
	if (page->covered_file && patches_file(page, page->covered_file)) {
		copy.image = page->covered_file->image;
		copy.offset = mapping_offset(page->covered_file, page->address);
	} else {
		system->failed |= !vec_push(&process->generated, page);
		process->code_path = image_describe(mapping->image)->path;
	}
	model_map(system, memory, &copy);
	return true;
}

bool saved_pages_take(struct saved_pages *pages, const struct system_task *task,
		      const struct mapping *mapping)
{
	const char *path = image_describe(mapping->image)->path;

	if (names_code_file(path)) {
		/* An unfinished recording does not say what made it. */
		pages->supply_all_code = true;
		return map_copy(pages, task, mapping);
	}
	struct saving_process *process = names_jitdump(path) ? process_of(pages, task) : NULL;
	if (process)
		process->jitdump = mapping->image;
	/* It stays out of the layout, where its early date might hide code. */
	return process && pages->supply_all_code;
}
