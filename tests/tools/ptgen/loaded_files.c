#include "loaded_files.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static bool find_file(uint64_t address, char *path, uint64_t *offset)
{
	char line[PATH_MAX + 128];
	FILE *maps = fopen("/proc/self/maps", "r");
	uint64_t start = 0, end;
	bool found = false;

	if (!maps)
		return false;
	while (!found && fgets(line, sizeof(line), maps))
		found = sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %*s %4095[^\n]",
			       &start, &end, offset, path) == 4 &&
			start <= address && address < end;
	fclose(maps);
	*offset += address - start;
	return found;
}

/* The host's maps do not show what the guest may execute, so this asks the file. */
static bool find_segment(int file, uint64_t offset, Elf64_Phdr *segment)
{
	Elf64_Ehdr header;

	if (pread(file, &header, sizeof(header), 0) != sizeof(header))
		return false;
	for (int i = 0; i < header.e_phnum; i++) {
		off_t at = header.e_phoff + i * sizeof(*segment);
		if (pread(file, segment, sizeof(*segment), at) == sizeof(*segment) &&
		    segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    offset - segment->p_offset < segment->p_filesz)
			return true;
	}
	return false;
}

bool find_loaded_code(uint64_t host_address, struct loaded_code *code)
{
	Elf64_Phdr segment;
	uint64_t offset = 0;

	if (!find_file(host_address, code->path, &offset))
		return false;
	int file = open(code->path, O_RDONLY);
	bool found = find_segment(file, offset, &segment);
	close(file);
	if (!found)
		return false;
	code->offset = segment.p_offset & ~4095ull;
	code->host_address = host_address - (offset - code->offset);
	code->size = segment.p_offset + segment.p_filesz - code->offset;
	return true;
}
