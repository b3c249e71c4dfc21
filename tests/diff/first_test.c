/* diff --first. */
#include "diff/subject.h"
#include "support/ptgen.h"

#define PLACE "j['outcome'], j.get('line'), *(f['line'] for f in j['stack'][1:3])"

/* Records @program in a scene with two inputs, and asks about the result. */
static const char *compare(const char *program, const char *scene, int a, int b,
			   const char *expression)
{
	need_builds();
	record_as("a", format("./%s %s %d", program, scene, a));
	record_as("b", format("./%s %s %d", program, scene, b));
	return ask("--first a.data b.data", expression);
}

static const char *at_the_decision(const char *outer_mark)
{
	return format("parted %d %d %d\n", line_marked("decision"), line_marked("serve's call"),
		      line_marked(outer_mark));
}

static void the_branch_comes_with_its_line_and_stack(void **state)
{
	const char *place = compare("old", "serve", 1, 7, PLACE);

	assert_string_equal(place, at_the_decision("main's call"));
	const char *text = run_ok("hindtrace diff --first a.data b.data");
	assert_contains(text, format("diff_subject.c:%d\n  A ", line_marked("decision")));
	assert_contains(text, format("diff_subject.c:%d\n  main at ", line_marked("serve's call")));
}

static void libraries_count_only_on_request(void **state)
{
	assert_string_equal(compare("old", "serve", 1, 999, "j['outcome']"), "same\n");
	assert_string_equal(ask("--first --dsos libc.so.6 a.data b.data", "j['outcome'], j['dso']"),
			    "parted libc.so.6\n");
	assert_string_equal(
		ask("--first --libraries a.data b.data", "j['outcome'], j['dso'] != 'old'"),
		"parted True\n");
	assert_contains(run_expecting(1, "hindtrace diff --first --dsos nothing a.data b.data").err,
			"none of the code to compare ran");
	/* Which of its functions is called is the program's choice. */
	assert_string_equal(compare("old", "pointer", 0, 1, "j['line'], j['next_a']['function']"),
			    format("%d atoi\n", line_marked("pointer")));
}

static void a_static_c_library_is_a_library_too(void **state)
{
	need_builds();
	run_ok("cc -O1 -g -static -pthread -o static " SUBJECT);
	assert_string_equal(compare("static", "serve", 999, 7, PLACE),
			    at_the_decision("main's call"));
}

/* Its arguments are copied, sorted and parsed by templates, in as many steps as they have bytes. */
static void templates_are_libraries_unless_they_hold_the_programs_code(void **state)
{
	need_builds();
	need_program("g++");
	write_text("count.cc",
		   "#include <algorithm>\n#include <cstring>\nvolatile long sink;\n"
		   "int main(int, char **words) { char *end = words[1] + strlen(words[1]);\n"
		   "  std::reverse(words[1], end);\n"
		   "  std::for_each(end - 1, end, [](char c) __attribute__((always_inline)) {\n"
		   "    if (c == '7')\n"
		   "      sink = 1; }); }\n");
	run_ok("g++ -g -o count.sorted count.cc");
	assert_string_equal(compare("count.sorted", "", 1, 7000, "j['line']"), "7\n");
	assert_contains(ask("--first --dsos count.sorted a.data b.data", "j['function']"),
			"reverse");
}

/* It has no build id and no .eh_frame, and its runtime reads the environment. */
static void the_runtime_of_go_is_a_library(void **state)
{
	need_builds();
	need_heavy_program("go");
	/* Nothing may preempt the goroutine, which keeps to the first thread in an `init`. */
	write_text("main.go",
		   "package main\nimport \"os\"\nvar sink int\n//go:nosplit\nfunc init() {\n"
		   "if len(os.Args[1]) > 1 {\nsink++ }\nos.Exit(0) }\nfunc main() {}\n");
	run_ok("GOCACHE=$PWD/cache go build -o gopher main.go && export GODEBUG=asyncpreemptoff=1 && " TRANSLATE
	       " -o a.data ./gopher 1 && MORE=1 " TRANSLATE " -o b.data ./gopher 1000");
	assert_string_equal(ask("--first a.data b.data", "j['line'], j['changed_code']"),
			    "6 False\n");
}

