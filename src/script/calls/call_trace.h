/* `script --call-trace --stacks exact`: the calls of stacks/, in the layout of perf's
 * call trace. */
#ifndef SCRIPT_CALLS_CALL_TRACE_H
#define SCRIPT_CALLS_CALL_TRACE_H

#include "script/script.h"

struct script_fields call_trace_default_fields(bool json);
/* Applies one argument of -F, and fails on what a call does not have. */
int call_trace_parse_fields(struct script_fields *fields, const char *argument,
			    struct hind_error *err);

/* Fails if the recording lacks what @options need. */
int call_trace_check(const struct recording *recording, const struct script_options *options,
		     struct hind_error *err);
/* @tally is empty, and gets what was decoded. */
int call_trace_write(const struct recording *recording, const struct script_options *options,
		     const struct filter *filter, struct output *output, struct hind_error *err,
		     struct tally *tally);

#endif
