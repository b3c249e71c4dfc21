#include "base/prefix.h"
#include "base/quantity.h"
#include "cli/messages.h"
#include "cli/option_values.h"
#include "cli/report_settings.h"
#include "cli/report_waits.h"

static int option_children(void *field, const char *value, struct hind_error *err)
{
	(void)value, (void)err;
	*(enum children *)field = CHILDREN_FIRST;
	return 0;
}

static int option_no_children(void *field, const char *value, struct hind_error *err)
{
	(void)value, (void)err;
	*(enum children *)field = CHILDREN_HIDDEN;
	return 0;
}

/* With no frames, a sample still has its own address. */
static int option_max_stack(void *field, const char *value, struct hind_error *err)
{
	uint64_t *frames = field;
	TRY(parse_number(value, err, frames));
	*frames = max_u64(*frames, 1);
	return 0;
}

#define SETTING(name) offsetof(struct report_settings, name)

const struct option_spec report_options[] = {
	{ 0, "csv", NULL, option_flag, SETTING(csv), "print CSV, with times in nanoseconds" },
	{ 0, "json", NULL, option_flag, SETTING(json), "print JSON, with times in nanoseconds" },
	{ 's', "sort", "KEYS", option_string, SETTING(sort_list),
	  "a row for each comm, tgid, pid, tid, cpu, dso, sym, srcfile or srcline, in any combination; and sort by columns, named as in --csv (default: self_instructions, or self_period)" },
	{ 0, "rows", "KEYS", option_string, SETTING(row_keys),
	  "group by these keys of --sort, even where CSV and JSON would keep a row for each function, as for dso" },
	{ 'H', "hierarchy", NULL, option_flag, SETTING(hierarchy),
	  "a level of rows for each key (default: " PERFS_USUAL_KEYS ")" },
	{ 0, "children", NULL, option_children, SETTING(style.children),
	  "rank rows by their totals with callees" },
	{ 0, "no-children", NULL, option_no_children, SETTING(style.children),
	  "rank rows by their own cost, and leave out the totals" },
	{ 0, "stacks", "RULES", option_stack_rules, SETTING(profile.rules),
	  "how calls are paired with returns: exact (the default), or perf" },
	{ 0, "limit", "N", option_number, SETTING(style.limit),
	  "print only the first N rows, or all for 0 (default: on a terminal, a screenful)" },
	{ 0, "tree", NULL, option_tree, SETTING(graph), "show the call tree" },
	{ 'g', "call-graph", "[ KIND]", option_call_graph, SETTING(graph),
	  "the same; or under each row its callers with callee, or its callees with caller, as in -g graph,0.5,callee" },
	{ 'G', "inverted", NULL, option_inverted, SETTING(graph), "the same as -g caller" },
	{ 0, "max-stack", "N", option_max_stack, SETTING(profile.max_stack),
	  "count only the N innermost frames of each stack" },
	{ 0, "max-paths", "N", option_number, SETTING(profile.max_paths),
	  "for --tree: fold lighter call paths into their callers past N, or never for 0 (default: 1000000)" },
	{ 0, "min-percent", "PERCENT", option_percent, SETTING(min_percent),
	  "leave out smaller functions or paths (default: 0, but 0.5 for a table of --tree)" },
	{ 'S', "symbols", "LIST", option_string, SETTING(symbols), "list only these functions" },
	{ 'd', "dsos", "LIST", option_string, SETTING(style.dsos),
	  "list only the functions in these files" },
	{ 0, "function", "NAME", option_string, SETTING(function),
	  "show one function: its latency, callers, callees and slowest calls" },
	{ 0, "waits", NULL, option_flag, SETTING(waits),
	  "show where threads were blocked, who woke them, and what that thread was doing" },
	{ 0, "inline", NULL, option_flag, SETTING(profile.inlined),
	  "show inlined functions too, from DWARF" },
	{ 0, "mem", "[GROUP]", option_string, SETTING(memory),
	  "latency and misses from Arm SPE or PEBS, by function (the default), line, source, page or cacheline" },
	{ 'b', "branches", NULL, option_flag, SETTING(branches),
	  "show the hot edges and blocks, from branch stacks or Intel PT" },
	{ 'e', "event", "NAME", option_string, SETTING(profile.event),
	  "only this event's samples; intel_pt is the trace itself" },
	{ 0, "itrace", "[LETTERS]", option_sampling, SETTING(profile.itrace),
	  "report on samples made from the trace, in perf's letters" },
	{ 0, "header", NULL, option_flag, SETTING(header),
	  "print the recording's header first, as perf does" },
	{ 0, "header-only", NULL, option_flag, SETTING(header_only), "print only that header" },
	{ 0, "stats", NULL, option_flag, SETTING(stats),
	  "count the records of each type, and the samples of each event" },
	{ 0, "stdio", NULL, NULL, 0, "ignored; there is no other interface" },
	{ 0 },
};

