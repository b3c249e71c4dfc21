/* The one binary that a compiler's profile or a coverage report is about. */
#ifndef EXPORT_COMPILERS_SUBJECT_H
#define EXPORT_COMPILERS_SUBJECT_H

#include "export/exporter.h"
#include "image/binary.h"
#include "lbr/edges.h"

/* All zero is an empty one. */
struct subject {
	struct edge_counts counts; /* of the whole recording */
	struct image *image;
	struct binary file;
};

/* Counts the branches, and picks the job's `binary`: a recorded file's path or last component, or
 * the path of a copy of it. By default it is the program that took the most branches. */
int subject_choose(struct export_job *job, struct hind_error *err, struct subject *out);
void subject_close(struct subject *subject);

/* The linked address of @site. False if it is not in the subject. */
bool subject_address(const struct subject *subject, struct site site, uint64_t *out);

#endif
