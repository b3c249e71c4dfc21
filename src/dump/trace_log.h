/* The log of --itrace=d: a PT trace's packets, what was made of them, and the records between. */
#ifndef DUMP_TRACE_LOG_H
#define DUMP_TRACE_LOG_H

#include "base/output.h"
#include "samples/source.h"

/* Where perf puts it. */
#define TRACE_LOG_NAME "intel_pt.log"

/* Decodes the trace for that alone. Of @options, it uses the letters, the filter and
 * the progress. */
int trace_log_write(const struct recording *recording, const struct source_options *options,
		    struct output *output, struct hind_error *err);

#endif
