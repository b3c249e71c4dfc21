/* Files that perf itself wrote: public ones from many machines, and fresh ones. */
#include "support/forge.h"

#include <inttypes.h>
#include <stdio.h>

/* Each sample's time, a line each. Checks on the way that it encodes to the bytes it came from. */
static const char *sample_times(const char *path, uint64_t *count)
{
	static uint64_t encoded[RECORD_MAX_SIZE / 8 + 1];
	struct perf_file *file = open_perf_file(path);
	if (perf_file_damage(file))
		fail_test("%s", perf_file_damage(file)->message);
	struct perf_cursor *cursor = NULL;
	assert_int_equal(perf_cursor_open(file, PERF_TIME_ORDER, NULL, &cursor), 0);

	AUTO_TEXT struct text times = { 0 };
	*count = 0;
	for (const struct perf_record *record; perf_cursor_next(cursor, NULL, &record) > 0;) {
		if (record->type != RECORD_SAMPLE)
			continue;
		struct perf_sample sample;
		perf_record_sample(record, &sample);
		assert_int_equal(perf_sample_encode(&sample, encoded, sizeof(encoded)),
				 record->size);
		assert_memory_equal(encoded, record->bytes, record->size);
		text_printf(&times, "%" PRId32 " %" PRIu64 ".%09" PRIu64 ":\n", sample.tid,
			    sample.time / 1000000000, sample.time % 1000000000);
		++*count;
	}
	assert_int_equal(perf_file_record_count(file, RECORD_SAMPLE), *count);
	perf_cursor_close(cursor);
	perf_file_close(file);
	return format("%s", text_terminated(&times));
}

static void expect_sample_count(const char *path, uint64_t expected)
{
	uint64_t count;
	const char *times = sample_times(path, &count);
	if (count != expected)
		fail_test("%s gives %" PRIu64 " samples, not %" PRIu64, path, count, expected);
	run_ok("rm -f fifo; mkfifo fifo; cat '%s' >fifo &", path);
	assert_same_lines(sample_times(scratch("fifo"), &count), times);
}

static void public_recordings_give_their_sample_counts(void **state)
{
	(void)state;
	const char *list = run_ok("grep -E '^(container|lbr)/' '%s' | cut -f 1,2",
				  shared_file("recordings/SOURCES.tsv"));
	char name[256], count[32];
	int files = 0;
	for (int length; sscanf(list, "%255s %31s%n", name, count, &length) == 2; list += length) {
		const char *path = shared_file(format("recordings/%s", name));
		struct perf_file *file;
		if (*count == '-')
			assert_int_equal(perf_file_open(path, NULL, &file), HIND_ERR_UNSUPPORTED);
		else
			expect_sample_count(path, strtoull(count, NULL, 10));
		files++;
	}
	assert_in_range(files, 29, 1000);
}

/* Sorts only within each run of lines that have one time. */
static const char *with_ties_sorted(const char *lines)
{
	write_text("lines", lines);
	return run_ok("awk '{ run += ($2 \"\" != last); last = $2; print run, $0 }' lines | "
		      "sort -k1,1n -k2,2n");
}

static void expect_order_of_perf(const char *path)
{
	uint64_t count;
	const char *ours = sample_times(path, &count);
	const char *theirs =
		run_ok("perf script -f -i '%s' --ns -F tid,time | awk '{ print $1, $2 }'", path);

	/* Between a directory's files, perf breaks a tie by the order in which they are listed. */
	if (run("test -d '%s'", path).status)
		assert_same_lines(ours, theirs);
	else
		assert_same_lines(with_ties_sorted(ours), with_ties_sorted(theirs));
	assert_int_not_equal(count, 0);
}

static void public_recordings_come_in_the_order_of_perf(void **state)
{
	(void)state;
	need_program("perf");
	expect_order_of_perf(shared_file("recordings/container/armv7-32bit-perf3.4.data"));
	expect_order_of_perf(shared_file("recordings/container/lost-samples-perf4.4.data"));
	expect_order_of_perf(shared_file("recordings/lbr/skylake32-propeller-sample.data"));
}

static void fresh_recordings_come_in_the_order_of_perf(void **state)
{
	(void)state;
	need_program("perf");
	static const char *const ways[] = {
		"-m 4 -g -o plain",	"-m 4 -z -o zstd",	"-o - >pipe",
		"--threads -o threads", "--threads -z -o both",
	};
	const char *work =
		"sh -c 'for n in 1 2; do awk \"BEGIN { while (i < 500000) i++ }\" & done; wait'";
	for (size_t i = 0; i < COUNT_OF(ways); i++) {
		if (run("perf record -B -N -e cpu-clock:u -e task-clock:u %s -- %s", ways[i], work)
			    .status)
			skip_test("perf cannot record that way here");
		const char *name = strrchr(ways[i], ' ') + 1;
		expect_order_of_perf(scratch(name + (*name == '>')));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(public_recordings_give_their_sample_counts),
		cmocka_unit_test(public_recordings_come_in_the_order_of_perf),
		cmocka_unit_test(fresh_recordings_come_in_the_order_of_perf),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
