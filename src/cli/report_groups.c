#include "cli/report_groups.h"

#include "cli/many_inputs.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "report/group_report.h"

static bool goes_outward(const struct report_settings *settings)
{
	return settings->graph.order == ORDER_CALLEE;
}

/* Whether the tree is under rows by their own cost or by their totals, as perf's always is. */
static bool asks_for_graph_rows(const struct report_settings *settings)
{
	return settings->tree && (goes_outward(settings) || settings->style.children ||
				  settings->symbols || settings->style.dsos);
}

/* Programs rely on the call tree that CSV and JSON give whether or not they ask for totals. It has
 * both figures. */
static void keep_call_tree_for_programs(struct report_settings *settings)
{
	bool has_keys = settings->row_keys ||
			(settings->sort_list && !sort_list_is_perfs_usual(settings->sort_list));

	if (settings->style.grid == GRID_TABLE || !settings->tree || !settings->style.children ||
	    goes_outward(settings) || has_keys || settings->symbols || settings->style.dsos)
		return;
	print_message("these rows are the call tree, with own costs and totals; for a tree under "
		      "each function, add --rows sym");
	settings->style.children = CHILDREN_USUAL;
}

/* Programs rely on the rows of functions that CSV and JSON give for these lists, so there they
 * group only by --rows. */
static int read_sort_list(struct report_settings *settings, struct hind_error *err)
{
	const char *list = settings->sort_list;
	bool is_for_programs = settings->style.grid != GRID_TABLE;
	bool is_other_view = report_has_other_view(settings);

	if (sort_list_is_perfs_usual(list) && !settings->row_keys &&
	    (is_other_view ||
	     (is_for_programs && !settings->hierarchy && !asks_for_graph_rows(settings)))) {
		if (is_listed(list, "comm"))
			print_message("these rows are not split by command; %s",
				      is_other_view ? "choose one with --comms"
						    : "for that, give --rows in place of --sort");
		return 0;
	}
	if (is_other_view || settings->row_keys)
		return sort_order_add_columns(&settings->sort, list, err);

	struct sort_order order = { 0 };
	TRY(sort_order_add(&order, list, err));
	if (order.keys == GROUP_BY_DSO && !settings->hierarchy && !settings->tree &&
	    !order.by_children && (is_for_programs || *order.columns) &&
	    !is_listed(list, "overhead") && !is_listed(list, "period") &&
	    !is_listed(list, "sample"))
		return sort_order_add_columns(&settings->sort, list, err);
	settings->sort = order;
	return 0;
}

static int check_combination(const struct report_settings *settings, struct hind_error *err)
{
	if ((settings->row_keys || settings->hierarchy) && report_has_other_view(settings))
		return fail(err, HIND_ERR_ARGUMENT,
			    "--rows and --hierarchy do not go with " OTHER_VIEWS);
	if (settings->hierarchy && settings->tree)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--hierarchy has no call trees; for a tree under each row, leave it out");
	if (settings->hierarchy && settings->style.children == CHILDREN_FIRST)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"the levels of --hierarchy add up, and totals do not; leave out --children");
	if (settings->style.sort && settings->tree)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"a tree is in the order of its totals, so --sort takes only keys such as "
			"comm, dso and sym with it");
	return 0;
}

int groups_read_options(struct report_settings *settings, struct hind_error *err)
{
	struct call_graph_spec *graph = &settings->graph;
	struct sort_order *sort = &settings->sort;

	settings->tree = graph->is_given && !graph->is_none;
	keep_call_tree_for_programs(settings);
	/* As in perf, a function's own cost is followed by its callers. */
	if (!graph->order && settings->style.children == CHILDREN_HIDDEN)
		graph->order = ORDER_CALLEE;

	if (settings->row_keys) {
		TRY(sort_order_add(sort, settings->row_keys, err));
		if (*sort->columns || !sort->keys)
			return fail(err, HIND_ERR_ARGUMENT,
				    "--rows takes comm, tgid, pid, tid, cpu, dso, sym, srcfile and "
				    "srcline; give columns to --sort");
	}
	if (settings->sort_list)
		TRY(read_sort_list(settings, err));
	if (settings->hierarchy && !sort->keys)
		TRY(sort_order_add(sort, PERFS_USUAL_KEYS, err));
	if (sort->by_children && settings->style.children == CHILDREN_HIDDEN)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--no-children leaves out overhead_children; give only one");
	if (sort->by_children)
		settings->style.children = CHILDREN_FIRST;
	settings->style.sort = *sort->columns ? sort->columns : NULL;
	return check_combination(settings, err);
}

