#include "record/kcore_file.h"

void kcore_put_headers(uint16_t machine, const kcore_segments *segments, struct text *out)
{
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = machine,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = segments->count,
	};
	text_bytes(out, &header, sizeof(header));

	uint64_t offset = sizeof(header) + segments->count * sizeof(Elf64_Phdr);
	vec_for_each(segment, segments) {
		Elf64_Phdr entry = { .p_type = PT_LOAD,
				     .p_flags = PF_R | PF_W | PF_X,
				     .p_offset = offset,
				     .p_vaddr = segment->p_vaddr,
				     .p_filesz = segment->p_filesz,
				     .p_memsz = segment->p_filesz };
		text_bytes(out, &entry, sizeof(entry));
		offset += segment->p_filesz;
	}
}
