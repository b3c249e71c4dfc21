/* The perf.data around the records: its header, events and feature sections. */
#ifndef PTGEN_PERF_FILE_H
#define PTGEN_PERF_FILE_H

#include "packets.h"

void write_perf_file(struct trace_unit *const *units, int count);

#endif
