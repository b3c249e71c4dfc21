/* SPE through `script`, `dump` and `info`. */
#include "support/spe.h"

static void expect_perf_text(const char *path, const char *options)
{
	const char *expected =
		run_ok("mkdir -p empty && perf script -f -i %s --symfs empty %s", path, options);
	assert_true(strlen(expected) > 0);
	assert_same_lines(run_ok("hindtrace script -i %s %s", path, options), expected);
}

static void random_records_print_as_in_perf(void **state)
{
	static const char *const options[] = {
		"",
		"--ns --itrace=i1i --show-switch-events --show-mmap-events --show-task-events",
		"--itrace=i7ib -F +pid,+flags,+misc",
		"--itrace=i1ifmtbaM -F event,ip,addr,data_src,weight,phys_addr",
		"--itrace=f -F event",
		"--itrace=m -F comm",
		"--itrace=t -C 1,3 --time 0.000005,0.00002",
		"--itrace=aM --comms second",
	};
	need_perf();
	const char *path = spe_random_recording(1, NEOVERSE_N1, 1500);
	for (size_t i = 0; i < COUNT_OF(options); i++)
		expect_perf_text(path, options[i]);
	expect_perf_text(spe_random_recording(2, "0x00000000460f0010", 500), "-F ip,data_src");
}

static void packets_are_listed_as_in_perf(void **state)
{
	const char *packets = "| grep -E '^\\. (\\.\\.\\. ARM| [0-9a-f]{8}:)'";
	struct text trace = { 0 };
	uint64_t seed = 3;

	need_perf();
	for (int i = 0; i < 1000; i++)
		put_random_record(&trace, &seed, i);
	for (unsigned subclass = 0; subclass < 256; subclass++)
		put_packet(&trace, 0x48, subclass);
	append_hex(
		&trace,
		"4b 01  ff  64 01 02 03 04  65 09 00 00 00  b4 01 02 03 04 05 06 07 08  21 49  01  b0 01");
	const char *path = spe_recording_of(&trace);
	const char *expected = run_ok("perf report -f -D -i %s %s", path, packets);
	assert_contains(expected, "Bad packet!");
	assert_same_lines(run_ok("hindtrace dump -i %s %s", path, packets), expected);
}

static void generated_recordings_print_as_in_perf(void **state)
{
	need_perf();
	run_spegen("v1", "--extended --cpus 3");
	run_spegen("v2", "--extended --cpus 3 --v2");
	expect_perf_text("v1.data", "");
	expect_perf_text("v1.data", "--itrace=i1i --ns");
	assert_same_lines(run_ok("hindtrace script -i v2.data -F +data_src,+spe"),
			  run_ok("hindtrace script -i v1.data -F +data_src,+spe"));
}

static void context_packets_name_the_thread(void **state)
{
	struct story story;
	struct text trace = { 0 };

	spe_story_begin(&story, NEOVERSE_N1, NULL, 0);
	story_fork(&story, 100, 101);
	put_packet(&trace, 0x64, 101);
	put_load(&trace, SPE_STORY_TEXT, 8, 1, 10);
	put_load(&trace, SPE_STORY_TEXT, 8, 1, 20);
	put_packet(&trace, 0x65, 999);
	put_load(&trace, SPE_STORY_TEXT, 8, 1, 30);
	spe_story_trace(&story, 0, 100, 0, &trace);
	assert_same_lines(
		run_ok("hindtrace script -i %s --itrace=M -F comm,pid,tid,ip,dso | tr -s ' '",
		       story_end(&story)),
		" first 100/101 400000 (/opt/first)\n"
		" first 100/101 400000 (/opt/first)\n"
		" :999 -1/999 400000 ([unknown])\n");
}

static void each_cpu_has_its_own_model(void **state)
{
	static const uint64_t words[] = { 2,	      4, 8,    2, 0x1010101010101010, 0, 4,
					  0x410fd0c0, 8, 1024, 0, 0x1010101010101010, 1, 3,
					  0xc00fac40, 8, 1024 };
	struct story story;

	spe_story_begin(&story, "", words, COUNT_OF(words));
	for (int32_t cpu = 0; cpu < 2; cpu++) {
		struct text trace = { 0 };
		put_load(&trace, SPE_STORY_TEXT, 8, 1, 10 + cpu);
		spe_story_trace(&story, cpu, 100, 0, &trace);
	}
	assert_same_lines(
		run_ok("hindtrace script -i %s --itrace=M -F spe | grep -o 'source_name=[^ ]*'",
		       story_end(&story)),
		"source_name=l1\nsource_name=peer-core\n");
}

