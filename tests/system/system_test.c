#include "system/system.h"

#include "perfdata/file.h"
#include "support/story.h"

#define KERNEL 0xffffffff81000000

struct fixture {
	struct story story;
	struct perf_file *file;
	struct image_set *images;
	struct system *system;
};

static int set_up(void **state)
{
	static struct fixture fixture;
	fixture = (struct fixture){ 0 };
	*state = &fixture;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;
	system_destroy(f->system);
	image_set_destroy(f->images);
	perf_file_close(f->file);
	return 0;
}

static struct story *begin(struct fixture *f)
{
	struct perf_event event = story_event();
	story_begin(&f->story, &event);
	return &f->story;
}

static void build(struct fixture *f)
{
	struct hind_error err;
	assert_ok(perf_file_open(story_end(&f->story), &err, &f->file), &err);
	assert_ok(image_set_create(&(struct image_search){ 0 }, &err, &f->images), &err);
	assert_ok(system_build(f->file, f->images, &err, &f->system), &err);
}

static const char *path_in(struct space space, uint64_t address)
{
	const struct mapping *mapping = space_find(&space, address);
	return mapping ? image_describe(mapping->image)->path : "nothing";
}

static void expect_code(const struct fixture *f, int32_t tid, uint64_t time, uint64_t address,
			const char *path, uint64_t expected_until)
{
	uint64_t until;
	const struct thread *thread = system_thread(f->system, tid, time);
	assert_string_equal(path_in(system_code_space(f->system, thread, time, &until), address),
			    path);
	assert_int_equal(until, expected_until);
}

static void expect_comm(const struct fixture *f, int32_t tid, uint64_t time, const char *comm,
			uint64_t expected_until)
{
	uint64_t until;
	const struct thread *thread = system_thread(f->system, tid, time);
	assert_string_equal(system_comm(f->system, thread, time, &until), comm);
	assert_int_equal(until, expected_until);
}

static void expect_running(const struct fixture *f, int32_t cpu, uint64_t time, int32_t tid,
			   uint64_t expected_until)
{
	uint64_t until;
	assert_int_equal(system_thread_on_cpu(f->system, cpu, time, &until)->tid, tid);
	assert_int_equal(until, expected_until);
}

static void a_child_starts_as_its_parent_and_then_goes_its_own_way(void **state)
{
	struct fixture *f = *state;
	struct story *story = begin(f);
	story_at(story, 10, 0, 1, 1);
	story_exec(story, "sh");
	story_mmap(story, 0x1000, 0x1000, "/sh");
	story_at(story, 20, 0, 1, 1);
	story_fork(story, 2, 2);
	story_fork(story, 1, 3);
	story_at(story, 30, 0, 2, 2);
	story_exec(story, "ls");
	story_at(story, 35, 0, 2, 2);
	story_mmap(story, 0x1000, 0x1000, "/ls");
	story_at(story, 40, 0, 1, 3);
	story_mmap(story, 0x8000, 0x1000, "/plugin");
	build(f);

	expect_comm(f, 2, 29, "sh", 30);
	expect_comm(f, 2, 30, "ls", END_OF_TIME);
	expect_comm(f, 3, 50, "sh", END_OF_TIME);
	expect_comm(f, 0, 50, "swapper", END_OF_TIME);
	expect_comm(f, 99, 50, ":-1", END_OF_TIME);
	expect_code(f, 2, 25, 0x1000, "/sh", 30);
	expect_code(f, 2, 30, 0x1000, "/ls", END_OF_TIME);
	expect_code(f, 2, 50, 0x8000, "nothing", END_OF_TIME);
	expect_code(f, 1, 50, 0x8000, "/plugin", END_OF_TIME);
	expect_code(f, 1, 50, 0x1000, "/sh", END_OF_TIME);
}

