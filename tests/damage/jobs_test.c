/* Every command on many threads. ./dev test also runs this under ThreadSanitizer. */
#include "support/specimens.h"

/* Small, for ThreadSanitizer. Each CPU has a chunk of its own, so the threads still share work. */
static const unsigned scales[SPECIMEN_COUNT] = { 50, 20, 200, 20, 20 };

static const char *result_of(const char *limit, const char *command, unsigned jobs)
{
	return run_ok("rm -f out; %s hindtrace %s " SPECIMEN_FILES " --jobs %u >text && "
		      "touch out && cksum text out",
		      limit, command, jobs);
}

static void expect_the_same_on(unsigned jobs, const char *limit)
{
	const char *command;

	for (unsigned specimen = 0; specimen < SPECIMEN_COUNT; specimen++) {
		specimen_write(specimen, scales[specimen]);
		for (size_t i = 0; (command = specimen_command(specimen, i)); i++)
			if (strcmp(result_of(limit, command, jobs), result_of("", command, 1)) != 0)
				fail_test("%s differs on %u threads", command, jobs);
	}
}

static void eight_threads_give_the_result_of_one(void **state)
{
	expect_the_same_on(8, "");
}

static void the_most_threads_fit_in_two_gibibytes(void **state)
{
	need_plain_build();
	expect_the_same_on(1024, "ulimit -v 2097152;");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(eight_threads_give_the_result_of_one),
		cmocka_unit_test(the_most_threads_fit_in_two_gibibytes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
