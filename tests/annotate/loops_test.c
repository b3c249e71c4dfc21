/* The entries and trips of loops, against what a real program says that it did. */
#include "profile/annotation.h"
#include "report/annotation/json.h"
#include "support/annotations.h"
#include "support/ptgen.h"
#include "support/translation.h"

#define SOURCE "'" SOURCE_DIR "/tests/programs/loops.c'"
#define ENTRIES                                                                      \
	"sorted((l[\"depth\"], d[\"trips\"], d[\"entries\"]) for l in a[\"loops\"] " \
	"for d in l[\"distribution\"])"
#define TOTALS "(l[\"entries\"], l[\"trips\"], l[\"unfinished\"]) for l in a[\"loops\"]"

static void record_loops(const char *compiler)
{
	need_translation();
	run_ok("%s -g -pthread -o loops " SOURCE " && " TRANSLATE " -- ./loops >expected",
	       compiler);
}

static void expect_true_trips(const char *function)
{
	const char *expected =
		run_ok("awk '$1 == \"%s\" { n[$2 \" \" $3]++ } END { for (k in n) print k, n[k] }' "
		       "expected | sort -n -k1,1 -k2,2",
		       function);

	assert_string_not_equal(expected, "");
	assert_same_lines(annotated(function, ENTRIES), expected);
}

static void expect_all_true_trips(void)
{
	static const char *const functions[] = { "nested",   "recursive", "dispatch", "lengthy",
						 "threaded", "signalled", "jumping" };

	for (size_t i = 0; i < COUNT_OF(functions); i++)
		expect_true_trips(functions[i]);
}

static void gccs_loops_have_their_true_trips(void **state)
{
	record_loops("gcc -O0");
	expect_all_true_trips();
	record_loops("gcc -O2");
	expect_all_true_trips();
	assert_string_equal(annotated("nested", "(l[\"line\"],) for l in a[\"loops\"]"),
			    "21\n24\n");
}

static void clangs_loops_have_their_true_trips(void **state)
{
	need_heavy_program("clang");
	record_loops("clang -O2 -fno-unroll-loops");
	expect_all_true_trips();
}

static void coroutines_that_cannot_be_told_apart_stay_out_of_the_distribution(void **state)
{
	record_loops("gcc -O1");
	assert_string_equal(annotated("yielding", TOTALS), "2 10 2\n");
	assert_string_equal(annotated("yielding", ENTRIES), "");
}

static void a_loop_goes_on_after_an_exception(void **state)
{
	need_translation();
	need_program("g++");
	write_text("throws.cc",
		   "volatile int seen;\n"
		   "__attribute__((noipa)) void test(int i) { if (i & 1) throw i; }\n"
		   "__attribute__((noipa)) void catching(int n) {\n"
		   "for (int i = 0; i < n; i++) try { test(i); } catch (int) { seen++; } }\n"
		   "int main() { catching(4); catching(7); }\n");
	run_ok("g++ -O2 -o throws throws.cc && " TRANSLATE " -- ./throws");
	assert_string_equal(annotated("catching", ENTRIES), "1 4 1\n1 7 1\n");
	assert_string_equal(annotated("catching", "[(len(a[\"pieces\"]),)]"), "2\n");
}

static const char *json_with(const char *function, unsigned jobs, size_t path_budget)
{
	struct hind_error err;
	AUTO_RECORDING struct recording *recording = NULL;
	AUTO(annotation_free) struct annotation annotation = { 0 };
	AUTO_TEXT struct text text = { 0 };

	assert_ok(recording_open(
			  &(struct recording_options){ .path = scratch("perf.data"), .jobs = jobs },
			  &err, &recording),
		  &err);
	assert_true(recording->chunks.count > 4);
	assert_ok(annotation_build(recording,
				   &(struct annotation_options){ .function = function,
								 .path_budget = path_budget },
				   &err, &annotation),
		  &err);
	annotation_write_json(&annotation, &text);
	return format("%s", text_terminated(&text));
}

static void threads_that_move_between_cpus_keep_their_loops(void **state)
{
	const char *ptgen = need_ptgen();
	run_ok("gcc -O2 -pthread -o loops " SOURCE " && "
	       "%s -o perf.data --flow loops.flow --cpus 2 --slice 20 --irq 5000 -- ./loops >expected",
	       ptgen);
	expect_true_trips("threaded");
	expect_true_trips("lengthy");

	/* With no room for the path, the trace is decoded again. */
	assert_same_lines(json_with("threaded", 3, 1), json_with("threaded", 1, 0));
	assert_same_lines(json_with("lengthy", 3, 1), json_with("lengthy", 1, 0));
}

static void a_loop_that_is_cut_off_is_unfinished(void **state)
{
	run_ok("gcc -O2 -pthread -o loops " SOURCE " && "
	       "%s -o perf.data --ovf 20000 -- ./loops >expected",
	       need_ptgen());
	assert_string_equal(annotated("lengthy", ENTRIES), "");
	assert_string_equal(annotated("lengthy",
				      "(l[\"entries\"] == l[\"unfinished\"] > 0, "
				      "100000 < l[\"trips\"] < 120000) for l in a[\"loops\"]"),
			    "True True\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gccs_loops_have_their_true_trips),
		cmocka_unit_test(clangs_loops_have_their_true_trips),
		cmocka_unit_test(coroutines_that_cannot_be_told_apart_stay_out_of_the_distribution),
		cmocka_unit_test(a_loop_goes_on_after_an_exception),
		cmocka_unit_test(threads_that_move_between_cpus_keep_their_loops),
		cmocka_unit_test(a_loop_that_is_cut_off_is_unfinished),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
