/* The `script` command: a line for each recorded sample and for what a trace holds. */
#ifndef SCRIPT_SCRIPT_H
#define SCRIPT_SCRIPT_H

#include "base/output.h"
#include "script/dlfilter.h"
#include "script/format.h"
#include "script/sideband.h"
#include "stacks/function_choice.h"

enum script_clock { CLOCK_AS_RECORDED, CLOCK_SINCE_FIRST, CLOCK_SINCE_LAST };

struct script_options {
	struct script_style style;
	struct script_shown shown;
	bool header, only_header;
	enum script_clock clock;

	struct filter_spec filter;
	const char *images; /* a list with commas between, or NULL */
	/* NULL for all. The second keeps those calls and all in them. */
	struct function_choice *symbols, *graph_functions;
	struct dlfilter_spec dlfilter;

	struct itrace itrace;
	struct chain_options chains;
	struct progress progress;
};

/* perf sorts nothing when it shows rounds. A trace cannot be merged with records in that order. */
static inline bool script_in_file_order(const struct recording *recording,
					const struct script_options *options)
{
	bool merges = options->itrace.decodes && (recording->has_flow || recording->has_spe);
	return options->shown.rounds && !merges && !chains_may_change(recording);
}

/* Adds what was decoded to @tally. */
int script_write(const struct recording *recording, const struct script_options *options,
		 struct output *output, struct hind_error *err, struct tally *tally);

#endif
