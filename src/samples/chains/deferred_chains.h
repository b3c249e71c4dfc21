/* The user-mode call chains that the kernel sends apart from their samples. Such a sample's chain
 * ends in a cookie. When its thread goes back to user mode, a record has that cookie and the
 * frames, for all samples of that stay in the kernel. */
#ifndef SAMPLES_CHAINS_DEFERRED_CHAINS_H
#define SAMPLES_CHAINS_DEFERRED_CHAINS_H

#include "base/table.h"
#include "perfdata/file.h"
#include "perfdata/record.h"

struct chain_key {
	int32_t tid;
	uint64_t cookie;
};

struct deferred_chain {
	struct chain_key key;
	uint64_t sequence; /* of its record */
	size_t count;
	uint64_t frames[];
};

/* Owns its chains. All zero is an empty one. */
struct deferred_chains {
	struct table by_key;
	size_t bytes;
};

bool has_deferred_chains(const struct perf_file *file);

/* These are false for a sample that has no cookie, and for any other record or a damaged one. */
bool chain_key_of_sample(const struct perf_sample *sample, struct chain_key *out);
bool chain_key_of_record(const struct perf_record *record, struct chain_key *out);

/* Keeps the chain of @record, if it has one that is new. False when out of memory. */
MUST_USE bool deferred_chains_add(struct deferred_chains *chains, const struct perf_record *record);
/* NULL if it is not there. */
const struct deferred_chain *deferred_chains_find(const struct deferred_chains *chains,
						  struct chain_key key);
/* Frees @chain, which is one of them. */
void deferred_chains_drop(struct deferred_chains *chains, const struct deferred_chain *chain);
void deferred_chains_free(struct deferred_chains *chains);

/* Reads all of @file, and adds the chains that come at least @distance records after their first
 * sample, as those of threads that slept do. Stops once they take @budget bytes. */
int deferred_chains_add_late(struct deferred_chains *chains, const struct perf_file *file,
			     uint64_t distance, size_t budget, struct hind_error *err);

#endif
