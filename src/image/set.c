#include <sys/utsname.h>

#include "archive/reader.h"
#include "image/internal.h"

/* False when out of memory. */
static bool keep_string(struct image_set *set, const char *string, const char **out)
{
	*out = string ? arena_string(&set->arena, string) : NULL;
	return *out || !string;
}

static bool keep_search(struct image_set *set, const struct image_search *search)
{
	struct path path = build_id_cache_path(search->build_id_cache);
	const char *cache = path.text[0] ? path.text : NULL;

	set->mangled = search->mangled;
	set->changes = search->changes;
	set->has_chosen_cache = search->build_id_cache;
	return keep_string(set, search->symfs ? search->symfs : "", &set->symfs) &&
	       keep_string(set, cache, &set->build_id_cache) &&
	       keep_string(set, search->kallsyms, &set->kallsyms_path) &&
	       keep_string(set, search->vmlinux, &set->vmlinux);
}

int image_set_create(const struct image_search *search, struct hind_error *err,
		     struct image_set **out)
{
	if (elf_version(EV_CURRENT) == EV_NONE)
		return fail(err, HIND_ERR_SYSTEM, "libelf is too old: install a newer one");
	struct image_set *set = calloc(1, sizeof(*set));
	if (!set)
		return fail_memory(err);
	pthread_mutex_init(&set->kallsyms_lock, NULL);
	if (!keep_search(set, search ? search : &(struct image_search){ 0 })) {
		image_set_destroy(set);
		return fail_memory(err);
	}
	int status = unpack_chosen_cache(set, err);
	if (status < 0)
		image_set_destroy(set);
	else
		*out = set;
	return status;
}

/* Without build ids, the same host and release will do. */
static bool is_running_kernel(const struct recorded_machine *machine)
{
	struct build_id running = live_build_id("/sys/kernel/notes");
	if (machine->kernel.size && running.size)
		return build_id_equal(&machine->kernel, &running);

	struct utsname host;
	return machine->hostname && machine->release && uname(&host) == 0 &&
	       strcmp(machine->hostname, host.nodename) == 0 &&
	       strcmp(machine->release, host.release) == 0;
}

bool image_set_describe_machine(struct image_set *set, const struct recorded_machine *machine)
{
	set->is_running_kernel = is_running_kernel(machine);
	return keep_string(set, machine->release, &set->release) &&
	       keep_string(set, machine->recording_path, &set->recording_path) &&
	       keep_string(set, machine->kcore_folder, &set->kcore_folder);
}

void image_release(struct image *image)
{
	lines_destroy(image->lines);
	frame_rules_destroy(image->frame_rules);
	symbol_table_free(&image->symbols);
	symbol_table_free(&image->perf_stubs);
	text_free(&image->perf_map);
	vec_free(&image->perf_map_lines);
	binary_close(&image->debug);
	binary_close(&image->code);
	text_free(&image->linked_code);
	free(image->places);
	vec_free(&image->by_name);
	vec_free(&image->unwind_rows);
	free(image->code_path);
	free(image->code_finding.problem);
	free(image->symbol_finding.problem);
	pthread_mutex_destroy(&image->lock);
}

void image_set_destroy(struct image_set *set)
{
	if (!set)
		return;
	vec_for_each(image, &set->images)
		if ((*image)->set == set)
			image_release(*image);
	for (struct image_set *donor; (donor = set->donors); image_set_destroy(donor))
		set->donors = donor->next_donor;
	archive_close(set->chosen_packed_cache);
	kallsyms_destroy(set->kallsyms);
	pthread_mutex_destroy(&set->kallsyms_lock);
	table_free(&set->by_identity);
	vec_free(&set->images);
	arena_free(&set->arena);
	free(set);
}

/* snd-hda.ko.xz is [snd_hda], as the kernel knows it. */
static void append_module_name(struct text *name, const char *file, const char *extension)
{
	text_char(name, '[');
	for (; file < extension; file++)
		text_char(name, *file == '-' ? '_' : *file);
	text_char(name, ']');
}

static const char *short_name_of(struct image_set *set, enum image_kind kind, const char *path)
{
	const char *slash = strrchr(path, '/'), *file = slash && slash[1] ? slash + 1 : path;
	const char *extension = kind == IMAGE_MODULE ? strstr(file, ".ko") : NULL;
	const char *process = perf_map_process(path);
	AUTO_TEXT struct text name = { 0 };
	if (extension) {
		append_module_name(&name, file, extension);
	} else if (process) {
		text_string(&name, "[JIT] tid ");
		text_bytes(&name, process, strcspn(process, "."));
	} else {
		return file;
	}
	return arena_text(&set->arena, &name);
}

