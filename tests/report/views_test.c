/* report --tree and --function. */
#include "profile/bins.h"
#include "support/reported.h"
#include "support/subjects.h"

/* Prints a Python expression about the JSON of `report`, which it knows as j. */
static const char *ask(const char *subject, const char *options, const char *expression)
{
	need_program("python3");
	return run_ok("hindtrace report --json %s %s >report.json && "
		      "python3 -c 'import json; j = json.load(open(\"report.json\")); print(%s)'",
		      subject, options, expression);
}

static void bins_cover_every_length_once(void **state)
{
	const struct function function = { .name = "f" };
	uint64_t seed = 1;

	for (unsigned bits = 1; bits <= 64; bits++) {
		AUTO(latencies_free) struct latencies latencies = { 0 };
		uint64_t lengths[100];
		struct bins bins;
		for (size_t i = 0; i < COUNT_OF(lengths); i++) {
			lengths[i] = random_next(&seed) >> (64 - bits) >> random_below(&seed, bits);
			latencies_add(&latencies, function.index, lengths[i]);
		}
		latencies_finish(&latencies);
		struct histogram histogram;
		latencies_of(&latencies, &function, &histogram);
		bins_make(&histogram, &bins);

		for (const struct bin *bin = bins.items; bin < bins.items + bins.count; bin++) {
			uint64_t inside = 0;
			for (size_t i = 0; i < COUNT_OF(lengths); i++)
				inside += lengths[i] >= bin->first && lengths[i] <= bin->last;
			assert_int_equal(bin->calls, inside);
			assert_true(bin == bins.items || bin->first == bin[-1].last + 1);
		}
	}
}

static void the_tree_has_every_path(void **state)
{
	assert_same_lines(
		run_ok("hindtrace report --tree --csv %s", subject_with_gap()),
		"id,parent_id,depth,function,dso,total_instructions,self_instructions,total_ns,self_ns,calls\n"
		"1,0,1,outer,nest,6,2,0,0,1\n"
		"2,1,2,middle,nest,4,2,0,0,1\n"
		"3,2,3,inner,nest,2,2,0,0,1\n");
	assert_contains(run_ok("hindtrace report --tree %s", subject_with_gap()),
			"nest      inner\n");
}

static void the_tree_is_cut_only_for_people(void **state)
{
	const char *subject = subject_requests();
	const char *usual = run_ok("hindtrace report --tree %s", subject);

	assert_contains(usual, " rebuild\n");
	assert_contains(usual, "Paths under 0.5% are left out");
	assert_null(
		strstr(run_ok("hindtrace report --tree --min-percent 0 %s", subject), "left out"));
	assert_string_equal(ask(subject, "--tree",
				"sum(r[\"self_instructions\"] for r in j), "
				"sum(r[\"calls\"] for r in j if r[\"function\"] == \"descend\")"),
			    ask(subject, "", "sum(r[\"self_instructions\"] for r in j), 400"));
	assert_string_equal(ask(subject_with_gap(), "--tree --min-percent 50%", "len(j)"), "2\n");
}

static void a_function_has_its_callers_and_callees(void **state)
{
	const char *subject = subject_requests();

	assert_string_equal(
		ask(subject, "--function serve",
		    "j[\"version\"], j[\"calls\"], sum(b[\"calls\"] for b in j[\"histogram\"]), "
		    "*(r[\"function\"][:9] + str(r[\"calls\"]) for r in j[\"callers\"] + j[\"callees\"])"),
		"1 100 100 main50 worker50 rebuild1 </script>100 descend100\n");
	/* Each nested call is within the one above it. */
	assert_string_equal(ask(subject, "--function requests:descend",
				"j[\"callees\"][0][\"calls\"], j[\"self_instructions\"] > "
				"j[\"callees\"][0][\"total_instructions\"]"),
			    "300 True\n");
}

