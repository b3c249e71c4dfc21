/* The lines of `script` for the records that a file holds. A printer is for one thread. */
#ifndef EXPORT_SCRIPT_RECORDS_H
#define EXPORT_SCRIPT_RECORDS_H

#include "base/output.h"
#include "base/table.h"
#include "export/script_format.h"
#include "perfdata/file.h"
#include "stream/filter.h"

/* Which records get a line, besides samples. */
struct script_shown {
	bool mmaps, tasks, switches, losses;
};

/* The caller sets the first five, which are borrowed, and leaves the rest zero. */
struct script_printer {
	const struct perf_file *file;
	const struct system *system;
	const struct script_format *format;
	const struct filter *filter;
	struct script_shown shown;

	struct script_memory memory;
	struct table counts; /* by id: one more than the counter's last value */
};

void script_printer_free(struct script_printer *printer);

/* Appends the lines of one record, if it has any. Give it every record, in PERF_TIME_ORDER. */
int script_print_record(struct script_printer *printer, const struct perf_record *record,
			struct text *text, struct hind_error *err);

/* Does that for the whole file. */
int script_print_records(struct script_printer *printer, struct output *output,
			 struct hind_error *err);

#endif
