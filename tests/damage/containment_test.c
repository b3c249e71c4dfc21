/* Damage costs only the chunk or the file that it is in, and input past a limit is refused. */
#include "image/demangle.h"
#include "image/unwind.h"
#include "support/forge.h"
#include "support/images.h"
#include "support/specimens.h"

#define BRANCHES "hindtrace script --itrace=b --ns -F hw:tid,time,ip,addr,dso"
#define DURATION "hindtrace info | grep duration"

enum { CHUNK_SIZE = 64 << 10, TSC_HEADER = 0x19 };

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
			assert_null(strstr(run("hindtrace report").err, "went back"));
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

/* A sample, then @count compressed records of @size bytes that are all alike, then a sample. */
static void expect_too_much_growth(size_t count, uint16_t size)
{
	AUTO_FORGE struct forge plain = { 0 }, packed = { 0 };

	while (count--) {
		forge_begin(&plain, RECORD_FINISHED_ROUND, 0);
		text_repeat(&plain.text, 0, size - RECORD_HEADER_SIZE);
		forge_end(&plain);
	}
	forge_sample(&packed, 0x1000, 1);
	forge_compressed(&packed, &plain, RECORD_COMPRESSED, 60000);
	forge_sample(&packed, 0x2000, 2);
	forge_file("perf.data", &packed, (struct forge_form){ 0 });

	struct outcome outcome = run("hindtrace script -F ip");
	assert_int_equal(outcome.status, 3);
	assert_contains(outcome.err, "more than the limit");
	assert_contains(outcome.out, "1000\n");
	assert_contains(outcome.out, "2000\n");
}

static void compressed_records_cannot_grow_without_limit(void **state)
{
	expect_too_much_growth(2 << 20, RECORD_HEADER_SIZE);
	expect_too_much_growth(2500, 65528);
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
	bool has_place = strstr(outcome.err, "byte") || strstr(outcome.err, "offset");

	if (outcome.status > 3 || (outcome.status && !*outcome.err) ||
	    strstr(outcome.err, "out of memory") || (outcome.status == 3 && !has_place) ||
	    (is_cut && !outcome.status))
		fail_test("%s, %s: status %d\n%s", command, change, outcome.status, outcome.err);
}

static void every_command_survives_cuts_and_huge_numbers(void **state)
{
	static const uint64_t huge[] = { UINT64_MAX, INT64_MAX, INT32_MAX, 1ULL << 40, 1 << 28 };
	uint64_t seed = 1, rounds = rounds_or(100);

	need_plain_allocator();
	for (unsigned specimen = 0; specimen < SPECIMEN_COUNT; specimen++) {
		size_t size;
		specimen_write(specimen, 1);
		char *file = (char *)read_file(scratch("perf.data"), &size);
		for (uint64_t round = 0; round < rounds; round++) {
			const char *command = specimen_command(
				specimen, round % specimen_command_count(specimen));
			size_t at = random_below(&seed, size - 8);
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
		cmocka_unit_test(a_name_that_doubles_and_doubles_stays_mangled),
		cmocka_unit_test(every_command_survives_cuts_and_huge_numbers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
