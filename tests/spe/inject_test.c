/* SPE records as the raw data of samples. */
#include "spe/payload.h"
#include "support/forge.h"
#include "support/spe.h"

#define SPE_TABLE "hindtrace export --format csv --table spe"

static void every_field_is_read_back(void **state)
{
	const char *path = spe_random_recording(4, NEOVERSE_N1, 600);
	const char *table = run_ok(SPE_TABLE " -i %s", path);

	run_ok("hindtrace inject --itrace --strip -i %s -o injected.data", path);
	assert_same_lines(run_ok(SPE_TABLE " -i injected.data"), table);
	assert_same_lines(run_ok("hindtrace inject --itrace=i1i -i %s | " SPE_TABLE " -i -", path),
			  table);
	assert_same_lines(
		run_ok("hindtrace script -i injected.data -F +spe,+addr,+data_src"),
		run_ok("hindtrace script -i %s --itrace=ibfmtaM -F +spe,+addr,+data_src", path));
	assert_same_lines(run_ok("hindtrace report --mem=source -i injected.data"),
			  run_ok("hindtrace report --mem=source -i %s", path));
	assert_same_lines(run_ok("hindtrace export --format csv --table branches -i injected.data"),
			  run_ok("hindtrace export --format csv --table branches -i %s", path));
}

static void records_without_timestamps_keep_their_names(void **state)
{
	struct text trace = { 0 };

	put_packet(&trace, 0xb0, AT_EL0 | SPE_STORY_TEXT);
	append_hex(&trace, "48 00  01");
	const char *path = spe_recording_of(&trace);
	const char *table = run_ok(SPE_TABLE " -i %s", path);
	assert_contains(table, "\n,0,0x400000,0,other,,,,,,,,,100,100,first,,,/opt/first,");
	assert_same_lines(run_ok("hindtrace inject --itrace -i %s | " SPE_TABLE " -i -", path),
			  table);
}

static void raw_data_is_the_original_bytes(void **state)
{
	AUTO_TEXT struct text original = { 0 }, carried = { 0 };
	struct text trace = { 0 };
	struct hind_error err;

	for (uint64_t seed = 5, time = 10; time < 200; time++)
		put_random_record(&original, &seed, time);
	text_bytes(&trace, original.bytes, original.size);
	run_ok("hindtrace inject --itrace=i1i -i %s -o injected.data", spe_recording_of(&trace));

	struct perf_file *file = open_perf_file(scratch("injected.data"));
	struct perf_cursor *cursor;
	assert_ok(perf_cursor_open(file, PERF_FILE_ORDER, &err, &cursor), &err);
	for (const struct perf_record *record; perf_cursor_next(cursor, &err, &record) > 0;) {
		struct perf_sample sample;
		if (record->type != RECORD_SAMPLE)
			continue;
		perf_record_sample(record, &sample);
		assert_true(sample.event->attr.sample_type & SAMPLE_RAW);
		assert_int_equal((4 + sample.raw_size) % 8, 0);
		text_bytes(&carried, sample.raw + SPE_PAYLOAD_HEADER, load_u32(sample.raw + 8));
	}
	perf_cursor_close(cursor);
	perf_file_close(file);
	assert_int_equal(carried.size, original.size);
	assert_memory_equal(carried.bytes, original.bytes, original.size);
}

static void json_has_the_fields_and_the_bytes(void **state)
{
	const char *expected = "\"spe\":{\"op\":\"load\",\"total_lat\":7,\"subclass\":\"0x0\","
			       "\"op_names\":\"LD|GP-REG\",\"midr\":\"0x413fd0c1\"},"
			       "\"raw\":\"415350450100180006000000c1d03f410000000000000000"
			       "490098070001000000000000\"";
	struct text trace = { 0 };

	append_hex(&trace, "49 00  98 07 00  01");
	const char *path = spe_recording_of(&trace);
	assert_contains(run_ok("hindtrace script --json -i %s", path), expected);
	assert_contains(
		run_ok("hindtrace inject --itrace=M -i %s | hindtrace script --json -i -", path),
		expected);
}

static void perf_reads_the_samples(void **state)
{
	const char *options =
		"--ns -F comm,tid,cpu,time,event,ip,dso,addr,data_src,weight,phys_addr";

	need_perf();
	const char *path = spe_random_recording(6, NEOVERSE_N1, 300);
	run_ok("hindtrace inject --itrace=fmtbaM -i %s -o injected.data", path);
	assert_same_lines(run_ok("perf script -f -i injected.data %s", options),
			  run_ok("perf script -f -i %s %s", path, options));

	/* Without the records, the samples still say where each access found its data. */
	run_ok("perf inject -f --itrace=fmM -i %s -o by-perf.data", path);
	assert_same_lines(
		run_ok("hindtrace report --mem=page --csv -i by-perf.data | cut -d, -f1-5 | sort"),
		run_ok("hindtrace report --mem=page --csv -i %s | cut -d, -f1-5 | sort", path));
	assert_contains(run_expecting(1, SPE_TABLE " -i by-perf.data").err,
			"has no Arm SPE records");
}

static void a_perf_script_gets_the_bytes(void **state)
{
	static const char script[] =
		"import struct\n"
		"def process_event(event):\n"
		"    raw = event['raw_buf']\n"
		"    magic, version, start, size, midr, number = struct.unpack_from('<4sHHIIQ', raw)\n"
		"    print(magic.decode(), version, hex(midr), number, raw[start:start + size].hex())\n";
	struct text trace = { 0 };

	need_perf();
	if (run("perf version --build-options | grep 'libpython: *\\[ on'").status)
		skip_test("perf has no Python");
	append_hex(&trace, "49 00  98 07 00  01");
	write_file(scratch("bytes.py"), script, sizeof(script) - 1);
	run_ok("hindtrace inject --itrace=M -i %s -o injected.data", spe_recording_of(&trace));
	assert_same_lines(run_ok("PATH=/usr/bin:$PATH perf script -f -i injected.data -s bytes.py"),
			  "ASPE 1 0x413fd0c1 0 490098070001\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_is_read_back),
		cmocka_unit_test(records_without_timestamps_keep_their_names),
		cmocka_unit_test(raw_data_is_the_original_bytes),
		cmocka_unit_test(json_has_the_fields_and_the_bytes),
		cmocka_unit_test(perf_reads_the_samples),
		cmocka_unit_test(a_perf_script_gets_the_bytes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
