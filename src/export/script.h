/* The `script` command: a line for each recorded sample and for what a trace holds. */
#ifndef EXPORT_SCRIPT_H
#define EXPORT_SCRIPT_H

#include "export/script_records.h"
#include "stream/itrace.h"
#include "stream/tally.h"

struct script_options {
	struct script_style style;
	struct script_shown shown;
	struct filter_spec filter;
	struct itrace itrace;
	struct progress progress;
};

/* Adds what was decoded to @tally. */
int script_write(const struct recording *recording, const struct script_options *options,
		 struct output *output, struct hind_error *err, struct tally *tally);

#endif
