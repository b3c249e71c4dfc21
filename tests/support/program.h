/* A random x86-64 program with every common kind of branch, as an ELF file in the scratch folder.
 * It is never run: a test walks through its blocks, and so knows the path without a decoder. */
#ifndef TESTS_SUPPORT_PROGRAM_H
#define TESTS_SUPPORT_PROGRAM_H

#include "support/test.h"

enum { PROGRAM_BLOCKS = 300, PROGRAM_SIZE = 16 << 10, PROGRAM_LINKED_AT = 0x400000 };

enum block_ending {
	ENDS_CONDITIONAL,
	ENDS_JUMP,
	ENDS_CALL,
	ENDS_INDIRECT_JUMP,
	ENDS_INDIRECT_CALL,
	ENDS_RETURN,
	ENDS_SYSCALL,
};

struct program_block {
	uint32_t first, last; /* the file offsets of two of its instructions */
	uint32_t instructions;
	enum block_ending ending;
	uint32_t target; /* a block, for a direct branch */
};

struct program {
	const char *path;
	uint8_t build_id[20];
	struct program_block blocks[PROGRAM_BLOCKS];
};

void program_write(const char *name, uint64_t seed, struct program *out);

#endif
