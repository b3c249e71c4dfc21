#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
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

int output_create(const char *path, struct hind_error *err, struct output *out)
{
	struct stat status;
	if (names_descriptor(path) || (!stat(path, &status) && !S_ISREG(status.st_mode))) {
		int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
		if (fd < 0)
			return fail_errno(err, "cannot write %s", path);
		*out = (struct output){ .fd = fd, .name = path, .owns_fd = true };
		return 0;
	}

	/* Not mkstemp, whose mode ignores the umask. */
	for (int attempt = 0;; attempt++) {
		char *temporary;
		if (asprintf(&temporary, "%s.%d-%d.tmp", path, (int)getpid(), attempt) < 0)
			return fail_memory(err);
		int fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (fd >= 0) {
			*out = (struct output){ fd, path, temporary, true };
			return 0;
		}
		free(temporary);
		if (errno != EEXIST || attempt == NAME_ATTEMPTS)
			return fail_errno(err, "cannot create %s", path);
	}
}

int output_create_scratch(const char *path, struct hind_error *err, struct output *out)
{
	TRY(output_create(path, err, out));
	if (out->temporary_path)
		unlink(out->temporary_path);
	free(out->temporary_path);
	out->temporary_path = NULL;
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

int output_commit(struct output *output, struct hind_error *err)
{
	if (!output->temporary_path)
		return 0;
	output->owns_fd = false;
	if (close(output->fd) || rename(output->temporary_path, output->name))
		return fail_errno(err, "cannot write %s", output->name);
	free(output->temporary_path);
	output->temporary_path = NULL;
	return 0;
}

int output_publish(struct output *output, const char *backup_suffix, struct hind_error *err)
{
	if (!output->temporary_path)
		return 0;
	char *backup;
	if (asprintf(&backup, "%s%s", output->name, backup_suffix) < 0)
		return fail_memory(err);
	int status = 0;
	if (rename(output->name, backup) && errno != ENOENT)
		status = fail_errno(err, "cannot rename %s to %s", output->name, backup);
	free(backup);
	TRY(status);
	if (rename(output->temporary_path, output->name))
		return fail_errno(err, "cannot write %s", output->name);
	free(output->temporary_path);
	output->temporary_path = NULL;
	return 0;
}

void output_close(struct output *output)
{
	if (output->owns_fd)
		close(output->fd);
	if (output->temporary_path)
		unlink(output->temporary_path);
	free(output->temporary_path);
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
