/* Decides which items get a line of `script`, and prints those. A printer is for one thread. */
#ifndef SCRIPT_PRINTER_H
#define SCRIPT_PRINTER_H

#include "samples/samples.h"
#include "script/script.h"

struct script_printer {
	const struct recording *recording;
	const struct script_options *options;
	struct script_format *format;
	struct script_memory memory;

	struct sample_filter sample_filter;
	struct dlfilter *dlfilter;
	struct table graphed; /* by thread: the depth of the call that is being shown, plus 1 */
	/* For script_print_record(), or NULL. It is closed with the printer. */
	struct chains *chains;
	bool in_file_order;
	bool is_copy; /* the format and the cache of texts are another printer's */
	uint64_t time_origin;
	struct text *text;

	/* If it is set after script_printer_init(), it gets each sample in place of a line. */
	int (*take_sample)(void *taker, const struct script_line *line, const struct item *item,
			   struct hind_error *err);
	void *taker;
};

/* All that it is given must outlive it, and it must not move. Free it even if this fails. */
int script_printer_init(struct script_printer *printer, const struct recording *recording,
			const struct script_options *options, const struct sample_events *events,
			const struct filter *filter, struct hind_error *err);
/* Makes a printer for another thread from @original, which has no dlfilter, has printed nothing
 * yet, and must outlive its use. */
void script_printer_share(struct script_printer *copy, const struct script_printer *original);
/* Also fit for one that is all zero. */
void script_printer_free(struct script_printer *printer);

/* False if @record surely has no line. */
bool script_may_print(const struct script_printer *printer, const struct perf_record *record);

/* These append the lines of an item or a record, if it has any. Give them all, in order.
 * Only the first clears the cache of texts when that is full, so it is not for shared printers. */
int script_print_item(struct script_printer *printer, const struct item *item, struct text *text,
		      struct hind_error *err);
int script_print_record(struct script_printer *printer, const struct perf_record *record,
			struct text *text, struct hind_error *err);

#endif
