#include "crowd_program.h"

#include <elf.h>
#include <stdio.h>

#include "base/output.h"

enum { SECTION_CODE = 1, SECTION_SYMBOLS, SECTION_NAMES, SECTIONS };
enum { NAME_SIZE = 4 };

struct program_file {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint8_t unused[CROWD_CODE_OFFSET - sizeof(Elf64_Ehdr) - sizeof(Elf64_Phdr)];
	uint8_t code[CROWD_FUNCTIONS][CROWD_FUNCTION_SIZE];
	Elf64_Sym symbols[1 + CROWD_FUNCTIONS];
	Elf64_Shdr sections[SECTIONS];
	char names[1 + CROWD_FUNCTIONS][NAME_SIZE];
};

#define PLACE_OF(field)                                    \
	.sh_offset = offsetof(struct program_file, field), \
	.sh_size = sizeof(((struct program_file *)0)->field)

static const struct program_file headers = {
	.header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		    .e_type = ET_DYN,
		    .e_machine = EM_X86_64,
		    .e_version = EV_CURRENT,
		    .e_phoff = offsetof(struct program_file, segment),
		    .e_shoff = offsetof(struct program_file, sections),
		    .e_ehsize = sizeof(Elf64_Ehdr),
		    .e_phentsize = sizeof(Elf64_Phdr),
		    .e_phnum = 1,
		    .e_shentsize = sizeof(Elf64_Shdr),
		    .e_shnum = SECTIONS,
		    .e_shstrndx = SECTION_NAMES },
	.segment = { .p_type = PT_LOAD,
		     .p_flags = PF_R | PF_X,
		     .p_filesz = offsetof(struct program_file, symbols),
		     .p_memsz = offsetof(struct program_file, symbols),
		     .p_align = CROWD_MAPPING_SIZE },
	.sections = { [SECTION_CODE] = { .sh_type = SHT_PROGBITS,
					 .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
					 .sh_addr = CROWD_CODE_OFFSET,
					 PLACE_OF(code) },
		      [SECTION_SYMBOLS] = { .sh_type = SHT_SYMTAB,
					    .sh_link = SECTION_NAMES,
					    .sh_info = 1,
					    .sh_entsize = sizeof(Elf64_Sym),
					    PLACE_OF(symbols) },
		      [SECTION_NAMES] = { .sh_type = SHT_STRTAB, PLACE_OF(names) } },
};

int crowd_program_write(const char *path, struct hind_error *err)
{
	static const uint8_t body[] = { 0x90, 0x75, 0x04, 0xff, 0xd0, 0xeb, 0xf9, 0xc3 };
	struct program_file file = headers;

	for (unsigned i = 0; i < CROWD_FUNCTIONS; i++) {
		memcpy(file.code[i], body, sizeof(body));
		snprintf(file.names[1 + i], NAME_SIZE, "f%u", i);
		file.symbols[1 + i] = (Elf64_Sym){ .st_name = (1 + i) * NAME_SIZE,
						   .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
						   .st_shndx = SECTION_CODE,
						   .st_value = crowd_function_offset(i),
						   .st_size = sizeof(body) };
	}

	AUTO(output_close) struct output output = { .fd = -1 };
	TRY(output_create(path, err, &output));
	TRY(output_write(&output, &file, sizeof(file), err));
	return output_commit(&output, err);
}
