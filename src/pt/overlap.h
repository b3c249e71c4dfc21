/* Two snapshots of one ring may hold some of the same trace. */
#ifndef PT_OVERLAP_H
#define PT_OVERLAP_H

#include "perfdata/aux.h"

struct overlap {
	uint64_t repeated; /* bytes at the start of the later one; 0 if they do not overlap */
	uint64_t padding;  /* bytes at the end of the earlier one that its writer added */
};

int find_overlap(const struct perf_file *file, const struct aux_buffer *earlier,
		 const struct aux_buffer *later, struct hind_error *err, struct overlap *out);

#endif
