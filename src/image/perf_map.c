/* The names that a JIT compiler leaves in /tmp/perf-PID.map: "START SIZE NAME", a line each. */
#include <errno.h>

#include "base/prefix.h"
#include "image/internal.h"

const char *perf_map_process(const char *path)
{
	const char *process = path;
	if (!take_prefix(&process, "/tmp/perf-"))
		return NULL;
	size_t digits = strspn(process, "0123456789");
	return digits && strcmp(process + digits, ".map") == 0 ? process : NULL;
}

static int read_perf_map(struct image *image, const char *path)
{
	int error = read_symbol_list(image->set, path, &image->perf_map);
	if (error)
		return error;
	size_t position = 0;
	for (char *line; (line = next_line(&image->perf_map, &position));) {
		uint64_t start, size;
		if (!take_hex_field(&line, &start) || !take_hex_field(&line, &size))
			continue;
		size = max_u64(size, 1);
		symbol_table_add(&image->symbols, start, size, STB_GLOBAL, line);
		if (!vec_push(&image->perf_map_lines,
			      (struct perf_map_line){ .start = start, .size = size, .name = line }))
			image->set->out_of_memory = true;
	}
	/* A compiler appends a line when it uses an address again. */
	symbol_table_overlay(&image->symbols);
	return image->symbols.entries.count ? 0 : ENODATA;
}

static bool keep_if_present(void *found, const char *path)
{
	if (access(path, F_OK) != 0 && is_absence(errno))
		return false;
	*(struct path *)found = path_of("%s", path);
	return true;
}

struct path perf_map_source(const struct image_set *set, const char *path)
{
	struct path found = path_of("%s", path);

	/* A copy that was kept with the recording is safer than /tmp, where ids are used again. */
	if (!*set->symfs || !keep_if_present(&found, path_under(set->symfs, path).text))
		try_moved_companion(set, path, keep_if_present, &found);
	return found;
}

bool perf_map_exists(const struct image_set *set, const char *path)
{
	return symbol_list_exists(set, perf_map_source(set, path).text);
}

void add_perf_map_symbols(struct image *image)
{
	struct image_set *set = image->set;
	const char *path = image->description.path;
	if (!perf_map_process(path))
		return;
	int error = read_perf_map(image, perf_map_source(set, path).text);

	if (error == ENOMEM)
		set->out_of_memory = true;
	if (error)
		finding_set(set, &image->symbol_finding,
			    is_absence(error) ? IMAGE_MISSING : IMAGE_UNUSABLE,
			    "cannot use %s (%s): have the JIT compiler write a perf map there",
			    path, file_error_text(error));
	else
		image->symbol_finding.state = IMAGE_FOUND;
}