static void a_short_counter_is_extended(void **state)
{
	struct story story;
	struct text trace = { 0 };

	spe_story_begin(&story, NEOVERSE_N1, NULL, 0);
	perf_write_time_conv(story.writer, &(struct perf_time_conv){ .present = true,
								     .cap_user_time_zero = true,
								     .cap_user_time_short = true,
								     .shift = 2,
								     .mult = 160,
								     .zero = 7,
								     .cycles = 0x1f0,
								     .mask = 0xff });
	put_load(&trace, SPE_STORY_TEXT, 8, 1, 0x10);
	spe_story_trace(&story, 0, 100, 0, &trace);
	assert_contains(run_ok("hindtrace script -i %s --itrace=M -F time --ns", story_end(&story)),
			format("0.%09d:", 7 + 0x210 * 40));
}

static void records_without_timestamps_are_named(void **state)
{
	struct story story;
	struct text trace = { 0 };

	spe_story_begin(&story, NEOVERSE_N1, NULL, 0);
	put_packet(&trace, 0xb0, AT_EL0 | SPE_STORY_TEXT);
	append_hex(&trace, "48 00  01");
	spe_story_trace(&story, -1, 100, 0, &trace);
	assert_same_lines(run_ok("hindtrace script -i %s --itrace=i -F comm,ip,dso | tr -s ' '",
				 story_end(&story)),
			  " first 400000 (/opt/first)\n");
}

static void a_record_may_span_buffers(void **state)
{
	struct story story;
	struct text whole = { 0 };

	for (unsigned i = 0; i < 9000; i++)
		put_load(&whole, SPE_STORY_TEXT, 8, 1, 10 + i);
	spe_story_begin(&story, NEOVERSE_N1, NULL, 0);
	for (size_t at = 0; at < whole.size; at += 1001) {
		struct text part = { 0 };
		text_bytes(&part, whole.bytes + at, min_u64(1001, whole.size - at));
		spe_story_trace(&story, 0, 100, at, &part);
	}
	text_free(&whole);
	const char *info = run_ok("hindtrace info --json -i %s", story_end(&story));
	assert_contains(info, "\"spe_records\": 9000,\n  \"spe_loads\": 9000,");
	assert_contains(info, "\"gaps\": 0");
}

/* perf gives each snapshot of a ring that has wrapped an offset within the first lap. */
static void a_snapshot_may_start_inside_a_record(void **state)
{
	enum { LOADS = 3, SNAPSHOTS = 30 };
	struct story story;

	spe_story_begin(&story, NEOVERSE_N1, NULL, 0);
	for (unsigned missing = 1; missing <= SNAPSHOTS; missing++) {
		struct text trace = { 0 };
		for (unsigned i = 0; i < LOADS; i++)
			put_load(&trace, SPE_STORY_TEXT, 8, 1, 10 * missing + i);
		trace.size -= missing;
		memmove(trace.bytes, trace.bytes + missing, trace.size);
		spe_story_trace(&story, 0, 100, missing, &trace);
	}
	const char *info = run_ok("hindtrace info --json -i %s", story_end(&story));
	assert_contains(info, format("\"spe_records\": %d,", SNAPSHOTS * (LOADS - 1)));
	assert_contains(info, "\"gaps\": 0");
}

static void decoding_resumes_after_a_bad_packet(void **state)
{
	struct text trace = { 0 };

	put_load(&trace, 0x1000, 8, 1, 10);
	append_hex(&trace, "ff fe");
	put_load(&trace, 0x2000, 8, 1, 20);
	size_t victim = trace.size;
	put_load(&trace, 0x3000, 0xb0b0b0b0, 1, 30);
	trace.bytes[victim + 9] = 0x0f;
	put_load(&trace, 0x4000, 8, 1, 40);
	append_hex(&trace, "b0 00 50 00 00 00 00 00 80  49 00");

	struct outcome outcome = run_expecting(0, "hindtrace script -i %s --itrace=Me -F ip",
					       spe_recording_of(&trace));
	assert_same_lines(
		outcome.out,
		"             1000\n"
		" instruction trace error type 1 time 0.000000010 cpu 0 pid 100 tid 100 ip 0 code 3: Bad packet\n"
		"             2000\n"
		" instruction trace error type 1 time 0.000000020 cpu 0 pid 100 tid 100 ip 0x3000 code 3: Bad packet\n"
		"             4000\n"
		" instruction trace error type 1 time 0.000000040 cpu 0 pid 100 tid 100 ip 0x5000 code 3: Bad packet\n");
	assert_contains(outcome.err, "bad packet: 3");
}

static void one_damaged_byte_costs_at_most_two_records(void **state)
{
	enum { RECORDS = 20 };

	for (uint64_t round = 1; round <= 60; round++) {
		AUTO_TEXT struct text trace = { 0 };
		uint64_t seed = round;
		for (int i = 0; i < RECORDS; i++)
			put_random_record(&trace, &seed, 10 + i);
		write_file(scratch("good.spe"), trace.bytes, trace.size);
		trace.bytes[random_below(&seed, trace.size)] = (char)random_next(&seed);
		write_file(scratch("bad.spe"), trace.bytes, trace.size);

		const char *kept = run_ok(
			"for f in good bad; do hindtrace script --raw $f.spe --itrace=i -F spe "
			">$f.txt || exit; done; grep -cFxf bad.txt good.txt");
		assert_in_range(strtol(kept, NULL, 10), RECORDS - 2, RECORDS);
	}
}

