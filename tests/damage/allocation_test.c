/* When an allocation fails, a command says so or gives its usual result. Each place that allocates
 * fails once for each way to reach it. */
#include "base/table.h"
#include "support/specimens.h"

static struct outcome run_failing(const char *command, uint64_t allocation)
{
	return run(
		"test ! -e out || rm out; ulimit -t 20; LD_PRELOAD=./failing_malloc.so FAIL_ALLOCATION=%d "
		"hindtrace %s " SPECIMEN_FILES " --jobs 1; status=$?; "
		"test ! -e out || cksum out; exit $status",
		(int)allocation, command);
}

static bool is_sound(struct outcome outcome, struct outcome usual)
{
	if (outcome.status == 1)
		return strcasestr(outcome.err, "memory") && access(scratch("out"), F_OK) != 0;
	return outcome.status == 0 && strcmp(outcome.out, usual.out) == 0;
}

struct trials {
	struct table places;
	unsigned refused, unsound;
};

static void try_new_places(const char *command, struct trials *trials)
{
	struct outcome usual = run_failing(command, 0);
	if (usual.status)
		fail_test("%s: %s", command, usual.err);
	char *line = (char *)read_file(scratch("allocations"), NULL);

	for (uint64_t doomed = 1; *line; doomed++, line++) {
		size_t known = trials->places.count;
		uint64_t place = strtoull(line, &line, 10);
		if (!place || table_intern(&trials->places, place, 0) <= known)
			continue;
		struct outcome outcome = run_failing(command, doomed);
		trials->refused += outcome.status == 1;
		if (!is_sound(outcome, usual)) {
			print_message("%s: status %d without allocation %d: %.200s\n", command,
				      outcome.status, (int)doomed, outcome.err);
			trials->unsound++;
		}
	}
}

/* The samples fall all over the first few KiB of the program, whatever it is. */
static void try_with_debug_information(struct trials *trials)
{
	specimen_write(SPECIMEN_SAMPLES, 30);
	run_ok("cc -O2 -g -no-pie -Wl,-z,noseparate-code -o program '" SOURCE_DIR
	       "/tests/programs/profiled.c'");
	assert_contains(run_ok("hindtrace script -F +srcline " SPECIMEN_FILES), "profiled.c:");
	try_new_places("script -F +srcline", trials);
	try_new_places("report --tree --inline", trials);
	run_ok("hindtrace archive -o packed " SPECIMEN_FILES " && mv packed perf.data");
	try_new_places("script", trials);
}

static void a_failed_allocation_is_an_error(void **state)
{
	struct trials trials = { 0 };
	const char *command;

	need_plain_build();
	run_ok("cc -D_GNU_SOURCE -shared -fPIC -o failing_malloc.so "
	       "'" SOURCE_DIR "/tests/programs/failing_malloc.c' -ldl");
	for (unsigned specimen = 0; specimen < SPECIMEN_COUNT; specimen++) {
		specimen_write(specimen, 1);
		for (size_t i = 0; (command = specimen_command(specimen, i)); i++)
			try_new_places(command, &trials);
	}
	try_with_debug_information(&trials);
	print_message("%zu allocations failed\n", trials.places.count);
	assert_true(trials.refused > trials.places.count / 2);
	table_free(&trials.places);
	assert_int_equal(trials.unsound, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_failed_allocation_is_an_error) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
