/* What a forked child may do with its parent's recording. */
#include <sys/wait.h>

#include "support/cursors.h"

static void a_child_closes_a_recording_that_is_being_read(void **state)
{
	/* A sanitizer's allocator may be locked in the child. */
	need_plain_build();
	write_busy_recording(1, true, 300);
	struct hind_options options = { .size = sizeof(options), .jobs = 3 };

	for (enum hind_kind kind = HIND_BRANCHES; kind <= HIND_CALLS; kind++) {
		AUTO_OPENED *recording = open_recording(scratch("perf.data"), &options);
		AUTO_CURSOR *cursor =
			open_cursor(recording, kind, (struct hind_cursor_options){ 0 });
		/* Every kind of item fits in a sample. */
		struct hind_sample item;
		assert_int_equal(hind_cursor_read(cursor, &item, 1, sizeof(item), NULL), 1);

		pid_t child = fork();
		assert_true(child >= 0);
		if (!child) {
			alarm(300);
			hind_cursor_close(cursor);
			hind_close(recording);
			_exit(0);
		}
		int status;
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_int_equal(status, 0);
		assert_int_equal(hind_cursor_read(cursor, &item, 1, sizeof(item), NULL), 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_child_closes_a_recording_that_is_being_read),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
