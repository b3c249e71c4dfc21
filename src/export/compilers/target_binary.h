/* The one binary that a compiler's profile or a coverage report is about. */
#ifndef EXPORT_COMPILERS_TARGET_BINARY_H
#define EXPORT_COMPILERS_TARGET_BINARY_H

#include "export/exporter.h"
#include "image/binary.h"
#include "lbr/edges.h"

/* All zero is an empty one. */
struct target_binary {
	struct edge_counts counts; /* of the whole recording */
	struct image *image;
	struct binary file;
};

/* Counts the branches, and picks the job's `binary`: a recorded file's path or last component, or
 * the path of a copy of it. By default it is the program that took the most branches, and
 * never generated code. */
int target_binary_choose(struct export_job *job, struct hind_error *err, struct target_binary *out);
void target_binary_close(struct target_binary *target);

/* The linked address of @site. False if it is not in the target binary. */
bool target_binary_address(const struct target_binary *target, struct image_offset site,
			   uint64_t *out);

#endif
