#include "support/cursors.h"
#include "support/spe.h"

/* A copy of the first sample, whose cursor and recording are gone. */
static struct hind_sample *first_sample(const char *path, const char *itrace)
{
	AUTO_OPENED *recording = open_recording(path, NULL);
	AUTO_CURSOR *cursor = open_cursor(recording, HIND_SAMPLES,
					  (struct hind_cursor_options){ .itrace = itrace });
	struct hind_sample sample, *copy = NULL;
	struct hind_error err;

	assert_int_equal(hind_cursor_read(cursor, &sample, 1, sizeof(sample), &err), 1);
	assert_ok(hind_sample_copy(&sample, sizeof(sample), &err, &copy), &err);
	return copy;
}

static void a_copy_has_all_of_a_recorded_sample(void **state)
{
	static const uint64_t chain[] = { (uint64_t)-512, 0x401000, 0x402000 };
	static const struct perf_branch branches[] = {
		{ .from = 0x10, .to = 0x20, .mispredicted = 1, .cycles = 7 }
	};
	struct perf_event event = story_event();
	struct story story;

	event.attr.sample_type |=
		SAMPLE_CALLCHAIN | SAMPLE_BRANCH_STACK | SAMPLE_RAW | SAMPLE_ADDR | SAMPLE_WEIGHT;
	story_begin(&story, &event);
	story_at(&story, 5000, 2, 100, 101);
	story_comm(&story, "worker");
	story_sample(&story, (struct perf_sample){ .ip = 0x401000,
						   .addr = 0x77,
						   .period = 9,
						   .weight = 30,
						   .callchain = chain,
						   .callchain_count = 3,
						   .branches = branches,
						   .branch_count = 1,
						   .raw = (const uint8_t *)"abcd",
						   .raw_size = 4 });
	struct hind_sample *sample = first_sample(story_end(&story), NULL);

	assert_true(sample->time == 5000 && sample->cpu == 2 && sample->pid == 100 &&
		    sample->tid == 101);
	assert_true(sample->ip == 0x401000 && sample->addr == 0x77 && sample->period == 9 &&
		    sample->weight == 30);
	assert_string_equal(sample->event, "cycles");
	assert_string_equal(sample->comm, "worker");
	assert_true(sample->callchain_count == 3 && sample->branch_count == 1 &&
		    sample->raw_size == 4);
	assert_memory_equal(sample->callchain, chain, sizeof(chain));
	assert_memory_equal(sample->branches,
			    (&(struct hind_branch_entry){
				    .from_ip = 0x10, .to_ip = 0x20, .flags = 7 << 4 | 1 }),
			    24);
	assert_memory_equal(sample->raw, "abcd", 4);
	assert_int_equal(sample->spe.operation, HIND_SPE_NONE);
	assert_null(hind_sample_field(sample, "pid"));
	hind_sample_free(sample);
}

static const char *given_registers(void)
{
	static const uint64_t values[] = { 0x7000, 0x401000, 9 };
	struct perf_event event = story_event();
	struct story story;

	event.attr.sample_type |=
		SAMPLE_CALLCHAIN | SAMPLE_REGS_USER | SAMPLE_STACK_USER | SAMPLE_REGS_INTR;
	event.attr.sample_regs_user = 1 << 7 | 1 << 8 | 1 << 17;
	event.attr.sample_regs_intr = 1;
	story_begin(&story, &event);
	for (uint64_t time = 1; time <= 3; time++) {
		story_at(&story, time, 0, 100, 100);
		story_sample(&story,
			     (struct perf_sample){
				     .ip = 0x401000,
				     .user_registers = { 2, event.attr.sample_regs_user, values },
				     .interrupt_registers = { 2, 1, values + 2 },
				     .stack = (const uint8_t *)values,
				     .stack_size = 8,
				     .stack_used = 8 });
	}
	return story_end(&story);
}

