/* report's sort keys, hierarchies and call graphs: on samples against perf report, and on a trace
 * against the filters and the folded stacks, which count in other ways. */
#include <stdlib.h>

#include "support/live_kernel.h"
#include "support/spe.h"
#include "support/translation.h"

#define REPORT "hindtrace report --csv"
#define PERF_REPORT "perf report -f --stdio -q --no-branch-stack -g none -t '|'"
/* Sums the last field by the others. */
#define SUM                                                                            \
	"awk '{ n = $NF; $NF = \"\"; sum[$0] += n } END { for (k in sum) if (sum[k]) " \
	"printf \"%%s%%.0f\\n\", k, sum[k] }' | sort"

static void trace_the_crew(void)
{
	need_translation();
	run_ok("test -e crew || { cc -O0 -g -pthread -o crew '%s' && " TRANSLATE " -- ./crew; }",
	       SOURCE_DIR "/tests/programs/crew.c");
}

static void sample_the_crew(void)
{
	need_perf();
	trace_the_crew();
	run_ok("test -e samples.data || hindtrace inject --itrace=i401ig -i perf.data -o samples.data");
}

/* The named @columns of what @arguments give, with the last summed by the others. */
static const char *ours(const char *arguments, const char *columns)
{
	return run_ok(
		REPORT
		" %s | awk -F, -v names='%s' 'NR == 1 { n = split(names, name, \" \"); "
		"for (i = 1; i <= NF; i++) at[$i] = i; for (i = 1; i <= n; i++) if (!at[name[i]]) "
		"exit 1; next } { for (i = 1; i <= n; i++) printf \"%%s \", $at[name[i]]; "
		"print \"\" }' | " SUM,
		arguments, columns);
}

/* The same for perf's periods by its @keys. */
static const char *perfs(const char *arguments, const char *keys)
{
	return run_ok(PERF_REPORT " --no-children %s -s %s -F period,%s | awk -F'|' 'NF { "
				  "for (i = 2; i <= NF; i++) { gsub(/^ *| *$/, \"\", $i); "
				  "printf \"%%s \", $i ~ /^[0-9]+$/ ? $i + 0 : $i } print $1 }' | "
				  "sed -E 's/^([0-9]+):/\\1 /; s/\\[\\.\\] //' | " SUM,
		      arguments, keys, keys);
}

static void assert_same_rows(const char *actual, const char *expected)
{
	assert_string_not_equal(expected, "");
	assert_same_lines(actual, expected);
}

static void assert_keys_are_perfs(const char *input, const char *keys, const char *columns)
{
	assert_same_rows(
		ours(format("%s --rows %s", input, keys), format("%s self_period", columns)),
		perfs(input, keys));
}

static void samples_have_perfs_rows(void **state)
{
	sample_the_crew();
	const char *input = "-i samples.data",
		   *own = "-i samples.data -d crew -S spin,sort,compare";

	assert_keys_are_perfs(input, "comm", "comm");
	assert_keys_are_perfs(input, "dso", "dso");
	assert_keys_are_perfs(input, "pid,dso", "tid comm dso");
	assert_keys_are_perfs(own, "comm,sym", "comm function");
	assert_same_rows(
		ours("-i samples.data -s srcfile,sym -S spin,sort", "srcfile function self_period"),
		perfs("-i samples.data -S spin,sort", "srcfile,sym"));
	assert_same_rows(
		ours("-i samples.data -s srcline,comm -S spin", "srcline comm self_period"),
		run_ok("perf script -i samples.data -G -S spin -F comm,period,ip,sym,srcline | "
		       "paste - - | awk '{ print $5, $1, $2 }' | " SUM));
}

/* perf gives only a rounded share, which is enough to tell so few samples. */
static void assert_totals_are_perfs(const char *arguments, const char *key, const char *names)
{
	long all = strtol(ours("-i samples.data", "self_samples"), NULL, 10);

	assert_same_rows(
		run_ok("hindtrace report --children %s -s %s | tr -d , | "
		       "awk '$NF ~ /^(%s)$/ { print $NF, $4 }' | sort",
		       arguments, key, names),
		run_ok(PERF_REPORT
		       " -g graph,callee --children %s -s %s | tr '|' ' ' | "
		       "awk '$2 ~ /%%$/ && $NF ~ /^(%s)$/ { print $NF, int($1 * %ld / 100 + 0.5) }' | sort",
		       arguments, key, names, all));
}

