/* Which symbol an address is in, for a reader that asks about both ends of every branch. */
#ifndef PROFILE_PERF_SYMBOL_CACHE_H
#define PROFILE_PERF_SYMBOL_CACHE_H

#include "base/arena.h"
#include "base/table.h"
#include "stacks/functions.h"

/* A symbol, or what stands in for one. There is one of each, so they compare by address. */
struct symbol_range {
	struct function own; /* first, so that the two convert */
	/* What a call path has for it: `own` as in perf, and else the set's for that symbol. */
	const struct function *function;
	const struct function *owner; /* as function_range_at() says; NULL as in perf */
	uint64_t start, end;	      /* offsets within the image; without one, an address */
	uint8_t binding;
	bool is_symbol;
	uint64_t row; /* the caller's own; starts as 0 */
};

struct symbol_offset {
	uint64_t ip;
	struct symbol_range *range;
	uint64_t offset; /* from its start */
};

/* The caller sets the first, and leaves the rest zero. */
struct symbol_cache {
	/* NULL for the symbols of perf's exporter. It has other PLT stubs, and makes up a symbol
	 * called "unknown" for each mapped address that has none. */
	struct function_set *functions;

	struct arena arena;
	struct table ranges;
	struct recent_answer *recent;
};

void symbol_cache_free(struct symbol_cache *symbol_cache);
int symbol_cache_locate(struct symbol_cache *symbol_cache, const struct space *space, uint64_t ip,
			struct hind_error *err, struct symbol_offset *out);

/* For a function of a call path that was made with perf's symbols. */
static inline const struct symbol_range *symbol_range_of(const struct function *own)
{
	return (const struct symbol_range *)own;
}

#endif