static void threads_and_processes_are_paired_by_descent(void **state)
{
	const char *place = compare("old", "threads", 1, 7, PLACE);

	assert_string_equal(place, at_the_decision("worker's call"));
	assert_string_equal(compare("old", "threads", 1, 3, "j['outcome']"), "same\n");
	assert_string_equal(compare("old", "processes", 2, 7, "j['line'], j['other_threads']"),
			    format("%d []\n", line_marked("decision")));
	/* The parent made this call, before the fork. */
	assert_string_equal(ask("--first a.data b.data",
				"*(f['line'] for f in j['stack'] if f['function'] == 'main')"),
			    format("%d\n", line_marked("before the fork")));
}

static void signals_at_other_points_change_nothing(void **state)
{
	assert_string_equal(
		compare("old", "signals", 2, 5, "j['outcome'], j['skipped_signals'] > 1"),
		"same True\n");
}

static void a_handler_that_both_run_is_compared_and_may_jump_out(void **state)
{
	assert_string_equal(compare("old", "faults", 11, 17, "j['stack'][1]['function']"),
			    "decide_and_leave\n");
	assert_string_equal(compare("old", "faults", 11, 71, "j['stack'][1]['line']"),
			    format("%d\n", line_marked("after the jump")));
}

static void a_run_that_is_killed_ends_there(void **state)
{
	need_builds();
	record_as("a", "./old killed 0");
	run_expecting(128 + 9, TRANSLATE " -o b.data ./old killed 9");
	assert_string_equal(ask("--first a.data b.data", "j['line'], j['next_b']['kind']"),
			    format("%d end\n", line_marked("kill")));
}

static void another_build_is_compared_where_its_code_is_the_same(void **state)
{
	need_builds();
	record_as("a", "./old serve 1");
	record_as("b", "./new serve 7");
	assert_string_equal(ask("--first a.data b.data", "j['line']"),
			    format("%d\n", line_marked("decision") + 2));
	record_as("a", "./old work 3");
	record_as("b", "./new work 3");
	assert_string_equal(ask("--first a.data b.data",
				"j['function'], j['next_b']['function'], j['changed_code']"),
			    "work added True\n");
}

static void functions_without_unwind_entries_are_compared_in_full(void **state)
{
	need_builds();
	write_text(
		"bare.c",
		"volatile int sink;\nint main(int count, char **words) {\n"
		"if (count > 1)\nsink++;\nreturn 0; }\n"
		"#ifdef MORE\nint puts(const char *);\nint more(void) { return puts(\"more\"); }\n#endif\n");
	run_ok("cc -g -fno-asynchronous-unwind-tables -o bare bare.c");
	record_as("a", "./bare");
	run_ok("cc -g -fno-asynchronous-unwind-tables -DMORE -o bare bare.c");
	record_as("b", "./bare");
	assert_string_equal(ask("--first a.data b.data", "j['outcome'], j['changed_code']"),
			    "same False\n");
	record_as("b", "./bare 1");
	assert_string_equal(ask("--first a.data b.data", "j['outcome'], j['line']"), "parted 3\n");
}