static void totals_are_perfs_children(void **state)
{
	sample_the_crew();
	assert_totals_are_perfs("-i samples.data", "dso", "crew|libc.so.6");
	assert_totals_are_perfs("-i samples.data", "sym", "work|descend|spin");
	assert_totals_are_perfs("-i samples.data --max-stack 2", "sym", "work|spin");
	assert_totals_are_perfs("-i samples.data --max-stack 2", "dso", "crew");
	assert_null(strstr(run_ok("hindtrace report -i samples.data --no-children"), "total"));

	/* work() calls sort() on this line only. A sample may also fall on the call itself. */
	assert_same_rows(
		run_ok("echo '%s' | awk 'NF { print $1, $3 - $2 }'",
		       ours("-i samples.data --children -s srcline -S work | sed -n 1,2p",
			    "srcline self_samples total_samples")),
		run_ok("echo crew.c:45 %s", ours("-i samples.data -S sort", "total_samples")));
}

static void callers_are_perfs(void **state)
{
	sample_the_crew();
	assert_same_rows(
		run_ok("hindtrace report -i samples.data -g folded,0,callee -S spin | "
		       "awk '$NF ~ /;/ { sub(/;work;.*/, \"\", $NF); print $NF, $1 }' | " SUM),
		run_ok("perf report --stdio -q -i samples.data --no-children -s sym -S spin "
		       "-g folded,0,callee,count | "
		       "awk '$NF ~ /;/ { sub(/;work;.*/, \"\", $NF); print $NF, $1 }' | " SUM));
}

static void live_samples_have_perfs_rows(void **state)
{
	need_live_kernel("-e cpu-clock:u");
	sample_the_crew();
	run_ok("perf record -q -e cpu-clock:u -g --sample-cpu -o live.data -- ./crew 1000");
	assert_keys_are_perfs("-i live.data", "cpu,comm", "cpu comm");
	assert_keys_are_perfs("-i live.data", "pid", "tid comm");
	run_ok("perf record -q -e cpu-clock:u -o no_cpu.data -- true");
	assert_contains(run_expecting(1, REPORT " -i live.data -i no_cpu.data --cpu 0").err,
			"no_cpu.data: --cpu");
	assert_same_rows(run_ok("hindtrace report -i live.data --stats"),
			 run_ok("perf report -i live.data --stats"));
}

static void real_recordings_have_perfs_rows(void **state)
{
	const char *input =
		format("--symfs none -i '%s'",
		       shared_file("recordings/container/callchain-systemwide-perf3.8.data"));
	need_perf();
	assert_keys_are_perfs(input, "comm,cpu", "comm cpu");
	assert_keys_are_perfs(input, "pid", "tid comm");

	const char *const names[] = { "container/lost-samples-perf4.4",
				      "container/group-desc-perf4.14",
				      "pt/skylake-percpu-perf4.14" };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *path = shared_file(format("recordings/%s.data", names[i]));
		assert_same_rows(run_ok("hindtrace report --stats -i '%s'", path),
				 run_ok("perf report -f --stats -i '%s'", path));
	}
}

static void the_header_is_perfs(void **state)
{
	sample_the_crew();
	const char *header = run_ok("hindtrace report --header-only");

	assert_same_rows(header, run_ok("perf report --header-only"));
	assert_same_rows(run_ok("hindtrace report --header"),
			 format("%s%s", header, run_ok("hindtrace report")));
}

/* The rows of each value of @column are what its @filter leaves. */
static void assert_split_by(const char *keys, const char *column, const char *filter,
			    const char *plain, const char *columns)
{
	const char *values =
		run_ok("echo '%s' | cut -d' ' -f1 | xargs",
		       ours(format("--rows %s", keys), format("%s self_instructions", column)));
	const char *expected = "";
	int count = 0;

	for (size_t length; (length = strcspn(values, " \n")); values += length + 1, count++) {
		const char *value = format("%.*s", (int)length, values);
		write_text("part", ours(format("%s %s %s", plain, filter, value), columns));
		expected = format("%s%s", expected, run_ok("sed 's/^/%s /' part", value));
	}
	assert_true(count > 1);
	assert_same_rows(ours(format("--rows %s", keys), format("%s %s", column, columns)),
			 expected);
}

