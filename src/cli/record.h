/* What the files of the record command share. */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include "base/options.h"
#include "base/text.h"
#include "emulate/machine/machine.h"
#include "image/path.h"
#include "record/plan/plan.h"
#include "record/slow_calls.h"
#include "record/software/recorder.h"

enum { MOST_EVENT_OPTIONS = 1024 };

struct event_options {
	struct event_option items[MOST_EVENT_OPTIONS];
	size_t count;
};

enum timing_choice { TIMING_NOT_CHOSEN, TIMING_PERIODIC, TIMING_CALLS };

struct record_settings {
	struct record_request request; /* run_record() adds the events and the command */
	struct event_options events;
	bool call_chains, any_branches;

	const char *output, *build_id_cache;
	bool no_build_ids, no_build_id_cache;
	bool translate, emulate, dry_run, quiet;
	enum timing_choice timing;
	struct machine_choice machine;
	const char *const *command_line; /* ends with NULL */
	bool ignores_sigchld;		 /* we were started so, and the program is to be too */
};

extern const struct option_group record_option_groups[];

/* The options of a software recorder, and what they borrow. It must not move. */
struct software_request {
	struct software_options options;
	const char *events[MOST_EVENT_OPTIONS];
	struct path cache;
};

int prepare_software_request(const struct record_settings *settings, struct hind_error *err,
			     struct software_request *out);
/* Prints its warnings and its summary. Gives the exit status. */
int conclude_software_recording(const struct record_settings *settings,
				const struct software_result *result);

/* These give the exit status, or fail. *@refused says that this system does not allow translation,
 * and nothing has run. */
int record_by_translation(const struct record_settings *settings, struct hind_error *err,
			  bool *refused);
int record_by_emulation(const struct record_settings *settings, struct hind_error *err);
int record_with_kernel(struct record_settings *settings, struct hind_error *err);

void print_advice(enum advice_kind kind, const char *message);

/* record_summary.c and record_slow_calls.c: what is said at the end. */

/* For a recording that has a trace. */
void note_uncompressed_trace(const struct record_settings *settings);
void warn_of_missed_trigger(const struct record_settings *settings, bool found);
/* In its place with --slower-than: the counts, and each kept call with the options that show it. */
void print_slow_calls(const struct record_settings *settings, const struct slow_calls *calls,
		      bool found);
/* Prints how the program ended and "wrote FILE: @summary". Gives the exit status. */
int conclude_recording(const struct record_settings *settings, int wait_status,
		       struct text *summary);

#endif
