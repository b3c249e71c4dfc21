/* What each source line of a whole recording cost: `report --sort srcline`. It is exact for a
 * trace, and else by samples, branch stacks or Arm SPE.
 *
 * An instruction counts for the line that DWARF gives it, which for inlined code is in the inlined
 * function. It counts for the function whose symbol has it, or with `inlined` for that
 * inlined one. */
#ifndef PROFILE_LINE_PROFILE_H
#define PROFILE_LINE_PROFILE_H

#include "profile/code/profile.h"

struct line_cost {
	const struct function *function; /* never NULL */
	/* Without "." and "..", and with one address for each path. NULL, with a `line` of 0, for
	 * all the code of the function that has no line. */
	const char *file;
	uint32_t line;
	struct code_cost cost; /* `self` is instructions and time, or samples and periods */
};

struct event_lines {
	const char *name;  /* of the event; NULL for a trace */
	unsigned measures; /* enum cost_measure */
	struct code_cost all;
	/* One for each line, function and owner: by file, line and function. */
	VEC(struct line_cost) lines;
};

/* All zero is an empty one. The caller may set the first, and the owners of `code`. It must not
 * outlive its recording. */
struct line_profile {
	bool has_only_functions;	/* no line is looked up */
	VEC(struct event_lines) events; /* a trace, or the events that have samples; may be none */
	struct code_profile code; /* has the `functions`, with their final names, and the `tally` */
	struct source_paths paths;
};

/* Of @options it uses `filter`, `progress`, `inlined`, `event` and `itrace`. */
int line_profile_build(const struct recording *recording, const struct profile_options *options,
		       struct hind_error *err, struct line_profile *out);
void line_profile_free(struct line_profile *profile);

#endif
