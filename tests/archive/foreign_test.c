/* Recordings that were compressed whole or put in a tar file, and the files of perf archive. */
#include "hindtrace.h"
#include "support/emulation.h"
#include "support/spe.h"
#include "support/story.h"

static const char *const compressors[] = { "gzip", "xz", "zstd", "bzip2" };

/* Leaves `plain`, and what script prints of it in `expected`. */
static void write_plain(void)
{
	for (size_t i = 0; i < COUNT_OF(compressors); i++)
		need_program(compressors[i]);
	run_ok("test -e plain || { cp %s plain && hindtrace script -i plain >expected; }",
	       spe_random_recording(1, NEOVERSE_N1, 6000));
}

static void compressed_recordings_are_read(void **state)
{
	write_plain();
	for (size_t i = 0; i < COUNT_OF(compressors); i++) {
		run_ok("%s -1 <plain >packed && hindtrace script -i packed | cmp - expected",
		       compressors[i]);
		run_ok("cat packed | hindtrace script -i - | cmp - expected");
		run_ok("{ head -c 1000 plain | %s; tail -c +1001 plain | %s -1; } | hindtrace script -i - | cmp - expected",
		       compressors[i], compressors[i]);
	}
	run_ok("tar -cf - expected plain | hindtrace script -i - | cmp - expected");

	struct hind_recording *recording;
	struct hind_error err;
	assert_ok(hind_open(scratch("packed"), NULL, &err, &recording), &err);
	hind_close(recording);
}

static void a_folder_may_hold_any_of_them(void **state)
{
	write_plain();
	run_ok("mkdir fleet && cp plain fleet/a && bzip2 -1 <plain >fleet/b && "
	       "tar -cf fleet/c.tar plain && tar -cjf fleet/d.tar.bz2 plain && "
	       "bzip2 </dev/null >fleet/a.tar.bz2");
	struct outcome outcome = run_expecting(0, "hindtrace report -i fleet");
	assert_same_lines(outcome.out,
			  run_ok("hindtrace report -i plain -i plain -i plain -i plain"));
	assert_null(strstr(outcome.err, "a.tar.bz2"));
}

/* As the copied stacks of a loop do. */
static void a_recording_may_shrink_more_than_an_archive(void **state)
{
	static const uint8_t stack[16 << 10];
	struct perf_event event = story_event();
	struct story story;

	need_program("zstd");
	event.attr.sample_type |= SAMPLE_STACK_USER;
	story_begin(&story, &event);
	for (uint64_t time = 1; time <= 5000; time++) {
		story_at(&story, time, 0, 100, 100);
		story_sample(&story, (struct perf_sample){ .ip = time * time * 7919,
							   .stack = stack,
							   .stack_size = sizeof(stack),
							   .stack_used = sizeof(stack) });
	}
	run_ok("zstd -1 --rm %s -o stacks.zst", story_end(&story));
	run_ok("test $(stat -c %%s stacks.zst) -lt %zu", (5000 * sizeof(stack) - (64 << 20)) / 200);
	assert_string_equal(run_ok("hindtrace script -i stacks.zst -F tid | wc -l"), "5000\n");
}

static void no_damage_goes_unnoticed(void **state)
{
	uint64_t seed = 3;

	write_plain();
	for (size_t i = 0; i < COUNT_OF(compressors); i++) {
		size_t size;
		run_ok("%s -1 <plain >packed", compressors[i]);
		char *bytes = (char *)read_file(scratch("packed"), &size);
		for (int round = 0; round < 6; round++) {
			size_t at = 16 + random_below(&seed, size - 16);
			bytes[at] ^= 0x10;
			write_file(scratch("hurt"), bytes, round % 3 ? size : at);
			bytes[at] ^= 0x10;

			struct outcome outcome = run("hindtrace script -i hurt >actual");
			if (outcome.status)
				assert_contains(outcome.err, "hurt ");
			else
				run_ok("cmp actual expected");
			assert_true(outcome.status == 1 || outcome.status == 3 ||
				    (!outcome.status && round % 3));
		}
	}
}

static void what_is_no_single_recording_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "gzip <expected", "holds neither a recording" },
		{ "gzip </dev/null", "holds neither a recording" },
		{ "gzip <plain | zstd", "compressed twice" },
		{ "cp plain plain.old && tar -cf - plain plain.old",
		  "several recordings, such as plain and plain.old" },
		{ "{ head -c 8 plain; head -c 90M /dev/zero; } | zstd -1", "4096 times its size" },
	};

	write_plain();
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_contains(
			run_expecting(1, "{ %s; } >odd && hindtrace info -i odd", cases[i][0]).err,
			cases[i][1]);
}

#define SCRIPT "hindtrace script --itrace=b -F ip,sym,srcline "

static void the_files_of_perf_archive_are_used(void **state)
{
	need_emulation();
	need_perf();
	need_program("bzip2");
	run_ok("cc -g -O0 -o app '%s' && " RECORD " -q -- ./app",
	       SOURCE_DIR "/tests/programs/profiled.c");
	const char *expected = run_ok(SCRIPT "--dsos app");
	assert_contains(expected, "profiled.c:");

	/* The second is what perf archive --all does since perf 6.8. */
	run_ok("perf archive && cp perf.data.tar.bz2 perf.symbols.tar.bz2 && "
	       "tar -cjf all.tar.bz2 perf.data perf.symbols.tar.bz2 && rm -r app .debug");
	assert_null(strstr(run(SCRIPT "--dsos app").out, "profiled.c:"));
	assert_same_lines(run_ok(SCRIPT "--dsos app -i perf.data.tar.bz2"), expected);
	assert_same_lines(run_ok(SCRIPT "--dsos app --buildid-dir <(cat perf.symbols.tar.bz2)"),
			  expected);
	assert_same_lines(run_ok("cat all.tar.bz2 | " SCRIPT "--dsos app -i -"), expected);
	assert_same_lines(
		run_ok("hindtrace archive -i all.tar.bz2 -o - | " SCRIPT "--dsos app -i -"),
		expected);
	assert_contains(
		run_ok("hindtrace report --sort srcline -i all.tar.bz2 -i perf.data.tar.bz2"),
		"profiled.c:");
	run_ok("test ! -e .debug");

	assert_contains(run_expecting(1, SCRIPT "-i perf.symbols.tar.bz2").err,
			"and this with --buildid-dir");
	assert_contains(
		run_expecting(2, "hindtrace inject --itrace -i perf.data.tar.bz2 -o perf.data").err,
		"is the input");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(compressed_recordings_are_read),
		cmocka_unit_test(a_folder_may_hold_any_of_them),
		cmocka_unit_test(a_recording_may_shrink_more_than_an_archive),
		cmocka_unit_test(no_damage_goes_unnoticed),
		cmocka_unit_test(what_is_no_single_recording_is_refused),
		cmocka_unit_test(the_files_of_perf_archive_are_used),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
