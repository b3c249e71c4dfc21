#include "support/test.h"

#include "perfdata/writer.h"
#include "pt/packet.h"
#include "support/ptgen.h"

#define KEEP_PACKET_LINES "grep -aE '^\\.  [0-9a-f]{8}: |Processor Trace data'"

static const uint64_t ids[] = { 7 };

static const struct perf_event plain_event = {
	.name = "plain",
	.ids = ids,
	.id_count = 1,
	.attr = { .type = 8,
		  .sample_period = 1,
		  .sample_id_all = 1,
		  .sample_type = SAMPLE_TID | SAMPLE_TIME },
};

struct recording {
	struct output output;
	struct perf_writer *writer;
};

static struct perf_writer *begin(struct recording *recording, const struct perf_event *event)
{
	struct hind_error err;
	assert_ok(output_create(scratch("perf.data"), &err, &recording->output), &err);
	assert_ok(perf_writer_open(&recording->output, PERF_FORM_FILE, event, 1, &err,
				   &recording->writer),
		  &err);
	return recording->writer;
}

static void finish(struct recording *recording)
{
	struct hind_error err;
	assert_ok(perf_writer_finish(recording->writer, &err), &err);
	perf_writer_close(recording->writer);
	assert_ok(output_commit(&recording->output, &err), &err);
	output_close(&recording->output);
}

static void write_trace(enum auxtrace_type type, const void *bytes, size_t size)
{
	/* The fewest words that perf accepts: the PMU, its clock, and the bits of its config. */
	static const uint64_t words[] = { 8, 0, 1, 0, 0, 0x400, 0x800, 0, 0, 0 };
	struct recording recording;
	struct perf_writer *writer = begin(&recording, &plain_event);
	perf_write_auxtrace_info(writer, type, words, COUNT_OF(words));
	perf_write_auxtrace(writer, &(struct perf_auxtrace){ .size = size, .tid = 1, .cpu = -1 },
			    bytes);
	finish(&recording);
}

static const char *dumped_without_offsets(void)
{
	return run_ok("hindtrace dump >all && sed 's/^0x[0-9a-f]* //' all");
}

static void records_are_shown_with_their_fields(void **state)
{
	struct recording recording;
	struct perf_writer *writer = begin(&recording, &plain_event);
	struct perf_origin origin = { .event = &plain_event,
				      .id = { .pid = 1, .tid = 2, .time = 3 } };
	perf_write_comm(writer, &origin,
			&(struct perf_comm){ .pid = 1, .tid = 2, .exec = true, .name = "a\033b" });
	perf_write_mmap(writer, &origin, MISC_USER,
			&(struct perf_mmap){ .pid = 1,
					     .tid = 2,
					     .start = 0x1000,
					     .length = 0x2000,
					     .prot = 5,
					     .executable = true,
					     .flags = 2,
					     .build_id = { .bytes = { 0x0a, 0xbc }, .size = 2 },
					     .path = "/bin/x" });
	perf_write_aux(writer, &origin,
		       &(struct perf_aux){ .offset = 16, .size = 32, .flags = AUX_FLAG_TRUNCATED });
	perf_write_id_index(writer,
			    &(struct perf_id_place){ .id = 7, .idx = 0, .cpu = -1, .tid = 2 }, 1);
	perf_write_user_record(writer, RECORD_TYPE_COUNT + 100, 0, "unknown", 8);
	finish(&recording);

	assert_same_lines(
		dumped_without_offsets(),
		format("event 0: type=8 config=0x0 period=1 sample_type=0x6 read_format=0x0 branch_sample_type=0x0 name=plain\n"
		       "  ids: 7\n"
		       "[0x28]: PERF_RECORD_COMM misc=0x2000 pid=1 tid=2 exec name=a\\x1bb\n"
		       "  sample_id: pid=1 tid=2 time=3\n"
		       "[0x60]: PERF_RECORD_MMAP2 misc=0x4002 pid=1 tid=2 start=0x1000 length=0x2000 offset=0x0 prot=r-x flags=0x2 build_id=0abc path=/bin/x\n"
		       "  sample_id: pid=1 tid=2 time=3\n"
		       "[0x30]: PERF_RECORD_AUX misc=0x0 offset=0x10 size=32 flags=0x1 truncated\n"
		       "  sample_id: pid=1 tid=2 time=3\n"
		       "[0x30]: PERF_RECORD_ID_INDEX misc=0x0 count=1\n"
		       "       0: id=7 idx=0 cpu=-1 tid=2\n"
		       "[0x10]: PERF_RECORD_UNKNOWN type=%d misc=0x0\n"
		       "  rest: size=8\n"
		       "       0: bytes=756e6b6e6f776e00\n",
		       RECORD_TYPE_COUNT + 100));
}

