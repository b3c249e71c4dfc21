/* What the files of `diff` share. */
#ifndef CLI_DIFF_H
#define CLI_DIFF_H

#include "cli/input.h"
#include "report/diff/report.h"

struct diff_settings {
	struct input_settings input;
	struct filter_spec filter;
	struct report_style style;
	struct profile_options profile;
	bool csv, json, tree, lines, first, libraries;
	double min_percent, fail_above; /* negative if they were not given */
	const char *symbols, *function, *path;
};

/* The two recordings, each with its filter. All zero is a closed one. */
struct diff_inputs {
	const char *paths[SIDES];
	const struct recording *recordings[SIDES];
	struct filter filters[SIDES];
};

/* Says on standard error which files were paired though their names differ. */
void diff_note_renamed_files(const struct file_pairs *files);
/* As input_finish(), for both. */
int diff_finish(const struct diff_inputs *inputs, const struct tally *a, const struct tally *b);

/* diff_changes.c: the tables and the page. */
int diff_changes(struct diff_settings *settings, const struct diff_inputs *inputs,
		 struct hind_error *err);

/* diff_guard.c: --fail-above. The first refuses what shows without decoding. The second gives the
 * exit status. */
int diff_guard_check(const struct diff_inputs *inputs, struct hind_error *err);
int diff_guard(const struct comparison *comparison, const struct change_options *choice,
	       double most_percent, struct hind_error *err);

#endif
