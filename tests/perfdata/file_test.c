/* Every form of the container gives the same header, records and trace. */
#include "perfdata/aux.h"
#include "support/forge.h"

#include <fcntl.h>

static void put_records(struct forge *records)
{
	forge_record(records, RECORD_TIME_CONV, 0, "888", U64(31), U64(5), U64(6));
	forge_record(records, RECORD_ID_INDEX, 0, "88888", U64(1), U64(FORGE_TRACE_ID), U64(2),
		     U64(3), U64(-1));
	forge_record(records, RECORD_AUXTRACE_INFO, 0, "4488", AUXTRACE_INTEL_PT, 0, U64(8),
		     U64(9));
	forge_sample(records, 0xf00, 10);
	forge_record(records, 1000, 0, "4", 0);
	forge_record(records, RECORD_AUXTRACE, 0, "8884444", U64(16), U64(4096), U64(77), 1, -1, 3,
		     0);
	text_string(&records->text, "sixteen bytes...");
	for (uint64_t flags = 0; flags < 3; flags++) {
		forge_record(records, RECORD_AUX, 0, "888", U64(4096), U64(16), flags);
		forge_trailer(records, 20 + flags);
	}
	forge_aux_sample(records, 30, "snippet!");
}

static void expect_events(const struct perf_file *file, uint32_t attr_size)
{
	const struct perf_header *header = perf_file_header(file);
	assert_int_equal(header->events.count, 2);
	const struct perf_event *cycles = header->events.items[0], *trace = header->events.items[1];
	assert_string_equal(cycles->name, "cycles:upH");
	assert_string_equal(trace->name, "trace//u");
	assert_int_equal(cycles->id_count, 2);
	assert_ptr_equal(perf_file_event_by_id(file, 11), cycles);
	assert_ptr_equal(perf_file_event_by_id(file, FORGE_TRACE_ID), trace);
	assert_null(perf_file_event_by_id(file, 13));
	assert_int_equal(trace->attr.config, 0x2001);
	assert_int_equal(trace->attr.config1, 0xc1);
	assert_int_equal(trace->attr.config2, attr_size > 64 ? 0xc2 : 0);
	assert_int_equal(trace->attr.clockid, attr_size > 80 ? 7 : 0);
	assert_int_equal(trace->attr.sample_max_stack, attr_size > 104 ? 127 : 0);
	assert_int_equal(trace->attr.config3, attr_size > 128 ? 0xc3 : 0);
}

static void expect_features(const struct perf_header *header)
{
	assert_string_equal(header->hostname, "box");
	assert_string_equal(header->arch, "s390x");
	assert_null(header->cpuid);
	assert_true(header->cpus_available == 8 && header->cpus_online == 6);
	assert_int_equal(header->total_memory_kb, FEATURE_TOTAL_MEM);
	assert_int_equal(header->last_sample_time, FEATURE_SAMPLE_TIME + 1);
	assert_int_equal(header->command_line.count, 2);
	assert_string_equal(header->command_line.items[1], "record");
	assert_int_equal(header->pmus.items[0].type, 8);
	assert_string_equal(header->pmus.items[0].name, "trace");
	assert_int_equal(header->groups.items[0].member_count, 2);
	assert_true(header->clock.present && header->clock.clock_ns == 2000);
	assert_true(header->time_conv.cap_user_time_zero && header->time_conv.zero == 6);
	assert_true(header->id_index.items[0].cpu == 3 && header->id_index.items[0].tid == -1);
	assert_int_equal(header->features[200].left, 16);

	assert_int_equal(header->build_ids.count, 1);
	const struct perf_file_build_id *entry = header->build_ids.items;
	assert_string_equal(entry->path, "/bin/true");
	assert_true(entry->pid == -1 && entry->cpumode == MISC_USER && entry->id.size == 16);
	assert_memory_equal(entry->id.bytes, "0123456789abcdef", 16);
}

static void expect_payload(const struct perf_file *file, size_t index, const char *expected)
{
	const struct aux_buffer *buffer = &perf_file_aux(file)->buffers.items[index];
	struct hind_error err;
	char bytes[32] = "";
	assert_int_equal(buffer->size, strlen(expected));
	assert_ok(perf_aux_read(file, buffer, 1, bytes, buffer->size - 1, &err), &err);
	assert_string_equal(bytes, expected + 1);
	assert_int_equal(perf_aux_read(file, buffer, 1, bytes, buffer->size, &err),
			 HIND_ERR_ARGUMENT);
}

static void expect_trace(const struct perf_file *file)
{
	const struct aux_index *aux = perf_file_aux(file);
	assert_int_equal(aux->type, AUXTRACE_INTEL_PT);
	assert_true(aux->words.count == 2 && aux->words.items[1] == 9);
	assert_int_equal(aux->buffers.count, 2);
	const struct aux_buffer *ring = &aux->buffers.items[0], *sample = &aux->buffers.items[1];
	assert_true(ring->idx == 1 && ring->cpu == 3 && ring->tid == -1 && !ring->is_sample);
	assert_true(ring->offset == 4096 && ring->reference == 77);
	assert_true(sample->idx == 2 && sample->pid == 100 && sample->time == 30 &&
		    sample->is_sample);
	expect_payload(file, 0, "sixteen bytes...");
	expect_payload(file, 1, "snippet!");
	assert_int_equal(aux->losses.count, 1);
	assert_true(aux->losses.items[0].time == 21 && aux->losses.items[0].cpu == 3);
}

