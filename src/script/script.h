/* The `script` command: a line for each recorded sample and for what a trace holds. */
#ifndef SCRIPT_SCRIPT_H
#define SCRIPT_SCRIPT_H

#include "base/options.h"
#include "base/output.h"
#include "script/dlfilter.h"
#include "script/format.h"
#include "script/sideband.h"
#include "stacks/function_choice.h"

enum script_clock { CLOCK_AS_RECORDED, CLOCK_SINCE_FIRST, CLOCK_SINCE_LAST };

/* --call-trace and --call-ret-trace with exact stacks. By perf's rules, they are only shortcuts. */
enum exact_call_trace { EXACT_NONE, EXACT_CALLS, EXACT_CALLS_AND_RETURNS };

struct python_script;

struct script_options {
	struct script_style style;
	struct script_shown shown;
	bool header, only_header;
	enum script_clock clock;
	enum exact_call_trace call_trace;

	struct filter_spec filter;
	const char *images; /* a list with commas between, or NULL */
	/* NULL for all. The second keeps those calls and all in them. */
	struct function_choice *symbols, *graph_functions;
	struct dlfilter_spec dlfilter;
	struct python_script *python; /* gets the samples, once it has begun; or NULL */

	struct itrace itrace;
	struct chain_options chains;
	struct progress progress;
};

/* The next line's @time on that clock. *@origin starts as 0. */
static inline uint64_t script_shown_time(enum script_clock clock, uint64_t *origin, uint64_t time)
{
	if (clock == CLOCK_AS_RECORDED)
		return time;

	uint64_t since = *origin ? *origin : time;
	*origin = clock == CLOCK_SINCE_LAST ? time : since;
	return time - min_u64(since, time);
}

/* Whether --dsos keeps @image, which may be NULL. */
static inline bool script_shows_image(const struct script_options *options, struct image *image)
{
	return !options->images ||
	       (image && (is_listed(options->images, image_describe(image)->path) ||
			  is_listed(options->images, image_describe(image)->short_name)));
}

static inline bool script_decodes(const struct recording *recording,
				  const struct script_options *options)
{
	return options->itrace.decodes && (recording->has_flow || recording->has_spe);
}

/* perf sorts nothing when it shows rounds. A trace cannot be merged with records in that order. */
static inline bool script_in_file_order(const struct recording *recording,
					const struct script_options *options)
{
	return options->shown.rounds && !script_decodes(recording, options) &&
	       !chains_may_change(recording);
}

/* Adds what was decoded to @tally. */
int script_write(const struct recording *recording, const struct script_options *options,
		 struct output *output, struct hind_error *err, struct tally *tally);

#endif
