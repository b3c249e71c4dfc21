/* `report --mem`: the latency and the misses of sampled operations, in groups. */
#ifndef REPORT_MEMORY_H
#define REPORT_MEMORY_H

#include "report/style.h"
#include "recording/filter.h"
#include "decode/tally.h"

enum memory_key { BY_FUNCTION, BY_LINE, BY_SOURCE, BY_PAGE, BY_CACHE_LINE };

/* @name is "function", "line", "source", "page" or "cacheline". NULL or "" means the first. */
int memory_key_parse(const char *name, struct hind_error *err, enum memory_key *out);

struct memory_options {
	enum memory_key key;
	const struct filter *filter;
	struct report_style style; /* the usual order is the most latency first */
	struct progress progress;
};

/* Adds what was lost to @tally. */
int report_memory(const struct recording *recording, const struct memory_options *options,
		  struct output *output, struct hind_error *err, struct tally *tally);

#endif
