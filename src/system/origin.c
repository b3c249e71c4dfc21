#include "system/origin.h"

#include <stdio.h>

#include "base/build_id.h"
#include "base/prefix.h"

static const char kernel_name[] = "[kernel.kallsyms]";

static bool names_module(const char *path)
{
	if (path[0] == '[')
		return !has_prefix(path, kernel_name);
	const char *slash = strrchr(path, '/');
	const char *suffix = strstr(slash ? slash : path, ".ko");
	return suffix && (suffix[3] == '\0' || suffix[3] == '.');
}

/* The header's entry for @path or NULL, and its subkey in the table or a free one. */
static const struct perf_file_build_id *listed(const struct origins *origins, const char *path,
					       uint64_t hash, uint64_t *subkey)
{
	for (*subkey = 0;; ++*subkey) {
		const struct perf_file_build_id *entry =
			table_pointer(&origins->build_ids, hash, *subkey);
		if (!entry || strcmp(entry->path, path) == 0)
			return entry;
	}
}

static bool describe_machine(const struct origins *origins, const struct perf_file *file)
{
	const struct perf_header *header = perf_file_header(file);
	struct recorded_machine machine = { .hostname = header->hostname,
					    .release = header->os_release,
					    .kcore_folder = perf_file_kcore_directory(file) };
	if (!perf_file_archive(file))
		machine.recording_path = perf_file_name(file);
	if (origins->kernel)
		machine.kernel = origins->kernel->id;
	return image_set_describe_machine(origins->images, &machine);
}

int origins_init(struct origins *origins, const struct perf_file *file, struct image_set *images,
		 struct hind_error *err)
{
	*origins = (struct origins){ .images = images };
	vec_for_each(entry, &perf_file_header(file)->build_ids) {
		if (entry->cpumode == MISC_GUEST_KERNEL || entry->cpumode == MISC_GUEST_USER)
			continue;
		if (entry->cpumode == MISC_KERNEL && !origins->kernel && !names_module(entry->path))
			origins->kernel = entry;

		uint64_t hash = hash_bytes(entry->path, strlen(entry->path)), subkey;
		listed(origins, entry->path, hash, &subkey);
		struct table_entry *slot = table_insert(&origins->build_ids, hash, subkey);
		if (!slot)
			return fail_memory(err);
		slot->pointer = entry;
	}
	return describe_machine(origins, file) ? 0 : fail_memory(err);
}

void origins_free(struct origins *origins)
{
	table_free(&origins->build_ids);
}

/* The record's own build id comes before the header's. */
static struct image *add_image(const struct origins *origins, enum image_kind kind,
			       const char *path, const struct perf_mmap *mmap)
{
	/* Our recorders put a file's version where the kernel has the generation of its inode. */
	if (kind == IMAGE_FILE && !mmap->inode && !mmap->major && !mmap->minor &&
	    mmap->inode_generation)
		return image_set_add_version(origins->images, path, mmap->inode_generation);
	const struct build_id *recorded = &mmap->build_id;
	if (!recorded->size) {
		uint64_t subkey;
		const struct perf_file_build_id *entry =
			listed(origins, path, hash_bytes(path, strlen(path)), &subkey);
		if (entry)
			recorded = &entry->id;
	}
	return image_set_add(origins->images, kind, path, recorded->size ? recorded : NULL);
}

static struct mapping range_of(const struct perf_mmap *mmap)
{
	return (struct mapping){
		.start = mmap->start,
		.end = mmap->start + min_u64(mmap->length, UINT64_MAX - mmap->start),
		.offset = mmap->offset,
		.executable = mmap->executable,
	};
}

static bool names_no_file(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage",
						"[stack", "/SYSV",     "[heap]" };
	for (size_t at = 0; at < COUNT_OF(prefixes); at++) {
		if (has_prefix(path, prefixes[at]))
			return true;
	}
	return false;
}

struct mapping origins_user_mapping(const struct origins *origins, const struct perf_mmap *mmap)
{
	struct mapping mapping = range_of(mmap);
	if (names_no_file(mmap->path)) {
		/* Code there is a JIT's, and goes by the name of the file that would
		 * describe it. */
		char jit_path[32];
		snprintf(jit_path, sizeof(jit_path), "/tmp/perf-%d.map", mmap->pid);
		mapping.offset = mapping.start;
		mapping.image = image_set_add(origins->images, IMAGE_ANONYMOUS,
					      mmap->executable ? jit_path : mmap->path, NULL);
	} else if (strcmp(mmap->path, "[vdso]") == 0) {
		mapping.offset = 0;
		mapping.image = add_image(origins, IMAGE_VDSO, mmap->path, mmap);
		if (mapping.image && mapping.start <= UINT32_MAX)
			image_anchor(mapping.image, NULL, mapping.start);
	} else {
		enum image_kind kind = mmap->path[0] == '[' ? IMAGE_ANONYMOUS : IMAGE_FILE;
		mapping.image = add_image(origins, kind, mmap->path, mmap);
		if (mapping.image && mmap->executable)
			image_mark_executable(mapping.image);
	}
	return mapping;
}

struct mapping origins_kernel_mapping(const struct origins *origins, const struct perf_mmap *mmap)
{
	struct mapping mapping = range_of(mmap);
	/* Old versions of perf left out the closing bracket. */
	bool is_kernel = has_prefix(mmap->path, "[kernel.kallsyms");
	if (!is_kernel && (mmap->path[0] == '/' || mmap->path[0] == '[')) {
		mapping.offset = 0;
		mapping.image = add_image(origins, IMAGE_MODULE, mmap->path, mmap);
		if (mapping.image)
			image_anchor(mapping.image, NULL, mapping.start);
		return mapping;
	}

	mapping.image = add_image(origins, IMAGE_KERNEL,
				  origins->kernel ? origins->kernel->path : kernel_name, mmap);
	if (is_kernel) {
		const char *bracket = strchr(mmap->path, ']');
		if (mapping.image && bracket && bracket[1]) {
			image_anchor(mapping.image, bracket + 1, mmap->offset);
			image_mark_end(mapping.image, mapping.end);
		}
		mapping.offset = mapping.start;
		/* This is what perf writes when it may not read the kernel's addresses. */
		if (!mapping.end)
			mapping.end = UINT64_MAX;
	} else if (strcmp(mmap->path, "__entry_SYSCALL_64_trampoline") != 0) {
		mapping.end = mapping.start;
	}
	return mapping;
}
