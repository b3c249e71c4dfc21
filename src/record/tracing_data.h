/* The formats of the recorded tracepoints, in the container that perf shares with trace-cmd. */
#ifndef RECORD_TRACING_DATA_H
#define RECORD_TRACING_DATA_H

#include "perfdata/writer.h"
#include "record/event.h"

/* Writes nothing if there is no tracepoint. */
int write_tracing_data(struct perf_writer *writer, const struct event_list *events,
		       struct hind_error *err);

#endif
