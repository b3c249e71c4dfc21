#include "support/machine.h"

static void assert_fails(const char *command, int status, const char *message)
{
	struct outcome outcome = run("%s", command);
	assert_int_equal(outcome.status, status);
	assert_string_equal(outcome.out, "");
	assert_contains(outcome.err, message);
}

static void the_version_is_that_of_the_library(void **state)
{
	assert_string_equal(run_ok("hindtrace --version"),
			    format("hindtrace %s\n", hind_version()));
}

static void every_listed_command_has_help_with_examples(void **state)
{
	char *names = (char *)run_ok(
		"hindtrace --help | sed -n '/^Commands/,/^$/s/^  \\([a-z][a-z-]*\\) .*/\\1/p'");
	assert_contains(names, "dump\n");

	for (const char *name; *(name = strsep(&names, "\n"));) {
		const char *help = run_ok("hindtrace help %s", name);
		assert_contains(help, format("Usage: hindtrace %s ", name));
		assert_contains(help, format("Examples:\n  hindtrace %s", name));
		assert_string_equal(run_ok("hindtrace %s --help", name), help);
	}
}

static void wrong_usage_is_status_2_and_says_what_to_do(void **state)
{
	assert_fails("hindtrace", 2, "Usage: hindtrace COMMAND");
	assert_fails("hindtrace dupm", 2, "did you mean 'dump'?");
	assert_fails("hindtrace help kvm-stat", 2, "'hindtrace help' lists them");
	assert_fails("hindtrace -i x dump", 2, "options go after the command");
	assert_fails("hindtrace dump --inptu x", 2, "did you mean --input?");
	assert_fails("touch a.data; hindtrace dump a.data", 2, "put -i before it");
	assert_fails("hindtrace dump -i a --raw b", 2, "give only one");
	assert_fails("hindtrace dump --image a", 2, "--image works only with --raw");
	assert_fails("hindtrace dump -j 100000", 2, "over the limit");
}

static void a_missing_input_is_status_1_and_its_name_stays_text(void **state)
{
	assert_fails("hindtrace dump", 1, "perf.data");
	assert_fails("hindtrace dump --raw 'a\033[2J\nb'", 1, "a\\x1b[2J\\x0ab: No such file");
}

static void a_closed_pipe_ends_the_run_quietly(void **state)
{
	struct outcome outcome = run_expecting(
		0, "{ hindtrace dump --raw /dev/zero; echo $? >&2; } | command head -n 1");
	assert_contains(outcome.out, "PAD");
	assert_string_equal(outcome.err, "0\n");
}

/* Each has more to write than the pipe holds, and nobody reads on. */
static void a_signal_ends_a_command_whose_pipe_is_full(void **state)
{
	static const char *const commands[] = { "inject --itrace=i1i",
						"export --format csv --table branches -o -",
						"script --itrace=i1i" };
	AUTO_MACHINE struct machine machine;

	machine_begin_walk(&machine, (struct machine_options){ 0 }, 20000);
	machine_save_and_end(&machine);
	run_ok("mkfifo pipe");
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		assert_string_equal(
			run_ok("hindtrace %s -i perf.data >pipe & exec 3<pipe; "
			       "command head -c 20000 <&3 >/dev/null; kill $!; "
			       "timeout 60 tail -s 0.01 -f /dev/null --pid $! || kill -KILL $!; "
			       "wait $! || echo $?",
			       commands[i]),
			"143\n");
}

static void a_failed_write_is_status_1(void **state)
{
	assert_fails("hindtrace --version >/dev/full", 1, "standard output: No space left");
	assert_fails("echo | hindtrace dump --raw - >/dev/full", 1, "No space left");
	assert_fails("ulimit -f 8; hindtrace dump --raw /dev/zero >limited", 1, "File too large");
}

/* The translator's runtime has a slow one of its own, which sanitizers do not watch. */
static void memcpy_is_that_of_the_c_library(void **state)
{
	need_plain_build();
	need_program("nm");
	assert_contains(run_ok("nm --undefined-only '%s/hindtrace'", BUILD_DIR), " memcpy");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_version_is_that_of_the_library),
		cmocka_unit_test(every_listed_command_has_help_with_examples),
		cmocka_unit_test(wrong_usage_is_status_2_and_says_what_to_do),
		cmocka_unit_test(a_missing_input_is_status_1_and_its_name_stays_text),
		cmocka_unit_test(a_closed_pipe_ends_the_run_quietly),
		cmocka_unit_test(a_signal_ends_a_command_whose_pipe_is_full),
		cmocka_unit_test(a_failed_write_is_status_1),
		cmocka_unit_test(memcpy_is_that_of_the_c_library),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
