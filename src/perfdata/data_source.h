/* A sample's `data_src`: what a memory access was, and where it found its data. */
#ifndef PERFDATA_DATA_SOURCE_H
#define PERFDATA_DATA_SOURCE_H

#include "base/core.h"

/* The kernel's union perf_mem_data_src. */
union data_source {
	uint64_t value;
	struct {
		uint64_t operation : 5, level : 14, snoop : 5, lock : 2, tlb : 7, level_number : 4,
			remote : 1, more_snoop : 2, blocked : 3, hops : 3;
	};
};

/* These bits of `level` and `tlb` are an outcome; the others are places. */
enum { SOURCE_UNKNOWN = 1 << 0, SOURCE_HIT = 1 << 1, SOURCE_MISS = 1 << 2 };

/* The other bits of `level`. */
enum {
	LEVEL_L1 = 1 << 3,
	LEVEL_FILL_BUFFER = 1 << 4,
	LEVEL_L2 = 1 << 5,
	LEVEL_L3 = 1 << 6,
	LEVEL_RAM = 1 << 7,
	LEVEL_REMOTE_RAM = 1 << 8,
	LEVEL_FAR_RAM = 1 << 9,
	LEVEL_REMOTE_CACHE = 1 << 10,
	LEVEL_FAR_CACHE = 1 << 11,
	LEVEL_IO = 1 << 12,
	LEVEL_UNCACHED = 1 << 13,
};

/* Values of `level_number` besides a cache's level. */
enum {
	LEVEL_NUMBER_CXL = 9,
	LEVEL_NUMBER_IO,
	LEVEL_NUMBER_ANY_CACHE,
	LEVEL_NUMBER_FILL_BUFFER,
	LEVEL_NUMBER_RAM,
	LEVEL_NUMBER_PERSISTENT,
	LEVEL_NUMBER_UNKNOWN,
};

enum { OPERATION_LOAD = 1 << 1, OPERATION_STORE = 1 << 2 };
enum { SNOOP_UNKNOWN = 1 << 0, SNOOP_NONE = 1 << 1, SNOOP_HIT = 1 << 2, SNOOP_MODIFIED = 1 << 4 };
enum { MORE_SNOOP_PEER = 1 << 1 };
enum { TLB_WALKER = 1 << 5 };

#endif