static void a_trace_sees_later_mappings_until_code_is_replaced(void **state)
{
	struct fixture *f = *state;
	struct story *story = begin(f);
	story_at(story, 10, 0, 1, 1);
	story_mmap(story, 0x1000, 0x3000, "/first");
	story_at(story, 20, 0, 1, 1);
	story_mmap(story, 0x8000, 0x1000, "//anon");
	story_at(story, 25, 0, 1, 1);
	story_mmap(story, 0x8000, 0x2000, "//anon");
	story_at(story, 30, 0, 1, 1);
	story_mmap(story, 0x2000, 0x1000, "/second");
	build(f);

	expect_code(f, 1, 5, 0x9000, "/tmp/perf-1.map", 30);
	expect_code(f, 1, 29, 0x2000, "/first", 30);
	expect_code(f, 1, 30, 0x2000, "/second", END_OF_TIME);

	const struct thread *thread = system_thread(f->system, 1, 0);
	assert_string_equal(path_in(system_space(f->system, thread, 19), 0x8000), "nothing");
	struct space last = system_space(f->system, thread, END_OF_TIME);
	assert_int_equal(space_find(&last, 0x3000)->offset, 0x2000);
}

static void a_reused_id_is_another_thread(void **state)
{
	struct fixture *f = *state;
	struct story *story = begin(f);
	story_at(story, 10, 0, 5, 5);
	story_comm(story, "old");
	story_mmap(story, 0x1000, 0x1000, "/old");
	story_at(story, 20, 0, 1, 1);
	story_comm(story, "new");
	story_fork(story, 1, 5);
	build(f);

	assert_int_equal(system_thread(f->system, 5, 19)->pid, 5);
	assert_int_equal(system_thread(f->system, 5, 20)->pid, 1);
	expect_comm(f, 5, 19, "old", END_OF_TIME);
	expect_comm(f, 5, 20, "new", END_OF_TIME);
	expect_code(f, 5, 20, 0x1000, "nothing", END_OF_TIME);
}

static void write_switch(struct story *story, enum record_type type, bool out, int32_t other)
{
	struct perf_switch change = { .out = out, .other_pid = other, .other_tid = other };
	perf_write_switch(story->writer, &story->origin, type, &change);
}

static void the_next_thread_runs_from_the_switch_out(void **state)
{
	struct fixture *f = *state;
	struct story *story = begin(f);
	story_at(story, 10, 0, 1, 1);
	perf_write_itrace_start(story->writer, &story->origin);
	story_at(story, 20, 0, 1, 1);
	write_switch(story, RECORD_SWITCH, true, -1);
	story_at(story, 30, 0, 2, 2);
	write_switch(story, RECORD_SWITCH, false, -1);
	story_at(story, 40, 0, 2, 2);
	write_switch(story, RECORD_SWITCH, true, -1);

	story_at(story, 50, 255, 3, 3);
	write_switch(story, RECORD_SWITCH_CPU_WIDE, true, 4);
	story_at(story, 55, 255, 4, 4);
	write_switch(story, RECORD_SWITCH_CPU_WIDE, false, 3);
	story_at(story, 60, 255, -1, -1); /* it has exited, and lost its id */
	write_switch(story, RECORD_SWITCH_CPU_WIDE, true, 0);
	build(f);

	expect_running(f, 0, 5, 1, 20);
	expect_running(f, 0, 20, 2, END_OF_TIME);
	expect_running(f, 255, 49, 3, 50);
	expect_running(f, 255, 50, 4, 60);
	expect_running(f, 255, 60, 0, END_OF_TIME);
	expect_running(f, 1, 60, -1, END_OF_TIME);
	expect_running(f, 256, 60, -1, END_OF_TIME);
}

static void a_sched_switch_sample_names_the_next_thread(void **state)
{
	struct fixture *f = *state;
	struct story *story = &f->story;
	struct perf_event event = story_event();
	event.name = "sched:sched_switch";
	event.attr.type = EVENT_TRACEPOINT;
	event.attr.config = 300;
	event.attr.sample_type |= SAMPLE_RAW;
	story_begin(story, &event);
	write_sched_switch_format(story->writer);

	static const uint8_t fields[12] = { [8] = 9 };
	story_at(story, 10, 2, 1, 1);
	story_sample(story, (struct perf_sample){ .raw = fields, .raw_size = sizeof(fields) });
	story_at(story, 20, 2, 8, 9); /* too short to say who is next */
	story_sample(story, (struct perf_sample){ .raw = fields, .raw_size = 4 });
	build(f);

	expect_running(f, 2, 9, 1, 10);
	expect_running(f, 2, 10, 9, END_OF_TIME);
	assert_int_equal(system_thread(f->system, 9, 10)->pid, 8);
	assert_contains(run_ok("hindtrace script -i %s -F trace", story->path), "next_pid=9\n");
}

