#include "record/emulator/code.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "image/binary.h"
#include "record/functions.h"

static const char generated_file_header[32] = "hindtrace generated code 1\n";

struct known_file {
	symbol_list triggers;
};

struct generated_page {
	bool current;	      /* false once a file has taken its place */
	bool shared;	      /* another process uses the same copy */
	uint64_t file_offset; /* of the copy */
	uint8_t bytes[SAVED_PAGE_SIZE];
	bool has_run[SAVED_PAGE_SIZE];
};

int code_store_open(struct code_store *store, struct trace_file *trace, const char *trigger,
		    char *generated_path, struct hind_error *err)
{
	*store = (struct code_store){ .trace = trace, .trigger = trigger };
	store->generated_path = generated_path;
	return image_set_create(&(struct image_search){ 0 }, err, &store->images);
}

void code_store_close(struct code_store *store)
{
	vec_for_each(file, &store->files)
		vec_free(&file->triggers);
	vec_free(&store->files);
	image_set_destroy(store->images);
	output_close(&store->generated);
}

/* Fills in the build id of @map. NULL when out of memory. */
static const struct known_file *meet_file(struct code_store *store, struct perf_mmap *map)
{
	/* A file that has already been deleted stays closed, and is recorded with no id. */
	AUTO(binary_close) struct binary binary = { 0 };
	bool is_open = !binary_open(map->path, &binary);
	map->build_id.size = binary.build_id.size;
	memcpy(map->build_id.bytes, binary.build_id.bytes, binary.build_id.size);

	struct image *image = image_set_add(store->images, IMAGE_FILE, map->path, &binary.build_id);
	if (!image)
		return NULL;
	size_t index = image_describe(image)->index;
	if (index < store->files.count)
		return &store->files.items[index];
	if (!vec_extend_to(&store->files, index + 1))
		return NULL;

	struct known_file *file = &store->files.items[index];
	if (map->build_id.size) {
		struct perf_file_build_id entry = { map->path, map->build_id, -1, MISC_USER };
		perf_write_build_id(store->trace->writer, &entry);
	}
	if (is_open && store->trigger &&
	    find_functions(image, store->trigger, true, NULL, &file->triggers))
		return NULL;
	store->trigger_found |= file->triggers.count > 0;
	return file;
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

/* Forgets the triggers and pages within @range, and returns whether code was in it. */
static bool vacate(struct code_space *space, struct guest_mapping range)
{
	bool had_code = mappings_find(&space->files, range.start, range.end);
	for (size_t i = space->triggers.count; i--;) {
		uint64_t *trigger = &space->triggers.items[i];
		if (range.start <= *trigger && *trigger < range.end)
			*trigger = space->triggers.items[--space->triggers.count];
	}
	for (uint64_t at = range.start; space->pages.count && at < range.end;
	     at += GUEST_PAGE_SIZE) {
		struct generated_page *page = table_pointer(&space->pages, at, 0);
		if (page) {
			page->current = false;
			had_code = true;
		}
	}
	return had_code;
}

int code_add_file(struct code_store *store, struct code_space *space, const struct message *message,
		  struct hind_error *err, struct code_change *out)
{
	struct perf_mmap *map = &out->map;
	*map = executable_map(message->file.start, message->file.size, message->file.offset,
			      message->file.path);
	struct guest_mapping range = { map->start, map->start + map->length };
	out->replaces_code = vacate(space, range);
	const struct known_file *file = meet_file(store, map);
	if (!file || !mappings_put(&space->files, range))
		return fail_memory(err);
	vec_for_each(function, &file->triggers)
		if (function->start - map->offset < map->length &&
		    !vec_push(&space->triggers, map->start + function->start - map->offset))
			return fail_memory(err);
	return image_set_check(store->images, err);
}

/* The name is unique, so that a recording keeps its code when it becomes ".old" or is renamed. */
static int create_generated_file(struct code_store *store, struct hind_error *err)
{
	const struct destination *recording = &store->trace->destination;
	const char *beside = recording->form == PERF_FORM_FILE ? recording->name : "perf.data";
	AUTO_FREE char *folder = beside[0] == '/' ? NULL : getcwd(NULL, 0);
	char path[PATH_MAX];
	uint32_t mark = hash_pair(monotonic_ns(), time(NULL));
	if (snprintf(path, sizeof(path), "%s%s%s.%08" PRIx32 ".code", folder ? folder : "",
		     folder ? "/" : "", beside, mark) >= (int)sizeof(path))
		return fail(err, HIND_ERR_LIMIT, "the path of %s is too long", beside);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE);
	if (fd < 0)
		return fail_errno(err, "cannot create %s for generated code", path);
	memcpy(store->generated_path, path, sizeof(path));
	store->generated = output_to_descriptor(fd, store->generated_path);
	store->generated.owns_fd = true;
	store->generated_size = sizeof(generated_file_header);
	return output_write(&store->generated, generated_file_header, store->generated_size, err);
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

/* Returns whether a byte that had run is different now. */
static bool update_bytes(struct generated_page *page, const uint8_t *bytes)
{
	bool conflict = false;
	for (size_t i = 0; i < SAVED_PAGE_SIZE; i++) {
		bool same = page->bytes[i] == bytes[i];
		conflict |= page->has_run[i] & !same;
		page->has_run[i] &= same;
	}
	memcpy(page->bytes, bytes, SAVED_PAGE_SIZE);
	return conflict;
}

/* A compiler mostly adds code to a page. That needs no new copy: no decoder will look for the
 * earlier contents of bytes that never ran. */
int code_add_page(struct code_store *store, struct code_space *space, const struct message *message,
		  struct hind_error *err, struct code_change *out)
{
	if (!store->generated_size)
		TRY(create_generated_file(store, err));
	uint64_t start = message->page.start;
	struct generated_page *page = table_pointer(&space->pages, start, 0);
	*out = (struct code_change){ .replaces_code =
					     page || mappings_find(&space->files, start,
								   start + GUEST_PAGE_SIZE) };
	if (!page)
		page = add_empty_page(space, start);
	if (!page)
		return fail_memory(err);

	if (update_bytes(page, message->page.bytes) || !page->current || page->shared) {
		page->current = true;
		page->shared = false;
		page->file_offset = store->generated_size;
		store->generated_size += SAVED_PAGE_SIZE;
		out->map = executable_map(start, GUEST_PAGE_SIZE, page->file_offset,
					  store->generated_path);
	}
	if (lseek(store->generated.fd, page->file_offset, SEEK_SET) < 0)
		return fail_errno(err, "cannot seek in %s", store->generated_path);
	return output_write(&store->generated, page->bytes, SAVED_PAGE_SIZE, err);
}

bool code_add_block(struct code_space *space, const struct guest_block *block)
{
	uint64_t end = block->start + block->size;
	for (uint64_t at = block->start; space->pages.count && at < end;) {
		uint64_t offset = at % GUEST_PAGE_SIZE;
		struct generated_page *page = table_pointer(&space->pages, at - offset, 0);
		if (page)
			memset(page->has_run + offset, true,
			       min_u64(end - at, SAVED_PAGE_SIZE - offset));
		at += GUEST_PAGE_SIZE - offset;
	}
	vec_for_each(trigger, &space->triggers)
		if (*trigger - block->start < block->size)
			return true;
	return false;
}

bool code_space_copy(struct code_space *space, struct code_space *copy)
{
	vec_for_each(file, &space->files)
		if (!vec_push(&copy->files, *file))
			return false;
	vec_for_each(trigger, &space->triggers)
		if (!vec_push(&copy->triggers, *trigger))
			return false;
	for (struct table_entry *entry = NULL; (entry = table_next(&space->pages, entry));) {
		struct generated_page *page = entry->pointer;
		struct generated_page *twin = add_empty_page(copy, entry->key);
		if (!twin)
			return false;
		page->shared = true;
		*twin = *page;
	}
	return true;
}

void code_space_free(struct code_space *space)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&space->pages, entry));)
		free(entry->pointer);
	table_free(&space->pages);
	vec_free(&space->files);
	vec_free(&space->triggers);
}