bool groups_are_wanted(const struct recording *recording, const struct report_settings *settings)
{
	const struct graph_style *graph = &settings->graph.style;
	unsigned keys = settings->sort.keys;
	bool cuts_trace = settings->profile.max_stack &&
			  !profile_takes_samples(recording, &settings->profile);

	if (report_has_other_view(settings))
		return false;
	if (!settings->tree)
		return settings->hierarchy || cuts_trace ||
		       (keys && (keys | GROUP_BY_DSO) != (GROUP_BY_SYMBOL | GROUP_BY_DSO));
	return keys || cuts_trace || asks_for_graph_rows(settings) || settings->graph.has_lines ||
	       graph->most_chains || graph->min_percent != settings->style.min_percent ||
	       (graph->layout != LAYOUT_TREE && settings->style.grid == GRID_TABLE);
}

static void advise_on_keys(const struct report_settings *settings, const struct group_set *groups,
			   bool *has_advised)
{
	const char *list = settings->row_keys ? settings->row_keys : settings->sort_list;
	bool asks_for_pid =
		list && is_listed(list + (*list == '+'), "pid") && !is_listed(list, "tid");

	vec_for_each(group, &groups->list) {
		if (*has_advised)
			return;
		if (group->cpu == -1)
			print_warning(
				"the recording does not always say which CPU ran; record with "
				"--sample-cpu or -a");
		else if (asks_for_pid && group->pid != group->tid)
			print_message("as in perf, pid gives a row for each thread; tgid gives one "
				      "for each process");
		else
			continue;
		*has_advised = true;
	}
}

static int report_rows(const struct recording *recording, const struct report_settings *settings,
		       struct grouping grouping, struct hind_error *err)
{
	AUTO(group_profile_free) struct group_profile profile = { 0 };
	struct output output = standard_output();
	enum children children = settings->style.children;
	/* Who ran has no callees, and lines are counted much faster without their callers. */
	bool usually_has_totals = (grouping.keys & ~GROUP_OWNER_KEYS) &&
				  !(grouping.keys & GROUP_SOURCE_KEYS) && !settings->hierarchy;

	grouping.has_totals = children ? children == CHILDREN_FIRST : usually_has_totals;
	TRY(group_profile_build(recording, &settings->profile, grouping, err, &profile));
	progress_end();
	TRY(report_groups(&profile, settings->hierarchy ? settings->sort.levels : NULL,
			  &settings->style, &output, err));

	bool has_advised = false;
	vec_for_each(event, &profile.events)
		advise_on_keys(settings, &event->rows.groups, &has_advised);
	return input_finish(recording, profile.tally);
}

static int report_rows_with_graphs(const struct recording *recording,
				   const struct report_settings *settings, struct grouping grouping,
				   struct hind_error *err)
{
	AUTO(group_graph_free) struct group_graph graph = { 0 };
	struct output output = standard_output();
	enum children children = settings->style.children;
	double row_percent = settings->style.min_percent;
	double chain_percent = settings->graph.style.min_percent;
	struct graph_options options = {
		.grouping = grouping,
		.goes_outward = goes_outward(settings),
		.has_lines = settings->graph.has_lines,
		.least_share = (row_percent < chain_percent ? row_percent : chain_percent) / 100,
	};

	options.grouping.has_totals = children ? children == CHILDREN_FIRST : !options.goes_outward;
	TRY(group_graph_build(recording, &settings->profile, &options, err, &graph));
	progress_end();
	TRY(report_graph(&graph, &settings->graph.style, &settings->style, &output, err));

	advise_on_keys(settings, &graph.groups, &(bool){ false });
	if (graph.has_cut_chains)
		print_message("chains are cut after %d frames", LONGEST_GRAPH_CHAIN);
	return input_finish(recording, path_source_tally(&graph.source));
}

int groups_run_report(const struct recording *recording, struct report_settings *settings,
		      struct hind_error *err)
{
	struct grouping grouping = { .keys = settings->sort.keys,
				     .functions = settings->style.functions,
				     .dsos = settings->style.dsos };
	bool takes_samples = profile_takes_samples(recording, &settings->profile);

	if (settings->profile.rules != STACKS_EXACT && !takes_samples)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--stacks perf gives only the plain table of functions, --tree and "
			    "--function; leave it out");
	if (settings->tree && (settings->graph.has_lines || grouping.keys & GROUP_SOURCE_KEYS))
		TRY(inputs_refuse_several(recording, "a tree by source lines or files", err));
	if (!grouping.keys && (!settings->tree || asks_for_graph_rows(settings)))
		grouping.keys = GROUP_BY_SYMBOL;
	settings->profile.progress =
		progress_begin(takes_samples ? "Reading" : "Decoding", OUTPUT_AFTERWARDS);
	return (settings->tree ? report_rows_with_graphs : report_rows)(recording, settings,
									grouping, err);
}
