/* What sequences.c shares with the test that fires signals at it, through a file. */
#ifndef TESTS_PROGRAMS_TRANSLATE_SEQUENCES_H
#define TESTS_PROGRAMS_TRANSLATE_SEQUENCES_H

#include <stdint.h>

enum { LONGEST_PADDING = 1100, KEPT_CONTEXTS = 1 << 16 };

/* The registers in the order of their numbers. */
struct program_state {
	uint64_t registers[16], ip, flags;
};

struct sequences_board {
	/* From the program. */
	int32_t pid;
	uint64_t start, end; /* of the code of sequences.S */
	uint64_t rounds, padding, wrong_rounds;
	uint64_t signals;
	struct program_state contexts[KEPT_CONTEXTS];

	/* From the test. The program raises SIGUSR2 after each batch. */
	uint64_t rounds_per_batch, fixed_padding, goes, stops;
};

#endif