static void expect_recording(const char *path, uint32_t attr_size)
{
	struct perf_file *file = open_perf_file(path);
	assert_null(perf_file_damage(file));
	expect_events(file, attr_size);
	expect_features(perf_file_header(file));
	expect_trace(file);
	assert_contains(list_records(file, PERF_FILE_ORDER),
			"TIME_CONV ID_INDEX AUXTRACE_INFO f00 UNKNOWN AUXTRACE AUX AUX AUX a ");
	assert_int_equal(perf_file_record_count(file, RECORD_AUX), 3);
	perf_file_close(file);
}

static void any_byte_order_word_size_and_attr_size(void **state)
{
	(void)state;
	static const uint32_t attr_sizes[] = { 64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 4096 };
	for (unsigned variant = 0; variant < 8; variant++) {
		AUTO_FORGE struct forge records = { .big_endian = variant & 1 };
		put_records(&records);
		for (size_t i = 0; i < COUNT_OF(attr_sizes); i++) {
			struct forge_form form = { .pipe = variant & 2,
						   .narrow = variant & 4,
						   .attr_size = attr_sizes[i] };
			expect_recording(forge_file("form", &records, form), form.attr_size);
		}
	}
}

static void expect_on_standard_input(int fd)
{
	AUTO_CLOSE int saved = dup(STDIN_FILENO);
	assert_int_equal(dup2(fd, STDIN_FILENO), STDIN_FILENO);
	close(fd);
	expect_recording("-", 128);
	dup2(saved, STDIN_FILENO);
}

static void standard_input_and_fifos(void **state)
{
	(void)state;
	AUTO_FORGE struct forge records = { 0 };
	put_records(&records);
	for (int as_pipe = 0; as_pipe < 2; as_pipe++) {
		const char *path =
			forge_file("input", &records, (struct forge_form){ .pipe = as_pipe });
		expect_on_standard_input(open(path, O_RDONLY));

		run_ok("rm -f fifo; mkfifo fifo; dd if=input of=fifo bs=3 2>/dev/null &");
		expect_recording(scratch("fifo"), 128);
		run_ok("rm fifo; mkfifo fifo; cat input >fifo &");
		expect_on_standard_input(open(scratch("fifo"), O_RDONLY));

		run_ok("(echo line; cat input) >prefixed");
		int fd = open(scratch("prefixed"), O_RDONLY);
		assert_int_equal(lseek(fd, 5, SEEK_SET), 5);
		expect_on_standard_input(fd);
	}
}

static void a_kcore_directory(void **state)
{
	(void)state;
	AUTO_FORGE struct forge records = { 0 };
	put_records(&records);
	run_ok("mkdir -p kcore/kcore_dir");
	forge_file("kcore/data", &records, (struct forge_form){ 0 });
	expect_recording(scratch("kcore"), 128);

	struct perf_file *file = open_perf_file(scratch("kcore"));
	assert_string_equal(perf_file_kcore_directory(file), scratch("kcore/kcore_dir"));
	perf_file_close(file);
}

static void records_span_compressed_records(void **state)
{
	(void)state;
	static const size_t pieces[] = { 1, 13, 60000 };
	const size_t samples = 6000; /* more than one window's worth */
	for (unsigned variant = 0; variant < 4 * COUNT_OF(pieces); variant++) {
		AUTO_FORGE struct forge plain = { .big_endian = variant & 1 };
		AUTO_FORGE struct forge records = { .big_endian = variant & 1 };
		forge_aux_sample(&plain, 1, "first...");
		forge_record(&plain, 1000, 0, "4", 0);
		for (size_t i = 0; i < samples; i++)
			forge_sample(&plain, 0xb, 2 + i % 7);
		forge_aux_sample(&plain, 9, "last....");
		forge_record(&records, 1000, 0, "2", 0);
		forge_compressed(&records, &plain,
				 variant & 2 ? RECORD_COMPRESSED2 : RECORD_COMPRESSED,
				 pieces[variant / 4]);

		struct perf_file *file =
			open_perf_file(forge_file("zstd", &records, (struct forge_form){ 0 }));
		assert_null(perf_file_damage(file));
		assert_int_equal(perf_file_record_count(file, RECORD_SAMPLE), samples + 2);
		assert_contains(list_records(file, PERF_TIME_ORDER), " b b a ");
		expect_payload(file, 0, "first...");
		expect_payload(file, 1, "last....");
		perf_file_close(file);
	}
}

static void trace_past_four_gibibytes(void **state)
{
	(void)state;
	const uint64_t size = U64(5) << 30;
	AUTO_FORGE struct forge records = { 0 }, rest = { 0 };
	forge_record(&records, RECORD_AUXTRACE, 0, "8884444", size, U64(0), U64(0), 0, -1, 0, 0);
	forge_aux_sample(&rest, 1, "far away");
	write_file(scratch("rest"), rest.text.bytes, rest.text.size);
	const char *path = forge_file("sparse", &records, (struct forge_form){ .pipe = true });
	run_ok("truncate -s +5G sparse && cat rest >>sparse");

	struct perf_file *file = open_perf_file(path);
	assert_null(perf_file_damage(file));
	assert_int_equal(perf_file_aux(file)->buffers.items[0].size, size);
	expect_payload(file, 1, "far away");
	perf_file_close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_byte_order_word_size_and_attr_size),
		cmocka_unit_test(standard_input_and_fifos),
		cmocka_unit_test(a_kcore_directory),
		cmocka_unit_test(records_span_compressed_records),
		cmocka_unit_test(trace_past_four_gibibytes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
