/* The frames that a new process starts with. */
#include "support/translation.h"

static void check_late_children(const char *recorder)
{
	run_ok("cc -D_GNU_SOURCE -O0 -o subject '%s' && %s -- ./subject",
	       SOURCE_DIR "/tests/programs/stacks/late_children.c", recorder);
	run_ok("hindtrace export --format folded >folded");
	assert_string_equal(run_ok("grep -oE '(main;[a-z]*;)?child_of_[a-z]*' folded | sort -u"),
			    "main;first;child_of_first\nmain;second;child_of_second\n");
}

static void a_child_has_the_frames_of_its_own_fork(void **state)
{
	need_translation();
	check_late_children(TRANSLATE);
}

static void so_has_an_emulated_one(void **state)
{
	need_emulation();
	check_late_children(RECORD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_child_has_the_frames_of_its_own_fork),
		cmocka_unit_test(so_has_an_emulated_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
