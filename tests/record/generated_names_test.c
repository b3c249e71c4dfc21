/* The names of code that a software recorder saves, from a real program to every output. */
#include "support/emulation.h"

static const char *const lists[] = { "map", "tsc", "monotonic", "realtime", "zero" };

static void record(const char *scene, const char *list)
{
	need_emulation();
	run_ok("test -e jit || cc -g -O1 -o jit '%s' -ldl",
	       SOURCE_DIR "/tests/programs/jit_scenes.c");
	run_ok("rm -rf lists perf.data* perf-*.map && mkdir lists");
	run_ok(RECORD " -q ./jit %s %s >pids", scene, list);
}

static int remove_perf_maps(void **state)
{
	run("touch pids; for pid in $(cat pids); do rm -f /tmp/perf-$pid.map; done");
	return 0;
}

/* "NAME CALLS INSTRUCTIONS" for each row of the report that has one of these names. */
static const char *rows(const char *options, const char *names)
{
	return run_ok(
		"hindtrace report --csv %s >rows && grep -E '^(%s),' rows | sort | "
		"awk -F, '{ printf \"%%s%%s %%s %%s\", (NR > 1 ? \", \" : \"\"), $1, $3, $4 }'",
		options, names);
}

#define REUSED "first|second|third"
static const char reused_rows[] = "first 1 2, second 2 4, third 3 48";

static void functions_at_one_address_keep_their_names_on_any_clock(void **state)
{
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		record("reuse", lists[i]);
		assert_decodes();
		assert_string_equal(rows("", REUSED), reused_rows);
		remove_perf_maps(state);
	}
}

static void direct_call_enters_the_function_that_replaced_another(void **state)
{
	record("callee", "zero");
	assert_string_equal(rows("", REUSED), "first 1 2, second 2 4");
}

static void function_over_several_pages_and_copies_is_one(void **state)
{
	for (size_t i = 0; i < 2; i++) {
		record("span", lists[i]);
		assert_string_equal(rows("", "wide|leaf"), "leaf 5 10, wide 5 21470");
		assert_string_equal(
			run_ok("hindtrace export --format folded -o - | grep -o 'wide.* ' | sort -u"),
			"wide \nwide;leaf \n");
		remove_perf_maps(state);
	}
}

static void child_has_its_own_names_and_those_it_inherited(void **state)
{
	for (size_t i = 0; i < 2; i++) {
		record("fork", lists[i]);
		assert_string_equal(
			rows("", "inherited|left_to_child|of_child|after_fork"),
			"after_fork 6 216, inherited 3 96, left_to_child 5 160, of_child 4 128");
		remove_perf_maps(state);
	}
}

static void names_reach_every_output(void **state)
{
	static const char *const commands[] = {
		"script --itrace=c -F addr,sym",
		"script --itrace=i1i -F ip,sym -S second",
		"script --itrace=i1ig -F ip,sym",
		"report --function second",
		"export --format folded -o -",
		"export --format csv --table calls -o -",
		"export --format csv --table branches -o -",
		"export --format perfetto -o -",
		"export --format pprof -o - | gzip -d",
		"export --format sqlite -o out.db && cat out.db",
	};

	record("reuse", "tsc");
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		run_ok("(hindtrace %s) >output && grep -aq second output", commands[i]);
	assert_contains(run_ok("hindtrace script --itrace=i1i -F sym,symoff,ip,insn -S third"),
			"third+0x0 insn: eb 26");
}

static void names_travel_in_an_archive(void **state)
{
	for (size_t i = 0; i < 2; i++) {
		record("reuse", lists[i]);
		struct outcome packing = run("hindtrace archive -o packed");
		assert_int_equal(packing.status, 0);
		assert_null(strstr(packing.err, "not packed"));
		remove_perf_maps(state);
		run_ok("rm -r lists perf.data*");
		assert_string_equal(rows("-i packed", REUSED), reused_rows);
	}
}

static void recording_moves_with_its_files(void **state)
{
	record("reuse", "tsc");
	run_ok("mkdir moved apart && mv perf.data* lists/* moved");
	assert_string_equal(rows("-i moved/perf.data", REUSED), reused_rows);
	run_ok("ln -s moved/perf.data link");
	assert_string_equal(rows("-i link", REUSED), reused_rows);
	run_ok("cd moved && for file in perf.data*; do mv $file new${file#perf.data}; done");
	assert_string_equal(rows("-i moved/new", REUSED), reused_rows);

	run_ok("cd moved && for file in *.code; do mv $file ../apart/perf.data${file#new}; done");
	assert_contains(run_ok("hindtrace info -i moved/new"), ".code beside the recording");
	assert_string_equal(rows("-i moved/new --symfs apart", REUSED), reused_rows);
}

static void patched_page_keeps_what_its_file_says(void **state)
{
	record("patch", "zero");
	run_ok("test -s perf.data.*.code");
	run_ok("hindtrace report --csv >rows");
	assert_contains(run_ok("grep ^patched, rows"), "patched,jit,3,");
	const char *lines =
		run_ok("hindtrace script --itrace=i1i -F ip,sym,dso,insn,srcline -S patched");
	assert_contains(lines, "b8 44 33 22 11");
	assert_contains(lines, "b8 55 33 22 11");
	assert_null(strstr(lines, ".code"));
	assert_null(strstr(lines, "jit["));
	assert_contains(strstr(lines, "b8 44 33 22 11"), "jit_scenes.c:");

	/* Without symbols, unwind entries name the functions. */
	run_ok("strip jit && rm -rf .debug && hindtrace report --csv >rows && rm jit");
	run_ok("grep -q '^jit+0x[0-9a-f]*,jit,3,' rows && ! grep -F .code rows");
}

static void code_in_the_place_of_a_library_is_not_the_library(void **state)
{
	need_emulation();
	run_ok("echo 'int in_library(void) { return 7; }' | cc -O1 -shared -fPIC -xc -o library.so -");
	record("unload", "map");
	assert_contains(rows("", "in_library|successor"), "in_library 1 ");
	assert_string_equal(rows("", "successor"), "successor 2 10");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, remove_perf_maps)
	const struct CMUnitTest tests[] = {
		TEST(functions_at_one_address_keep_their_names_on_any_clock),
		TEST(direct_call_enters_the_function_that_replaced_another),
		TEST(function_over_several_pages_and_copies_is_one),
		TEST(child_has_its_own_names_and_those_it_inherited),
		TEST(names_reach_every_output),
		TEST(names_travel_in_an_archive),
		TEST(recording_moves_with_its_files),
		TEST(patched_page_keeps_what_its_file_says),
		TEST(code_in_the_place_of_a_library_is_not_the_library),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
