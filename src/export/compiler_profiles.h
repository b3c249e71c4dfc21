/* Edge and range counts, as BOLT and llvm-profgen read them. */
#ifndef EXPORT_COMPILER_PROFILES_H
#define EXPORT_COMPILER_PROFILES_H

#include "base/output.h"
#include "export/subject.h"

/* For perf2bolt --pa. */
int bolt_write(const struct edge_counts *counts, const struct subject *subject,
	       struct output *output, struct hind_error *err);
/* For llvm-profgen --unsymbolized-profile. */
int llvm_write(const struct edge_counts *counts, const struct subject *subject,
	       struct output *output, struct hind_error *err);

#endif
