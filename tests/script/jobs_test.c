/* Recorded samples and SPE records give the same text, messages and status on any number of
 * threads. The recordings are large enough for many batches, and for workers to check samples. */
#include "support/forge.h"
#include "support/spe.h"

enum { TEXT = 0x400000, SAMPLES = 6000, MOST_FRAMES = 20, MOST_BRANCHES = 16, SPE_RECORDS = 30000 };

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)

static const char *result_of(const char *feed, const char *arguments, unsigned jobs)
{
	return run_ok("status=0; %s hindtrace script %s --jobs %u >text 2>said || status=$?; "
		      "echo status $status; test -s text && cksum text said",
		      feed, arguments, jobs);
}

static void expect_the_same_from(const char *feed, const char *arguments, int status)
{
	static const unsigned jobs[] = { 2, 7 };
	const char *expected = result_of(feed, arguments, 1);

	assert_contains(expected, format("status %d\n", status));
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		if (strcmp(result_of(feed, arguments, jobs[i]), expected) != 0)
			fail_test("script %s differs on %u threads", arguments, jobs[i]);
}

static void expect_the_same(const char *path, const char *options, int status)
{
	expect_the_same_from("", format("-i %s %s", path, options), status);
}

/* --stitch-lbr changes nothing in these recordings, but has them printed without batches. */
static void expect_as_without_batches(const char *path, const char *options)
{
	run_ok("hindtrace script -i %s %s --jobs 3 >text && "
	       "hindtrace script -i %s %s --stitch-lbr | cmp - text",
	       path, options, path, options);
}

static uint64_t random_address(uint64_t *seed)
{
	return TEXT + 16 * random_below(seed, 200);
}

static void write_random_sample(struct story *story, uint64_t *seed, uint64_t source)
{
	uint64_t chain[MOST_FRAMES] = { CONTEXT_KERNEL, KERNEL_TEXT + 8, CONTEXT_USER };
	struct perf_branch branches[MOST_BRANCHES];

	for (size_t i = 3; i < MOST_FRAMES; i++)
		chain[i] = random_address(seed);
	for (size_t i = 0; i < MOST_BRANCHES; i++)
		branches[i] = (struct perf_branch){ .from = random_address(seed),
						    .to = TEXT + random_below(seed, 2),
						    .predicted = random_below(seed, 2),
						    .cycles = random_below(seed, 120),
						    .type = random_below(seed, 8) };
	story_sample(story,
		     (struct perf_sample){ .ip = random_address(seed),
					   .period = 1,
					   .callchain = chain,
					   .callchain_count = random_below(seed, MOST_FRAMES),
					   .branches = branches,
					   .branch_count = random_below(seed, MOST_BRANCHES),
					   .data_src = source });
}

/* Three processes, which now and then change their names and what they have mapped. */
static const char *write_samples(uint64_t seed, uint64_t jitter)
{
	struct perf_event event = story_event();
	struct story story;

	event.attr.sample_type |= SAMPLE_CALLCHAIN | SAMPLE_BRANCH_STACK | SAMPLE_DATA_SRC;
	event.attr.branch_sample_type = BRANCH_SAMPLE_ANY;
	story_begin(&story, &event);
	for (uint64_t i = 0; i < SAMPLES; i++) {
		int32_t pid = 100 + (int32_t)random_below(&seed, 3);
		story_at(&story, 1000 * (i + 1) + random_below(&seed, jitter), pid % 2, pid, pid);
		if (i < 10 || !random_below(&seed, 500)) {
			story_comm(&story, format("name%d", (int)i));
			story_mmap(&story, TEXT, 0x800,
				   format("/opt/%0*d", (int)(i % 150), (int)i));
		}
		/* The one long data source widens its column for all that follow. */
		write_random_sample(&story, &seed, i == SAMPLES / 3 ? 0x7ff7ffe2 : 0x142);
	}
	return story_end(&story);
}

static const char *const sample_options[] = {
	"",
	"-F ip,brstacksym",
	"-F tid,ip,dso,brstack --hide-call-graph",
	"-F time,brstackoff --ns --show-mmap-events --show-task-events --show-round-events",
	"-F +data_src",
	"-F +brstack,+dso --time 0.004,",
	"--tid 101 --cpu 1 --max-stack 3",
	"--json",
};

static void samples_print_alike(void **state)
{
	for (uint64_t jitter = 1; jitter <= 50000; jitter *= 50000) {
		const char *path = write_samples(jitter, jitter);
		for (size_t i = 0; i < COUNT_OF(sample_options); i++) {
			expect_the_same(path, sample_options[i], 0);
			expect_as_without_batches(path, sample_options[i]);
		}
		expect_the_same_from(format("cat %s |", path), "-i - -F +brstacksym", 0);
	}
}

