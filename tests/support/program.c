#include "support/program.h"

#include <elf.h>

struct headers {
	Elf64_Ehdr file;
	Elf64_Phdr code, notes;
	Elf64_Nhdr note;
	char owner[4];
	uint8_t build_id[20];
};

struct encoding {
	const char *bytes;
	uint8_t size;
};

static const struct encoding fillers[] = {
	{ "\x90", 1 },		       /* nop */
	{ "\x48\x01\xd8", 3 },	       /* add %rbx, %rax */
	{ "\xb8\xc3\xe8\xe9\xff", 5 }, /* mov of a number that looks like branches */
};

static const struct encoding endings[] = {
	[ENDS_CONDITIONAL] = { "\x0f\x85....", 6 },
	[ENDS_JUMP] = { "\xe9....", 5 },
	[ENDS_CALL] = { "\xe8....", 5 },
	[ENDS_INDIRECT_JUMP] = { "\xff\xe0", 2 },
	[ENDS_INDIRECT_CALL] = { "\xff\xd0", 2 },
	[ENDS_RETURN] = { "\xc3", 1 },
	[ENDS_SYSCALL] = { "\x0f\x05", 2 },
};

static struct headers make_headers(const struct program *program)
{
	enum { NOTE = offsetof(struct headers, note), NOTE_SIZE = sizeof(Elf64_Nhdr) + 4 + 20 };
	struct headers headers = {
		.file = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_EXEC,
			  .e_machine = EM_X86_64,
			  .e_version = EV_CURRENT,
			  .e_phoff = sizeof(Elf64_Ehdr),
			  .e_ehsize = sizeof(Elf64_Ehdr),
			  .e_phentsize = sizeof(Elf64_Phdr),
			  .e_phnum = 2 },
		.code = { .p_type = PT_LOAD,
			  .p_flags = PF_R | PF_X,
			  .p_offset = 0,
			  .p_vaddr = PROGRAM_LINKED_AT,
			  .p_paddr = 0,
			  .p_filesz = PROGRAM_SIZE,
			  .p_memsz = PROGRAM_SIZE,
			  .p_align = 4096 },
		.notes = { .p_type = PT_NOTE,
			   .p_flags = PF_R,
			   .p_offset = NOTE,
			   .p_vaddr = PROGRAM_LINKED_AT + NOTE,
			   .p_paddr = 0,
			   .p_filesz = NOTE_SIZE,
			   .p_memsz = NOTE_SIZE,
			   .p_align = 4 },
		.note = { .n_namesz = sizeof(headers.owner),
			  .n_descsz = sizeof(headers.build_id),
			  .n_type = NT_GNU_BUILD_ID },
		.owner = "GNU",
	};
	memcpy(headers.build_id, program->build_id, sizeof(headers.build_id));
	return headers;
}

/* Jumps and calls only go forward, so that no loop runs without a packet. */
static void choose_ending(uint32_t index, uint64_t *seed, struct program_block *block)
{
	static const enum block_ending choices[] = {
		ENDS_CONDITIONAL, ENDS_CONDITIONAL, ENDS_CONDITIONAL,	ENDS_CONDITIONAL,
		ENDS_CONDITIONAL, ENDS_JUMP,	    ENDS_CALL,		ENDS_CALL,
		ENDS_RETURN,	  ENDS_RETURN,	    ENDS_INDIRECT_JUMP, ENDS_INDIRECT_CALL,
	};
	if (index + 2 >= PROGRAM_BLOCKS) {
		block->ending = ENDS_INDIRECT_JUMP;
		return;
	}
	block->ending =
		index % 50 == 7 ? ENDS_SYSCALL : choices[random_below(seed, COUNT_OF(choices))];
	uint32_t lowest = block->ending == ENDS_CONDITIONAL ? 0 : index + 2;
	block->target = lowest + random_below(seed, PROGRAM_BLOCKS - lowest);
}

static uint32_t put(uint8_t *file, uint32_t offset, struct encoding instruction)
{
	assert_true(offset + instruction.size <= PROGRAM_SIZE);
	memcpy(file + offset, instruction.bytes, instruction.size);
	return offset + instruction.size;
}

void program_write(const char *name, uint64_t seed, struct program *out)
{
	enum { LONG_BLOCK = 300 }; /* more instructions than a byte can count */
	uint8_t file[PROGRAM_SIZE] = { 0 };
	uint32_t offset = sizeof(struct headers);

	*out = (struct program){ .path = scratch(name) };
	for (size_t i = 0; i < sizeof(out->build_id); i++)
		out->build_id[i] = random_next(&seed);
	struct headers headers = make_headers(out);
	memcpy(file, &headers, sizeof(headers));

	for (uint32_t i = 0; i < PROGRAM_BLOCKS; i++) {
		struct program_block *block = &out->blocks[i];
		block->first = offset;
		block->instructions = i % 150 == 99 ? LONG_BLOCK : 1 + random_below(&seed, 6);
		for (uint32_t done = 1; done < block->instructions; done++)
			offset = put(file, offset, fillers[random_below(&seed, COUNT_OF(fillers))]);
		choose_ending(i, &seed, block);
		block->last = offset;
		offset = put(file, offset, endings[block->ending]);
	}
	for (const struct program_block *block = out->blocks; block < out->blocks + PROGRAM_BLOCKS;
	     block++) {
		if (block->ending > ENDS_CALL)
			continue;
		uint32_t displacement = out->blocks[block->target].first - block[1].first;
		memcpy(file + block[1].first - sizeof(displacement), &displacement,
		       sizeof(displacement));
	}
	write_file(out->path, file, sizeof(file));
}