static void a_sample_has_its_registers_and_its_unwound_chain(void **state)
{
	static const struct hind_register user[] = { { 0x7000, 7, "SP" },
						     { 0x401000, 8, "IP" },
						     { 9, 17, "R9" } };
	static const uint64_t chain[] = { CONTEXT_USER, 0x401000, HIND_CHAIN_TRUNCATED };
	struct hind_sample *sample = first_sample(given_registers(), NULL);

	assert_true(sample->user_register_count == 3 && sample->interrupt_register_count == 1);
	assert_memory_equal(sample->user_registers, user, sizeof(user));
	assert_string_equal(sample->interrupt_registers->name, "AX");
	assert_int_equal(sample->interrupt_registers->value, 9);
	assert_int_equal(sample->callchain_count, 3);
	assert_memory_equal(sample->callchain, chain, sizeof(chain));
	hind_sample_free(sample);
}

static void keep_warning(void *context, const char *line)
{
	text_string(context, line);
}

static int drop_batch(void *context, struct hind_batch *batch)
{
	hind_batch_free(batch);
	return 0;
}

static void every_table_warns_of_stacks_that_are_cut_short(void **state)
{
	static const char *const tables[] = { "samples", "functions", "paths" };
	AUTO_TEXT struct text warnings = { 0 };
	struct hind_options options = { .size = sizeof(options),
					.warn = keep_warning,
					.context = &warnings };
	AUTO_OPENED *recording = open_recording(given_registers(), &options);
	struct hind_error err;

	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		warnings.size = 0;
		assert_ok(hind_read_table(recording, tables[i], NULL, drop_batch, NULL, &err),
			  &err);
		assert_contains(text_terminated(&warnings),
				"3 of 3 unwound stacks end in [truncated]");
	}
}

static void a_program_from_before_registers_gets_the_rest(void **state)
{
	enum { OLD_SIZE = 232 };
	AUTO_OPENED *recording = open_recording(given_registers(), NULL);
	AUTO_CURSOR *cursor =
		open_cursor(recording, HIND_SAMPLES, (struct hind_cursor_options){ 0 });
	AUTO_FREE char *room = malloc(3 * (size_t)OLD_SIZE);
	struct hind_sample *copy = NULL;
	struct hind_error err;

	assert_int_equal(hind_cursor_read(cursor, room, 3, OLD_SIZE, &err), 3);
	assert_ok(hind_sample_copy((void *)(room + 2 * (size_t)OLD_SIZE), OLD_SIZE, &err, &copy),
		  &err);
	assert_true(copy->time == 3 && copy->callchain[1] == 0x401000 && !copy->user_registers);
	hind_sample_free(copy);
	assert_int_equal(hind_cursor_read(cursor, room, 1, OLD_SIZE - 8, &err), HIND_ERR_ARGUMENT);
}

static struct hind_sample *tracepoint_sample(const void *raw, size_t size)
{
	struct perf_event event = story_tracepoint();
	struct story story;

	story_begin(&story, &event);
	write_tracepoint_format(story.writer,
				"\tfield:short small;\toffset:2;\tsize:2;\tsigned:1;\n"
				"\tfield:char full[4];\toffset:4;\tsize:4;\tsigned:0;\n"
				"\tfield:u8 bytes[4];\toffset:8;\tsize:4;\tsigned:0;\n"
				"\tfield:__data_loc char[] path;\toffset:12;\tsize:4;\tsigned:0;\n"
				"\tfield:__rel_loc char[] near;\toffset:16;\tsize:4;\tsigned:0;\n"
				"\tfield:unsigned int large;\toffset:20;\tsize:4;\tsigned:0;\n\n"
				"print fmt: \"%d\", REC->small\n");
	story_at(&story, 1, 0, 1, 1);
	story_sample(&story, (struct perf_sample){ .raw = raw, .raw_size = size });
	return first_sample(story_end(&story), NULL);
}

static void expect_field(const struct hind_sample *sample, const char *name,
			 enum hind_field_type type, uint64_t number, const char *data, size_t size)
{
	const struct hind_field *field = hind_sample_field(sample, name);

	assert_non_null(field);
	assert_true(field->type == type && field->number == number && field->size == size);
	if (data)
		assert_memory_equal(field->data, data, size + (type == HIND_FIELD_STRING));
	else
		assert_null(field->data);
}