/* Changes some bytes in the second and third quarter. */
static const char *write_damaged(const char *path, uint64_t seed, unsigned places)
{
	size_t size;
	char *bytes = (char *)read_file(path, &size);

	while (places--)
		memset(bytes + size / 4 + random_below(&seed, size / 2), 0xf0, 60);
	write_file(scratch("damaged.data"), bytes, size);
	return "damaged.data";
}

static void damaged_samples_print_alike(void **state)
{
	const char *path = write_samples(2, 1);

	for (uint64_t seed = 1; seed <= rounds_or(3); seed++)
		expect_the_same(write_damaged(path, seed, 30), "-F +brstack", 3);
	run_ok("head -c 1200001 %s >cut.data", path);
	expect_the_same("cut.data", "", 3);
}

static void compressed_samples_print_alike(void **state)
{
	for (int pipe = 0; pipe < 2; pipe++) {
		AUTO_FORGE struct forge records = { 0 }, packed = { 0 };
		uint64_t time = 1;

		for (; time < 20000; time++)
			forge_sample(&records, time, time);
		for (; time < 30000; time++)
			forge_sample(&packed, time, time);
		forge_compressed(&records, &packed, RECORD_COMPRESSED, 4000);
		for (; time < 50000; time++)
			forge_sample(&records, time, time);

		const char *path =
			forge_file("packed", &records, (struct forge_form){ .pipe = pipe });
		expect_the_same_from(format("cat %s |", path), "-i -", 0);
		run_ok("seq 49999 | xargs printf '%%x\\n' >expected; "
		       "hindtrace script -i %s -F ip --jobs 4 | tr -d ' ' | cmp - expected",
		       path);
	}
}

/* Each frame comes twice, so that it is kept, and there are more than the cache has room for. */
static void frames_outlast_a_full_cache(void **state)
{
	enum { FRAMES = 100, CHAINS = 6000 };
	struct perf_event event = story_event();
	struct story story;
	AUTO_TEXT struct text expected = { 0 };

	event.attr.sample_type |= SAMPLE_CALLCHAIN;
	story_begin(&story, &event);
	for (uint64_t i = 0; i < 2 * (uint64_t)CHAINS; i++) {
		uint64_t chain[FRAMES];
		text_char(&expected, '\n');
		for (size_t at = 0; at < FRAMES; at++) {
			chain[at] = 1 + i / 2 * FRAMES + at;
			text_printf(&expected, "\t%16llx\n", (unsigned long long)chain[at]);
		}
		text_char(&expected, '\n');
		story_at(&story, i + 1, 0, 100, 100);
		story_sample(&story, (struct perf_sample){ .ip = 1,
							   .callchain = chain,
							   .callchain_count = FRAMES });
	}
	write_file(scratch("expected"), expected.bytes, expected.size);
	const char *path = story_end(&story);
	run_ok("hindtrace script -i %s -F ip --jobs 4 | cmp - expected", path);
	run_ok("hindtrace script -i %s -F ip --stitch-lbr | cmp - expected", path);
}

static void spe_records_print_alike(void **state)
{
	static const char *const options[] = {
		"",
		"--ns --show-switch-events --show-mmap-events --show-task-events",
		"-F +addr,+weight,+spe",
		"-F +data_src",
		"--itrace=i7ie -F tid,ip",
		"--comms renamed --cpu 1,3",
		"--time 0.001,",
	};
	const char *path = spe_random_recording(1, NEOVERSE_N1, SPE_RECORDS);

	for (size_t i = 0; i < COUNT_OF(options); i++)
		expect_the_same(path, options[i], 0);
	expect_the_same_from(format("cat %s |", path), "-i -", 0);
}

static void damaged_spe_records_print_alike(void **state)
{
	const char *path = spe_random_recording(2, NEOVERSE_N1, SPE_RECORDS);

	for (uint64_t seed = 1; seed <= rounds_or(2); seed++) {
		const char *damaged = write_damaged(path, seed, 30);
		struct outcome outcome = run("hindtrace script -i %s --itrace=e", damaged);
		assert_contains(outcome.out, "Bad packet");
		expect_the_same(damaged, "", outcome.status);
		expect_the_same(damaged, "-F +spe", outcome.status);
	}
}

static void a_failed_write_ends_all_threads(void **state)
{
	assert_contains(
		run_expecting(1, "hindtrace script -i %s --jobs 7 >/dev/full", write_samples(3, 1))
			.err,
		"No space left");
	assert_contains(run_expecting(1, "hindtrace script -i %s --jobs 7 >/dev/full",
				      spe_random_recording(3, NEOVERSE_N1, SPE_RECORDS))
				.err,
			"No space left");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_print_alike),
		cmocka_unit_test(damaged_samples_print_alike),
		cmocka_unit_test(compressed_samples_print_alike),
		cmocka_unit_test(frames_outlast_a_full_cache),
		cmocka_unit_test(spe_records_print_alike),
		cmocka_unit_test(damaged_spe_records_print_alike),
		cmocka_unit_test(a_failed_write_ends_all_threads),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