/* perf's names for our views, and its options that ask for what our tables always have. */
const struct option_spec report_perf_options[] = {
	{ .name = "branch-stack", .value = NULL, .set = option_flag, .offset = SETTING(branches) },
	{ .name = "mem-mode", .value = "[GROUP]", .set = option_string, .offset = SETTING(memory) },
	{ .name = "percent-limit",
	  .value = "PERCENT",
	  .set = option_percent,
	  .offset = SETTING(min_percent) },
	{ .letter = 'D',
	  .name = "dump-raw-trace",
	  .value = NULL,
	  .set = option_flag,
	  .offset = SETTING(dumps) },
	{ .letter = 'n', .name = "show-nr-samples" },
	{ .name = "show-total-period" },
	{ .name = "skip-empty" },
	{ .name = "no-group" },
	{ .letter = 'q', .name = "quiet" },
	{ .letter = 'v', .name = "verbose" },
	{ 0 },
};

int report_check_listing(const struct report_settings *settings, struct hind_error *err)
{
	const struct filter_spec *filter = &settings->filter;
	const struct profile_options *profile = &settings->profile;
	bool chooses = filter->time || filter->cpus || filter->pids || filter->tids ||
		       filter->comms || settings->symbols || settings->style.dsos ||
		       profile->event || settings->min_percent > 0 ||
		       (settings->style.limit && settings->style.limit != NO_LIMIT_GIVEN);
	bool has_view = report_has_other_view(settings) || settings->hierarchy ||
			settings->sort_list || settings->row_keys || profile->itrace.decodes ||
			(settings->graph.is_given && !settings->graph.is_none);

	if (settings->dumps + settings->stats + settings->header_only > 1)
		return fail(err, HIND_ERR_ARGUMENT,
			    "give only one of -D, --stats and --header-only");
	if (input_names_several(&settings->input))
		return fail(err, HIND_ERR_ARGUMENT,
			    "-D, --stats and --header-only show one recording; give -i only one");
	if (settings->dumps) {
		if (chooses || has_view || settings->style.grid != GRID_TABLE)
			print_warning(
				"-D prints the whole recording as text, whatever the other "
				"options; to choose samples or get JSON, use 'hindtrace script --json'");
		return 0;
	}
	if (chooses || has_view)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--stats and --header-only show the whole recording as it is stored; "
			    "leave out the options that choose rows or a view");
	if (settings->style.grid != GRID_TABLE && !settings->stats)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--header-only prints text; for JSON, use 'hindtrace info --header --json'");
	return 0;
}

int report_check_view(const struct report_settings *settings, struct hind_error *err)
{
	const struct profile_options *profile = &settings->profile;
	bool counts_no_stacks = settings->memory || settings->branches;

	if (settings->tree + !!settings->function + !!settings->memory + settings->branches +
		    settings->waits >
	    1)
		return fail(err, HIND_ERR_ARGUMENT,
			    "give only one of --tree, --function, --waits, --mem and --branches");
	if (settings->style.sort && settings->function &&
	    !report_sorts_only_by(settings, "instructions") &&
	    !report_sorts_only_by(settings, "duration_ns"))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--sort ranks the calls of --function only by duration_ns or instructions");
	if (settings->function && settings->csv)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--function prints several tables; give --json instead of --csv");
	/* These cannot change the rows, and scripts give them to every view. */
	if (settings->function && settings->style.children == CHILDREN_HIDDEN)
		print_warning("--function is about callees too; for a function's own cost by its "
			      "callers, use -g callee -S NAME");
	if ((counts_no_stacks || settings->waits) && settings->style.children == CHILDREN_FIRST)
		print_warning("--waits, --mem and --branches have no totals; leave out --children");
	if (counts_no_stacks && (profile->inlined || profile->itrace.decodes))
		print_warning("--inline and --itrace do not apply to --mem or --branches; "
			      "--sort srcline takes them, and has misses and branches too");
	return settings->waits ? waits_check_options(profile, &settings->style, err) : 0;
}

int report_check_recording(const struct recording *recording,
			   const struct report_settings *settings, struct hind_error *err)
{
	const struct profile_options *profile = &settings->profile;
	const struct perf_header *header = recording_header(recording);

	if (settings->min_percent > 0 && report_has_other_view(settings) && !settings->waits)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--min-percent does not apply to --function, --mem or --branches");
	if ((settings->symbols || settings->style.dsos) && report_has_other_view(settings) &&
	    !settings->waits)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--symbols and --dsos do not apply to --function, --mem or --branches");
	if (profile->max_stack &&
	    (settings->waits || (settings->function && !profile_takes_samples(recording, profile))))
		return fail(err, HIND_ERR_ARGUMENT,
			    "--waits, and --function on a trace, need whole stacks; leave out "
			    "--max-stack");
	if (profile->event && (settings->branches || settings->memory) &&
	    !(header && header->events.count == 1 &&
	      has_prefix(header->events.items[0]->name, profile->event)))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--mem and --branches count all events together; for one event's misses "
			"and branches, use --sort srcline");
	return 0;
}
