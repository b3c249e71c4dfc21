/* record -z. */
#include "support/beside_perf.h"
#include "support/emulation.h"
#include "support/live_kernel.h"
#include "support/story.h"
#include "support/translation.h"

/* Samples of all sizes, some of which do not shrink, with rounds and traces between them. */
static const char *write_story(unsigned level)
{
	static uint64_t noise[8000];
	struct perf_event event = story_event();
	struct story story;
	uint64_t seed = 1;

	for (size_t i = 0; i < COUNT_OF(noise); i++)
		noise[i] = random_next(&seed) >> 1;
	event.attr.sample_type |= SAMPLE_CALLCHAIN;
	story_begin(&story, &event);
	perf_writer_compress(story.writer, level);
	for (uint64_t time = 1; time < 3000; time++) {
		story_at(&story, time, 0, 1, 1);
		size_t count = time % 500 ? random_below(&seed, 20) : COUNT_OF(noise);
		story_sample(&story, (struct perf_sample){ .ip = time,
							   .callchain = noise,
							   .callchain_count = count });
		if (time % 700 == 0)
			perf_write_finished_round(story.writer);
		if (time % 900 == 0)
			perf_write_auxtrace(story.writer,
					    &(struct perf_auxtrace){
						    .size = time == 900 ? 13 : sizeof(noise) - 3 },
					    noise);
	}
	return story_end(&story);
}

static void compression_changes_no_record(void **state)
{
	const char *listing =
		"grep -v COMPRESSED | sed -E 's/^0x[0-9a-f]+ //; s/ compressed//' | cksum";
	const char *plain =
		run_ok("cp %s plain && hindtrace dump -i plain | %s", write_story(0), listing);
	const char *path = write_story(3);

	assert_string_equal(run_ok("hindtrace dump -i %s | %s", path, listing), plain);
	run_ok("test $((2 * $(stat -c %%s %s))) -lt $(stat -c %%s plain)", path);
	assert_contains(run_ok("hindtrace script --header-only -i %s", path),
			"# compressed : Zstd, level = 3, ratio = ");
}

static void expect_compressed_and_read_by_perf(const char *script_options)
{
	assert_contains(run_ok("hindtrace dump | grep PERF_RECORD_MMAP"), " compressed ");
	expect_script_as_perf(script_options);
}

static void perf_reads_compressed_traces(void **state)
{
	need_emulation();
	assert_contains(run_expecting(0, RECORD " -z -- true").err,
			"-z compresses all but the trace");
	expect_compressed_and_read_by_perf("--itrace=b -F comm,tid,ip,dso --show-task-events");
	need_translation();
	run_ok("hindtrace record --translate -z9 -- true");
	expect_compressed_and_read_by_perf("--itrace=b -F comm,tid,ip,dso --show-task-events");
}

static void perf_reads_compressed_samples(void **state)
{
	const char *record = "hindtrace record -z -e page-faults -c 1 -g";

	need_live_kernel("-e page-faults -c 1 -g");
	run_ok("%s -- ls /", record);
	expect_compressed_and_read_by_perf("-G -F comm,tid,time,ip");
	run_ok("%s -o - -- true >piped && hindtrace script -i piped -F time >ours && "
	       "cat piped | perf script -G -F time -i - >theirs && test -s theirs",
	       record);
	expect_ours_is_theirs("a pipe");
	assert_contains(run_expecting(2, "hindtrace record -z23 true").err, "from 1 to 22");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(compression_changes_no_record),
		cmocka_unit_test(perf_reads_compressed_traces),
		cmocka_unit_test(perf_reads_compressed_samples),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
