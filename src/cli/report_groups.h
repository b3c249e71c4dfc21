/* The views of report that perf's sort keys and call graphs ask for. */
#ifndef CLI_REPORT_GROUPS_H
#define CLI_REPORT_GROUPS_H

#include "cli/report_settings.h"

/* Works out `sort`, `tree` and the style's order from what was typed. */
int groups_read_options(struct report_settings *settings, struct hind_error *err);

/* Whether the list or the tree is one of these views, and not the plain one of functions. */
bool groups_are_wanted(const struct recording *recording, const struct report_settings *settings);
/* Gives the exit status. */
int groups_run_report(const struct recording *recording, struct report_settings *settings,
		      struct hind_error *err);

#endif
