/* The formats of the recorded tracepoints, in the container that perf shares with trace-cmd. */
#ifndef RECORD_PLAN_TRACING_DATA_H
#define RECORD_PLAN_TRACING_DATA_H

#include "perfdata/writer.h"
#include "record/plan/event.h"

/* The caller sets `page_size`, and the files of tracefs that it has. The rest starts as zeros. */
struct tracing_data {
	uint32_t page_size;
	struct text header_page, header_event, printk_formats;
	struct format_list {
		uint32_t count;
		struct text bytes;
	} of_ftrace, of_others;
};

void tracing_data_add(struct tracing_data *data, const char *subsystem, const struct text *format);
/* Writes nothing if no format was added. Fails if any part ran out of memory. */
int tracing_data_write(const struct tracing_data *data, struct perf_writer *writer,
		       struct hind_error *err);
void tracing_data_free(struct tracing_data *data);

/* Does all that for the kernel's tracepoints among @events. */
int write_tracing_data(struct perf_writer *writer, const struct event_list *events,
		       struct hind_error *err);

#endif