static struct image *new_image(struct image_set *set, enum image_kind kind, const char *path,
			       const struct build_id *id)
{
	struct image *image = arena_alloc(&set->arena, sizeof(*image));
	const char *kept = arena_string(&set->arena, path);
	const char *short_name = kept ? short_name_of(set, kind, kept) : NULL;
	if (!image || !short_name || !vec_push(&set->images, image))
		return NULL;
	image->description = (struct image_description){ .index = set->images.count - 1,
							 .kind = kind,
							 .path = kept,
							 .short_name = short_name,
							 .build_id = *id };
	image->set = set;
	image->symbols.changes = image->perf_stubs.changes = set->changes;
	pthread_mutex_init(&image->lock, NULL);
	if (kind == IMAGE_KERNEL && !set->kernel)
		set->kernel = image;
	return image;
}

/* With zeros after its end. An id of zeros is what perf writes when it could not read one. */
static struct build_id tidy_build_id(const struct build_id *given)
{
	const struct build_id none = { 0 };
	return given && !build_id_equal(given, &none) ? build_id_of(given->bytes, given->size)
						      : none;
}

static struct image *add_image(struct image_set *set, enum image_kind kind, const char *path,
			       const struct build_id *build_id, uint64_t file_version)
{
	struct build_id id = tidy_build_id(build_id);
	uint64_t key = hash_bytes(path, strlen(path));
	uint64_t subkey = hash_bytes(id.bytes, sizeof(id.bytes)) ^ file_version;
	for (struct image *image; (image = table_pointer(&set->by_identity, key, subkey));
	     subkey++) {
		const struct image_description *known = &image->description;
		if (known->kind == kind && strcmp(known->path, path) == 0 &&
		    build_id_equal(&known->build_id, &id) && known->file_version == file_version)
			return image;
	}
	struct image *image = new_image(set, kind, path, &id);
	struct table_entry *entry = image ? table_insert(&set->by_identity, key, subkey) : NULL;
	if (!entry)
		return NULL;
	image->description.file_version = file_version;
	entry->pointer = image;
	return image;
}

struct image *image_set_add(struct image_set *set, enum image_kind kind, const char *path,
			    const struct build_id *build_id)
{
	return add_image(set, kind, path, build_id, 0);
}

struct image *image_set_add_version(struct image_set *set, const char *path, uint64_t file_version)
{
	return add_image(set, IMAGE_FILE, path, NULL, file_version);
}

struct image *image_set_add_optional(struct image_set *set, enum image_kind kind, const char *path)
{
	size_t known = set->images.count;
	struct image *image = image_set_add(set, kind, path, NULL);
	if (image && image->description.index >= known)
		image->is_optional = true;
	return image;
}

struct image *image_set_add_jit_names(struct image_set *set, const char *path, bool are_mangled)
{
	struct image *image = new_image(set, IMAGE_JIT, path, &(struct build_id){ 0 });
	if (image) {
		image->symbols.demangles = are_mangled && !set->mangled;
		image->code_finding.state = IMAGE_FOUND;
		image->searched = true;
	}
	return image;
}

void image_add_jit_name(struct image *image, uint64_t offset, uint64_t size, const char *name)
{
	symbol_table_add(&image->symbols, offset, size, STB_GLOBAL, name);
}

struct image *image_set_add_function(struct image_set *set, const char *path, const char *name,
				     const uint8_t *code, size_t size)
{
	struct image *image = image_set_add_jit_names(set, path, true);
	if (image) {
		image->function = name;
		image->bytes = span_of(code, size, false);
	}
	return image;
}

size_t image_set_count(const struct image_set *set)
{
	return set->images.count;
}

struct image *image_set_at(const struct image_set *set, size_t index)
{
	return set->images.items[index];
}

int image_set_check(const struct image_set *set, struct hind_error *err)
{
	bool failed = set->out_of_memory;
	vec_for_each(image, &set->images)
		failed |= (*image)->symbols.failed || (*image)->perf_stubs.failed ||
			  (*image)->set->out_of_memory;
	return failed ? fail_memory(err) : 0;
}
