/* Coverage as an lcov tracefile, for genhtml and the services that take one. */
#ifndef EXPORT_LCOV_H
#define EXPORT_LCOV_H

#include "base/output.h"
#include "export/subject.h"

/* @counts is from a trace. Fails if the subject has no line table. */
int lcov_write(const struct edge_counts *counts, const struct subject *subject,
	       struct output *output, struct hind_error *err);

#endif
