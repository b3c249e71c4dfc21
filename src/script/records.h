/* The lines of `script` for recorded samples and other records, on all cores. */
#ifndef SCRIPT_RECORDS_H
#define SCRIPT_RECORDS_H

#include "script/script.h"

/* As script_write(), for a perf.data file whose trace, if it has one, is not decoded. Not for
 * options with which chains_need_source(). */
int script_write_records(const struct recording *recording, const struct script_options *options,
			 const struct filter *filter, struct output *output,
			 struct hind_error *err);

#endif
