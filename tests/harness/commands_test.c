/* No failure of a command escapes run() and run_ok(). Given a mode and a line, this program is a
 * test of only that line, so that the other tests here can watch it fail. */
#include "support/test.h"

static char **arguments;

static void the_given_line(void **state)
{
	if (strcmp(arguments[1], "run_ok") == 0)
		run_ok("%s", arguments[2]);
	else
		run("%s", arguments[2]);
}

static void expect_failure(const char *mode, const char *line, const char *message)
{
	write_text("line", line);
	struct outcome outcome =
		run("'" BUILD_DIR "/tests/harness.commands' %s \"$(cat line)\"", mode);
	if (outcome.status != 1)
		fail_test("status %d from a test of: %s", outcome.status, line);
	assert_contains(outcome.err, message);
}

static void every_status_counts(void **state)
{
	static const char *const hiding[] = {
		"sh -c 'exit 7'; true",
		"sh -c 'exit 7' | cat; true",
		"sh -c 'exit 7' | grep absent",
		"echo $(sh -c 'exit 7')",
		"(sh -c 'exit 7'; true) | cat",
		"for i in 7 0; do sh -c \"exit $i\"; done",
		"f() { sh -c 'exit 7'; true; }; f",
		"sh -c 'exit 7' & wait $!; true",
		"ulimit -f 0; sh -c 'exit 7'; true",
	};
	for (size_t i = 0; i < COUNT_OF(hiding); i++) {
		expect_failure("run", hiding[i], "status 7 was hidden");
		expect_failure("run_ok", hiding[i], "status 7 was hidden");
	}
	expect_failure("run_ok", "sh -c 'echo; exit 7' | head -n 1", "status 7 from");
}

static void a_failure_that_is_handled_or_returned_is_the_tests_own(void **state)
{
	assert_string_equal(run_ok("sh -c 'exit 7' || echo $?; ! false; if false; then :; fi"),
			    "7\n");
	assert_int_equal(run("sh -c 'exit 7' | cat").status, 7);
	struct outcome outcome = run("sh -c 'exit 7'; status=$?; echo after; exit $status");
	assert_int_equal(outcome.status, 7);
	assert_string_equal(outcome.out, "after\n");
}

/* The writer has far more to say than a pipe holds. */
static void a_reader_that_has_enough_spares_its_writer(void **state)
{
	assert_string_equal(run_ok("seq 200000 | head -n 1"), "1\n");
	assert_string_equal(run_ok("seq 200000 | grep -m1 2"), "2\n");
	assert_string_equal(run_ok("seq 200000 | grep -q 2 && echo found"), "found\n");
	assert_int_equal(run("seq 200000 | grep -q absent").status, 1);
}

static void a_crash_of_the_command_is_never_expected(void **state)
{
	static const char *const signals[] = { "SEGV", "ABRT", "BUS", "ILL", "FPE" };

	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		const char *crash = format(
			"ulimit -c 0; mkfifo out; hindtrace dump --raw /dev/zero >out 2>/dev/null & "
			"exec 3<out; read -r line <&3; kill -%s $!; wait $!",
			signals[i]);
		expect_failure("run", crash, "a crash or a sanitizer's report");
		expect_failure("run_ok", format("%s || true", crash),
			       "a crash or a sanitizer's report");
	}
}

static void a_sanitizers_report_counts_wherever_it_goes(void **state)
{
	need_program("cc");
	write_text("faulty.c", "#include <stdlib.h>\nchar *volatile kept;\n"
			       "int main(int count, char **words) {\n"
			       "  if (count == 2) return 0x7fffffff + count;\n"
			       "  for (int i = 0; i < 9; i++) kept = malloc(1);\n"
			       "  return count == 3 ? kept[1] : 0; }\n");
	run_ok("cc -fsanitize=address,undefined -fno-sanitize-recover=all -o faulty faulty.c");
	/* Old runtimes cannot start under the wide address randomisation of new kernels. */
	const char *faulty = format("%s '%s'", run("setarch -R true").status ? "" : "setarch -R",
				    scratch("faulty"));

	expect_failure("run_ok", format("%s 2>/dev/null || true", faulty), "LeakSanitizer");
	expect_failure("run", format("%s sum 2>/dev/null", faulty), "Sanitizer");
	expect_failure("run", format("%s read past 2>&-", faulty), "heap-buffer-overflow");
	assert_contains(run(OWN_SANITIZER "%s", faulty).err, "LeakSanitizer");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest one[] = { cmocka_unit_test(the_given_line) };
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_status_counts),
		cmocka_unit_test(a_failure_that_is_handled_or_returned_is_the_tests_own),
		cmocka_unit_test(a_reader_that_has_enough_spares_its_writer),
		cmocka_unit_test(a_crash_of_the_command_is_never_expected),
		cmocka_unit_test(a_sanitizers_report_counts_wherever_it_goes),
	};
	arguments = argv;
	return argc == 3 ? cmocka_run_group_tests(one, NULL, NULL)
			 : cmocka_run_group_tests(tests, NULL, NULL);
}
