#include "image/relocations.h"

bool next_relocation(struct relocation_cursor *in, GElf_Rela *out)
{
	while (!gelf_getrela(in->entries, in->next++, out)) {
		if (++in->section >= binary_section_count(in->file))
			return false;
		struct section section = binary_section_at(in->file, in->section);
		bool is_loaded =
			section.header.sh_type == SHT_RELA && section.header.sh_flags & SHF_ALLOC;
		in->entries = is_loaded ? elf_getdata(section.handle, NULL) : NULL;
		in->next = 0;
	}
	return true;
}

uint64_t word_in_file(const struct binary *file, uint64_t address)
{
	uint64_t offset;
	if (!binary_offset_of(file, address, &offset))
		return 0;
	struct span bytes = span_of(file->bytes, file->size, file->swapped);
	span_bytes(&bytes, offset);
	return span_u64(&bytes);
}