static void samples_are_shown_in_full(void **state)
{
	struct perf_event event = plain_event;
	event.attr.sample_type |= SAMPLE_IP | SAMPLE_READ | SAMPLE_CALLCHAIN | SAMPLE_RAW |
				  SAMPLE_BRANCH_STACK | SAMPLE_REGS_USER | SAMPLE_STACK_USER |
				  SAMPLE_WEIGHT | SAMPLE_AUX;
	event.attr.sample_regs_user = 0x102;
	struct perf_sample sample = {
		.event = &event,
		.pid = 1,
		.tid = 2,
		.time = 3,
		.ip = 0x40,
		.weight = 9,
		.read = { .count = 1, .single.value = 5 },
		.callchain = (const uint64_t[]){ CONTEXT_USER, 0x41 },
		.callchain_count = 2,
		.raw = (const uint8_t *)"\1\2\3\4",
		.raw_size = 4,
		.branches = &(struct perf_branch){ .from = 1,
						   .to = 2,
						   .mispredicted = 1,
						   .cycles = 6,
						   .not_taken = 1 },
		.branch_count = 1,
		.user_registers = { .abi = 2,
				    .mask = 0x102,
				    .values = (const uint64_t[]){ 0xb, 0xc } },
		.stack = (const uint8_t *)"abcdefgh",
		.stack_size = 8,
		.stack_used = 2,
		.aux = (const uint8_t *)"\x19\1\2\3\4\5\6\7",
		.aux_size = 8,
	};
	struct recording recording;
	struct perf_writer *writer = begin(&recording, &event);
	perf_write_auxtrace_info(writer, AUXTRACE_INTEL_PT, ids, 1);
	perf_write_sample(writer, &sample);
	finish(&recording);

	assert_same_lines(
		strstr(dumped_without_offsets(), "PERF_RECORD_SAMPLE"),
		"PERF_RECORD_SAMPLE misc=0x0 event=plain pid=1 tid=2 time=3 ip=0x40 weight=9 aux_size=8\n"
		"  read:\n"
		"       0: value=5\n"
		"  callchain: count=2\n"
		"       0: context=0xfffffffffffffe00 user\n"
		"       1: ip=0x41\n"
		"  raw: size=4\n"
		"       0: bytes=01020304\n"
		"  branches: count=1\n"
		"       0: from=0x1 to=0x2 cycles=6 mispredicted not_taken\n"
		"  user_registers: abi=2 mask=0x102\n"
		"       1: value=0xb\n"
		"       8: value=0xc\n"
		"  user_stack: size=8 used=2\n"
		"       0: bytes=6162\n"
		". ... Intel Processor Trace data: size 8 bytes\n"
		".  00000000:  19 01 02 03 04 05 06 07                         TSC 0x7060504030201\n");
}

static void a_record_of_any_type_and_contents_is_shown(void **state)
{
	uint64_t seed = 1;
	struct recording recording;
	struct perf_writer *writer = begin(&recording, &plain_event);
	struct perf_origin origin = { .event = &plain_event };
	size_t count = 0;

	for (int round = 0; round < 2000; round++) {
		uint64_t body[64] = { 0 };
		size_t words = 12 + random_below(&seed, 50);
		for (size_t i = 0; i + 1 < words; i++)
			body[i] = random_next(&seed) >> random_below(&seed, 64);
		/* The types left out have data after them, or change how the rest is read. */
		enum record_type type = 1 + random_below(&seed, RECORD_TYPE_COUNT);
		if (type == RECORD_AUXTRACE || type == RECORD_TRACING_DATA || type == RECORD_ATTR ||
		    type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2)
			continue;
		if (type < RECORD_FIRST_USER_TYPE)
			perf_write_sideband(writer, &origin, type, 0, body, words * 8);
		else
			perf_write_user_record(writer, type, 0, body, words * 8);
		count++;
	}
	finish(&recording);
	const char *shown =
		run_ok("hindtrace dump >all || [ $? = 3 ] && grep -ac '^0x.*PERF_RECORD' all");
	assert_int_equal(strtoul(shown, NULL, 10), count);
}

static void a_trace_of_another_kind_is_named_and_skipped(void **state)
{
	write_trace(AUXTRACE_CS_ETM, PT_PSB_BYTES, PT_PSB_SIZE);
	const char *text = dumped_without_offsets();
	assert_contains(text, "CoreSight ETM data: size 16 bytes, skipped");
	assert_null(strstr(text, "PSB"));

	write_trace(AUXTRACE_HISI_PTT + 1, PT_PSB_BYTES, PT_PSB_SIZE);
	assert_contains(dumped_without_offsets(), "Unknown trace data: size 16 bytes, skipped");
}

static void options_that_do_nothing_get_a_warning(void **state)
{
	write_trace(AUXTRACE_INTEL_BTS, PT_PSB_BYTES, PT_PSB_SIZE);
	struct outcome plain = run_expecting(0, "hindtrace dump -j 2");
	struct outcome warned = run_expecting(0, "hindtrace dump --symfs . --no-demangle");

	assert_null(strstr(plain.err, "does nothing"));
	assert_contains(warned.err, "--symfs does nothing");
	assert_contains(warned.err, "--no-demangle does nothing");
	assert_string_equal(warned.out, plain.out);
	assert_contains(run_expecting(0, "hindtrace info --cpu-model 6/85").err,
			"do nothing without Intel PT");
}

