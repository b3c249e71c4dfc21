/* Sampled operations with their latency and misses, alike from Arm SPE and from samples that have
 * a data source, such as Intel's PEBS. */
#ifndef PROFILE_ACCESSES_H
#define PROFILE_ACCESSES_H

#include "decode/tally.h"
#include "perfdata/sample.h"
#include "recording/filter.h"

enum access_trait {
	ACCESS_LOAD,
	ACCESS_STORE,
	ACCESS_L1_MISS,
	ACCESS_LLC_MISS,
	ACCESS_TLB_MISS,
	ACCESS_BRANCH_MISS,
	ACCESS_TRAITS,
};

struct access {
	struct space space;
	int32_t pid, cpu;
	const struct thread *thread;
	const char *comm;
	unsigned traits; /* a bit for each enum access_trait */
	uint64_t ip;
	bool has_latency, has_address;
	uint32_t latency; /* in cycles */
	uint64_t address;
	uint64_t page_size; /* 0 if not known */
	/* Where the data was: a constant such as "l2". If it is NULL, there is only the processor's
	 * own code for the place. */
	const char *source;
	uint64_t source_code;
	bool is_branch, falls_through; /* only SPE samples branches */
	uint64_t target;	       /* or 0 */
};

static inline bool access_is_to_memory(const struct access *access)
{
	return access->traits & (1 << ACCESS_LOAD | 1 << ACCESS_STORE);
}

/* A bit for each enum access_trait. @sample has a data source. */
unsigned access_traits_of_sample(const struct perf_sample *sample);

struct access_visitor {
	int (*visit)(void *context, const struct access *access, struct hind_error *err);
	void *context;
};

/* Fails if the recording has neither kind. Adds what was lost to @tally. */
int accesses_visit_all(const struct recording *recording, const struct filter *filter,
		       struct progress progress, struct access_visitor visitor,
		       struct hind_error *err, struct tally *tally);

#endif
