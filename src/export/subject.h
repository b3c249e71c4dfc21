/* The one binary that a compiler's profile or a coverage report is about. */
#ifndef EXPORT_SUBJECT_H
#define EXPORT_SUBJECT_H

#include "image/binary.h"
#include "lbr/edges.h"
#include "stream/recording.h"

struct subject {
	struct image *image;
	const struct image_segment *segments;
	size_t segment_count;
	struct binary copy; /* the file that the user named, if it is one */
};

/* @name is a recorded file's path or last component, or the path of a copy of it. If it is NULL,
 * the subject is the program that took the most branches. Needs subject_close() after a failure
 * too. */
int subject_choose(const struct recording *recording, const struct edge_counts *counts,
		   const char *name, struct hind_error *err, struct subject *out);
void subject_close(struct subject *subject);

/* The linked address of @site. False if it is not in the subject. */
bool subject_address(const struct subject *subject, struct site site, uint64_t *out);

#endif
