/* The fields of an AUXTRACE_INFO record. */
#ifndef DUMP_TRACE_INFO_H
#define DUMP_TRACE_INFO_H

#include "base/text.h"
#include "perfdata/record.h"

/* Starts a line for each, and leaves the last open. Words of no known meaning are numbered. */
void dump_trace_info(struct text *text, struct perf_auxtrace_info info);

#endif
