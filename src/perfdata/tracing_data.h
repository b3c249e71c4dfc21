/* Goes through FEATURE_TRACING_DATA, which has the format of each tracepoint. */
#ifndef PERFDATA_TRACING_DATA_H
#define PERFDATA_TRACING_DATA_H

#include "perfdata/header.h"

struct tracing_reader {
	struct span in; /* `swapped` if the kernel was big-endian */
	uint8_t long_size;
	const char *subsystem;
	uint32_t formats_left, subsystems_left;
	bool is_past_ftrace;
};

struct tracing_format {
	const char *subsystem;
	char name[256]; /* "" if the text does not start with one */
	uint64_t id;
	struct span text;
};

/* One with no formats, if the feature is absent or is something else. */
struct tracing_reader tracing_reader_of(const struct perf_header *header);
/* Passes over formats that have no id. False after the last. */
bool tracing_next_format(struct tracing_reader *reader, struct tracing_format *out);
/* After that: the kernel's constant strings, in lines of `ADDRESS : "TEXT"`. */
struct span tracing_strings(struct tracing_reader *reader);

#endif
