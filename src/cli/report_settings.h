/* The options of report, shared by the files that make it up:
 *   report.c             choosing a view, and the plain ones
 *   report_options.c     the tables of options, and which of them go together
 *   report_sort.c        the words of --sort and --rows
 *   report_call_graph.c  the words of -g
 *   report_groups.c      the views that those two ask for
 *   report_waits.c       --waits */
#ifndef CLI_REPORT_SETTINGS_H
#define CLI_REPORT_SETTINGS_H

#include "cli/input.h"
#include "cli/report_call_graph.h"
#include "cli/report_sort.h"
#include "cli/table_size.h"

struct report_settings {
	struct input_settings input;
	struct filter_spec filter;
	struct report_style style;
	struct profile_options profile;
	struct call_graph_spec graph;
	const char *sort_list, *row_keys; /* as typed */
	struct sort_order sort;
	bool csv, json, branches, tree, waits, hierarchy;
	bool dumps, stats, header, header_only;
	double min_percent; /* negative if it was not given */
	const char *function, *symbols;
	const char *memory; /* how --mem groups, or NULL without it */
};

#define OTHER_VIEWS "--function, --waits, --mem or --branches"

/* Whether it is one of those, and so neither a list of functions or groups nor a tree. */
static inline bool report_has_other_view(const struct report_settings *settings)
{
	return settings->function || settings->waits || settings->memory || settings->branches;
}

static inline bool report_sorts_only_by(const struct report_settings *settings, const char *column)
{
	const char *sort = settings->style.sort;
	return sort && is_listed(sort, column) && strlen(sort) <= strlen(column) + strlen(",");
}

extern const struct option_spec report_options[], report_perf_options[];

/* These refuse an option that would be ignored, and could have changed the result. The first is for
 * -D, --stats and --header-only, the second for any other view, and the third for once the
 * recording is open. */
int report_check_listing(const struct report_settings *settings, struct hind_error *err);
int report_check_view(const struct report_settings *settings, struct hind_error *err);
int report_check_recording(const struct recording *recording,
			   const struct report_settings *settings, struct hind_error *err);

#endif
