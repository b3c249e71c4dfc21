/* However a command that writes a file ends, the folder has the old file or the whole new one. */
#include <signal.h>

#include "support/specimens.h"

static void expect_untouched(void)
{
	assert_string_equal(run_ok("ls -A folder; cat folder/out"), "out\nold\n");
}

/* The command's arguments, with its output moved to folder/out; or NULL if it writes no file. */
static const char *writing_command(size_t index)
{
	const char *command = specimen_command(SPECIMEN_PT, index);
	const char *option = strstr(command, "-o out");

	return option ? format("%.*s -o folder/out " SPECIMEN_FILES, (int)(option - command),
			       command)
		      : NULL;
}

static void a_full_disk_leaves_the_old_file(void **state)
{
	specimen_write(SPECIMEN_PT, 10);
	run_ok("mkdir -p folder; echo old >folder/out");
	for (size_t i = 0; i < specimen_command_count(SPECIMEN_PT); i++) {
		if (!writing_command(i))
			continue;
		/* The limit would also stop the message from reaching a file. */
		const char *said =
			run_ok("(ulimit -f 0; hindtrace %s || echo status $?) 2>&1 | cat",
			       writing_command(i));
		assert_contains(said, "folder/out: File too large\nstatus 1\n");
		expect_untouched();
	}
}

static void a_signal_leaves_the_old_file(void **state)
{
	static const int signals[] = { SIGKILL, SIGINT, SIGTERM, SIGHUP };

	/* Under nohup, or in the background of a script, the command would inherit them ignored. */
	signal(SIGHUP, SIG_DFL);
	signal(SIGINT, SIG_DFL);
	specimen_write(SPECIMEN_PT, 10);
	run_ok("mkdir -p folder; echo old >folder/out");
	if (run("stat -f -c %%T . | grep -qE 'ext|tmpfs|xfs|btrfs|overlay'").status)
		skip_test("this file system may have no unnamed files");
	run_ok("cc -D_GNU_SOURCE -shared -fPIC -o signal_at_write.so "
	       "'" SOURCE_DIR "/tests/programs/signal_at_write.c' -ldl");
	for (size_t i = 0; i < specimen_command_count(SPECIMEN_PT); i++) {
		for (size_t j = 0; writing_command(i) && j < COUNT_OF(signals); j++) {
			struct outcome outcome =
				run("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 SIGNAL=%d "
				    "LD_PRELOAD=./signal_at_write.so hindtrace %s",
				    signals[j], writing_command(i));
			assert_int_equal(outcome.status, 128 + signals[j]);
			/* A request to stop that comes at the very end lets the file
			 * be finished. */
			if (strcmp(read_file(scratch("folder/out"), NULL), "old\n") != 0) {
				assert_true(signals[j] == SIGINT || signals[j] == SIGTERM);
				run_ok("mv folder/out kept; hindtrace %s && cmp kept folder/out && "
				       "echo old >folder/out",
				       writing_command(i));
			}
			expect_untouched();
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_disk_leaves_the_old_file),
		cmocka_unit_test(a_signal_leaves_the_old_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
