#include "perfdata/writer.h"

#include <signal.h>
#include <sys/resource.h>

#include "perfdata/aux.h"
#include "support/forge.h"

static const uint64_t ids[] = { 11, 12, 21 };

#define LAYOUT (SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU)

static const struct perf_event events[] = {
	{ .attr = { .sample_period = 1, .sample_type = LAYOUT, .sample_id_all = 1 },
	  .name = "first",
	  .ids = ids,
	  .id_count = 2 },
	{ .attr = { .type = EVENT_SOFTWARE,
		    .sample_period = 1,
		    .sample_type = LAYOUT,
		    .sample_id_all = 1 },
	  .name = "second",
	  .ids = ids + 2,
	  .id_count = 1 },
};

static const struct perf_origin origin = { .event = events,
					   .id = { .pid = 7, .tid = 8, .cpu = 1, .time = 1000 } };
static const struct build_id build_id = { .bytes = { 0xab, 0xcd, 0xef }, .size = 3 };

struct fixture {
	struct output output;
	struct perf_writer *writer;
	struct hind_error err;
};

static void start(struct fixture *f, enum perf_form form, const struct perf_event *list,
		  size_t count)
{
	assert_ok(output_create(scratch("out.data"), &f->err, &f->output), &f->err);
	assert_ok(perf_writer_open(&f->output, form, list, count, &f->err, &f->writer), &f->err);
}

static struct perf_file *reopen(struct fixture *f)
{
	perf_writer_close(f->writer);
	assert_ok(output_commit(&f->output, &f->err), &f->err);
	output_close(&f->output);
	return open_perf_file(scratch("out.data"));
}

static void write_features(struct perf_writer *writer)
{
	perf_write_string_feature(writer, FEATURE_HOSTNAME, "somewhere");
	perf_write_string_feature(writer, FEATURE_ARCH, "x86_64");
	perf_write_cpu_counts(writer, 4, 3);
	perf_write_command_line(writer, (const char *[]){ "one", "two words", NULL });
	perf_write_pmus(writer, &(struct perf_pmu){ .name = "cpu", .type = 4 }, 1);
	perf_write_groups(
		writer, &(struct perf_group){ .name = "pair", .leader = 0, .member_count = 2 }, 1);
	perf_write_build_id(
		writer, &(struct perf_file_build_id){
				.path = "/a", .id = build_id, .pid = -1, .cpumode = MISC_USER });
	perf_write_build_id(
		writer, &(struct perf_file_build_id){
				.path = "/b", .id = build_id, .pid = -1, .cpumode = MISC_USER });
}

static void write_records(struct perf_writer *writer)
{
	perf_write_time_conv(writer, &(struct perf_time_conv){ .shift = 3, .mult = 5, .zero = 9 });
	perf_write_id_index(writer,
			    &(struct perf_id_place){ .id = 12, .idx = 1, .cpu = 1, .tid = -1 }, 1);
	perf_write_task(
		writer, &origin, RECORD_FORK,
		&(struct perf_task){
			.pid = 7, .parent_pid = 7, .tid = 8, .parent_tid = 7, .time = 1000 });
	perf_write_comm(writer, &origin,
			&(struct perf_comm){ .pid = 7, .tid = 8, .exec = true, .name = "program" });
	struct perf_mmap map = { .pid = 7,
				 .tid = 8,
				 .start = 0x1000,
				 .length = 0x2000,
				 .build_id = build_id,
				 .prot = 5 };
	map.executable = true;
	map.path = "/a";
	perf_write_mmap(writer, &origin, MISC_USER, &map);
	perf_write_switch(
		writer, &origin, RECORD_SWITCH_CPU_WIDE,
		&(struct perf_switch){
			.out = true, .preempted = true, .other_pid = 30, .other_tid = 31 });
	perf_write_itrace_start(writer, &origin);
	perf_write_aux(writer, &origin,
		       &(struct perf_aux){ .offset = 0x10, .size = 0x20, .flags = 0 });
	perf_write_sample(writer, &(struct perf_sample){ .event = &events[1],
							 .misc = MISC_USER,
							 .pid = 7,
							 .tid = 8,
							 .cpu = 1,
							 .ip = 0x1234,
							 .time = 2000,
							 .id = 21 });
	perf_write_finished_round(writer);
}

static struct perf_file *write_everything(enum perf_form form)
{
	struct fixture f;
	start(&f, form, events, COUNT_OF(events));
	write_features(f.writer);
	write_records(f.writer);
	assert_ok(perf_writer_finish(f.writer, &f.err), &f.err);
	return reopen(&f);
}

static void both_forms_read_back(void **state)
{
	for (enum perf_form form = PERF_FORM_FILE; form <= PERF_FORM_PIPE; form++) {
		struct perf_file *file = write_everything(form);
		const struct perf_header *header = perf_file_header(file);
		assert_null(perf_file_damage(file));
		assert_int_equal(header->pipe, form == PERF_FORM_PIPE);
		assert_string_equal(perf_file_event_by_id(file, 21)->name, "second");
		assert_string_equal(header->hostname, "somewhere");
		assert_int_equal(header->cpus_online, 3);
		assert_string_equal(header->command_line.items[1], "two words");
		assert_string_equal(header->pmus.items[0].name, "cpu");
		assert_int_equal(header->groups.items[0].member_count, 2);
		assert_string_equal(header->build_ids.items[1].path, "/b");
		assert_memory_equal(&header->build_ids.items[1].id, &build_id, sizeof(build_id));
		assert_int_equal(header->time_conv.zero, 9);
		assert_int_equal(header->id_index.items[0].tid, -1);
		assert_contains(
			list_records(file, PERF_FILE_ORDER),
			"FORK COMM MMAP2 SWITCH_CPU_WIDE ITRACE_START AUX 1234 FINISHED_ROUND");
		perf_file_close(file);
	}
}

