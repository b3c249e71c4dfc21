/* Records through the kernel's perf events: Intel PT, Arm SPE, LBR, counters and tracepoints.
 * docs/recording.md describes the result. */
#ifndef RECORD_LIVE_HARDWARE_H
#define RECORD_LIVE_HARDWARE_H

#include "record/live/collector.h"

struct hardware_options {
	const struct kernel *kernel;
	const char *output;		 /* "-" is standard output */
	const char *const *command_line; /* for the file's header; ends with NULL */
	const char *build_id_cache;	 /* NULL to save nothing there */
	bool no_build_ids;
	bool ignores_sigchld; /* the program starts so; the caller must not ignore it */
};

struct hardware_result {
	bool refused;	 /* the kernel would not open an event, so nothing has run or changed */
	int wait_status; /* the program's, or 0 */
	struct record_totals totals;
	bool trigger_found, trigger_reached;
	struct slow_calls slow_calls; /* with --slower-than; the caller frees it */
};

/* Returns when the program has ended, or without one, when the tasks have. Meanwhile it takes
 * SIGUSR2 as a request for a snapshot, and SIGINT, SIGTERM, SIGQUIT and SIGHUP as a request to end;
 * any other thread of the caller must block these, SIGCHLD and SIGIO. After a failure the program
 * is ended, and what was written is readable. */
int hardware_record(struct plan *plan, const struct hardware_options *options,
		    struct hind_error *err, struct hardware_result *result);

#endif
