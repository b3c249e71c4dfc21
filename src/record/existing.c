#include "record/existing.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

static int read_lines(struct map_list *list, struct path path, struct hind_error *err)
{
	list->lines.size = 0;
	if (read_regular(path.text, &list->lines) == ENOMEM)
		return fail_memory(err);
	text_terminated(&list->lines);
	return list->lines.failed ? fail_memory(err) : 0;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH" */
static bool parse_map(const char *line, struct perf_mmap *map)
{
	char access[5];
	uint64_t end;
	int path_at = 0;
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &map->start, &end, access, &map->offset, &map->major, &map->minor, &map->inode,
		   &path_at) != 7)
		return false;
	map->length = end - map->start;
	map->executable = strchr(access, 'x');
	map->prot = (strchr(access, 'r') ? PROT_READ : 0) | (strchr(access, 'w') ? PROT_WRITE : 0) |
		    (map->executable ? PROT_EXEC : 0);
	map->flags = strchr(access, 's') ? MAP_SHARED : MAP_PRIVATE;
	map->path = line[path_at] ? line + path_at : "//anon";
	return true;
}

/* Once the main thread has left, only the others show the mappings. */
static int read_maps_file(struct map_list *list, struct path process, struct hind_error *err)
{
	TRY(read_lines(list, path_of("%s/maps", process.text), err));
	AUTO_ID_LIST id_list threads = { 0 };
	if (!list->lines.size)
		TRY(id_list_read_folder(&threads, path_of("%s/task", process.text).text, err));
	for (size_t i = 0; i < threads.count && !list->lines.size; i++)
		TRY(read_lines(list, path_of("%s/task/%d/maps", process.text, threads.items[i]),
			       err));
	return 0;
}

int map_list_read(struct map_list *list, const struct host *host, int32_t pid,
		  struct hind_error *err)
{
	list->all.count = 0;
	TRY(read_maps_file(list, path_of("%s/%d", host->proc, pid), err));
	size_t position = 0;
	for (char *line; (line = next_line(&list->lines, &position));) {
		struct perf_mmap map = { .pid = pid, .tid = pid };
		if (parse_map(line, &map) && !vec_push(&list->all, map))
			return fail_memory(err);
	}
	return 0;
}

struct path mapped_file_path(const struct perf_mmap *map)
{
	struct path link = path_of("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->pid, map->start,
				   map->start + map->length);
	if (access(link.text, R_OK))
		link = path_of("/proc/%d/root%s", map->pid, map->path);
	return access(link.text, R_OK) ? path_of("%s", map->path) : link;
}

static struct perf_mmap kernel_map(uint64_t start, uint64_t length, const char *path)
{
	return (struct perf_mmap){ .pid = -1,
				   .tid = 0,
				   .start = start,
				   .length = length,
				   .prot = PROT_READ | PROT_EXEC,
				   .executable = true,
				   .path = path };
}

/* Stops at the end of the kernel's code, since the kernel is slow to list its symbols. */
static struct perf_mmap find_kernel_text(const struct host *host)
{
	struct perf_mmap map = kernel_map(0, 0, KERNEL_MAP_NAME "_text");
	FILE *symbols = fopen(path_of("%s/kallsyms", host->proc).text, "re");
	if (!symbols)
		return map;
	char line[1024];
	while (!map.length && fgets(line, sizeof(line), symbols)) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);
		const char *name = strlen(rest) > 3 ? rest + 3 : "";
		if (!strcmp(name, "_text\n") || (!map.start && !strcmp(name, "_stext\n"))) {
			map.start = map.offset = address;
			map.path =
				name[1] == 't' ? KERNEL_MAP_NAME "_text" : KERNEL_MAP_NAME "_stext";
			if (!address)
				break;
		} else if (!strcmp(name, "_etext\n") && map.start) {
			map.length = address - map.start;
		}
	}
	fclose(symbols);
	return map;
}

/* "NAME SIZE USERS DEPENDENTS STATE ADDRESS". The line becomes "[NAME]". */
static bool parse_module(char *line, struct perf_mmap *map)
{
	uint64_t size, address;
	if (sscanf(line, "%*s %" SCNu64 " %*s %*s %*s %" SCNx64, &size, &address) != 2 || !address)
		return false;
	size_t length = strcspn(line, " \t");
	memmove(line + 1, line, length);
	line[0] = '[';
	memcpy(line + 1 + length, "]", sizeof("]"));
	*map = kernel_map(address, size, line);
	return true;
}

static int by_start(const void *left, const void *right)
{
	const struct perf_mmap *a = left, *b = right;
	return compare_u64(a->start, b->start);
}

/* From Linux 6.4 a module's size includes its data, which lies elsewhere than its code. So its
 * range can cover the code of the modules after it. */
static void clip_modules(struct perf_mmap *modules, size_t count)
{
	qsort(modules, count, sizeof(*modules), by_start);
	for (size_t i = 0; i + 1 < count; i++)
		modules[i].length =
			min_u64(modules[i].length, modules[i + 1].start - modules[i].start);
}

int map_list_read_kernel(struct map_list *list, const struct host *host, struct hind_error *err)
{
	struct perf_mmap map = find_kernel_text(host);
	list->all.count = 0;
	if (!map.length)
		return 0;
	if (!vec_push(&list->all, map))
		return fail_memory(err);
	TRY(read_lines(list, path_of("%s/modules", host->proc), err));
	size_t position = 0;
	for (char *line; (line = next_line(&list->lines, &position));)
		if (parse_module(line, &map) && !vec_push(&list->all, map))
			return fail_memory(err);
	clip_modules(list->all.items + 1, list->all.count - 1);
	return 0;
}

void map_list_free(struct map_list *list)
{
	vec_free(&list->all);
	text_free(&list->lines);
}

int write_existing_threads(struct perf_writer *writer, const struct perf_origin *origin,
			   const struct host *host, int32_t pid, struct hind_error *err)
{
	struct path folder = path_of("%s/%d", host->proc, pid);
	int32_t parent =
		setting_number(setting_find(path_of("%s/status", folder.text), "PPid"), 10, 0);
	AUTO_ID_LIST id_list threads = { 0 };
	TRY(id_list_read_folder(&threads, path_of("%s/task", folder.text).text, err));
	/* Once ids have wrapped round, the main thread's is not the lowest. */
	ptrdiff_t main_thread = id_list_find(&threads, pid);
	if (main_thread > 0) {
		threads.items[main_thread] = threads.items[0];
		threads.items[0] = pid;
	}
	vec_for_each(tid, &threads) {
		struct setting name = setting_read(path_of("%s/task/%d/comm", folder.text, *tid));
		int32_t creator = *tid == pid ? parent : pid;
		/* The flag keeps a reader from copying the parent's mappings. */
		int32_t fork[] = { pid, creator, *tid, creator, 0, 0 };
		perf_write_sideband(writer, origin, RECORD_FORK, MISC_FORK_EXEC, fork,
				    sizeof(fork));
		perf_write_comm(writer, origin,
				&(struct perf_comm){ .pid = pid, .tid = *tid, .name = name.text });
	}
	return 0;
}
