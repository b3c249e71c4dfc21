/* The ranges of code that a recording was limited to. They tell which branch left the traced
 * code, when the packet that ends the trace has no address. */
#ifndef PT_ADDRESS_FILTER_H
#define PT_ADDRESS_FILTER_H

#include "system/system.h"

/* No processor has more than 7. */
enum { MOST_FILTER_RANGES = 8 };

/* All zero is no filter. */
struct address_filter {
	struct filter_range {
		uint64_t start, size; /* offsets in the file, or addresses if there is none */
		struct span path;     /* borrowed from the text */
		bool stops;
	} ranges[MOST_FILTER_RANGES];
	unsigned count;
};

/* The form is perf record's, with numbers only: "filter 0x1000/0x80@/bin/ls,stop 0x2000/0x10".
 * False for anything else. */
bool address_filter_parse(const char *text, struct address_filter *out);
bool address_filter_excludes(const struct address_filter *filter, const struct space *space,
			     uint64_t ip);

#endif
