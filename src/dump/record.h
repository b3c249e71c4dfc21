/* The lines that dump shows for everything but trace packets. */
#ifndef DUMP_RECORD_H
#define DUMP_RECORD_H

#include "base/text.h"
#include "perfdata/record.h"

void dump_event(struct text *text, const struct perf_event *event);
/* A record whose fields we do not know is shown as bytes. */
void dump_record(struct text *text, const struct perf_record *record);

/* For an enum auxtrace_type: "Intel Processor Trace". */
const char *dump_trace_name(uint32_t type);

#endif