static void a_trace_is_split_exactly(void **state)
{
	trace_the_crew();
	assert_split_by("tid,sym", "tid", "--tid", "",
			"function dso calls self_ns off_cpu_ns total_ns total_instructions");
	assert_split_by("tgid,sym", "pid", "--pid", "", "function dso self_instructions");
	assert_split_by("comm,sym", "comm", "--comms", "", "function dso self_instructions");
	assert_split_by("comm,sym,srcline", "comm", "--comms", "-s sym,srcline",
			"dso srcline self_instructions");

	/* Two threads come to be called left, and one right. Each does half its work so. */
	assert_string_equal(ours("--rows comm,sym -S sort", "comm calls"),
			    "child 3\ncrew 12\nleft 6\nright 3\n");
	const char *by_dso = ours("", "dso self_instructions");
	assert_same_rows(ours("--rows dso", "dso self_instructions"), by_dso);
	assert_same_rows(ours("-s srcfile,dso,tid", "dso self_instructions"), by_dso);
	assert_same_rows(ours("-s comm", "self_ns"), ours("", "self_ns"));
	assert_same_rows(ours("--rows dso --max-paths 40 -j1", "dso total_ns total_instructions"),
			 ours("--rows dso", "dso total_ns total_instructions"));
}

/* Each path of a tree, with semicolons between its functions, and its total. */
static const char *paths_of(const char *arguments)
{
	return run_ok(REPORT " %s | awk -F, 'NR > 1 { path[$1] = path[$2] \";\" $4; "
			     "print path[$1], $6 }' | " SUM,
		      arguments);
}

/* The same from the folded stacks, each of which is `f[1]` to `f[n]`. @chains calls up(i) or
 * down(i) for the chains from each frame i, with what goes before them. */
static const char *paths_by(const char *chains)
{
	return run_ok("hindtrace export --format folded | awk '"
		      "function up(i, p) { for (; i; i--) print p = p \";\" f[i], $NF } "
		      "function down(i, p) { for (; i <= n; i++) print p = p \";\" f[i], $NF } "
		      "{ n = split($1, f, \";\"); split(\"\", seen) } %s' | " SUM,
		      chains);
}

static void graphs_of_a_trace_are_exact(void **state)
{
	trace_the_crew();
	assert_same_rows(paths_of("-g callee"), paths_by("{ up(n) }"));
	assert_same_rows(paths_of("--no-children -g --rows sym"), paths_of("-g callee"));
	assert_same_rows(paths_of("-G"), paths_by("{ down(1) }"));
	assert_same_rows(paths_of("-G --no-children --rows sym"),
			 paths_by("{ print \";\" f[n], $NF; down(1, \";\" f[n]) }"));
	assert_same_rows(paths_of("-g callee --children"),
			 paths_by("{ for (j = n; j; j--) if (!seen[f[j]]++) up(j) }"));
	assert_same_rows(paths_of("-g caller --children --rows sym"),
			 paths_by("{ for (j = 1; j <= n; j++) if (!seen[f[j]]++) down(j) }"));
	assert_same_rows(paths_of("-g --max-stack 3"), paths_by("{ down(n > 3 ? n - 2 : 1) }"));
	assert_same_rows(run_ok(REPORT " -g -s comm | awk -F, '$3 == 1 { print $13, $6 }' | sort"),
			 ours("-s comm", "comm self_instructions"));
}

/* A small budget cuts the trace into many trees. */
static void light_paths_are_left_out_exactly(void **state)
{
	trace_the_crew();
	const char *heavy = run_ok(
		REPORT " -g callee | awk -F, 'NR > 1 { row[NR] = $0; count[NR] = $6; "
		       "time[NR] = $8 } $3 == 1 { counts += $6; times += $8 } END { for (i = 2; "
		       "i <= NR; i++) if (count[i] >= counts / 10 || time[i] >= times / 10) "
		       "print row[i] }' | cut -d, -f3-");

	assert_contains(heavy, ",compare,");
	assert_same_rows(run_ok(REPORT " -g 10,callee | sed 1d | cut -d, -f3-"), heavy);
	assert_same_rows(
		run_ok(REPORT
		       " -g callee --min-percent 10 --max-paths 600 | sed 1d | cut -d, -f3-"),
		heavy);
	assert_contains(run_expecting(2, REPORT " -g callee --max-paths 50").err, "--min-percent");
	assert_string_equal(run_ok(REPORT " -g 0,1,callee -S spin | grep -c ,work,"), "1\n");
}