static void tracepoint_fields_are_found_by_name(void **state)
{
	static const char raw[] = "\x2c\x01\xfe\xff"
				  "full"
				  "\1\0\3\4"
				  "\x18\0\4\0"
				  "\5\0\3\0"
				  "\xff\xff\xff\xff"
				  "/ab";
	struct hind_sample *sample = tracepoint_sample(raw, sizeof(raw));

	assert_int_equal(sample->field_count, 6);
	expect_field(sample, "small", HIND_FIELD_SIGNED, -2, NULL, 0);
	expect_field(sample, "large", HIND_FIELD_UNSIGNED, UINT32_MAX, NULL, 0);
	expect_field(sample, "full", HIND_FIELD_STRING, 0, "full", 4);
	expect_field(sample, "bytes", HIND_FIELD_BYTES, 0, "\1\0\3\4", 4);
	expect_field(sample, "path", HIND_FIELD_STRING, 0, "/ab", 3);
	expect_field(sample, "near", HIND_FIELD_STRING, 0, "ab", 2);
	assert_null(hind_sample_field(sample, "common_type"));
	hind_sample_free(sample);

	/* The rest lie outside a sample that is cut short, or point there. */
	sample = tracepoint_sample(raw, 20);
	assert_int_equal(sample->field_count, 3);
	hind_sample_free(sample);
}

static void an_spe_sample_has_its_record(void **state)
{
	struct text trace = { 0 };
	put_load(&trace, SPE_STORY_TEXT + 8, 0x7000, 123, 50);
	AUTO_TEXT struct text packets = { 0 };
	text_bytes(&packets, trace.bytes, trace.size);
	struct hind_sample *sample = first_sample(spe_recording_of(&trace), NULL);

	assert_true(sample->ip == SPE_STORY_TEXT + 8 && sample->time == 50 && sample->tid == 100);
	assert_int_equal(sample->spe.operation, HIND_SPE_LOAD);
	assert_int_equal(sample->spe.virtual_address, 0x7000);
	assert_int_equal(sample->spe.total_latency, 123);
	assert_int_equal(sample->spe.events & (HIND_SPE_L1D_ACCESS | HIND_SPE_L1D_REFILL),
			 HIND_SPE_L1D_ACCESS);
	assert_int_equal(sample->spe.packets_size, packets.size);
	assert_memory_equal(sample->spe.packets, packets.bytes, packets.size);
	hind_sample_free(sample);
}

static void spe_fields_come_from_raw_data(void **state)
{
	struct text trace = { 0 };
	put_load(&trace, SPE_STORY_TEXT, 0x7000, 123, 50);
	AUTO_OPENED *recording = open_recording(spe_recording_of(&trace), NULL);
	AUTO_CURSOR *cursor =
		open_cursor(recording, HIND_SAMPLES, (struct hind_cursor_options){ 0 });
	struct hind_sample sample;
	struct hind_field fields[64];
	char text[256];

	assert_int_equal(hind_cursor_read(cursor, &sample, 1, sizeof(sample), NULL), 1);
	const struct hind_sample parsed = { .fields = fields,
					    .field_count =
						    hind_spe_fields(sample.raw, sample.raw_size,
								    fields, 64, text, 256, NULL) };
	assert_in_range(parsed.field_count, 5, 64);
	assert_int_equal(hind_sample_field(&parsed, "total_lat")->number, 123);
	assert_int_equal(hind_sample_field(&parsed, "vaddr")->number, 0x7000);
	assert_string_equal(hind_sample_field(&parsed, "op")->data, "load");
	assert_null(hind_sample_field(&parsed, "target"));

	assert_int_equal(hind_spe_fields(sample.raw, sample.raw_size, fields, 2, text, 256, NULL),
			 HIND_ERR_LIMIT);
	assert_int_equal(hind_spe_fields(sample.raw, sample.raw_size, fields, 64, text, 4, NULL),
			 HIND_ERR_LIMIT);
	assert_int_equal(hind_spe_fields(sample.raw, 30, fields, 64, text, 256, NULL), 0);
}