static void the_slowest_call_is_explained(void **state)
{
	const char *subject = subject_requests();

	assert_string_equal(
		ask(subject, "--function serve",
		    "j[\"slowest\"][0][\"duration_ns\"] == j[\"max_ns\"], len(j[\"slowest\"]), "
		    "*sorted((r[\"function\"], r[\"slowest_calls\"], r[\"typical_calls\"]) "
		    "for r in j[\"slowest_against_typical\"][:3])"),
		"True 10 ('rebuild', 1, 0) ('serve', 1, 1) ('spin', 2, 1)\n");

	const char *range = ask(
		subject, "--function serve",
		"\"--time\", j[\"slowest\"][0][\"time\"], \"--tid\", j[\"slowest\"][0][\"tid\"], end=\"\"");
	assert_int_equal(
		reported_sum(format("%s %s", subject, range), "rebuild", "total_instructions"),
		reported_sum(subject, "rebuild", "total_instructions"));
	assert_true(reported_sum(subject, "rebuild", "total_instructions") > 0);
	assert_true(reported_sum(format("%s %s", subject, range), "serve", "total_instructions") >
		    0);
	assert_in_range(reported_sum(format("%s %s", subject, range), "serve", "calls"), 0, 2);
	assert_string_equal(run_ok("hindtrace report --function serve -j1 %s", subject),
			    run_ok("hindtrace report --function serve -j3 %s", subject));
}

static void without_times_calls_are_as_long_as_their_instructions(void **state)
{
	assert_contains(run_ok("hindtrace report --function middle %s", subject_with_gap()),
			"Instructions in a call: min 4, p50 4, p90 4, p99 4, max 4\n");
}

static void samples_have_a_tree_and_neighbours(void **state)
{
	const char *subject = subject_sampled();

	assert_same_lines(run_ok("hindtrace report --tree --csv %s | cut -d, -f3,4,6-", subject),
			  "depth,function,total_samples,self_samples,total_period,self_period\n"
			  "1,main,4,1,100,70\n2,serve,3,3,30,30\n");
	const char *text = run_ok("hindtrace report --function serve %s", subject);
	assert_contains(text, "self   3 samples, period 30 (30.00%)");
	assert_contains(text, "Callers");
	assert_null(strstr(text, "Slowest"));
}

static void expect_refusal(const char *options, const char *reason)
{
	struct outcome outcome = run("hindtrace report %s %s", subject_with_gap(), options);

	assert_int_equal(outcome.status, 2);
	assert_string_equal(outcome.out, "");
	assert_contains(outcome.err, reason);
}

static void mistakes_are_explained(void **state)
{
	expect_refusal("--function midlde", "did you mean 'middle'?");
	expect_refusal("--function MID", "did you mean 'middle'?");
	expect_refusal("--function zzz", "no function 'zzz' ran");
	expect_refusal("--sort cals", "did you mean 'calls'?");
	expect_refusal("--tree --function inner", "only one of");
	expect_refusal("--function inner --csv", "--json");
	expect_refusal("--tree --min-percent lots", "not a percentage");
}

static void a_terminal_gets_a_screenful(void **state)
{
	const char *subject = subject_requests();

	need_program("script");
	assert_contains(run_ok("script -qec 'hindtrace report %s' /dev/null | tail -n 1", subject),
			"more; to see all, give --limit 0");
	assert_null(strstr(run_ok("script -qec 'hindtrace report --limit 0 %s' /dev/null", subject),
			   "to see all"));
	assert_null(strstr(run_ok("hindtrace report %s", subject), "to see all"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bins_cover_every_length_once),
		cmocka_unit_test(the_tree_has_every_path),
		cmocka_unit_test(the_tree_is_cut_only_for_people),
		cmocka_unit_test(a_function_has_its_callers_and_callees),
		cmocka_unit_test(the_slowest_call_is_explained),
		cmocka_unit_test(without_times_calls_are_as_long_as_their_instructions),
		cmocka_unit_test(samples_have_a_tree_and_neighbours),
		cmocka_unit_test(mistakes_are_explained),
		cmocka_unit_test(a_terminal_gets_a_screenful),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