static void a_hierarchy_has_the_rows_of_each_level(void **state)
{
	trace_the_crew();
	assert_same_rows(ours("-H -s tid,dso | awk -F, '$3 != 2'", "tid self_instructions"),
			 ours("-s tid", "tid self_instructions"));
	assert_same_rows(ours("--hierarchy | awk -F, 'NR == 1 || $3 == 3'",
			      "comm dso function self_instructions"),
			 ours("--rows comm,sym", "comm dso function self_instructions"));
	assert_string_equal(
		run_ok(REPORT " -H | awk -F, 'NR > 1 { own[$1] = $7; under[$2] += $7 } "
			      "END { for (id in under) if (id + 0) wrong += own[id] != under[id]; "
			      "print wrong, (length(under) > 4) }'"),
		"0 1\n");
	assert_contains(run_ok("hindtrace report -H -s dso,sym"), "    spin\n");
}

static void recordings_add_up_by_group(void **state)
{
	sample_the_crew();
	run_ok("cp perf.data copy.data && cp samples.data more.data");
	const char *const cases[][3] = {
		{ "-i perf.data --rows comm,dso", "-i copy.data", "comm dso total_instructions" },
		{ "-i perf.data -s tid,srcline -S spin", "-i copy.data", "tid srcline self_ns" },
		{ "-i samples.data -s comm -S spin", "-i more.data", "comm self_samples" },
		{ "-i samples.data -s cpu,sym", "-i more.data", "function total_period" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *one = ours(cases[i][0], cases[i][2]);
		assert_same_rows(ours(format("%s %s", cases[i][0], cases[i][1]), cases[i][2]),
				 run_ok("echo '%s%s' | " SUM, one, one));
	}
}

/* A name depends on which of its namesakes ran, so @options must choose the crew's functions. */
static void assert_graphs_add_up(const char *suffix, const char *options)
{
	const char *one = format("-i perf.%s", suffix), *other = format("-i other.%s", suffix);

	write_text("both", format("%s%s", paths_of(format("%s %s", one, options)),
				  paths_of(format("%s %s", other, options))));
	assert_same_rows(paths_of(format("%s %s %s", one, other, options)), run_ok("<both " SUM));
}

static void graphs_of_recordings_add_up(void **state)
{
	sample_the_crew();
	run_ok(TRANSLATE " -o other.data -- ./crew && cp samples.data perf.samples && "
			 "hindtrace inject --itrace=i907ig -i other.data -o other.samples");

	assert_graphs_add_up("data", "-g callee --children -S spin,compare");
	assert_graphs_add_up("data", "-G --no-children --rows sym -S spin,compare");
	assert_graphs_add_up("samples", "-g callee -S spin,compare");
	assert_graphs_add_up("samples", "-g callee --max-stack 2 -S spin");

	/* With so few paths, each trace comes in many trees. */
	assert_same_rows(
		ours("-i perf.data -i other.data -g -s comm,sym -S sort --max-paths 2000 | "
		     "awk -F, 'NR == 1 || $3 == 1'",
		     "comm calls"),
		"child 6\ncrew 24\nleft 12\nright 6\n");
	assert_contains(
		run_expecting(2, REPORT " -i perf.data -i other.data -g callee --max-paths 9").err,
		"too many call paths");
	assert_contains(run_expecting(2, REPORT " -i perf.samples -i other.samples -g srcline").err,
			"cannot merge");
}

static void operations_are_split_by_owner(void **state)
{
	run_spegen("spe", "--records 300");
	assert_same_rows(
		ours("-i spe.data -s cpu,tid", "cpu tid self_samples"),
		run_ok("hindtrace script -i spe.data --itrace=i1i -F tid,cpu | tr -d '[]' | "
		       "awk '{ print $2 + 0, $1, 1 }' | " SUM));
}

static void released_lists_keep_their_rows(void **state)
{
	trace_the_crew();
	const char *rows = run_ok(REPORT);
	struct outcome outcome = run_expecting(0, REPORT " --sort comm,dso,sym");

	assert_same_rows(outcome.out, rows);
	assert_contains(outcome.err, "--rows");
	assert_same_rows(run_ok(REPORT " --sort dso | sort"), run_ok(REPORT " | sort"));
	assert_same_rows(run_ok(REPORT " --no-children"), rows);
	assert_string_equal(run_ok("hindtrace report --sort dso | grep -c libc.so.6"), "1\n");
	assert_same_rows(run_ok(REPORT " --children"), run_ok(REPORT " --sort total_instructions"));
}

static void released_trees_keep_their_rows(void **state)
{
	static const char *const lines[] = {
		"-g --children",
		"-g --no-children -s comm,dso,sym",
		"--tree --no-children",
		"-g caller --children",
		"--stacks exact -g none --tree",
		"--call-graph dwarf,8192",
	};

	trace_the_crew();
	const char *tree = run_ok(REPORT " --tree");
	for (size_t i = 0; i < COUNT_OF(lines); i++)
		assert_same_rows(run_ok(REPORT " %s", lines[i]), tree);
	assert_contains(run_expecting(0, REPORT " -g --no-children").err, "--rows sym");
	assert_same_rows(run_ok(REPORT " --tree -g none"), run_ok(REPORT));
	assert_same_rows(run_ok("hindtrace report -g --no-children"),
			 run_ok("hindtrace report -g callee"));
	assert_contains(run_expecting(0, "hindtrace report -D --json >dump").err, "script --json");
}

static void nothing_is_ignored(void **state)
{
	static const char *const refusals[][2] = {
		{ "-s parent", "-g callee" },
		{ "-s comm,dos", "did you mean 'dso'" },
		{ "--rows calls", "--sort" },
		{ "-g tree", "is not graph" },
		{ "-g branch", "--branches" },
		{ "-g srcline", "--itrace" },
		{ "-s srcline --children", "--itrace" },
		{ "-H --children", "leave out --children" },
		{ "-H -g", "no call trees" },
		{ "-s comm --stacks perf", "leave it out" },
		{ "--function spin --max-stack 2", "leave out --max-stack" },
		{ "--stats --tid 1", "whole recording" },
		{ "--header-only --json", "info --header" },
		{ "--header --csv", "--header-only" },
		{ "-t ,", "--csv" },
		{ "--fields=overhead,sym", "--sort" },
	};

	trace_the_crew();
	for (size_t i = 0; i < COUNT_OF(refusals); i++)
		assert_contains(run_expecting(2, "hindtrace report %s", refusals[i][0]).err,
				refusals[i][1]);
	assert_contains(run_expecting(0, "hindtrace report -b --inline").err, "--sort srcline");
}

static void every_option_of_perf_is_known(void **state)
{
	need_perf();
	const char *options = run_ok(
		"{ perf report -h 2>&1 || true; } | grep -oE '^ +(-., )?--[a-z0-9-]+' | tr -d ,");

	assert_contains(options, "--socket-filter");
	write_text("options", options);
	assert_string_equal(
		run_ok("for option in $(cat options); do hindtrace report -i absent $option "
		       "2>&1 || true; done | awk '/unknown option|could be/'"),
		"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_have_perfs_rows),
		cmocka_unit_test(totals_are_perfs_children),
		cmocka_unit_test(callers_are_perfs),
		cmocka_unit_test(live_samples_have_perfs_rows),
		cmocka_unit_test(real_recordings_have_perfs_rows),
		cmocka_unit_test(the_header_is_perfs),
		cmocka_unit_test(a_trace_is_split_exactly),
		cmocka_unit_test(graphs_of_a_trace_are_exact),
		cmocka_unit_test(light_paths_are_left_out_exactly),
		cmocka_unit_test(a_hierarchy_has_the_rows_of_each_level),
		cmocka_unit_test(recordings_add_up_by_group),
		cmocka_unit_test(graphs_of_recordings_add_up),
		cmocka_unit_test(operations_are_split_by_owner),
		cmocka_unit_test(released_lists_keep_their_rows),
		cmocka_unit_test(released_trees_keep_their_rows),
		cmocka_unit_test(nothing_is_ignored),
		cmocka_unit_test(every_option_of_perf_is_known),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
