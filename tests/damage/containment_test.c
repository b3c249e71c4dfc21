/* Damage costs only the chunk or the file that it is in, and input past a limit is refused. */
#include "image/demangle.h"
#include "image/unwind.h"
#include "support/forge.h"
#include "support/images.h"
#include "support/specimens.h"

#define BRANCHES "hindtrace script --itrace=b --ns -F hw:tid,time,ip,addr,dso"
#define DURATION "hindtrace info | grep duration"

enum { CHUNK_SIZE = 64 << 10, TSC_HEADER = 0x19, LARGE_RECORD = 65528 };

/* Some four chunks, in which two threads take turns. */
static void write_long_trace(bool cyc, size_t *trace_start, size_t *trace_size)
{
	AUTO_MACHINE struct machine machine;
	const struct walker *first =
		machine_begin_walk(&machine, (struct machine_options){ .cyc = cyc }, 1);
	const struct text *trace = &machine.cpus[0].encoder.out;

	machine_fork(&machine, first, true);
	for (unsigned slice = 0; trace->size < 4 * CHUNK_SIZE; slice++)
		machine_run(&machine, 0, &machine.walkers[slice % 2], 5000);
	machine_save_and_end(&machine);

	size_t size;
	const char *file = read_file(scratch("perf.data"), &size);
	*trace_start = (const char *)memmem(file, size, trace->bytes, trace->size) - file;
	*trace_size = trace->size;
}

/* The top byte of the TSC after the first PSB from @from on. */
static size_t find_tsc(const char *file, size_t from, size_t end)
{
	const char *psb = memmem(file + from, end - from, "\2\202\2\202\2\202\2\202", 8);
	return (const char *)memchr(psb, TSC_HEADER, 32) + 7 - file;
}

static void a_wild_time_costs_only_its_chunk(void **state)
{
	static const size_t places[] = { 0, CHUNK_SIZE / 2, CHUNK_SIZE };

	for (int cyc = 0; cyc < 2; cyc++) {
		size_t start, trace_size, size;
		write_long_trace(cyc, &start, &trace_size);
		char *file = (char *)read_file(scratch("perf.data"), &size);
		/* The last third is well past the second chunk. */
		run_ok(BRANCHES " >all; tail -n $(($(wc -l <all) / 3)) all >expected");
		const char *duration = run_ok(DURATION);

		for (size_t i = 0; i < 2 * COUNT_OF(places); i++) {
			/* It leaps by years, or by a second. */
			size_t at = find_tsc(file, start + places[i / 2], start + trace_size) -
				    i % 2 * 3;
			file[at] ^= 0x40;
			write_file(scratch("perf.data"), file, size);
			file[at] ^= 0x40;
			if (run(BRANCHES " | tail -n $(wc -l <expected) | cmp - expected").status)
				fail_test("case %zu spread, with cyc=%d", i, cyc);
			/* The first chunk has none before it to take its start from. */
			if (!places[i / 2])
				continue;
			assert_string_equal(run_ok(DURATION), duration);
			assert_null(strstr(run_expecting(0, "hindtrace report").err, "went back"));
		}
	}
}

static void a_bad_binary_is_named_and_skipped(void **state)
{
	static const char *const makers[] = {
		"mkfifo program",
		"mkdir program",
		"ln -s /dev/zero program",
		"ln -s program program",
		": >program",
		"head -c 40 sound >program",
		"echo '#!/bin/sh' >program",
	};
	specimen_write(SPECIMEN_PT, 1);
	run_ok("mv program sound");
	for (size_t i = 0; i < COUNT_OF(makers); i++) {
		run_ok("%s", makers[i]);
		for (size_t j = 0; j < 2; j++) {
			struct outcome outcome = run("timeout 60 hindtrace %s " SPECIMEN_FILES,
						     j ? "report" : "script --itrace=be");
			assert_int_equal(outcome.status, 0);
			assert_contains(outcome.err, "/program");
		}
		run_ok("rm -r program");
	}
}

