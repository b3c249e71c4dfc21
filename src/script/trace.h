/* Prints a PT trace on all cores: it is merged into batches, which workers turn into text. */
#ifndef SCRIPT_TRACE_H
#define SCRIPT_TRACE_H

#include "script/script.h"

/* As script_write(), for a PT trace and @sampling that synth_can_delegate(). */
int script_write_trace(const struct recording *recording, const struct script_options *options,
		       const struct source_options *sampling, struct output *output,
		       struct hind_error *err, struct tally *tally);

#endif
