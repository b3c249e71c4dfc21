#include "record/build_ids.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/prefix.h"
#include "image/binary.h"
#include "record/destination.h"
#include "record/existing.h"

#define VDSO_NAME "[vdso]"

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
		return (struct identified_code){ IMAGE_KERNEL, KERNEL_MAP_NAME,
						 id_in_notes(
							 path_of("%s/kernel/notes", host->sysfs)) };
	struct path notes = path_of("%s/module/%.*s/notes/.note.gnu.build-id", host->sysfs,
				    (int)strlen(path) - 2, path + 1);
	return (struct identified_code){ IMAGE_MODULE, path, id_in_notes(notes) };
}

/* A process in a container has its own root. The vdso of a 32-bit process is not ours. */
static struct identified_code identify(const struct host *host, const struct perf_mmap *map)
{
	if (map->pid == -1)
		return identify_kernel(host, map->path);
	elf_version(EV_CURRENT);
	AUTO(binary_close) struct binary binary = { 0 };
	bool is_vdso = !strcmp(map->path, VDSO_NAME);
	if (is_vdso && map->start > UINT32_MAX)
		binary_open_own_vdso(&binary);
	else if (map->path[0] == '/' &&
		 binary_open(path_of("%s/%d/root%s", host->proc, map->pid, map->path).text,
			     &binary))
		binary_open(map->path, &binary);
	return (struct identified_code){ is_vdso ? IMAGE_VDSO : IMAGE_FILE, map->path,
					 binary.build_id };
}

int build_ids_see_map(struct build_ids *ids, const struct perf_mmap *map, struct hind_error *err)
{
	if (!map->executable)
		return 0;
	uint64_t variant = map->inode ? map->inode : map->start > UINT32_MAX;
	struct table_entry *entry =
		table_insert(&ids->seen, hash_bytes(map->path, strlen(map->path)), variant);
	if (!entry)
		return fail_memory(err);
	if (entry->number++)
		return 0;

	struct identified_code code = identify(ids->host, map);
	if (!code.id.size)
		return 0;
	code.path = arena_string(&ids->paths, code.path);
	if (!code.path || !vec_push(&ids->code, code))
		return fail_memory(err);
	struct perf_file_build_id file = { code.path, .id.size = code.id.size, .pid = -1,
					   .cpumode = map->pid == -1 ? MISC_KERNEL : MISC_USER };
	memcpy(file.id.bytes, code.id.bytes, sizeof(file.id.bytes));
	perf_write_build_id(ids->writer, &file);
	return 0;
}

/* Those that lead to @path. */
static int make_folders(struct path path, struct hind_error *err)
{
	for (char *slash = path.text; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(path.text, 0755) && errno != EEXIST)
			return fail_errno(err, "cannot create %s", path.text);
		*slash = '/';
	}
	return 0;
}

/* A copy, since a hard link would change with a file that is overwritten in place. Gives 0 if the
 * file is no longer the one that was mapped, and else 1. */
static int save_code(const struct build_ids *ids, const struct identified_code *code,
		     struct path copy, struct hind_error *err)
{
	if (code->kind == IMAGE_KERNEL) {
		TRY(make_folders(copy, err));
		TRY(save_copy(path_of("%s/kallsyms", ids->host->proc), copy, err));
		return 1;
	}
	AUTO(binary_close) struct binary binary = { 0 };
	if ((code->kind == IMAGE_VDSO ? binary_open_own_vdso(&binary)
				      : binary_open(code->path, &binary)) ||
	    !build_id_equal(&code->id, &binary.build_id))
		return 0;
	TRY(make_folders(copy, err));
	TRY(save_bytes(binary.bytes, binary.size, copy, err));
	return 1;
}

/* The copy is CACHE/PATH/ID/MEMBER, and CACHE/.build-id/ leads to its folder. */
static int add_to_cache(const struct build_ids *ids, const struct identified_code *code,
			const char *cache, struct hind_error *err)
{
	const char *member = code->kind == IMAGE_KERNEL ? "kallsyms"
			     : code->kind == IMAGE_VDSO ? "vdso"
							: "elf";
	struct build_id_text id = build_id_text(&code->id);
	struct path link = path_of("%s/.build-id/%.2s/%s", cache, id.digits, id.digits + 2);
	struct path folder = path_of("%s/%s", code->path + (code->path[0] == '/'), id.digits);
	if (!access(path_of("%s/%s", link.text, member).text, F_OK))
		return 0;
	int saved = save_code(ids, code, path_of("%s/%s/%s", cache, folder.text, member), err);
	if (saved <= 0)
		return saved;
	TRY(make_folders(link, err));
	unlink(link.text);
	if (symlink(path_of("../../%s", folder.text).text, link.text) && errno != EEXIST)
		return fail_errno(err, "cannot create %s", link.text);
	return 0;
}

int build_ids_fill_cache(const struct build_ids *ids, const char *cache, bool files,
			 struct hind_error *err)
{
	int status = 0;
	vec_for_each(code, &ids->code) {
		if (code->kind == IMAGE_MODULE || (code->kind == IMAGE_FILE && !files))
			continue;
		int added = add_to_cache(ids, code, cache, err);
		status = added < 0 ? added : status;
	}
	return status;
}

void build_ids_free(struct build_ids *ids)
{
	table_free(&ids->seen);
	vec_free(&ids->code);
	arena_free(&ids->paths);
}