static void perf_reads_both_forms(void **state)
{
	need_program("perf");
	for (enum perf_form form = PERF_FORM_FILE; form <= PERF_FORM_PIPE; form++) {
		perf_file_close(write_everything(form));
		const char *text = run_ok("%s -F comm,tid,event,ip,dso --show-mmap-events "
					  "--show-switch-events | tr -s ' '",
					  form == PERF_FORM_PIPE ? "cat out.data | perf script -i -"
								 : "perf script -i out.data");
		assert_contains(text, "[0x1000(0x2000) @ 0 <abcdef>]: r-x");
		assert_contains(text, "OUT preempt next pid/tid: 30/31");
		assert_contains(text, "program 8 second: 1234 (/a)");
	}
}

static void an_attr_grows_only_when_it_must(void **state)
{
	for (uint64_t config3 = 0; config3 < 2; config3++) {
		struct fixture f;
		struct perf_event event = events[0];
		event.attr.config3 = config3;
		start(&f, PERF_FORM_FILE, &event, 1);
		write_records(f.writer);
		assert_ok(perf_writer_finish(f.writer, &f.err), &f.err);
		struct perf_file *file = reopen(&f);
		const struct perf_attr *attr = &perf_file_header(file)->events.items[0]->attr;
		assert_int_equal(attr->size, config3 ? 136 : 128);
		assert_int_equal(attr->config3, config3);
		perf_file_close(file);
	}
}

static void write_trace(struct perf_writer *writer, size_t size)
{
	AUTO_FREE uint8_t *bytes = malloc(size);
	assert_non_null(bytes);
	for (size_t i = 0; i < size; i++)
		bytes[i] = i % 251;
	perf_write_auxtrace(writer, &(struct perf_auxtrace){ .size = size, .cpu = 1 }, bytes);
}

static void expect_trace(const struct perf_file *file, size_t index, size_t size)
{
	struct hind_error err;
	assert_true(index < perf_file_aux(file)->buffers.count);
	const struct aux_buffer *buffer = &perf_file_aux(file)->buffers.items[index];
	assert_int_equal(buffer->size, align_up(size, 8));
	AUTO_FREE uint8_t *bytes = malloc(buffer->size);
	assert_ok(perf_aux_read(file, buffer, 0, bytes, buffer->size, &err), &err);
	for (size_t i = 0; i < buffer->size; i++)
		assert_int_equal(bytes[i], i < size ? i % 251 : 0);
}

static void an_unfinished_file_has_all_that_was_flushed(void **state)
{
	struct fixture f;
	start(&f, PERF_FORM_FILE, events, COUNT_OF(events));
	write_trace(f.writer, 200001);
	write_trace(f.writer, 13);
	assert_ok(perf_writer_flush(f.writer, &f.err), &f.err);
	write_trace(f.writer, 5);
	struct perf_file *file = reopen(&f);
	assert_int_equal(perf_file_aux(file)->buffers.count, 2);
	expect_trace(file, 0, 200001);
	expect_trace(file, 1, 13);
	assert_non_null(perf_file_damage(file));
	assert_contains(perf_file_damage(file)->message, "unfinished");
	perf_file_close(file);
}

static void a_full_disk_costs_data_but_not_features(void **state)
{
	struct fixture f;
	struct rlimit before, small;
	start(&f, PERF_FORM_FILE, events, COUNT_OF(events));
	write_features(f.writer);
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
	small = (struct rlimit){ .rlim_cur = 150000, .rlim_max = before.rlim_max };
	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &small), 0);
	for (int i = 0; i < 3; i++)
		write_trace(f.writer, 100000);
	int status = perf_writer_finish(f.writer, &f.err);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
	assert_int_equal(status, HIND_ERR_SYSTEM);
	assert_contains(f.err.message, "out.data");

	struct perf_file *file = reopen(&f);
	assert_null(perf_file_damage(file));
	assert_string_equal(perf_file_header(file)->hostname, "somewhere");
	assert_int_equal(perf_file_aux(file)->buffers.count, 2);
	uint64_t kept = perf_file_aux(file)->buffers.items[1].size;
	assert_in_range(kept, 40000, 50000);
	expect_trace(file, 0, 100000);
	expect_trace(file, 1, kept);
	perf_file_close(file);
}

static void a_record_that_is_too_long_is_an_error(void **state)
{
	static const char body[RECORD_MAX_SIZE];
	struct fixture f;
	start(&f, PERF_FORM_FILE, events, COUNT_OF(events));
	perf_write_user_record(f.writer, RECORD_STAT, 0, body, sizeof(body));
	assert_int_equal(perf_writer_finish(f.writer, &f.err), HIND_ERR_FORMAT);
	assert_contains(f.err.message, "do not fit in a record");
	perf_writer_close(f.writer);
	output_close(&f.output);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_forms_read_back),
		cmocka_unit_test(perf_reads_both_forms),
		cmocka_unit_test(an_attr_grows_only_when_it_must),
		cmocka_unit_test(an_unfinished_file_has_all_that_was_flushed),
		cmocka_unit_test(a_full_disk_costs_data_but_not_features),
		cmocka_unit_test(a_record_that_is_too_long_is_an_error),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
