/* Runs a filter that was built for perf script's --dlfilter: a shared object that sees each sample
 * and says whether to keep it. */
#ifndef SCRIPT_DLFILTER_H
#define SCRIPT_DLFILTER_H

#include "base/error.h"

struct dlfilter_spec {
	const char *path; /* NULL for no filter */
	const char *const *arguments;
	size_t argument_count;
};

struct dlfilter;
struct script_line;

/* Loads and starts it. @spec must outlive it. */
int dlfilter_open(const struct dlfilter_spec *spec, struct hind_error *err, struct dlfilter **out);
/* Stops and unloads it. Accepts NULL. */
void dlfilter_close(struct dlfilter *filter);

/* Before or after the command's own filters. */
enum dlfilter_stage { DLFILTER_EARLY, DLFILTER_LATE, DLFILTER_STAGES };

/* 1 if the filter keeps the sample, 0 if not, or a failure. */
int dlfilter_keeps(struct dlfilter *filter, enum dlfilter_stage stage,
		   const struct script_line *line, const char *comm, struct hind_error *err);

#endif