static void raw_buffers_are_recognized(void **state)
{
	AUTO_TEXT struct text trace = { 0 };

	put_load(&trace, 0x1000, 8, 1, 10);
	text_repeat(&trace, 0, 4000);
	write_file(scratch("buffer.bin"), trace.bytes, trace.size);
	assert_contains(run_ok("hindtrace info --raw buffer.bin"), "Arm SPE");
	assert_contains(run_ok("cat buffer.bin | hindtrace dump --raw -"), "PC 0x1000 el0");
	assert_contains(run_expecting(1, "hindtrace info --raw buffer.bin --raw-format pt").err,
			"no PSB");

	write_file(scratch("end.bin"), "\x98\5\0\1", 4);
	assert_contains(run_expecting(1, "hindtrace info --raw end.bin").err, "--raw-format spe");
	assert_contains(run_ok("hindtrace dump --raw end.bin --raw-format spe"), "LAT 5 TOT");
	assert_contains(run_ok("cp end.bin end.spe; hindtrace dump --raw end.spe"), "LAT 5 TOT");
	assert_int_equal(run("hindtrace info --raw end.bin --raw-format etm").status, 2);
}

static const char *real_records(const char *name)
{
	return run_ok(
		"hindtrace script --raw %s --itrace=i -F tid,spe | sed 's/ subclass.* timestamp/ timestamp/; s/ subclass.*//; s/ ns=.*//' | tr -s ' '",
		shared_file(format("recordings/spe/%s.spe", name)));
}

static void real_records_are_read(void **state)
{
	assert_same_lines(
		real_records("arm-load-pa"),
		" -1 pc=0xaaaae4a9b600 el=0 op=load events=0x16 total_lat=8 issue_lat=4 xlat_lat=1 vaddr=0xaaaae65dda43 paddr=0x8032c955a43 source=0 timestamp=13196304120239\n");
	assert_same_lines(
		real_records("quipper"),
		"24448 pc=0xffffba66eda1c2d0 el=2 op=load events=0x16 total_lat=12 issue_lat=4 xlat_lat=1 vaddr=0xffff0e3703096b28 source=0 timestamp=44731163950\n"
		" 14 pc=0xffffba66edefb0e0 el=2 op=branch events=0x42 total_lat=17 issue_lat=16 target=0xffffba66edefb0e4 timestamp=44731164045\n");
	assert_same_lines(
		real_records("windowsperf-end"),
		" -1 pc=0x7ffdbf2143e0 el=0 op=branch events=0x2 total_lat=40 issue_lat=39 target=0x7ffdbf214408\n");
	assert_contains(
		real_records("windowsperf-ts"),
		"total_lat=42 issue_lat=41 target=0x7ffdbf214408 timestamp=3913207673451\n");
	assert_contains(
		real_records("hiperf-a"),
		"pc=0xffffffc084202bb4 el=1 op=branch events=0x2 total_lat=3 issue_lat=2 target=0xffffffc084355cac");
}

static void aarch64_code_has_symbols(void **state)
{
	AUTO_TEXT struct text trace = { 0 };

	need_heavy_program("aarch64-linux-gnu-gcc");
	run_ok("echo 'int chase(int *p) { return *p; }' | aarch64-linux-gnu-gcc -x c - -nostdlib -static "
	       "-Wl,-e,chase,-Ttext=0x500000 -o program");
	put_load(&trace, 0x500004, 8, 1, 10);
	write_file(scratch("program.spe"), trace.bytes, trace.size);
	assert_contains(run_ok("hindtrace script --raw program.spe --image program"), "chase+0x4");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_records_print_as_in_perf),
		cmocka_unit_test(packets_are_listed_as_in_perf),
		cmocka_unit_test(generated_recordings_print_as_in_perf),
		cmocka_unit_test(context_packets_name_the_thread),
		cmocka_unit_test(each_cpu_has_its_own_model),
		cmocka_unit_test(a_short_counter_is_extended),
		cmocka_unit_test(records_without_timestamps_are_named),
		cmocka_unit_test(a_record_may_span_buffers),
		cmocka_unit_test(a_snapshot_may_start_inside_a_record),
		cmocka_unit_test(decoding_resumes_after_a_bad_packet),
		cmocka_unit_test(one_damaged_byte_costs_at_most_two_records),
		cmocka_unit_test(raw_buffers_are_recognized),
		cmocka_unit_test(real_records_are_read),
		cmocka_unit_test(aarch64_code_has_symbols),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
