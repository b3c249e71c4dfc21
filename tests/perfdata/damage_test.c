#include "perfdata/aux.h"
#include "support/forge.h"

static void expect_refusal(const char *path, int status, const char *cause)
{
	struct hind_error err;
	struct perf_file *file = NULL;
	assert_int_equal(perf_file_open(path, &err, &file), status);
	assert_null(file);
	assert_contains(err.message, path);
	assert_contains(err.message, cause);
}

static void what_is_not_a_recording_is_refused(void **state)
{
	(void)state;
	run_ok(": >empty; echo some text >text; echo PERFFILE >v1; mkdir folder; echo PERFILE2 >stub");
	expect_refusal(scratch("absent"), HIND_ERR_SYSTEM, "No such file");
	expect_refusal(scratch("empty"), HIND_ERR_FORMAT, "is empty");
	expect_refusal(scratch("text"), HIND_ERR_FORMAT, "not a perf.data");
	expect_refusal(scratch("v1"), HIND_ERR_UNSUPPORTED, "first perf.data format");
	expect_refusal(scratch("folder"), HIND_ERR_FORMAT, "no file named data");
	expect_refusal(scratch("stub"), HIND_ERR_FORMAT, "ends inside its header");
	expect_refusal("/dev/zero", HIND_ERR_FORMAT, "not a perf.data");

	AUTO_FORGE struct forge legacy = { .big_endian = true };
	forge_put(&legacy, "88", PERF_FILE_MAGIC, U64(PERF_PIPE_HEADER_SIZE));
	write_file(scratch("eventless"), legacy.text.bytes, legacy.text.size);
	expect_refusal(scratch("eventless"), HIND_ERR_FORMAT, "describes no events");
	forge_record(&legacy, 69, 0, "S", "host name");
	write_file(scratch("legacy"), legacy.text.bytes, legacy.text.size);
	expect_refusal(scratch("legacy"), HIND_ERR_UNSUPPORTED, "dialect");
}

static void expect_damage(const struct forge *records, struct forge_form form, const char *list,
			  const char *cause)
{
	const char *path = forge_file("damaged", records, form);
	struct perf_file *file = open_perf_file(path);
	assert_string_equal(list_records(file, PERF_FILE_ORDER), list);
	assert_non_null(perf_file_damage(file));
	assert_contains(perf_file_damage(file)->message, path);
	assert_contains(perf_file_damage(file)->message, cause);
	assert_true(form.killed == !perf_file_header(file)->hostname);
	perf_file_close(file);
}

static void a_killed_recorder_leaves_its_records(void **state)
{
	(void)state;
	AUTO_FORGE struct forge records = { 0 };
	forge_sample(&records, 0xa, 1);
	forge_sample(&records, 0xb, 2);
	expect_damage(&records, (struct forge_form){ .killed = true }, "a b ", "killed");
	records.text.size--;
	expect_damage(&records, (struct forge_form){ .killed = true }, "a ", "killed");
}

static void expect_between_samples(const struct forge *bad, const char *list, const char *cause)
{
	AUTO_FORGE struct forge records = { 0 };
	forge_sample(&records, 0xa, 1);
	text_bytes(&records.text, bad->text.bytes, bad->text.size);
	forge_sample(&records, 0xb, 2);
	expect_damage(&records, (struct forge_form){ 0 }, list, cause);
}

static void a_bad_record_costs_as_little_as_it_can(void **state)
{
	(void)state;
	AUTO_FORGE struct forge bad = { 0 }, inner = { 0 };
	forge_record(&bad, RECORD_MMAP, 0, "8", U64(0));
	expect_between_samples(&bad, "a b ", "MMAP has only 16 bytes");
	bad.text.size = 0;
	forge_record(&bad, RECORD_SAMPLE, 0, "8", U64(FORGE_CYCLES_ID));
	expect_between_samples(&bad, "a b ", "fields overrun");
	bad.text.size = 0;
	forge_record(&bad, RECORD_SAMPLE, 0, "8", U64(99));
	expect_between_samples(&bad, "a b ", "none of the events");
	bad.text.size = 0;
	forge_record(&bad, RECORD_COMPRESSED, 0, "s", "this is not zstd");
	expect_between_samples(&bad, "a COMPRESSED b ", "cannot be unpacked");
	bad.text.size = 0;
	forge_sample(&inner, 0xc, 1);
	forge_sample(&inner, 0xd, 1);
	inner.text.size--;
	forge_compressed(&bad, &inner, RECORD_COMPRESSED, 1000);
	expect_between_samples(&bad, "a COMPRESSED c b ", "a compressed record runs past");
	bad.text.size = 0;
	forge_put(&bad, "422", RECORD_COMM, 0, 0);
	expect_between_samples(&bad, "a ", "byte 464: a record is smaller than its header");
	bad.text.size = 0;
	forge_put(&bad, "422", RECORD_COMM, 0, 200);
	expect_between_samples(&bad, "a ", "damaged at byte 464: a record runs past");
}

static const char trace[] = "thirty-two bytes of pretend data";

