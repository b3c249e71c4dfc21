#include "record/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "record/signals.h"

void make_private(const struct output *output)
{
	/* Some file systems have no modes. */
	if (output->awaits_name)
		fchmod(output->fd, PRIVATE_FILE);
}

int create_private(const char *path, struct hind_error *err, struct output *out)
{
	TRY(output_create(path, err, out));
	make_private(out);
	return 0;
}

int make_folders(struct path path, struct hind_error *err)
{
	for (char *slash = path.text; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(path.text, 0755) && errno != EEXIST)
			return fail_errno(err, "cannot create %s", path.text);
		*slash = '/';
	}
	return 0;
}

int save_bytes(const void *bytes, size_t size, struct path path, struct hind_error *err)
{
	AUTO(output_close) struct output output = { .fd = -1 };
	TRY(create_private(path.text, err, &output));
	TRY(output_write(&output, bytes, size, err));
	return output_commit(&output, err);
}

int save_copy(struct path source, struct path path, struct hind_error *err)
{
	AUTO_TEXT struct text contents = { 0 };
	errno = read_regular(source.text, &contents);
	if (errno)
		return fail_errno(err, "cannot read %s", source.text);
	return save_bytes(contents.bytes, contents.size, path, err);
}

bool standard_error_is_closed(void)
{
	int flags = fcntl(STDERR_FILENO, F_GETFD);
	return flags < 0 || flags & FD_CLOEXEC;
}

static bool is_folder(const char *path)
{
	struct stat status;
	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static bool is_recording_folder(const char *path)
{
	return is_folder(path_of("%s/" KCORE_FOLDER, path).text);
}

/* Only what a recorder puts in a folder is removed, so one that holds anything else stays. */
static void remove_recording(const char *path)
{
	static const char *const members[] = { KCORE_FOLDER "/kcore",
					       KCORE_FOLDER "/kallsyms",
					       KCORE_FOLDER "/modules",
					       KCORE_FOLDER "/vdso",
					       KCORE_FOLDER,
					       CONSOLE_FILE,
					       "data" };
	if (!unlink(path) || !is_recording_folder(path))
		return;
	for (size_t i = 0; i < COUNT_OF(members); i++)
		remove(path_of("%s/%s", path, members[i]).text);
	rmdir(path);
}

static int open_folder(struct destination *destination, struct hind_error *err)
{
	struct path folder = path_of("%s.XXXXXX", destination->name);
	if (!mkdtemp(folder.text))
		return fail_errno(err, "cannot create %s", destination->name);
	destination->folder = folder;
	destination->file = path_of("%s/data", folder.text);
	if (mkdir(path_of("%s/" KCORE_FOLDER, folder.text).text, PRIVATE_FOLDER))
		return fail_errno(err, "cannot create %s", destination->name);
	return create_private(destination->file.text, err, &destination->output);
}

int destination_open(const char *name, bool as_folder, struct hind_error *err,
		     struct destination *out)
{
	*out = (struct destination){ .output =
					     output_to_descriptor(STDOUT_FILENO, "standard output"),
				     .form = PERF_FORM_PIPE,
				     .name = name,
				     .file = path_of("%s", name) };
	bool to_stdout = !strcmp(name, "-"), replaces_folder = is_recording_folder(name);
	struct stat status;
	bool is_special = !stat(name, &status) && !S_ISREG(status.st_mode) && !replaces_folder;
	if (as_folder && (to_stdout || is_special))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--kcore and --kernel write a folder, which cannot go to %s; give -o a new name",
			to_stdout ? "a pipe" : name);
	if (to_stdout && isatty(STDOUT_FILENO))
		return fail(err, HIND_ERR_ARGUMENT,
			    "will not write a recording to a terminal; name a file with -o");
	if (to_stdout)
		return 0;

	/* A file cannot be started under a folder's name, so it gets that name only at the end. */
	if (replaces_folder)
		out->file = path_of("%s.new", name);
	TRY(as_folder ? open_folder(out, err) : create_private(out->file.text, err, &out->output));
	out->form = out->output.awaits_name ? PERF_FORM_FILE : PERF_FORM_PIPE;
	return 0;
}

static void hold_open(struct destination *destination, struct path path)
{
	int fd = open(path.text, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0)
		destination->removed[destination->removed_count++] = fd;
}

static void *close_removed(void *argument)
{
	struct destination *destination = argument;
	while (destination->removed_count)
		close(destination->removed[--destination->removed_count]);
	return NULL;
}

/* The program is running by now, and freeing a large file takes longer than a ring lasts. That
 * work falls to whoever closes the file last, so it is left to another thread. */
static int back_up(struct destination *destination, struct hind_error *err)
{
	const char *name = destination->name;
	struct path backup = path_of("%s.old", name);
	if (is_recording_folder(backup.text)) {
		hold_open(destination, path_of("%s/data", backup.text));
		hold_open(destination, path_of("%s/" KCORE_FOLDER "/kcore", backup.text));
	} else {
		hold_open(destination, backup);
	}
	remove_recording(backup.text);
	if (rename(name, backup.text)) {
		/* NFS keeps a name for an open file, and so its folder too. */
		close_removed(destination);
		rmdir(path_of("%s/" KCORE_FOLDER, backup.text).text);
		rmdir(backup.text);
		if (rename(name, backup.text))
			return fail_errno(err, "cannot rename %s to %s", name, backup.text);
	}
	if (destination->removed_count)
		destination->has_closer =
			start_helper_thread(&destination->closer, close_removed, destination);
	return 0;
}

int destination_publish(struct destination *destination, struct hind_error *err)
{
	struct output *output = &destination->output;
	const char *name = destination->name;
	if (!output->awaits_name)
		return 0;
	if (!access(name, F_OK))
		TRY(back_up(destination, err));
	if (!destination->folder.text[0])
		output->name = name;
	TRY(output_publish(output, ".old", err));
	if (destination->folder.text[0] && rename(destination->folder.text, name))
		return fail_errno(err, "cannot write %s", name);
	destination->folder.text[0] = '\0';
	output->name = name;
	return 0;
}

void destination_close(struct destination *destination)
{
	if (destination->has_closer)
		pthread_join(destination->closer, NULL);
	destination->has_closer = false;
	close_removed(destination);
	output_close(&destination->output);
	if (destination->folder.text[0])
		remove_recording(destination->folder.text);
}
