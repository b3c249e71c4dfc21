/* The headers of a tar file: POSIX ustar, with GNU's binary numbers for sizes from 8 GiB up. */
#ifndef ARCHIVE_TAR_H
#define ARCHIVE_TAR_H

#include "base/core.h"

enum { TAR_BLOCK = 512, TAR_LONGEST_NAME = 100 };

struct tar_member {
	char name[TAR_LONGEST_NAME + 1]; /* without a leading "./"; "" if it is longer */
	uint64_t size;
	bool is_file; /* and not a link, a folder, a device or an extended header */
};

enum tar_block { TAR_MEMBER, TAR_END, TAR_NO_HEADER };

enum tar_block tar_read_header(const uint8_t block[TAR_BLOCK], struct tar_member *out);
/* For a regular file. @time is in seconds since 1970. */
void tar_write_header(const char *name, uint64_t size, uint64_t time, uint8_t block[TAR_BLOCK]);

static inline size_t tar_padding(uint64_t size)
{
	return -size % TAR_BLOCK;
}

#endif
