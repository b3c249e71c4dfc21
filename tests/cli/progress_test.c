#include "support/test.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "cli/progress.h"

enum { PAST_FIRST_DRAW_US = 550000 };

/* What a child process that runs @work shows on its terminal. */
static const char *shown_by(void (*work)(void))
{
	int terminal, status;
	pid_t child = forkpty(&terminal, NULL, NULL, NULL);
	if (child < 0)
		skip_test("there are no pseudo-terminals");
	if (!child) {
		setenv("TERM", "xterm", 1);
		work();
		_exit(0);
	}

	const char *shown = "";
	char bytes[256];
	for (ssize_t got; (got = read(terminal, bytes, sizeof(bytes))) > 0;)
		shown = format("%s%.*s", shown, (int)got, bytes);
	assert_int_equal(waitpid(child, &status, 0), child);
	close(terminal);
	assert_int_equal(status, 0);
	return shown;
}

static void work_slowly(enum progress_output output)
{
	progress_begin("Working", output);
	usleep(PAST_FIRST_DRAW_US);
	progress_update(NULL, 1, 4);
	progress_end();
}

static void print_afterwards(void)
{
	work_slowly(OUTPUT_AFTERWARDS);
}

static void print_meanwhile(void)
{
	work_slowly(OUTPUT_MEANWHILE);
}

static void print_meanwhile_to_a_file(void)
{
	dup2(creat(scratch("output"), 0600), STDOUT_FILENO);
	print_meanwhile();
}

static void send_errors_to_a_file(void)
{
	dup2(creat(scratch("errors"), 0600), STDERR_FILENO);
	print_afterwards();
}

static void get_interrupted(void)
{
	signal(SIGINT, SIG_DFL);
	struct progress progress = progress_begin("Working", OUTPUT_AFTERWARDS);
	int before = progress_report(progress, 1, 4, NULL);
	raise(SIGINT);
	int after = progress_report(progress, 2, 4, NULL);
	fprintf(stderr, "%d, then %d by signal %d", before, after, progress_stop_signal());
}

static void the_line_is_drawn_on_a_terminal_and_erased_at_the_end(void **state)
{
	assert_string_equal(shown_by(print_afterwards), "\rWorking: 25%\033[K\r\033[K");
	assert_string_equal(shown_by(print_meanwhile_to_a_file), "\rWorking: 25%\033[K\r\033[K");
}

static void the_line_is_never_mixed_into_output_or_a_file(void **state)
{
	assert_string_equal(shown_by(print_meanwhile), "");
	assert_string_equal(shown_by(send_errors_to_a_file), "");
	assert_string_equal(read_file(scratch("errors"), NULL), "");
}

static void an_interrupt_cancels_the_work(void **state)
{
	assert_contains(shown_by(get_interrupted),
			format("0, then %d by signal %d", HIND_ERR_CANCELLED, SIGINT));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_line_is_drawn_on_a_terminal_and_erased_at_the_end),
		cmocka_unit_test(the_line_is_never_mixed_into_output_or_a_file),
		cmocka_unit_test(an_interrupt_cancels_the_work),
	};
	scratch(""); /* made here, so that the children share it */
	return cmocka_run_group_tests(tests, NULL, NULL);
}
