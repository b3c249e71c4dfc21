/* What folds paths, or never has them, against sums over the whole tree. */
#include "support/translation.h"

#define CHECK "python3 " TOOLS_DIR "/compare_trees.py whole.csv "

static void need_many_paths(void)
{
	need_translation();
	need_program("python3");
	run_ok("test -e whole.csv || { gcc -o paths " SOURCE_DIR
	       "/tests/programs/stacks/paths.c && " TRANSLATE
	       " ./paths 7000 && hindtrace report --tree --csv --max-paths 0 >whole.csv; }");
	/* Several times what a pass holds with a small limit, or with no paths. */
	assert_true(strtoul(run_ok("wc -l <whole.csv"), NULL, 10) > 80000);
}

static void a_flat_report_has_the_sums_of_the_tree(void **state)
{
	need_many_paths();
	run_ok("hindtrace report --csv | " CHECK "functions");
	run_ok("hindtrace report --csv -j 3 | " CHECK "functions");
}

static void a_function_has_the_neighbours_of_the_tree(void **state)
{
	need_many_paths();
	run_ok("hindtrace report --function east --json | " CHECK "neighbours");
}

/* The smaller limits fold during the pass, and so count again. */
static void the_paths_that_stay_have_exact_totals(void **state)
{
	static const unsigned limits[] = { 30, 3000, 40000 };

	need_many_paths();
	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		struct outcome outcome = run_expecting(
			0, "hindtrace report --tree --csv --max-paths %u | " CHECK "paths",
			limits[i]);
		assert_in_range(strtoul(outcome.out, NULL, 10), limits[i], limits[i] + 5);
		assert_contains(outcome.err, "totals are exact, and --max-paths 0 keeps all");
	}
	assert_string_equal(run_expecting(0, "hindtrace report --tree --csv | cmp - whole.csv").err,
			    "");
}

static void a_page_has_the_same_functions_with_any_limit(void **state)
{
	static const char functions[] =
		"hindtrace export --format html --max-paths %d | grep '^,*{\"name\":'";

	need_many_paths();
	const char *whole = run_ok(functions, 0);
	assert_contains(whole, "\"north\"");
	assert_same_lines(run_ok(functions, 100), whole);
}

static void folded_stacks_fit_their_size(void **state)
{
	static const char sum[] = "awk '{ n += $NF } END { printf \"%.0f\", n }' stacks";

	need_many_paths();
	for (int by_time = 0; by_time < 2; by_time++) {
		const char *weight = by_time ? "time" : "instructions";
		const char *whole = run_ok(
			"hindtrace export --format folded --weight %s >stacks && %s", weight, sum);
		struct outcome cut = run_expecting(
			0,
			"hindtrace export --format folded --weight %s --max-size 50K >stacks && %s",
			weight, sum);
		assert_string_equal(cut.out, whole);
		assert_contains(cut.err, "folded the others into their callers");
		assert_in_range(strtoul(run_ok("wc -c <stacks"), NULL, 10), 10000, 50 << 10);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flat_report_has_the_sums_of_the_tree),
		cmocka_unit_test(a_function_has_the_neighbours_of_the_tree),
		cmocka_unit_test(the_paths_that_stay_have_exact_totals),
		cmocka_unit_test(a_page_has_the_same_functions_with_any_limit),
		cmocka_unit_test(folded_stacks_fit_their_size),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
