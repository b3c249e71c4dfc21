/* The frames that a new process starts with. */
#include "support/translation.h"

static void a_child_has_the_frames_of_its_own_fork(void **state)
{
	need_translation();
	run_ok("cc -D_GNU_SOURCE -O0 -o subject '%s' && " TRANSLATE " -- ./subject",
	       SOURCE_DIR "/tests/programs/stacks/late_children.c");
	run_ok("hindtrace export --format folded >folded");
	assert_string_equal(run_ok("grep -oE '(main;[a-z]*;)?child_of_[a-z]*' folded | sort -u"),
			    "main;first;child_of_first\nmain;second;child_of_second\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_child_has_the_frames_of_its_own_fork),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