/* The program has threads, signals, exceptions and longjmp. */
static void one_run_is_the_same_however_it_was_traced(void **state)
{
	static const char *const ways[] = { "--cpus 4 --slice 5 --irq 300 --psb 512 --seed 2",
					    "--timeless --noretcomp --irq 700",
					    "--per-thread --cyc --defer --long-tnt --irq 50" };

	need_program("python3");
	ptgen_sample("--irq 0");
	run_ok("mv sample.data plain.data");
	const char *whole =
		ask("--first --libraries plain.data plain.data", "j['outcome'], j['branches']");
	assert_contains(whole, "same ");
	for (size_t i = 0; i < COUNT_OF(ways); i++) {
		ptgen_sample(ways[i]);
		assert_string_equal(ask("--first --libraries plain.data sample.data",
					"j['outcome'], j['branches']"),
				    whole);
	}
	for (int seed = 1; seed <= 3; seed++) {
		ptgen_sample(format("--ovf 20000 --cpus %d --seed %d", seed, seed));
		struct outcome outcome =
			run_expecting(1, "hindtrace diff --first plain.data sample.data");
		assert_contains(outcome.out, "B lacks some trace after ");
		assert_null(strstr(outcome.out, "They part"));
	}
}

/* An emulated call's time follows its instructions, and not the machine's load. */
static void the_slowest_call_parts_from_a_typical_one(void **state)
{
	need_builds();
	need_emulation();
	run_ok(RECORD " ./old serve 7");
	const char *place = ask("--first --function serve", PLACE);
	assert_string_equal(place, at_the_decision("main's call"));
	assert_string_equal(
		ask("--function decide perf.data",
		    "j['branches'], j['b']['instructions'] > 1000 * j['a']['instructions']"),
		"0 True\n");
	assert_contains(run_expecting(1, "hindtrace diff --function rare").err, "two calls");
	assert_string_equal(ask("--function serve --sort instructions", PLACE), place);
	assert_contains(run_ok("hindtrace diff --function serve --sort instructions"),
			"the largest call of serve");
	assert_contains(run_expecting(2, "hindtrace diff --function serve --sort calls").err,
			"duration_ns or instructions");
	/* These return to other callers. */
	run_ok(RECORD " ./old faults 11");
	assert_string_equal(ask("--function decide", "j['outcome']"), "same\n");
}

static void a_key_that_sqlite_does_not_have_is_found(void **state)
{
	need_builds();
	run_ok("cc -O1 -g -o keys " SQLITE_SUBJECT " -lsqlite3");
	record_as("a", "./keys 1999");
	record_as("b", "./keys 2001");

	/* The program sees it in the result of the step, and SQLite while it searches its tree. */
	assert_string_equal(ask("--first a.data b.data", "j['function'], j['line']"),
			    format("look_up %ld\n",
				   strtol(run_ok("grep -n SQLITE_ROW " SQLITE_SUBJECT), NULL, 10)));
	const char *library = run_ok("hindtrace report --csv -i a.data -S sqlite3_step | "
				     "awk -F, '$2 ~ /^libsqlite3/ { printf \"%%s\", $2; exit }'");
	assert_contains(ask(format("--first --dsos %s a.data b.data", library),
			    "*(f['function'] for f in j['stack'])"),
			"sqlite3VdbeExec sqlite3_step look_up main ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_branch_comes_with_its_line_and_stack),
		cmocka_unit_test(libraries_count_only_on_request),
		cmocka_unit_test(a_static_c_library_is_a_library_too),
		cmocka_unit_test(templates_are_libraries_unless_they_hold_the_programs_code),
		cmocka_unit_test(the_runtime_of_go_is_a_library),
		cmocka_unit_test(threads_and_processes_are_paired_by_descent),
		cmocka_unit_test(signals_at_other_points_change_nothing),
		cmocka_unit_test(a_handler_that_both_run_is_compared_and_may_jump_out),
		cmocka_unit_test(a_run_that_is_killed_ends_there),
		cmocka_unit_test(another_build_is_compared_where_its_code_is_the_same),
		cmocka_unit_test(functions_without_unwind_entries_are_compared_in_full),
		cmocka_unit_test(one_run_is_the_same_however_it_was_traced),
		cmocka_unit_test(the_slowest_call_parts_from_a_typical_one),
		cmocka_unit_test(a_key_that_sqlite_does_not_have_is_found),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
