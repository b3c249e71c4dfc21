#include "record/build_ids.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/prefix.h"
#include "image/binary.h"
#include "image/files.h"
#include "record/existing.h"

#define VDSO_NAME "[vdso]"

/* A file whose descriptor is -1 could not be opened. */
struct open_file {
	int fd;
	struct stat status;
};

static void close_file(struct open_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	*file = (struct open_file){ .fd = -1 };
}

static struct open_file open_file(const char *path)
{
	struct open_file file = { .fd = -1 };
	if (!open_regular(path, &file.fd) && fstat(file.fd, &file.status))
		close_file(&file);
	return file;
}

static uint64_t hash_path(const char *path)
{
	return hash_bytes(path, strlen(path));
}

static int remember(struct table *table, const struct identified_code *code, uint64_t subkey,
		    struct hind_error *err)
{
	struct table_entry *entry = table_insert(table, hash_path(code->path), subkey);
	if (!entry)
		return fail_memory(err);
	entry->pointer = (void *)code;
	return 0;
}

/* Readers give a path the last id that the header has for it, so it gets only one. */
static int list_in_header(struct build_ids *ids, const struct identified_code *code,
			  struct hind_error *err)
{
	if (!ids->writer || !code->id.size ||
	    table_pointer(&ids->first_by_path, hash_path(code->path), 0))
		return 0;
	bool is_kernel = code->kind == IMAGE_KERNEL || code->kind == IMAGE_MODULE;
	struct perf_file_build_id file = { .path = code->path,
					   .id = code->id,
					   .pid = -1,
					   .cpumode = is_kernel ? MISC_KERNEL : MISC_USER };
	perf_write_build_id(ids->writer, &file);
	return remember(&ids->first_by_path, code, 0, err);
}

static int start_copy(struct build_ids *ids, const struct identified_code *code,
		      const struct open_file *file, struct hind_error *err)
{
	if (!ids->cache_folder || !(code->id.size || code->file_version) ||
	    code->kind == IMAGE_MODULE || (code->kind == IMAGE_FILE && !ids->copies_files))
		return 0;
	if (!ids->cache)
		ids->cache = build_id_cache_open(
			ids->cache_folder,
			ids->host ? path_of("%s/kallsyms", ids->host->proc).text : "");
	return ids->cache ? build_id_cache_add(ids->cache, code, file->fd, &file->status, err)
			  : fail_memory(err);
}

static int see_code(struct build_ids *ids, struct identified_code code,
		    const struct open_file *file, struct hind_error *err,
		    const struct identified_code **out)
{
	uint64_t contents = hash_pair(hash_bytes(code.id.bytes, code.id.size), code.file_version);
	*out = table_pointer(&ids->by_contents, hash_path(code.path), contents);
	if (*out)
		return 0;
	code.path = arena_string(&ids->arena, code.path);
	*out = code.path ? arena_copy(&ids->arena, &code, sizeof(code)) : NULL;
	if (!*out)
		return fail_memory(err);
	TRY(remember(&ids->by_contents, *out, contents, err));
	TRY(list_in_header(ids, *out, err));
	return start_copy(ids, *out, file, err);
}

static int see_vdso(struct build_ids *ids, struct hind_error *err,
		    const struct identified_code **out)
{
	elf_version(EV_CURRENT);
	AUTO(binary_close) struct binary binary = { 0 };
	binary_open_own_vdso(&binary);
	return see_code(ids,
			(struct identified_code){
				.kind = IMAGE_VDSO, .path = VDSO_NAME, .id = binary.build_id },
			&(struct open_file){ .fd = -1 }, err, out);
}

/* Any other kind of file is likely to be a compiler's memory, which changes as it runs. */
static bool is_elf(int fd)
{
	char magic[SELFMAG];
	return pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
}

static int see_open_file(struct build_ids *ids, const char *path, const struct open_file *file,
			 struct hind_error *err, const struct identified_code **out)
{
	struct identified_code code = { .kind = strcmp(path, VDSO_NAME) ? IMAGE_FILE : IMAGE_VDSO,
					.path = path };
	uint64_t version = file_version_of(&file->status);
	*out = table_pointer(&ids->by_file_version, hash_path(path), version);
	if (*out)
		return 0;
	if (!is_elf(file->fd))
		return see_code(ids, code, file, err, out);

	elf_version(EV_CURRENT);
	AUTO(binary_close) struct binary binary = { 0 };
	binary_open_within(file->fd, 0, file->status.st_size, &binary);
	code.id = binary.build_id;
	code.file_version = code.id.size ? 0 : version;
	TRY(see_code(ids, code, file, err, out));
	return remember(&ids->by_file_version, *out, version, err);
}

int build_ids_see_file(struct build_ids *ids, const char *path, const char *source,
		       struct hind_error *err, const struct identified_code **out)
{
	if (!strcmp(path, VDSO_NAME))
		return see_vdso(ids, err, out);
	AUTO(close_file) struct open_file file = open_file(source);
	return see_open_file(ids, path, &file, err, out);
}

int build_ids_see_other_vdso(struct build_ids *ids, const char *source, struct hind_error *err)
{
	const struct identified_code *code;
	AUTO(close_file) struct open_file file = open_file(source);
	return see_open_file(ids, VDSO_NAME, &file, err, &code);
}

void build_ids_mark_map(const struct identified_code *code, struct perf_mmap *map)
{
	map->build_id = code->id;
	map->major = map->minor = map->inode = 0;
	map->inode_generation = code->file_version;
}

