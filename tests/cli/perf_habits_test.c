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
	assert_same_output("report --stdio -n -g none --sort dso,sym", "report");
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
	assert_int_equal(run("%s --branches --dsos app", report).status, 2);
}

static void each_unknown_file_gets_a_warning(void **state)
{
	static const char *const commands[] = {
		"report",
		"report --sort comm -i perf.data -i perf.data",
		"annotate",
		"last",
		"script --itrace=i1000i",
		"diff perf.data perf.data",
		"diff --first perf.data perf.data",
	};

	record_a_program();
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const char *said = run_expecting(0, "hindtrace %s --dsos apq,app", commands[i]).err;
		assert_contains(said, "--dsos: no file is called 'apq';");
		assert_null(strstr(said, "no file is called 'app'"));
	}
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

static void what_we_lack_names_what_to_type(void **state)
{
	assert_contains(run_expecting(2, "hindtrace top").err, "then 'hindtrace report'");
	assert_contains(run_expecting(2, "hindtrace record --all-user true").err,
			"--all-user is not supported: give each event the modifier :u");
	assert_contains(run_expecting(2, "hindtrace record -qD 5 true").err,
			"-D is not supported: start");
	assert_contains(run_expecting(2, "hindtrace script --stop-bt=main").err, "--max-stack");
	assert_contains(run_expecting(2, "hindtrace script -F tod").err, "use 'time'");

	/* --help ends the line before anything runs. An option may take the first for its value. */
	need_perf();
	assert_string_equal(
		run_ok("for name in $(perf --list-cmds); do hindtrace $name --help 2>&1 | grep 'unknown command' || true; done; "
		       "for name in annotate buildid-list diff evlist inject record script; do "
		       "for option in $(perf $name --list-opts || true); do "
		       "hindtrace $name $option --help --help 2>&1 | grep 'unknown option' | sed \"s/^/$name /\" || true; done; done"),
		"");
}

/* The released version took these in silence, so they must not fail. */
static void no_option_is_ignored(void **state)
{
	static const char *const cases[][2] = {
		{ "export --format folded --min-duration 1us",
		  "--min-duration does not apply to --format folded; it is for perfetto" },
		{ "export --format html --weight time", "--weight does not apply" },
		{ "export -o out.db --inline", "--inline does not apply" },
		{ "export --format bolt -e cycles", "--event does not apply" },
		{ "export --format pprof -o out --table calls", "--table does not apply" },
		{ "export --format csv -i spe.data --table spe --itrace=M",
		  "--itrace does not apply to the table spe" },
		{ "script -D -F ip", "do nothing with -D" },
		{ "script --json --inline", "no inlined frames" },
		{ "script --json -F +brstackinsn", "--json lacks" },
		{ "script --no-itrace --call-trace", "overrides" },
		{ "script --dlarg x", "without --dlfilter" },
		{ "record -o other.data --emulate --switch-events true",
		  "has no context switches" },
		{ "record -o other.data --emulate --sample-cpu true", "has no CPUs" },
	};

	record_a_program();
	run_ok("cp %s spe.data", spe_random_recording(1, NEOVERSE_N1, 10));
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_contains(run_expecting(0, "hindtrace %s >/dev/null", cases[i][0]).err,
				cases[i][1]);
	assert_contains(run_expecting(2, "hindtrace script -D --tid 1").err, "takes no filters");
	assert_contains(run_expecting(0, "hindtrace script -i spe.data --itrace=Ms5").err,
			"the letter s does nothing for Arm SPE");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(perfs_options_choose_our_views),
		cmocka_unit_test(rows_are_chosen_by_name_and_share),
		cmocka_unit_test(each_unknown_file_gets_a_warning),
		cmocka_unit_test(spe_has_only_the_memory_view),
		cmocka_unit_test(build_ids_are_listed_as_by_perf),
		cmocka_unit_test(a_bare_trace_gets_a_hint),
		cmocka_unit_test(what_we_lack_names_what_to_type),
		cmocka_unit_test(no_option_is_ignored),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
