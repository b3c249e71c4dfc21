/* The table of `report --mem`. */
#ifndef REPORT_MEMORY_REPORT_H
#define REPORT_MEMORY_REPORT_H

#include "profile/memory_profile.h"
#include "report/style.h"

/* @name is "function", "line", "source", "page" or "cacheline". NULL or "" means the first. */
int memory_key_parse(const char *name, struct hind_error *err, enum memory_key *out);

/* Refuses a sort order that report_memory() would refuse. */
int report_memory_check(enum memory_key key, const struct report_style *style,
			struct hind_error *err);
/* A row for each group. The usual order is the most latency first. */
int report_memory(const struct memory_profile *profile, const struct report_style *style,
		  struct output *output, struct hind_error *err);

#endif
