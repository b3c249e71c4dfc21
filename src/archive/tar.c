#include "archive/tar.h"

struct tar_header {
	char name[TAR_LONGEST_NAME];
	uint8_t mode[8], user[8], group[8], size[12], time[12], checksum[8];
	char type, link[100], magic[8], owner_names[64], device[16], prefix[155], unused[12];
};

_Static_assert(sizeof(struct tar_header) == TAR_BLOCK, "a header is one block");

enum { BINARY_NUMBER = 0x80 };

static const char ustar_magic[8] = { 'u', 's', 't', 'a', 'r', 0, '0', '0' };

static bool read_number(const uint8_t *field, size_t size, uint64_t *value)
{
	size_t at = 0;

	*value = 0;
	if (field[0] == BINARY_NUMBER) {
		for (at = 1; at < size && *value < (1ULL << 54); at++)
			*value = *value << 8 | field[at];
		return at == size;
	}
	while (at < size && field[at] == ' ')
		at++;
	for (; at < size && field[at] >= '0' && field[at] <= '7'; at++)
		*value = *value << 3 | (field[at] - '0');
	return at == size || field[at] == ' ' || !field[at];
}

static void write_number(uint8_t *field, size_t size, uint64_t value)
{
	if (value >> 3 * (size - 1)) {
		for (size_t at = size; at-- > 0; value >>= 8)
			field[at] = value;
		field[0] = BINARY_NUMBER;
		return;
	}
	field[size - 1] = '\0';
	for (size_t at = size - 1; at-- > 0; value >>= 3)
		field[at] = '0' + (value & 7);
}

static uint64_t checksum_of(struct tar_header header)
{
	uint64_t sum = 0;

	memset(header.checksum, ' ', sizeof(header.checksum));
	for (size_t at = 0; at < sizeof(header); at++)
		sum += ((const uint8_t *)&header)[at];
	return sum;
}

enum tar_block tar_read_header(const uint8_t block[TAR_BLOCK], struct tar_member *out)
{
	static const uint8_t zeros[TAR_BLOCK];
	if (memcmp(block, zeros, TAR_BLOCK) == 0)
		return TAR_END;

	struct tar_header header;
	uint64_t checksum;
	memcpy(&header, block, sizeof(header));
	*out = (struct tar_member){ .is_file = header.type == '0' || !header.type };
	if (!read_number(header.checksum, sizeof(header.checksum), &checksum) ||
	    checksum != checksum_of(header) ||
	    !read_number(header.size, sizeof(header.size), &out->size))
		return TAR_NO_HEADER;

	bool has_prefix = !memcmp(header.magic, ustar_magic, sizeof(ustar_magic)) && *header.prefix;
	size_t start = memcmp(header.name, "./", 2) == 0 ? 2 : 0;
	if (!has_prefix)
		memcpy(out->name, header.name + start, sizeof(header.name) - start);
	return TAR_MEMBER;
}

void tar_write_header(const char *name, uint64_t size, uint64_t time, uint8_t block[TAR_BLOCK])
{
	struct tar_header header = { .type = '0' };

	memcpy(header.name, name, strnlen(name, sizeof(header.name)));
	memcpy(header.magic, ustar_magic, sizeof(ustar_magic));
	write_number(header.mode, sizeof(header.mode), 0644);
	write_number(header.user, sizeof(header.user), 0);
	write_number(header.group, sizeof(header.group), 0);
	write_number(header.size, sizeof(header.size), size);
	write_number(header.time, sizeof(header.time), time);
	write_number(header.checksum, sizeof(header.checksum), checksum_of(header));
	memcpy(block, &header, sizeof(header));
}
