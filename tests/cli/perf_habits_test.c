/* Command lines that perf's users and its callers bring along. */
#include "support/emulation.h"
#include "support/spe.h"

static void record_a_program(void)
{
	need_emulation();
	run_ok("test -e app || { cc -O0 -o app '%s' && " RECORD " -q -- ./app; }",
	       SOURCE_DIR "/tests/programs/profiled.c");
}

static void assert_same_output(const char *arguments, const char *equivalent)
{
	const char *expected = run_ok("hindtrace %s", equivalent);

	assert_string_not_equal(expected, "");
	assert_same_lines(run_ok("hindtrace %s", arguments), expected);
}

static void perfs_options_choose_our_views(void **state)
{
	record_a_program();
	assert_same_output("script -D --no-itrace", "dump");
	assert_same_output("report -D", "dump");
	assert_same_output("inject -v --itrace <perf.data | cksum",
			   "inject --itrace <perf.data | cksum");
	assert_same_output("report --stdio --no-children -n -g none --sort comm,dso,sym", "report");
	assert_same_output("report -g", "report --tree");
	assert_same_output("report -g --percent-limit 5", "report --tree --min-percent 5");
	assert_same_output("report --call-graph graph,caller --csv", "report --tree --csv");
	assert_int_equal(run("hindtrace report --sort sym,parent").status, 2);
}

static void rows_are_chosen_by_name_and_share(void **state)
{
	record_a_program();
	const char *report = "hindtrace report --csv";
	assert_string_equal(run_ok("%s -S main,classify | sed 1d | cut -d, -f1 | sort", report),
			    "classify\nmain\n");
	assert_same_lines(run_ok("%s --dsos app | sed 1d", report),
			  run_ok("%s | grep ,app,", report));
	assert_same_lines(run_ok("%s --itrace=i97i --dsos app | sed 1d", report),
			  run_ok("%s --itrace=i97i | grep ,app,", report));
	assert_same_lines(
		run_ok("%s --percent-limit 2 | sed 1d", report),
		run_ok("%s | awk -F, 'NR > 1 { row[NR] = $0; own[NR] = $4; all += $4 } END "
		       "{ for (i = 2; i <= NR; i++) if (50 * own[i] >= all) print row[i] }'",
		       report));
	assert_int_equal(run("%s --tree --dsos app", report).status, 2);
}

static void spe_has_only_the_memory_view(void **state)
{
	run_spegen("spe", "--records 50");
	assert_same_output("report --mem-mode -i spe.data", "report --mem -i spe.data");

	struct outcome outcome = run("hindtrace report --branches -i spe.data");
	assert_int_equal(outcome.status, 2);
	assert_contains(outcome.err, "no branch stacks");
}

static void build_ids_are_listed_as_by_perf(void **state)
{
	record_a_program();
	need_perf();
	const char *ours = run_ok("hindtrace buildid-list -f -i perf.data");
	assert_contains(ours, "/app\n");
	assert_same_lines(ours, run_ok("perf buildid-list -f -i perf.data"));
}

static void a_bare_trace_gets_a_hint(void **state)
{
	assert_contains(
		run_expecting(1, "echo not a recording > a.spe; hindtrace script -i a.spe").err,
		"use --raw");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(perfs_options_choose_our_views),
		cmocka_unit_test(rows_are_chosen_by_name_and_share),
		cmocka_unit_test(spe_has_only_the_memory_view),
		cmocka_unit_test(build_ids_are_listed_as_by_perf),
		cmocka_unit_test(a_bare_trace_gets_a_hint),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
