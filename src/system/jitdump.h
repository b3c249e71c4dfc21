/* Reads a jitdump, the log of generated code that a JIT compiler writes for perf. */
#ifndef SYSTEM_JITDUMP_H
#define SYSTEM_JITDUMP_H

#include "base/span.h"
#include "image/image.h"

struct jitdump {
	struct span entries; /* those still to come */
	bool counts_ticks;   /* its times are the TSC's */
};

enum jitdump_type { JITDUMP_LOAD, JITDUMP_MOVE, JITDUMP_OTHER };

/* A damaged entry, and a load of no code, are of type JITDUMP_OTHER. */
struct jitdump_entry {
	enum jitdump_type type;
	uint64_t time;
	uint64_t start; /* where the code is from now on */
	uint64_t index; /* by which a move refers to a load */
	/* Only of a load. The pointers live as long as the file's image. */
	uint32_t pid;
	uint64_t size;
	const char *name;
	const uint8_t *code;
};

/* False if @file is missing or is no jitdump. */
bool jitdump_open(struct image *file, struct jitdump *out);
/* False at the end, or where the dump is cut short. */
bool jitdump_next(struct jitdump *dump, struct jitdump_entry *out);

#endif
