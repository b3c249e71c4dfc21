/* Turns a path into descriptors that can be read at any position. */
#include "perfdata/internal.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

enum contents { HOLDS_SOMETHING_ELSE, HOLDS_RECORDING, HOLDS_ARCHIVE };

static enum contents contents_of(int fd)
{
	uint8_t start[ARCHIVE_MAGIC_SIZE] = { 0 };

	if (pread(fd, start, sizeof(start), 0) <= 0)
		return HOLDS_SOMETHING_ELSE;
	return recording_has_magic(start) ? HOLDS_RECORDING
	       : archive_has_magic(start) ? HOLDS_ARCHIVE
					  : HOLDS_SOMETHING_ELSE;
}

static bool can_be_read(int fd)
{
	return contents_of(fd) != HOLDS_SOMETHING_ELSE;
}

/* Takes over @fd, which may be the -1 of a failed call. @name outlives the file. */
static int add_part(struct perf_file *file, const char *name, int fd, struct hind_error *err)
{
	static const struct input_magic magic = { ARCHIVE_MAGIC_SIZE, can_be_read };

	if (fd < 0)
		return fail_errno(err, "cannot open %s", name);
	if (!vec_push(&file->parts, (struct perf_part){ .name = name, .fd = fd })) {
		close(fd);
		return fail_memory(err);
	}

	if (isatty(fd))
		return fail(err, HIND_ERR_ARGUMENT,
			    "%s is a terminal. Pipe a recording into it, or name a file", name);

	struct perf_part *part = vec_last(&file->parts);
	struct input input = { .fd = fd, .name = name };
	int status = input_make_seekable(&input, &magic, err);
	part->fd = input.fd;
	part->end = part->size = input.size;
	return status;
}

static int open_part(struct perf_file *file, const char *path, struct hind_error *err)
{
	return add_part(file, path, input_descriptor(path), err);
}

static const char *join(struct arena *arena, const char *start, const char *end)
{
	size_t size = strlen(start) + strlen(end) + 1;
	char *joined = arena_alloc(arena, size);
	if (joined)
		snprintf(joined, size, "%s%s", start, end);
	return joined;
}

static bool is_directory(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int open_directory(struct perf_file *file, struct hind_error *err)
{
	const char *data = join(&file->arena, file->name, "/data");
	const char *kcore = join(&file->arena, file->name, "/kcore_dir");
	if (!data || !kcore)
		return fail_memory(err);
	if (access(data, F_OK) < 0 && errno == ENOENT)
		return fail(
			err, HIND_ERR_FORMAT,
			"%s is a directory with no file named data, so perf record did not make it. Name a perf.data file",
			file->name);
	file->header.directory = true;
	if (is_directory(kcore))
		file->kcore_directory = kcore;
	return open_part(file, data, err);
}

static int open_path(struct perf_file *file, const char *path, struct hind_error *err)
{
	file->name = arena_string(&file->arena, input_name(path));
	if (!file->name)
		return fail_memory(err);
	if (strcmp(path, "-") != 0 && is_directory(path))
		return open_directory(file, err);
	return add_part(file, file->name, input_descriptor(path), err);
}

static int take_archived_part(struct perf_file *file, struct archive_part *part,
			      struct hind_error *err)
{
	const char *name = join(&file->arena, file->name, part->suffix);
	if (!name)
		return fail_memory(err);
	int fd = part->fd;
	part->fd = -1;
	lseek(fd, 0, SEEK_SET);
	return add_part(file, name, fd, err);
}

/* Replaces the only part, which is an archive, by the first part of the recording in it, if any. */
static int open_archive(struct perf_file *file, struct hind_error *err)
{
	struct input input = perf_file_part(file, 0);
	TRY(archive_open(&input, err, &file->archive));
	close(input.fd);
	file->parts.count = 0;
	if (!file->archive->parts.count)
		return 0;

	struct archive_part *first = &file->archive->parts.items[0];
	if (file->archive->is_ours) {
		file->name = file->archive->recording_name;
		file->time = file->archive->recording_time;
	}
	file->damage = file->archive->damage;
	file->header.directory = *first->suffix;
	return take_archived_part(file, first, err);
}

static int open_contents(struct perf_file *file, const char *path, struct hind_error *err)
{
	struct stat status;

	TRY(open_path(file, path, err));
	file->time = stat(file->name, &status) == 0 ? status.st_mtime : time(NULL);
	return contents_of(file->parts.items[0].fd) == HOLDS_ARCHIVE ? open_archive(file, err) : 0;
}

int perf_source_open(struct perf_file *file, const char *path, struct hind_error *err)
{
	TRY(open_contents(file, path, err));
	if (file->parts.count)
		return 0;

	/* Without --all, perf archive leaves the recording beside its file. */
	const char *name = file->name,
		   *beside = arena_copy(&file->arena, path, archive_stem_length(path));
	if (!beside)
		return fail_memory(err);
	file->cache = file->archive;
	file->archive = NULL;
	if (access(beside, F_OK) == 0)
		TRY(open_contents(file, beside, err));
	if (!file->parts.count)
		return fail(err, HIND_ERR_FORMAT,
			    "%s has the files that perf archive packs, but no recording. Name the "
			    "recording with -i, and this with --buildid-dir",
			    name);
	return 0;
}

static int is_thread_file(const struct dirent *entry)
{
	return names_thread_file(entry->d_name);
}

static void check_next_thread_file(struct perf_file *file, const char *name)
{
	size_t expected = file->parts.count - 1;
	if (strtoull(name + strlen("data."), NULL, 10) != expected)
		perf_damage_note(&file->damage, DAMAGE_CUT_SHORT, file->name, 0,
				 "its file data.%zu is missing", expected);
}

static int open_thread_file(struct perf_file *file, const char *folder, const char *name,
			    struct hind_error *err)
{
	check_next_thread_file(file, name);
	const char *path = join(&file->arena, folder, name);
	return path ? open_part(file, path, err) : fail_memory(err);
}

static int take_archived_thread_files(struct perf_file *file, struct hind_error *err)
{
	vec_for_each(part, &file->archive->parts) {
		if (part->fd < 0 || !strchr(part->suffix, '.'))
			continue;
		check_next_thread_file(file, part->suffix + 1);
		TRY(take_archived_part(file, part, err));
	}
	return 0;
}

static int find_thread_files(struct perf_file *file, struct hind_error *err)
{
	const char *data = file->parts.items[0].name;
	const char *slash = strrchr(data, '/');
	const char *folder = slash ? arena_copy(&file->arena, data, slash + 1 - data) : "./";
	if (!folder)
		return fail_memory(err);

	/* Once moved or renamed, the header is no longer known to go with the files beside it. */
	bool in_place = strcmp(slash ? slash + 1 : data, "data") == 0;
	AUTO_FREE struct dirent **entries = NULL;
	int count = in_place ? scandir(folder, &entries, is_thread_file, versionsort) : 0;
	if (count < 0)
		return fail_errno(err, "cannot list %s", folder);

	int status = 0;
	for (int i = 0; i < count; i++) {
		if (status == 0)
			status = open_thread_file(file, folder, entries[i]->d_name, err);
		free(entries[i]);
	}
	return status;
}

int perf_source_open_thread_files(struct perf_file *file, struct hind_error *err)
{
	TRY(file->archive ? take_archived_thread_files(file, err) : find_thread_files(file, err));
	if (file->parts.count == 1 && file->has_thread_files)
		perf_damage_note(&file->damage, DAMAGE_CUT_SHORT, file->name,
				 file->parts.items[0].size,
				 "it is part of a directory, whose files data.N are missing");
	return 0;
}
