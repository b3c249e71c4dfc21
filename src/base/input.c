#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/output.h"

int read_exactly(int fd, const char *name, uint64_t position, void *bytes, size_t size,
		 struct hind_error *err)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = pread(fd, (uint8_t *)bytes + done, size - done, position + done);
		if (count < 0 && errno != EINTR)
			return fail_errno(err, "cannot read %s", name);
		if (count == 0)
			return fail_at(
				err, HIND_ERR_FORMAT, position + done,
				"%s shrank while it was being read. Try again once nothing writes to it",
				name);
		if (count > 0)
			done += count;
	}
	return 0;
}

static int create_unnamed_file(const char *folder)
{
	int fd = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	if (fd >= 0)
		return fd;

	/* Not every file system can do that. */
	char path[4096];
	if (snprintf(path, sizeof(path), "%s/hindtrace-XXXXXX", folder) >= (int)sizeof(path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

int spool_append(int *fd, const char *name, const void *bytes, size_t size, struct hind_error *err)
{
	const char *folder = getenv("TMPDIR");
	if (!folder || !*folder)
		folder = "/tmp";
	if (*fd < 0)
		*fd = create_unnamed_file(folder);
	struct output output = output_to_descriptor(*fd, name);
	if (*fd < 0 || output_write(&output, bytes, size, NULL) < 0)
		return fail_errno(
			err, "cannot keep a copy of %s in %s (set TMPDIR to a folder with room)",
			name, folder);
	return 0;
}

/* Appends what @stream gives to @copy, until it ends or the copy has @limit bytes. */
static int spool_stream(int stream, uint64_t limit, struct input *copy, struct hind_error *err)
{
	uint8_t block[64 << 10]; /* as much as a pipe holds */

	while (copy->size < limit) {
		ssize_t count = read(stream, block, min_u64(sizeof(block), limit - copy->size));
		if (count == 0)
			break;
		if (count < 0 && errno != EINTR)
			return fail_errno(err, "cannot read %s", copy->name);
		if (count > 0) {
			TRY(spool_append(&copy->fd, copy->name, block, count, err));
			copy->size += count;
		}
	}
	return 0;
}

const char *input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

int input_descriptor(const char *path)
{
	return strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				      : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

int input_make_seekable(struct input *input, const struct input_magic *magic,
			struct hind_error *err)
{
	struct stat status;
	if (fstat(input->fd, &status) < 0)
		return fail_errno(err, "cannot read %s", input->name);
	if (S_ISREG(status.st_mode) && lseek(input->fd, 0, SEEK_CUR) == 0) {
		input->size = status.st_size;
		return 0;
	}

	AUTO_CLOSE int stream = input->fd;
	*input = (struct input){ .fd = -1, .name = input->name };
	if (magic) {
		TRY(spool_stream(stream, magic->size, input, err));
		if (!magic->matches(input->fd))
			return 0;
	}
	return spool_stream(stream, UINT64_MAX, input, err);
}

int input_open(const char *path, struct hind_error *err, struct input *out)
{
	struct input input = { .fd = input_descriptor(path), .name = input_name(path) };
	if (input.fd < 0)
		return fail_errno(err, "cannot open %s", input.name);

	struct stat file;
	int status = fstat(input.fd, &file) == 0 && S_ISCHR(file.st_mode)
			     ? fail(err, HIND_ERR_ARGUMENT,
				    "%s is a device; name a file or use a pipe", input.name)
			     : input_make_seekable(&input, NULL, err);
	if (status < 0)
		close_at_scope_end(&input.fd);
	else
		*out = input;
	return status;
}
