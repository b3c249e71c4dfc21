/* When any one allocation fails, a command says so or gives its usual result. This tries a sample
 * of them; $HINDTRACE_ALLOCATIONS asks for more in each command. */
#include "support/specimens.h"

enum { USUAL_TRIES = 12 };

static struct outcome run_failing(const char *command, uint64_t allocation)
{
	return run("rm -f out; timeout 60 env LD_PRELOAD=./failing_malloc.so FAIL_ALLOCATION=%d "
		   "hindtrace %s " SPECIMEN_FILES " --jobs 1; status=$?; "
		   "test ! -e out || cksum out; exit $status",
		   (int)allocation, command);
}

static bool is_sound(struct outcome outcome, struct outcome usual)
{
	if (outcome.status == 1)
		return strstr(outcome.err, "memory") && access(scratch("out"), F_OK) != 0;
	return outcome.status == 0 && strcmp(outcome.out, usual.out) == 0;
}

static unsigned count_unsound(const char *command, uint64_t tries, uint64_t *seed)
{
	struct outcome usual = run_failing(command, 0);
	if (usual.status)
		fail_test("%s: %s", command, usual.err);
	uint64_t count = strtoull(read_file(scratch("allocations"), NULL), NULL, 10);
	uint64_t step = max_u64(count / tries, 1);
	unsigned unsound = 0, refused = 0;

	for (uint64_t doomed = 1 + random_below(seed, step); doomed <= count; doomed += step) {
		struct outcome outcome = run_failing(command, doomed);
		refused += outcome.status == 1;
		if (!is_sound(outcome, usual)) {
			print_message("%s: status %d without allocation %d: %.200s\n", command,
				      outcome.status, (int)doomed, outcome.err);
			unsound++;
		}
	}
	assert_true(refused > 0);
	return unsound;
}

static void a_failed_allocation_is_an_error(void **state)
{
	const char *tries = getenv("HINDTRACE_ALLOCATIONS"), *command;
	unsigned unsound = 0;
	uint64_t seed = 1;

	need_plain_allocator();
	run_ok("cc -D_GNU_SOURCE -shared -fPIC -o failing_malloc.so "
	       "'" SOURCE_DIR "/tests/programs/failing_malloc.c' -ldl");
	for (unsigned specimen = 0; specimen < SPECIMEN_COUNT; specimen++) {
		specimen_write(specimen, 1);
		for (size_t i = 0; (command = specimen_command(specimen, i)); i++)
			unsound += count_unsound(command, tries ? atoi(tries) : USUAL_TRIES, &seed);
	}
	assert_int_equal(unsound, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_failed_allocation_is_an_error) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
