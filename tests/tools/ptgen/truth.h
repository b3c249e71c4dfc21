/* The summary of an execution that a decoder has to reproduce. */
#ifndef PTGEN_TRUTH_H
#define PTGEN_TRUTH_H

#include <inttypes.h>
#include <stdio.h>

/* Threads are numbered from the process's id on. */
enum { TRUTH_PID = 41000, TRUTH_MAX_THREADS = 4096 };

struct ground_truth {
	uint64_t instructions, ip_sum;
	uint64_t branches, hash; /* those taken from user code to user code, hashed in order */
};

static inline void truth_add_branch(struct ground_truth *truth, uint64_t from, uint64_t to)
{
	uint64_t rotated = truth->hash << 23 | truth->hash >> 41;

	truth->hash = (rotated ^ (from * 0x9e3779b97f4a7c15 + to)) * 0xd1342543de82ef95;
	truth->branches++;
}

static inline void truth_print(FILE *file, const char *kind, int id,
			       const struct ground_truth *truth)
{
	fprintf(file, "%s %d insns %" PRIu64 " ipsum %016" PRIx64, kind, id, truth->instructions,
		truth->ip_sum);
	fprintf(file, " branches %" PRIu64 " hash %016" PRIx64, truth->branches, truth->hash);
}

#endif