static void an_unwind_entry_that_wraps_around_is_ignored(void **state)
{
	struct unwind_entry entry;
	size_t size;

	write_text("one.c", "int one(void) { return 1; }\n");
	run_ok("cc -O2 -shared -nostdlib one.c -o one.so");
	struct image *image = scratch_image("one.so");
	uint64_t start = symbol_named(image, "one")->start;
	assert_true(unwind_entry_at(image, start, &entry));

	/* The entry follows one CIE. Its size follows its length, its CIE and its start. */
	need_program("readelf");
	const char *place =
		run_ok("readelf -SW one.so | sed -n 's/.* .eh_frame  *[^ ]*  *[^ ]* //p'");
	char *file = (char *)read_file(scratch("one.so"), &size);
	char *frames = file + strtoull(place, NULL, 16);
	char *size_field = frames + 4 + load_u32(frames) + 12;
	assert_int_equal(load_u32(size_field), entry.end - entry.start);
	memset(size_field, 0xff, 4);
	write_file(scratch("wraps.so"), file, size);
	assert_false(unwind_entry_at(scratch_image("wraps.so"), start, &entry));
}

/* Appends @count compressed records of @size bytes that are all alike. */
static void put_alike(struct forge *packed, uint32_t type, size_t count, uint16_t size)
{
	AUTO_FORGE struct forge plain = { 0 };

	while (count--) {
		forge_begin(&plain, type, 0);
		text_repeat(&plain.text, 0, size - RECORD_HEADER_SIZE);
		forge_end(&plain);
	}
	forge_compressed(packed, &plain, RECORD_COMPRESSED, 60000);
}

/* Those come between two samples, after @filling bytes that add to the limits. */
static void write_alike(size_t filling, uint32_t type, size_t count, uint16_t size)
{
	AUTO_FORGE struct forge packed = { 0 };

	forge_sample(&packed, 0x1000, 1);
	while (packed.text.size < filling)
		forge_record(&packed, RECORD_FINISHED_ROUND, 0, "");
	put_alike(&packed, type, count, size);
	forge_sample(&packed, 0x2000, 2);
	forge_file("perf.data", &packed, (struct forge_form){ 0 });
}

static void expect_too_much_growth(const char *name)
{
	struct outcome outcome = run("hindtrace script -F ip -i %s", name);

	assert_int_equal(outcome.status, 3);
	assert_contains(outcome.err, "more than the limit");
	assert_contains(outcome.out, "1000\n");
	assert_contains(outcome.out, "2000\n");
}

static void compressed_records_cannot_grow_without_limit(void **state)
{
	write_alike(0, RECORD_FINISHED_ROUND, 2 << 20, RECORD_HEADER_SIZE);
	expect_too_much_growth("perf.data");
	write_alike(0, RECORD_SAMPLE, 2500, LARGE_RECORD);
	expect_too_much_growth("perf.data");
}

static void what_is_kept_in_memory_may_grow_less_than_samples(void **state)
{
	write_alike(0, RECORD_SAMPLE, 700, LARGE_RECORD);
	run_ok("hindtrace info");
	write_alike(0, RECORD_EVENT_TYPE, 700, LARGE_RECORD);
	expect_too_much_growth("perf.data");
}

static void an_archive_does_not_multiply_the_growth(void **state)
{
	write_alike(1 << 20, RECORD_FINISHED_ROUND, 700, LARGE_RECORD);
	run_ok("hindtrace archive -o packed");
	expect_too_much_growth("packed");
}

static void the_files_of_a_directory_share_one_allowance(void **state)
{
	AUTO_FORGE struct forge ends = { 0 }, part = { 0 };

	forge_sample(&ends, 0x1000, 1);
	forge_sample(&ends, 0x2000, 2);
	put_alike(&part, RECORD_FINISHED_ROUND, 200, LARGE_RECORD);
	run_ok("mkdir threads");
	forge_file("threads/data", &ends, (struct forge_form){ .directory = true });
	write_file(scratch("threads/data.0"), part.text.bytes, part.text.size);
	run_ok("hindtrace info -i threads && cd threads && tee data.1 data.2 <data.0 >data.3");
	expect_too_much_growth("threads");
}