static void a_file_cut_short_gives_what_is_there_and_status_3(void **state)
{
	write_trace(AUXTRACE_INTEL_PT, PT_PSB_BYTES PT_PSB_BYTES, 2 * PT_PSB_SIZE);
	size_t size;
	const uint8_t *bytes = (const uint8_t *)read_file(scratch("perf.data"), &size);
	const uint8_t *trace = memmem(bytes, size, PT_PSB_BYTES, PT_PSB_SIZE);
	write_file(scratch("cut.data"), bytes, trace + PT_PSB_SIZE - bytes);

	struct outcome outcome = run("hindtrace dump -i cut.data");
	assert_int_equal(outcome.status, 3);
	assert_contains(outcome.out, " PSB\n");
	assert_contains(outcome.err, "cut.data");
}

/* Mostly the bytes that start packets, so that every kind occurs, and broken ones too. Has no
 * TRIG, which perf does not know. */
static void write_random_trace(void)
{
	static uint8_t bytes[200000];
	uint64_t seed = 1;
	for (size_t i = 0; i < sizeof(bytes); i++) {
		static const uint8_t common[] = { 0x00, 0x00, 0x02, 0x02, 0x02, 0x99, 0x88, 0xc3 };
		uint64_t choice = random_below(&seed, 2 * sizeof(common));
		bytes[i] = choice < sizeof(common) ? common[choice] : random_next(&seed);
		bytes[i] -= bytes[i] == 0xd9;
	}
	write_trace(AUXTRACE_INTEL_PT, bytes, sizeof(bytes));
	write_file(scratch("trace.pt"), bytes, sizeof(bytes));
}

static void a_raw_stream_gives_the_same_lines_however_it_arrives(void **state)
{
	write_random_trace();
	const char *lines = run_ok("hindtrace dump | grep '^\\.  '");
	assert_contains(lines, " BIP ");
	assert_same_lines(run_ok("hindtrace dump --raw trace.pt"), lines);
	assert_same_lines(run_ok("dd if=trace.pt bs=7 | hindtrace dump --raw -"), lines);
}

static void assert_packets_as_in_perf(const char *path)
{
	need_program("perf");
	const char *expected = run_ok("perf report -D -f -i '%s' | " KEEP_PACKET_LINES, path);
	assert_contains(expected, ".  00000000: ");
	assert_same_lines(run_ok("hindtrace dump -i '%s' >all && " KEEP_PACKET_LINES " all", path),
			  expected);
}

static void random_bytes_are_listed_as_in_perf(void **state)
{
	write_random_trace();
	assert_packets_as_in_perf("perf.data");
}

static void real_recordings_are_listed_as_in_perf(void **state)
{
	assert_packets_as_in_perf(shared_file("recordings/pt/hello-i386.wrapped.data"));
	assert_packets_as_in_perf(shared_file("recordings/pt/hello-static.wrapped.data"));
	assert_packets_as_in_perf(shared_file("recordings/pt/skylake-percpu-perf4.14.data"));
	assert_packets_as_in_perf(shared_file("recordings/pt/geminilake-aux-sample-ptwrite.data"));
}

static void every_ptgen_encoding_is_listed_as_in_perf(void **state)
{
	static const char *const encodings[] = {
		"--cyc --mtc-period 0",
		"--long-tnt --defer --no-pad",
		"--noretcomp --timeless",
		"--cpus 3 --slice 5 --psb 512 --aux 4096",
		"--irq 2000 --ovf 10000 --psb-zero-ip",
		"--snapshot 4096 --psb 1024",
	};
	const char *ptgen = need_ptgen();
	run_ok("'%s' -o run.data --flow run.flow -- /bin/true", ptgen);
	for (size_t i = 0; i < COUNT_OF(encodings); i++) {
		run_ok("'%s' -o run.data --flow run.flow %s", ptgen, encodings[i]);
		assert_packets_as_in_perf("run.data");
	}
}

static const char *packets_besides_padding(const char *name)
{
	return run_ok("hindtrace dump --raw '%s' | sed -n '/ PSB$/,$p' | grep -vc ' PAD$'",
		      shared_file(name));
}

static void real_streams_have_their_known_number_of_packets(void **state)
{
	assert_string_equal(packets_besides_padding("recordings/pt/skylake-kernel-cyc.pt"),
			    "129731\n");
	assert_string_equal(packets_besides_padding("recordings/pt/user-no-timing.pt"), "5970\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_are_shown_with_their_fields),
		cmocka_unit_test(samples_are_shown_in_full),
		cmocka_unit_test(a_record_of_any_type_and_contents_is_shown),
		cmocka_unit_test(a_trace_of_another_kind_is_named_and_skipped),
		cmocka_unit_test(options_that_do_nothing_get_a_warning),
		cmocka_unit_test(a_file_cut_short_gives_what_is_there_and_status_3),
		cmocka_unit_test(a_raw_stream_gives_the_same_lines_however_it_arrives),
		cmocka_unit_test(random_bytes_are_listed_as_in_perf),
		cmocka_unit_test(real_recordings_are_listed_as_in_perf),
		cmocka_unit_test(every_ptgen_encoding_is_listed_as_in_perf),
		cmocka_unit_test(real_streams_have_their_known_number_of_packets),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
