#include "recording/list.h"

#include <dirent.h>
#include <sys/stat.h>

#include "archive/reader.h"
#include "base/escape.h"
#include "base/prefix.h"
#include "image/files.h"

enum entry_kind { ENTRY_OTHER, ENTRY_DOUBTFUL, ENTRY_RECORDING };

/* One whose start is damaged is known by its name, so that it is not passed over in silence. */
static bool is_named_like_recording(const char *name)
{
	static const char *const ends[] = { ".data",	 ".data.zst", ".data.gz",    ".data.xz",
					    ".data.bz2", ".tar.zst",  ".all.tar.bz2" };

	if (has_prefix(basename(name), "perf.all-") && has_suffix(name, ".tar.bz2"))
		return true;
	for (size_t i = 0; i < COUNT_OF(ends); i++)
		if (has_suffix(name, ends[i]))
			return true;
	return false;
}

/* A profile for pprof, or the binaries that perf archive has packed for a recording beside it. */
static bool is_known_to_hold_none(const char *path)
{
	int stem = (int)archive_stem_length(path);

	return has_suffix(path, ".pb.gz") || has_suffix(path, ".pprof") ||
	       (stem && access(path_of("%.*s", stem, path).text, F_OK) == 0);
}

static enum entry_kind kind_by_contents(const char *path)
{
	AUTO_CLOSE int fd = -1;
	uint8_t start[ARCHIVE_MAGIC_SIZE] = { 0 };

	if (open_regular(path, &fd) || read(fd, start, sizeof(start)) <= 0)
		return ENTRY_OTHER;
	/* The first format is listed too, so that it is refused by name. */
	if (recording_has_magic(start) || !memcmp(start, "PERFFILE", strlen("PERFFILE")))
		return ENTRY_RECORDING;
	return archive_has_magic(start) && !is_known_to_hold_none(path) ? ENTRY_DOUBTFUL
									: ENTRY_OTHER;
}

static bool has_member(const char *folder, const char *name)
{
	return access(path_of("%s/%s", folder, name).text, F_OK) == 0;
}

static bool has_parts_of_recording(const char *folder)
{
	return has_member(folder, "data") &&
	       (has_member(folder, "data.0") || has_member(folder, "kcore_dir"));
}

static enum entry_kind kind_of_entry(const char *path)
{
	struct stat status;

	/* A pipe would never end. A link to nothing is a recording that is missing. */
	if (stat(path, &status) < 0)
		return is_named_like_recording(path) ? ENTRY_RECORDING : ENTRY_OTHER;
	if (S_ISREG(status.st_mode))
		return is_named_like_recording(path) ? ENTRY_RECORDING : kind_by_contents(path);
	if (!S_ISDIR(status.st_mode))
		return ENTRY_OTHER;
	return has_suffix(path, ".data") || has_parts_of_recording(path) ||
			       kind_by_contents(path_of("%s/data", path).text)
		       ? ENTRY_RECORDING
		       : ENTRY_OTHER;
}

static int may_be_recording(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static struct path path_in(const char *folder, const char *name)
{
	return path_of("%s%s%s", folder, has_suffix(folder, "/") ? "" : "/", name);
}

bool is_folder_of_recordings(const char *path)
{
	DIR *folder = has_parts_of_recording(path) ? NULL : opendir(path);
	enum entry_kind least = has_member(path, "data") ? ENTRY_RECORDING : ENTRY_DOUBTFUL;
	bool found = false;

	for (const struct dirent *entry; folder && !found && (entry = readdir(folder));)
		found = may_be_recording(entry) && strcmp(entry->d_name, "data") != 0 &&
			kind_of_entry(path_in(path, entry->d_name).text) >= least;
	if (folder)
		closedir(folder);
	return found;
}

static bool add_path(struct recording_list *list, const char *path, bool is_doubtful)
{
	char *copy = vec_reserve(&list->recordings, 1) ? strdup(path) : NULL;

	if (copy)
		list->recordings.items[list->recordings.count++] =
			(struct listed_recording){ .path = copy, .is_doubtful = is_doubtful };
	return copy;
}

static bool add_entry(struct recording_list *list, const char *path)
{
	enum entry_kind kind = kind_of_entry(path);

	if (kind != ENTRY_OTHER)
		return add_path(list, path, kind == ENTRY_DOUBTFUL);
	if (is_folder_of_recordings(path)) {
		text_name(&list->notes, path, 0);
		text_string(&list->notes, " is a folder within a folder, and is left out; "
					  "give it a -i of its own\n");
	}
	return !list->notes.failed;
}

int recording_list_add(struct recording_list *list, const char *path, struct hind_error *err)
{
	bool is_standard_input = !strcmp(path, "-");

	if (!is_standard_input && access(path, F_OK) != 0)
		return fail_errno(err, "cannot open %s", path);
	if (is_standard_input || !is_folder_of_recordings(path))
		return add_path(list, path, false) ? 0 : fail_memory(err);

	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, may_be_recording, alphasort);
	if (count < 0)
		return fail_errno(err, "cannot list %s", path);
	bool fits = true;
	for (int i = 0; i < count; i++) {
		fits = fits && add_entry(list, path_in(path, entries[i]->d_name).text);
		free(entries[i]);
	}
	return fits ? 0 : fail_memory(err);
}

void recording_list_free(struct recording_list *list)
{
	vec_for_each(listed, &list->recordings)
		free(listed->path);
	vec_free(&list->recordings);
	text_free(&list->notes);
}
