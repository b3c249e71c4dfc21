/* A recording as it is stored: each record with its fields, and each packet of its traces. */
#ifndef DUMP_DUMP_H
#define DUMP_DUMP_H

#include "base/output.h"
#include "base/progress.h"
#include "recording/raw.h"

int dump_recording(const struct perf_file *file, struct output *output, struct progress progress,
		   struct hind_error *err);

/* A bare PT stream or SPE buffer. @path may be a pipe, or "-" for standard input. */
int dump_raw(const char *path, enum raw_format format, perf_changes changes, struct output *output,
	     struct progress progress, struct hind_error *err);

#endif