static struct build_id id_in_notes(struct path path)
{
	AUTO_TEXT struct text notes = { 0 };
	if (read_regular(path.text, &notes))
		return (struct build_id){ 0 };
	return build_id_in_notes(span_of(notes.bytes, notes.size, false), sizeof(uint32_t));
}

static struct identified_code identify_kernel(const struct host *host, const char *path)
{
	if (has_prefix(path, KERNEL_MAP_NAME))
		return (struct identified_code){ .kind = IMAGE_KERNEL,
						 .path = KERNEL_MAP_NAME,
						 .id = id_in_notes(
							 path_of("%s/kernel/notes", host->sysfs)) };
	struct path notes = path_of("%s/module/%.*s/notes/.note.gnu.build-id", host->sysfs,
				    (int)strlen(path) - 2, path + 1);
	return (struct identified_code){ .kind = IMAGE_MODULE,
					 .path = path,
					 .id = id_in_notes(notes) };
}

static bool is_on_device(const struct open_file *file, const struct perf_mmap *map)
{
	return file->fd >= 0 && file->status.st_dev == makedev(map->major, map->minor);
}

/* A new file often gets the inode of the one just deleted, but then in another generation. */
static bool has_inode(const struct open_file *file, const struct perf_mmap *map)
{
	long generation = 0;
	return file->fd >= 0 && file->status.st_ino == map->inode &&
	       (!map->inode_generation || !is_on_device(file, map) ||
		ioctl(file->fd, FS_IOC_GETVERSION, &generation) ||
		(uint32_t)generation == (uint32_t)map->inode_generation);
}

/* A process in a container has its own root. The links in /proc also lead to a file that has lost
 * its name, but the process may have moved on to another. On a layered file system, the kernel's
 * record and stat() can disagree on the inode, so there the name has to do. */
static struct open_file open_mapped_file(const struct host *host, const struct perf_mmap *map,
					 bool *is_replaced)
{
	struct open_file named =
		open_file(path_of("%s/%d/root%s", host->proc, map->pid, map->path).text);
	if (named.fd < 0)
		named = open_file(map->path);
	if (has_inode(&named, map))
		return named;
	for (int attempt = 0; attempt < 2; attempt++) {
		struct path link =
			attempt ? path_of("%s/%d/exe", host->proc, map->pid)
				: path_of("%s/%d/map_files/%" PRIx64 "-%" PRIx64, host->proc,
					  map->pid, map->start, map->start + map->length);
		struct open_file linked = open_file(link.text);
		if (has_inode(&linked, map)) {
			close_file(&named);
			return linked;
		}
		close_file(&linked);
	}
	*is_replaced = named.fd < 0 ? access(map->path, F_OK) != 0 : is_on_device(&named, map);
	if (*is_replaced)
		close_file(&named);
	return named;
}

/* The kernel's own mark, by which readers know not to use what has the name now. */
static int mark_deleted(struct build_ids *ids, struct perf_mmap *map, struct hind_error *err)
{
	struct path path = path_of("%s (deleted)", path_undeleted(map->path).text);
	const struct identified_code *code;
	TRY(see_code(ids, (struct identified_code){ .kind = IMAGE_FILE, .path = path.text },
		     &(struct open_file){ .fd = -1 }, err, &code));
	map->path = code->path;
	return 1;
}

static int see_mapped_file(struct build_ids *ids, struct perf_mmap *map, struct hind_error *err)
{
	bool is_replaced = false;
	AUTO(close_file) struct open_file file = open_mapped_file(ids->host, map, &is_replaced);
	uint64_t inode = hash_pair(map->inode, map->inode_generation);
	const struct identified_code *code =
		table_pointer(&ids->by_inode, hash_path(map->path), inode);
	if (file.fd >= 0) {
		TRY(see_open_file(ids, map->path, &file, err, &code));
		TRY(remember(&ids->by_inode, code, inode, err));
	}
	if (!code)
		return is_replaced && map->inode ? mark_deleted(ids, map, err) : 0;
	if (code->id.size ? code == table_pointer(&ids->first_by_path, hash_path(map->path), 0)
			  : !code->file_version)
		return 0;
	build_ids_mark_map(code, map);
	return 1;
}

int build_ids_see_map(struct build_ids *ids, struct perf_mmap *map, struct hind_error *err)
{
	const struct identified_code *code;
	if (!map->executable)
		return 0;
	if (map->pid == -1)
		return see_code(ids, identify_kernel(ids->host, map->path),
				&(struct open_file){ .fd = -1 }, err, &code);
	/* The vdso of a 32-bit process is not ours. */
	if (!strcmp(map->path, VDSO_NAME) && map->start > UINT32_MAX)
		return see_vdso(ids, err, &code);
	return map->path[0] == '/' && map->path[1] != '/' ? see_mapped_file(ids, map, err) : 0;
}

int build_ids_finish(struct build_ids *ids, struct hind_error *err)
{
	int status = build_id_cache_close(ids->cache, err);
	ids->cache = NULL;
	return status;
}

void build_ids_free(struct build_ids *ids)
{
	build_ids_finish(ids, NULL);
	table_free(&ids->by_file_version);
	table_free(&ids->by_contents);
	table_free(&ids->by_inode);
	table_free(&ids->first_by_path);
	arena_free(&ids->arena);
}