static void without_times_the_order_of_records_decides(void **state)
{
	struct fixture *f = *state;
	struct story *story = &f->story;
	struct perf_event event = story_event();
	event.attr.sample_type = SAMPLE_IP | SAMPLE_TID;
	story_begin(story, &event);
	story_at(story, 0, 0, 1, 1);
	story_sample(story, (struct perf_sample){ .ip = 0x1000 });
	story_comm(story, "first");
	story_mmap(story, 0x1000, 0x1000, "/first");
	story_exec(story, "second");
	story_mmap(story, 0x1000, 0x1000, "/second");
	perf_write_auxtrace(story->writer,
			    &(struct perf_auxtrace){ .size = 8, .tid = 7, .cpu = -1 }, "a trace");
	build(f);

	static const char *const expected[] = { ":1 nothing", "first nothing", "first /first",
						"second /first", "second /second" };
	for (size_t at = 0; at < COUNT_OF(expected); at++) {
		struct context context = system_context(f->system, 1, at);
		assert_string_equal(format("%s %s", context.comm, path_in(context.space, 0x1000)),
				    expected[at]);
	}
	expect_code(f, 1, END_OF_TIME, 0x1000, "/second", END_OF_TIME);
	expect_comm(f, 7, END_OF_TIME, ":7", END_OF_TIME);
}

static void write_ksymbol(struct story *story, uint64_t address, bool goes_away)
{
	struct {
		uint64_t address;
		uint32_t length;
		uint16_t type, flags;
		char name[8];
	} body = {
		.address = address, .length = 0x100, .type = 1, .flags = goes_away, .name = "bpf_1"
	};
	perf_write_sideband(story->writer, &story->origin, RECORD_KSYMBOL, 0, &body, sizeof(body));
}

static void every_thread_sees_the_kernel_and_what_it_loads(void **state)
{
	struct fixture *f = *state;
	struct story *story = begin(f);
	story_at(story, 0, 0, -1, 0);
	story_mmap(story, KERNEL, 0x1000, "[kernel.kallsyms]_text");
	story_mmap(story, KERNEL + 0x2000, 0x1000, "/lib/ext4.ko");
	story_at(story, 10, 0, 1, 1);
	write_ksymbol(story, KERNEL + 0x4000, false);
	story_at(story, 20, 0, 1, 1);
	write_ksymbol(story, KERNEL + 0x4000, true);
	perf_write_build_id(story->writer,
			    &(struct perf_file_build_id){ .path = "/lib/ext4.ko",
							  .id = { .bytes = { 0xab }, .size = 20 },
							  .pid = -1,
							  .cpumode = MISC_KERNEL });
	build(f);

	expect_code(f, 99, 15, KERNEL, "[kernel.kallsyms]", 20);
	expect_code(f, 0, 15, KERNEL + 0x4000, "bpf_1", 20);
	expect_code(f, 0, 20, KERNEL + 0x4000, "nothing", END_OF_TIME);

	struct space space = system_context(f->system, 0, UINT64_MAX).space;
	const struct image_description *module =
		image_describe(space_find(&space, KERNEL + 0x2000)->image);
	assert_int_equal(module->kind, IMAGE_MODULE);
	assert_int_equal(module->build_id.bytes[0], 0xab);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_child_starts_as_its_parent_and_then_goes_its_own_way),
		TEST(a_trace_sees_later_mappings_until_code_is_replaced),
		TEST(a_reused_id_is_another_thread),
		TEST(the_next_thread_runs_from_the_switch_out),
		TEST(a_sched_switch_sample_names_the_next_thread),
		TEST(without_times_the_order_of_records_decides),
		TEST(every_thread_sees_the_kernel_and_what_it_loads),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
