#include "image/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/prefix.h"

enum { READ_SIZE = 64 << 10 };

static int check_regular(const struct stat *status)
{
	return S_ISREG(status->st_mode) ? 0 : ENODEV;
}

int open_regular(const char *path, int *fd)
{
	/* Merely opening a device can have effects, so look first. */
	struct stat status;
	int error = stat(path, &status) ? errno : check_regular(&status);
	if (error)
		return error;
	int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (opened < 0)
		return errno;
	error = fstat(opened, &status) ? errno : check_regular(&status);
	if (error)
		close(opened);
	else
		*fd = opened;
	return error;
}

int read_regular(const char *path, struct text *contents)
{
	AUTO_CLOSE int fd = -1;
	int error = open_regular(path, &fd);
	if (error)
		return error;
	struct stat status;
	if (fstat(fd, &status) == 0 && status.st_size > LARGEST_TEXT_FILE)
		return EFBIG;

	for (contents->size = 0; contents->size <= LARGEST_TEXT_FILE;) {
		char *end = text_reserve(contents, READ_SIZE);
		if (!end)
			return ENOMEM;
		ssize_t got = read(fd, end, READ_SIZE);
		if (got < 0 && errno != EINTR)
			return errno;
		if (got == 0) {
			*end = '\0';
			return 0;
		}
		contents->size += got > 0 ? got : 0;
	}
	return EFBIG;
}

bool is_absence(int error)
{
	return error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG;
}

const char *file_error_text(int error)
{
	switch (error) {
	case ENODEV:
		return "not a regular file";
	case ENOEXEC:
		return "its ELF headers are damaged";
	case ENODATA:
		return "it holds no symbols with addresses";
	case EILSEQ:
		return "it is compressed, and must be unpacked";
	default:
		return strerror(error);
	}
}

static bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

char *next_line(struct text *contents, size_t *position)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	while (*position < contents->size) {
		char *line = contents->bytes + *position;
		char *end = line + strcspn(line, "\r\n");
		*position = end + 1 - contents->bytes;
		while (end > line && is_blank(end[-1]))
			end--;
		*end = '\0';
		if (has_prefix(line, byte_order_mark))
			line += strlen(byte_order_mark);
		while (is_blank(*line))
			line++;
		if (*line)
			return line;
	}
	return NULL;
}

bool take_hex_field(char **line, uint64_t *value)
{
	char *end;
	errno = 0;
	*value = strtoull(*line, &end, 16);
	if (**line == '-' || end == *line || errno || !is_blank(*end))
		return false;
	while (is_blank(*end))
		end++;
	*line = end;
	return true;
}
