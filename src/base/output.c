#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/prefix.h"

enum { WORTHWHILE_WRITE = 64 << 10, NAME_ATTEMPTS = 1000 };

struct output output_to_descriptor(int fd, const char *name)
{
	return (struct output){ .fd = fd, .name = name };
}

/* These are links, which must not be replaced even if they lead to a regular file. */
static bool names_descriptor(const char *path)
{
	static const char *const prefixes[] = { "/dev/std", "/dev/fd/", "/proc/self/fd/" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (has_prefix(path, prefixes[i]))
			return true;
	return false;
}

struct descriptor_path {
	char text[32];
};

static struct descriptor_path descriptor_path(int fd)
{
	struct descriptor_path path;
	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

/* A file with no name goes however the process ends. -1 where one could not be named later. */
static int create_unnamed_beside(const char *path)
{
	char folder[PATH_MAX];
	snprintf(folder, sizeof(folder), "%s", path);
	int fd = open(dirname(folder), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
	if (fd < 0 || access(descriptor_path(fd).text, F_OK) == 0)
		return fd;
	close(fd);
	return -1;
}

static bool link_unnamed(const struct output *output, const char *path)
{
	return !linkat(AT_FDCWD, descriptor_path(output->fd).text, AT_FDCWD, path,
		       AT_SYMLINK_FOLLOW);
}

/* Creates the file too, if there is none yet. Not mkstemp, whose mode ignores the umask. */
static int take_temporary_name(struct output *output, struct hind_error *err)
{
	bool exists = output->fd >= 0;

	for (int attempt = 0;; attempt++) {
		char *path;
		if (asprintf(&path, "%s.%d-%d.tmp", output->name, (int)getpid(), attempt) < 0)
			return fail_memory(err);
		if (!exists)
			output->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (exists ? link_unnamed(output, path) : output->fd >= 0) {
			output->temporary_path = path;
			return 0;
		}
		free(path);
		if (errno != EEXIST || attempt == NAME_ATTEMPTS)
			return fail_errno(err, "cannot create %s", output->name);
	}
}

int output_create(const char *path, struct hind_error *err, struct output *out)
{
	struct output output = { .name = path, .owns_fd = true };
	struct stat status;
	bool exists = !stat(path, &status);

	if (!exists && (errno == ENAMETOOLONG || !*path))
		return fail_errno(err, "cannot create %s", path);
	if (names_descriptor(path) || (exists && !S_ISREG(status.st_mode))) {
		output.fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
		if (output.fd < 0)
			return fail_errno(err, "cannot write %s", path);
	} else {
		output.awaits_name = true;
		output.fd = create_unnamed_beside(path);
		if (output.fd < 0)
			TRY(take_temporary_name(&output, err));
	}
	*out = output;
	return 0;
}

static void forgo_name(struct output *output)
{
	if (output->temporary_path)
		unlink(output->temporary_path);
	free(output->temporary_path);
	output->temporary_path = NULL;
	output->awaits_name = false;
}

int output_create_scratch(const char *path, struct hind_error *err, struct output *out)
{
	TRY(output_create(path, err, out));
	forgo_name(out);
	return 0;
}

int output_read_back(const struct output *output, uint64_t offset, void *bytes, size_t size,
		     struct hind_error *err)
{
	errno = EIO; /* for a short read */
	if (pread(output->fd, bytes, size, (off_t)offset) != (ssize_t)size)
		return fail_errno(err, "cannot read a temporary file beside %s", output->name);
	return 0;
}

/* A link cannot replace a file, so that takes a temporary name and a rename. */
static int take_final_name(struct output *output, struct hind_error *err)
{
	if (!output->temporary_path && !link_unnamed(output, output->name))
		TRY(take_temporary_name(output, err));
	if (output->temporary_path && rename(output->temporary_path, output->name))
		return fail_errno(err, "cannot write %s", output->name);
	free(output->temporary_path);
	output->temporary_path = NULL;
	output->awaits_name = false;
	return 0;
}

int output_commit(struct output *output, struct hind_error *err)
{
	if (!output->awaits_name)
		return 0;
	/* A network file system tells of a full disk only when a descriptor is closed. */
	int copy = fcntl(output->fd, F_DUPFD_CLOEXEC, 0);
	if (copy < 0 || close(copy))
		return fail_errno(err, "cannot write %s", output->name);
	TRY(take_final_name(output, err));
	close(output->fd);
	output->owns_fd = false;
	return 0;
}

int output_publish(struct output *output, const char *backup_suffix, struct hind_error *err)
{
	if (!output->awaits_name)
		return 0;
	char *backup;
	if (asprintf(&backup, "%s%s", output->name, backup_suffix) < 0)
		return fail_memory(err);
	int status = 0;
	if (rename(output->name, backup) && errno != ENOENT)
		status = fail_errno(err, "cannot rename %s to %s", output->name, backup);
	free(backup);
	TRY(status);
	return take_final_name(output, err);
}

void output_close(struct output *output)
{
	if (output->owns_fd)
		close(output->fd);
	forgo_name(output);
	*output = (struct output){ .fd = -1 };
}

int output_write(struct output *output, const void *bytes, size_t size, struct hind_error *err)
{
	for (const char *at = bytes; size;) {
		ssize_t written = write(output->fd, at, size);
		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return fail_errno(err, "cannot write %s", output->name);
		at += written;
		size -= written;
	}
	return 0;
}

int output_flush(struct output *output, struct text *text, struct hind_error *err)
{
	if (text->failed)
		return fail_memory(err);
	size_t size = text->size;
	text->size = 0;
	return output_write(output, text->bytes, size, err);
}

int output_drain(struct output *output, struct text *text, struct hind_error *err)
{
	return text->size >= WORTHWHILE_WRITE || text->failed ? output_flush(output, text, err) : 0;
}
