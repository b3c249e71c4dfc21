#include "record/software/code.h"

#include <sys/mman.h>

struct generated_page {
	struct page_copy *copy;
	bool shared; /* another process uses the same copy */
	bool has_run[SAVED_PAGE_SIZE];
};

int recorded_code_open(struct recorded_code *store, struct trace_file *trace,
		       struct hind_error *err)
{
	*store = (struct recorded_code){ .trace = trace };
	return image_set_create(
		&(struct image_search){ .build_id_cache = trace->options->build_id_cache }, err,
		&store->images);
}

void recorded_code_close(struct recorded_code *store)
{
	image_set_destroy(store->images);
	vec_free(&store->markers);
}

static bool is_same_file(const char *path, const char *other_path)
{
	struct stat a, b;
	return !stat(path, &a) && !stat(other_path, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* A trigger is looked for in the image, which is therefore opened while the file is within reach.
 * NULL when out of memory. */
static struct image *image_of(struct recorded_code *store, const struct mapped_file *file,
			      const struct identified_code *code)
{
	bool is_read = store->trace->options->trigger;
	const char *path = is_read && file->source && !is_same_file(file->source, file->path)
				   ? file->source
				   : file->path;
	struct image *image =
		code->file_version ? image_set_add_version(store->images, path, code->file_version)
				   : image_set_add(store->images, code->kind, path, &code->id);
	size_t size;
	if (image && is_read)
		image_code(image, 0, &size);
	return image;
}

static struct perf_mmap executable_map(uint64_t start, uint64_t size, uint64_t offset,
				       const char *path)
{
	return (struct perf_mmap){
		.start = start,
		.length = size,
		.offset = offset,
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
		.executable = true,
		.path = path,
	};
}

static void free_page(struct generated_page *page)
{
	page_copy_release(page->copy);
	free(page);
}

/* Returns whether there were any. */
static bool drop_pages(struct code_space *space, uint64_t start, uint64_t end)
{
	size_t count = space->pages.count;
	for (const struct guest_mapping *used = mappings_find(&space->used, start, end);
	     used && space->pages.count; used = mappings_find(&space->used, used->end, end)) {
		uint64_t at = max_u64(start, used->start);
		for (at -= at % GUEST_PAGE_SIZE; at < min_u64(end, used->end);
		     at += GUEST_PAGE_SIZE) {
			struct generated_page *page = table_pointer(&space->pages, at, 0);
			if (page) {
				free_page(page);
				table_remove(&space->pages, at, 0);
			}
		}
	}
	return space->pages.count < count;
}

bool code_space_had_code(const struct code_space *space, uint64_t start, uint64_t size)
{
	return mappings_find(&space->used, start, start + size);
}

/* Code that is dated back could also come to lie below a marker. */
static bool replaces_any(const struct recorded_code *store, const struct code_space *space,
			 uint64_t start, uint64_t size)
{
	return code_space_had_code(space, start, size) ||
	       mappings_find(&store->markers, start, start + size);
}

static bool is_mapped(const struct code_space *space, const struct guest_mapping *range)
{
	const struct guest_mapping *old = mappings_find(&space->files, range->start, range->end);
	return old && old->start <= range->start && range->end <= old->end &&
	       old->origin == range->origin && old->path == range->path;
}

int code_add_file(struct recorded_code *store, struct code_space *space,
		  const struct mapped_file *file, struct hind_error *err, struct code_change *out)
{
	*out = (struct code_change){
		.map = executable_map(file->start, file->size, file->offset, file->path),
	};
	const struct identified_code *code;
	TRY(build_ids_see_file(&store->trace->build_ids, file->path,
			       file->source ? file->source : file->path, err, &code));
	if (!store->trace->options->no_build_ids)
		build_ids_mark_map(code, &out->map);
	out->image = image_of(store, file, code);
	if (!out->image)
		return fail_memory(err);
	/* Each build has its own copy of its path, which so tells them apart. */
	struct guest_mapping range = { .start = file->start,
				       .end = file->start + file->size,
				       .origin = file->start - file->offset,
				       .path = code->path };
	out->is_needed = drop_pages(space, range.start, range.end) || !is_mapped(space, &range);
	out->replaces_code = out->is_needed && replaces_any(store, space, file->start, file->size);
	if (!mappings_put(&space->files, range) ||
	    !mappings_put(&space->used,
			  (struct guest_mapping){ .start = range.start, .end = range.end }))
		return fail_memory(err);
	return 0;
}

static struct generated_page *add_empty_page(struct code_space *space, uint64_t start)
{
	struct generated_page *page = calloc(1, sizeof(*page));
	struct table_entry *entry = page ? table_insert(&space->pages, start, 0) : NULL;
	if (!entry) {
		free(page);
		return NULL;
	}
	entry->pointer = page;
	return page;
}

/* Returns whether a byte that had run is different now. The new one has not run. */
static bool note_conflicts(struct generated_page *page, size_t offset, const uint8_t *bytes,
			   size_t size)
{
	bool conflict = false;
	for (size_t i = 0; i < size; i++) {
		bool same = page->copy->bytes[offset + i] == bytes[i];
		conflict |= page->has_run[offset + i] & !same;
		page->has_run[offset + i] &= same;
	}
	return conflict;
}

static bool renew_copy(struct generated_page *page)
{
	struct page_copy *copy = page_copy_create();
	if (!copy)
		return false;
	if (page->copy)
		memcpy(copy->bytes, page->copy->bytes, SAVED_PAGE_SIZE);
	page_copy_release(page->copy);
	page->copy = copy;
	page->shared = false;
	return true;
}

/* A compiler mostly adds code to a page. That needs no new copy: no decoder will look for the
 * earlier contents of bytes that never ran. NULL when out of memory. */
static struct generated_page *merge_bytes(struct recorded_code *store, struct code_space *space,
					  uint64_t address, const uint8_t *bytes, size_t size,
					  bool afresh, struct code_change *out)
{
	uint64_t offset = address % GUEST_PAGE_SIZE, start = address - offset;
	struct generated_page *page = table_pointer(&space->pages, start, 0);
	if (!page && !(page = add_empty_page(space, start)))
		return NULL;
	if (afresh)
		memset(page->has_run, false, sizeof(page->has_run));

	*out = (struct code_change){ 0 };
	if (!page->copy || afresh || note_conflicts(page, offset, bytes, size) ||
	    (page->shared && memcmp(page->copy->bytes + offset, bytes, size) != 0)) {
		out->is_needed = true;
		out->replaces_code = replaces_any(store, space, start, GUEST_PAGE_SIZE);
		out->map = executable_map(start, GUEST_PAGE_SIZE, 0, NULL);
		if (!renew_copy(page) ||
		    !mappings_put(&space->used,
				  (struct guest_mapping){ .start = start,
							  .end = start + GUEST_PAGE_SIZE }))
			return NULL;
		out->copy = page->copy;
	}
	code_file_update(&store->trace->code, page->copy, offset, bytes, size);
	return page;
}

int code_add_page(struct recorded_code *store, struct code_space *space, uint64_t start,
		  const uint8_t *bytes, struct hind_error *err, struct code_change *out)
{
	if (start % GUEST_PAGE_SIZE)
		return fail(err, HIND_ERR_FORMAT, "a page of code is said to start within a page");
	return merge_bytes(store, space, start, bytes, SAVED_PAGE_SIZE, false, out)
		       ? 0
		       : fail_memory(err);
}

int code_add_bytes(struct recorded_code *store, struct code_space *space, uint64_t address,
		   const uint8_t *bytes, size_t size, bool starts_page_afresh,
		   struct hind_error *err, struct code_change *out)
{
	size_t offset = address % GUEST_PAGE_SIZE;
	if (size > SAVED_PAGE_SIZE - offset)
		return fail(err, HIND_ERR_FORMAT, "%zu bytes of code overrun their page", size);
	struct generated_page *page =
		merge_bytes(store, space, address, bytes, size, starts_page_afresh, out);
	if (!page)
		return fail_memory(err);
	memset(page->has_run + offset, true, size);
	return 0;
}

void code_note_run(struct code_space *space, uint64_t address, uint64_t size)
{
	uint64_t end = address + size;
	for (uint64_t at = address; space->pages.count && at < end;) {
		uint64_t offset = at % GUEST_PAGE_SIZE;
		struct generated_page *page = table_pointer(&space->pages, at - offset, 0);
		if (page)
			memset(page->has_run + offset, true,
			       min_u64(end - at, SAVED_PAGE_SIZE - offset));
		at += GUEST_PAGE_SIZE - offset;
	}
}

void code_record_change(struct recorded_code *store, int32_t pid, const struct code_change *change,
			uint64_t tsc)
{
	if (change->is_needed)
		trace_file_mmap(store->trace, pid, &change->map, change->copy, tsc);
}

void code_record_marker(struct recorded_code *store, int32_t pid, const struct mapped_file *file,
			uint64_t tsc)
{
	struct perf_mmap map = executable_map(file->start, file->size, file->offset, file->path);
	trace_file_marker(store->trace, pid, &map, tsc);
	store->trace->out_of_memory |= !mappings_put(
		&store->markers,
		(struct guest_mapping){ .start = map.start, .end = map.start + map.length });
}

int code_unmap(struct recorded_code *store, struct code_space *space, int32_t pid, uint64_t start,
	       uint64_t size, uint64_t tsc, struct hind_error *err)
{
	if (!code_space_had_code(space, start, size))
		return 0;
	drop_pages(space, start, start + size);
	trace_file_munmap(store->trace, pid, start, size, tsc);
	return mappings_remove(&space->files, start, start + size) ? 0 : fail_memory(err);
}

static bool copy_mappings(const mapping_list *list, mapping_list *copy)
{
	vec_for_each(mapping, list)
		if (!vec_push(copy, *mapping))
			return false;
	return true;
}

bool code_space_copy(struct code_space *space, struct code_space *copy)
{
	if (!copy_mappings(&space->files, &copy->files) ||
	    !copy_mappings(&space->used, &copy->used))
		return false;
	for (struct table_entry *entry = NULL; (entry = table_next(&space->pages, entry));) {
		struct generated_page *page = entry->pointer;
		if (!page->copy)
			continue;
		struct generated_page *twin = add_empty_page(copy, entry->key);
		if (!twin)
			return false;
		page->shared = true;
		page->copy->references++;
		*twin = *page;
	}
	return true;
}

void code_space_free(struct code_space *space)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&space->pages, entry));)
		free_page(entry->pointer);
	table_free(&space->pages);
	vec_free(&space->files);
	vec_free(&space->used);
}
