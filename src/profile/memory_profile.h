/* The latency and the misses of sampled operations, in groups: `report --mem`. */
#ifndef PROFILE_MEMORY_PROFILE_H
#define PROFILE_MEMORY_PROFILE_H

#include "base/name_pool.h"
#include "profile/accesses.h"

enum memory_key { BY_FUNCTION, BY_LINE, BY_SOURCE, BY_PAGE, BY_CACHE_LINE };

static inline bool memory_key_is_address(enum memory_key key)
{
	return key == BY_PAGE || key == BY_CACHE_LINE;
}

struct access_group {
	union {
		const char *name;
		uint64_t address;
		const struct function *function; /* until the profile is built */
	};
	/* A function's file, a line's function or an address's process. A source is its own. */
	const char *owner;
	uint64_t samples, traits[ACCESS_TRAITS];
	struct {
		uint64_t sum;
		uint32_t p50, p90, p99, max;
	} latency;
};

/* The caller sets the first, and leaves the rest zero. */
struct memory_profile {
	enum memory_key key;
	VEC(struct access_group) groups;
	struct name_pool names;
	struct tally tally;
};

int memory_profile_build(const struct recording *recording, const struct filter *filter,
			 struct progress progress, struct hind_error *err,
			 struct memory_profile *profile);
void memory_profile_free(struct memory_profile *profile);

#endif