static void too_much_to_sort_is_told_with_its_place(void **state)
{
	AUTO_FORGE struct forge plain = { 0 }, packed = { 0 };

	need_plain_build();
	for (uint64_t time = 1000; time; time--) {
		forge_begin(&plain, RECORD_SAMPLE, 0);
		forge_put(&plain, "88448", U64(FORGE_CYCLES_ID), U64(0x1000), 100, 101, time);
		text_repeat(&plain.text, 0, 60000);
		forge_end(&plain);
	}
	forge_compressed(&packed, &plain, RECORD_COMPRESSED, 60000);
	forge_file("perf.data", &packed, (struct forge_form){ 0 });

	struct outcome outcome = run("ulimit -d 40000; hindtrace script -F ip --jobs 1");
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "more records to sort at once than fit in memory, at byte");
}

static void a_name_that_doubles_and_doubles_stays_mangled(void **state)
{
	static const char parts[] = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	AUTO_TEXT struct text name = { 0 }, result = { 0 };

	/* f<A<int, int>, A<A<int, int>, A<int, int>>, ...> */
	text_string(&name, "_Z1fI1AIiiE");
	for (size_t i = 0; parts[i]; i++) {
		text_printf(&name, "S0_IS%c_S%c_E", parts[i], parts[i]);
		result.size = 0;
		if (i == 3)
			assert_true(demangle(&result, format("%sEvv", text_terminated(&name))));
	}
	assert_false(demangle(&result, format("%sEvv", text_terminated(&name))));
	assert_int_equal(result.size, 0);
}

static void expect_result_or_cause(const char *command, const char *change, bool is_cut)
{
	struct outcome outcome = run("ulimit -v 2097152; timeout 60 hindtrace %s " SPECIMEN_FILES
				     " --jobs 64 >/dev/null",
				     command);
	bool has_place = strstr(outcome.err, " at byte ");

	if (outcome.status > 3 || (outcome.status && !*outcome.err) ||
	    strstr(outcome.err, "out of memory") || (outcome.status == 3 && !has_place) ||
	    (is_cut && !(outcome.status && has_place)))
		fail_test("%s, %s: status %d\n%s", command, change, outcome.status, outcome.err);
}

static void every_command_survives_cuts_and_huge_numbers(void **state)
{
	static const uint64_t huge[] = { UINT64_MAX, INT64_MAX, INT32_MAX, 1ULL << 40, 1 << 28 };
	uint64_t seed = 1, rounds = rounds_or(100);

	need_plain_build();
	for (unsigned specimen = 0; specimen < SPECIMEN_COUNT; specimen++) {
		size_t size;
		specimen_write(specimen, 1);
		char *file = (char *)read_file(scratch("perf.data"), &size);
		for (uint64_t round = 0; round < rounds; round++) {
			const char *command = specimen_command(
				specimen, round % specimen_command_count(specimen));
			size_t at = 1 + random_below(&seed, size - 9);
			/* A pipe has no end mark, so a cut between two records cannot be seen. */
			write_file(scratch("perf.data"), file, at);
			expect_result_or_cause(command, format("cut at %zu", at),
					       specimen != SPECIMEN_PT_SNAPSHOTS);

			at -= at % 4;
			uint64_t usual = load_u64(file + at);
			memcpy(file + at, &huge[random_below(&seed, COUNT_OF(huge))],
			       sizeof(usual));
			write_file(scratch("perf.data"), file, size);
			memcpy(file + at, &usual, sizeof(usual));
			expect_result_or_cause(command, format("changed at %zu", at), false);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wild_time_costs_only_its_chunk),
		cmocka_unit_test(a_bad_binary_is_named_and_skipped),
		cmocka_unit_test(an_unwind_entry_that_wraps_around_is_ignored),
		cmocka_unit_test(compressed_records_cannot_grow_without_limit),
		cmocka_unit_test(what_is_kept_in_memory_may_grow_less_than_samples),
		cmocka_unit_test(an_archive_does_not_multiply_the_growth),
		cmocka_unit_test(the_files_of_a_directory_share_one_allowance),
		cmocka_unit_test(too_much_to_sort_is_told_with_its_place),
		cmocka_unit_test(a_name_that_doubles_and_doubles_stays_mangled),
		cmocka_unit_test(every_command_survives_cuts_and_huge_numbers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
