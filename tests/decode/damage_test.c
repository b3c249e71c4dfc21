/* Recordings that are cut short or changed, and readers that go away. */
#include "support/machine.h"

static void record_two_threads(struct machine *machine, struct machine_options options)
{
	options.cpus = 2;
	options.psb_period = 512;
	struct walker *first = machine_begin_walk(machine, options, 100);
	machine_fork(machine, first, true);
	for (unsigned slice = 0; slice < 12; slice++) {
		const struct machine_cpu *cpu = &machine->cpus[slice % 2];
		machine_run(machine, slice % 2, &machine->walkers[slice / 3 % 2], 1000);
		machine_save(machine, slice % 2, options.snapshots ? cpu->saved / 2 : cpu->saved,
			     cpu->encoder.out.size);
	}
	machine_end(machine);
}

static void a_file_cut_short_gives_what_it_has(void **state)
{
	AUTO_MACHINE struct machine machine;
	struct walker *walker = machine_begin_walk(&machine, (struct machine_options){ 0 }, 30000);
	machine_save_and_end(&machine);
	size_t size, given = 0;
	const char *bytes = read_file(scratch("perf.data"), &size);

	for (size_t kept = 3001; kept < size; kept += 3001) {
		write_file(scratch("perf.data"), bytes, kept);
		struct outcome info = run("hindtrace info");
		assert_int_equal(info.status, 3);
		assert_contains(info.out, "instructions");
		assert_contains(info.err, "perf.data");
		assert_int_equal(run("hindtrace script --itrace=e").status, 3);

		const char *path = script_path_expecting(3, "");
		assert_true(strlen(path) > given);
		given = strlen(path);
		assert_memory_equal(path, walker->path.bytes, given);
	}
	assert_true(given > walker->path.size * 3 / 4);
}

static void a_killed_writers_file_is_read_as_far_as_it_goes(void **state)
{
	enum { DATA_SIZE_FIELD = 48, FEATURES_FIELD = 72, HEADER_SIZE = 104 };
	AUTO_MACHINE struct machine machine;
	struct walker *walker = machine_begin_walk(&machine, (struct machine_options){ 0 }, 10000);
	machine_save_and_end(&machine);

	/* perf fills in the size and writes the features last. */
	char *bytes = (char *)read_file(scratch("perf.data"), NULL);
	size_t data_end = load_u64(bytes + DATA_SIZE_FIELD - 8) + load_u64(bytes + DATA_SIZE_FIELD);
	memset(bytes + DATA_SIZE_FIELD, 0, 8);
	for (int has_bits = 1; has_bits >= 0; has_bits--) {
		if (!has_bits)
			memset(bytes + FEATURES_FIELD, 0, HEADER_SIZE - FEATURES_FIELD);
		write_file(scratch("perf.data"), bytes, data_end);
		assert_same_lines(script_path_expecting(3, ""), text_terminated(&walker->path));
		assert_int_equal(run("hindtrace info").status, 3);
	}
}

static struct outcome run_summed(const char *command, unsigned jobs)
{
	return run("timeout 60 hindtrace %s -j %u >text; status=$?; cksum text; exit $status",
		   command, jobs);
}

static void expect_survival(const char *command, uint64_t round)
{
	struct outcome one = run_summed(command, 1), many = run_summed(command, 3);

	if (one.status > 3 || (one.status && !*one.err))
		fail_test("round %d: status %d from %s\n%s", (int)round, one.status, command,
			  one.err);
	assert_int_equal(many.status, one.status);
	if (strcmp(many.out, one.out) != 0)
		fail_test("round %d: the output of %s depends on -j", (int)round, command);
}

static void changed_bytes_cause_no_crash_or_hang(void **state)
{
	for (uint64_t round = 0; round < 60; round++) {
		uint64_t seed = round;
		AUTO_MACHINE struct machine machine;
		record_two_threads(&machine, (struct machine_options){ .seed = round,
								       .switches = round % 3,
								       .cyc = round & 1,
								       .snapshots = round & 2,
								       .pipe = round % 5 == 0 });
		size_t size;
		char *bytes = (char *)read_file(scratch("perf.data"), &size);
		/* What describes the trace is near the start. */
		size_t reach = round & 4 ? size : 1200;
		for (uint64_t left = 1 + random_below(&seed, reach / 100); left; left--)
			bytes[random_below(&seed, reach)] = (char)random_next(&seed);
		write_file(scratch("perf.data"), bytes, size);

		expect_survival("info --json", round);
		expect_survival("script --itrace=i1ibe --ns", round);
	}
}

static void a_bad_packet_is_a_gap_and_the_rest_is_decoded(void **state)
{
	AUTO_MACHINE struct machine machine;
	struct walker *walker = machine_begin_walk(&machine, (struct machine_options){ 0 }, 20000);
	memset(machine.cpus[0].encoder.out.bytes + 1000, 0x05, 20);
	machine_save_and_end(&machine);

	struct outcome script = run("hindtrace script --itrace=e");
	assert_int_equal(script.status, 0);
	assert_contains(script.out, "code 3: Bad packet\n");
	assert_contains(script.err, "bad packet: ");

	const char *path = script_path(""), *whole = text_terminated(&walker->path);
	size_t tail = walker->path.size * 3 / 4;
	assert_true(strlen(path) > tail);
	assert_same_lines(path + strlen(path) - tail, whole + walker->path.size - tail);
}

static void a_closed_pipe_ends_the_run_quietly(void **state)
{
	AUTO_MACHINE struct machine machine;
	machine_begin_walk(&machine, (struct machine_options){ 0 }, 200000);
	machine_save_and_end(&machine);

	struct outcome outcome = run(
		"(hindtrace script --itrace=b -j 4; echo $? >status) | command head -1 >first; cat status");
	assert_string_equal(outcome.out, "0\n");
	assert_string_equal(outcome.err, "");
	assert_contains(read_file(scratch("first"), NULL), "walker");

	outcome = run("hindtrace script --itrace=b -j 4 >/dev/full");
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "No space left");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_cut_short_gives_what_it_has),
		cmocka_unit_test(a_killed_writers_file_is_read_as_far_as_it_goes),
		cmocka_unit_test(changed_bytes_cause_no_crash_or_hang),
		cmocka_unit_test(a_bad_packet_is_a_gap_and_the_rest_is_decoded),
		cmocka_unit_test(a_closed_pipe_ends_the_run_quietly),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