static void each_spe_record_is_one_sample_from_a_seek_on(void **state)
{
	AUTO_OPENED *recording = open_recording(spe_random_recording(1, NEOVERSE_N1, 5000), NULL);
	AUTO_CURSOR *cursor =
		open_cursor(recording, HIND_SAMPLES, (struct hind_cursor_options){ 0 });
	AUTO_TEXT struct text all = read_to_end(cursor, sizeof(struct hind_sample), 77);
	assert_int_equal(all.size, 5000 * sizeof(struct hind_sample));

	uint64_t time = ((const struct hind_sample *)all.bytes)[3000].time;
	assert_int_equal(hind_cursor_seek(cursor, time, NULL), 0);
	for_each_item(struct hind_sample, expected, all) {
		struct hind_sample sample;
		if (expected->time < time)
			continue;
		assert_int_equal(hind_cursor_read(cursor, &sample, 1, sizeof(sample), NULL), 1);
		assert_true(sample.time == expected->time && sample.tid == expected->tid);
		assert_memory_equal(&sample.spe, &expected->spe,
				    offsetof(struct hind_spe, packets));
	}
}

static void a_broken_spe_record_is_a_gap(void **state)
{
	struct text trace = { 0 };
	put_load(&trace, SPE_STORY_TEXT, 0x7000, 1, 50);
	append_hex(&trace, "ff ff");
	put_load(&trace, SPE_STORY_TEXT, 0x7000, 1, 60);
	AUTO_OPENED *recording = open_recording(spe_recording_of(&trace), NULL);
	AUTO_TEXT struct text gaps = read_all(recording, HIND_GAPS, sizeof(struct hind_gap));

	assert_int_equal(gaps.size, sizeof(struct hind_gap));
	assert_int_equal(((const struct hind_gap *)gaps.bytes)->cause, HIND_GAP_BAD_PACKET);
}

static void its_share_of_the_trace_is_the_same_in_every_warning(void **state)
{
	struct text trace = { 0 };
	put_load(&trace, SPE_STORY_TEXT, 0x7000, 1, 50);
	append_hex(&trace, "ff ff");
	for (uint64_t time = 60; time < 70; time++)
		put_load(&trace, SPE_STORY_TEXT, 0x7000, 1, time);
	const char *path = spe_recording_of(&trace);
	const char *share = run_ok("hindtrace info -i '%s' 2>&1 >/dev/null | "
				   "grep -o 'about [0-9.]*%% of the trace' | tr -d '\\n'",
				   path);
	assert_null(strstr(share, "100.00"));
	assert_contains(run_expecting(0, "hindtrace export --format folded -i '%s'", path).err,
			share);

	AUTO_TEXT struct text warnings = { 0 };
	struct hind_options options = { .size = sizeof(options),
					.warn = keep_warning,
					.context = &warnings };
	AUTO_OPENED *recording = open_recording(path, &options);
	assert_int_equal(hind_read_table(recording, "functions", NULL, drop_batch, NULL, NULL), 0);
	assert_contains(text_terminated(&warnings), share);
}

static void itrace_letters_make_samples_of_a_trace(void **state)
{
	write_busy_recording(1, false, 20);
	struct hind_sample *sample = first_sample(scratch("perf.data"), "i100igl");

	assert_contains(sample->event, "instructions");
	assert_int_equal(sample->period, 100);
	assert_true(sample->callchain_count >= 2 && sample->branch_count >= 1);
	assert_int_equal(sample->callchain[1], sample->ip);
	hind_sample_free(sample);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_copy_has_all_of_a_recorded_sample),
		cmocka_unit_test(a_sample_has_its_registers_and_its_unwound_chain),
		cmocka_unit_test(every_table_warns_of_stacks_that_are_cut_short),
		cmocka_unit_test(a_program_from_before_registers_gets_the_rest),
		cmocka_unit_test(tracepoint_fields_are_found_by_name),
		cmocka_unit_test(an_spe_sample_has_its_record),
		cmocka_unit_test(spe_fields_come_from_raw_data),
		cmocka_unit_test(each_spe_record_is_one_sample_from_a_seek_on),
		cmocka_unit_test(a_broken_spe_record_is_a_gap),
		cmocka_unit_test(its_share_of_the_trace_is_the_same_in_every_warning),
		cmocka_unit_test(itrace_letters_make_samples_of_a_trace),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