static const char *make_recording(unsigned variant, size_t *size)
{
	AUTO_FORGE struct forge records = { .big_endian = variant & 1 };
	AUTO_FORGE struct forge inner = { .big_endian = variant & 1 };
	forge_sample(&records, 0xb, 2);
	forge_record(&records, RECORD_AUXTRACE_INFO, 0, "448", AUXTRACE_INTEL_PT, 0, U64(8));
	forge_record(&records, RECORD_AUXTRACE, 0, "8884444", U64(32), U64(0), U64(0), 0, -1, 0, 0);
	text_string(&records.text, trace);
	forge_record(&records, RECORD_FINISHED_ROUND, 0, "");
	forge_record(&inner, RECORD_COMM, 0, "44s", 1, 1, "name");
	forge_trailer(&inner, 1);
	forge_aux_sample(&inner, 3, "snippet!");
	forge_compressed(&records, &inner, RECORD_COMPRESSED2, 40);
	forge_sample(&records, 0xc, 4);
	return read_file(forge_file("whole", &records, (struct forge_form){ .pipe = variant & 2 }),
			 size);
}

static void expect_start_of_trace(const struct perf_file *file, size_t cut, size_t trace_start)
{
	const struct aux_index *aux = perf_file_aux(file);
	assert_int_equal(aux->buffers.count > 0, cut > trace_start);
	if (cut <= trace_start)
		return;
	char bytes[sizeof(trace)];
	size_t size = min_u64(cut - trace_start, strlen(trace));
	assert_int_equal(aux->buffers.items[0].size, size);
	assert_int_equal(perf_aux_read(file, aux->buffers.items, 0, bytes, size, NULL), 0);
	assert_memory_equal(bytes, trace, size);
}

static void cut_at_every_offset(unsigned variant)
{
	size_t size, longest = 0;
	const char *bytes = make_recording(variant, &size), *path = scratch("whole");
	size_t trace_start = (const char *)memmem(bytes, size, trace, strlen(trace)) - bytes;
	struct perf_file *file = open_perf_file(path);
	const char *whole = list_records(file, PERF_FILE_ORDER);
	bool pipe = perf_file_header(file)->pipe;
	perf_file_close(file);

	for (size_t cut = size; cut--;) {
		struct hind_error err;
		assert_int_equal(truncate(path, cut), 0);
		if (perf_file_open(path, &err, &file) < 0) {
			assert_in_range(cut, 0, trace_start - 200);
			assert_contains(err.message, path);
			continue;
		}
		const char *list = list_records(file, PERF_FILE_ORDER);
		assert_memory_equal(list, whole, strlen(list));
		longest = max_u64(longest, strlen(list));
		expect_start_of_trace(file, cut, trace_start);

		/* Nothing tells that a pipe was cut between two records. */
		if (!perf_file_damage(file)) {
			assert_true(pipe);
			assert_int_equal(cut % 4, 0);
		}
		perf_file_close(file);
	}
	assert_int_equal(longest, strlen(whole) - (pipe ? strlen("c ") : 0));
}

static void a_cut_file_gives_all_before_the_cut(void **state)
{
	(void)state;
	for (unsigned variant = 0; variant < 4; variant++)
		cut_at_every_offset(variant);
}

/* Whatever opens can be read to its end, and both orders give the same number of records. */
static bool read_if_it_opens(const char *path)
{
	struct hind_error err;
	struct perf_file *file;
	if (perf_file_open(path, &err, &file) < 0) {
		assert_contains(err.message, path);
		return false;
	}
	assert_int_equal(strlen(list_records(file, PERF_FILE_ORDER)),
			 strlen(list_records(file, PERF_TIME_ORDER)));
	vec_for_each(buffer, &perf_file_aux(file)->buffers) {
		char last;
		assert_ok(perf_aux_read(file, buffer, buffer->size - 1, &last, 1, &err), &err);
	}
	perf_file_close(file);
	return true;
}

static void changed_bytes_do_no_harm(void **state)
{
	(void)state;
	uint64_t seed = 2;
	const char *path = scratch("changed");
	for (unsigned variant = 0; variant < 4; variant++) {
		size_t size, opened = 0;
		const char *whole = make_recording(variant, &size);
		AUTO_FREE uint8_t *bytes = malloc(size);
		for (size_t at = 0; at < size; at++) {
			memcpy(bytes, whole, size);
			bytes[at] = random_below(&seed, 2) ? 0xff : random_below(&seed, 90);
			bytes[random_below(&seed, size)] ^= 1 << random_below(&seed, 8);
			unlink(path); /* overwriting makes some file systems wait for the disk */
			write_file(path, bytes, size);
			opened += read_if_it_opens(path);
		}
		assert_in_range(opened, size * 3 / 4, size - 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_not_a_recording_is_refused),
		cmocka_unit_test(a_killed_recorder_leaves_its_records),
		cmocka_unit_test(a_bad_record_costs_as_little_as_it_can),
		cmocka_unit_test(a_cut_file_gives_all_before_the_cut),
		cmocka_unit_test(changed_bytes_do_no_harm),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
