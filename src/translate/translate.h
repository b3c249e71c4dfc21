/* Records a program without tracing hardware, on the real processor: a runtime inside the program
 * translates its code so that it logs each branch, and the recorder encodes those logs as Intel PT.
 * docs/translation.md describes the result, and docs/translator.md the design. */
#ifndef TRANSLATE_TRANSLATE_H
#define TRANSLATE_TRANSLATE_H

#include "record/id_list.h"
#include "record/slow_calls.h"
#include "record/software/recorder.h"

struct translate_options {
	const struct software_options *software;
	/* The processes to attach to. With any, the command only sets the duration. */
	id_list processes;
	bool stamps_calls;
	bool no_switch_events;
};

struct translate_warnings {
	char texts[16][1024];
	size_t count;
	uint64_t unlisted; /* how many more there were */
};

struct translate_result {
	struct software_result software;
	struct slow_calls slow_calls; /* the caller frees them */
	bool refused;		      /* this system does not allow it, and nothing has run */
	bool has_unsteady_clock;
	bool targets_have_ended; /* all the processes that it attached to, which ended it */
	struct translate_warnings warnings; /* these hold after a failure too */
	int switches_error; /* the errno value with which the kernel refused to report them, or 0 */
};

/* Returns when the program, or every process that it attached to, has ended. Meanwhile it takes
 * SIGUSR2 as a request for a snapshot, and SIGINT, SIGTERM, SIGQUIT and SIGHUP as a request to end
 * the program or to detach; any other thread of the caller must block these and SIGCHLD. While it
 * is attached it ignores a terminal's stop signals. After a failure a program that it started is
 * ended, and what was written is readable. */
int translate_record(const struct translate_options *options, struct hind_error *err,
		     struct translate_result *result);

#endif
