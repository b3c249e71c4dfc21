/* A recording's events, as perf evlist lists them. */
#ifndef SCRIPT_EVLIST_H
#define SCRIPT_EVLIST_H

#include "perfdata/file.h"

struct evlist_options {
	bool settings, frequencies, trace_fields;
	bool groups; /* goes with none of the others */
};

int evlist_text(const struct perf_file *file, const struct evlist_options *options,
		struct text *text, struct hind_error *err);
/* As in "name{cycles,instructions}". */
void evlist_group_text(const struct perf_header *header, const struct perf_group *group,
		       struct text *text);

#endif
