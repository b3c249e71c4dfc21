/* Prints a trace on all cores: one thread merges it into batches, any worker turns a batch into
 * text, and the texts are written in order. */
#ifndef EXPORT_SCRIPT_BATCHES_H
#define EXPORT_SCRIPT_BATCHES_H

#include "export/script_lines.h"
#include "export/script_records.h"

/* @printer makes the lines of the file's own records. */
int script_write_trace(const struct trace_script *script, struct script_printer *printer,
		       struct progress progress, struct output *output, struct hind_error *err,
		       struct tally *tally);

#endif
