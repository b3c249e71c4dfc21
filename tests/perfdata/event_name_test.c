#include "support/forge.h"

static void start_pipe(struct forge *pipe, struct perf_attr attr)
{
	attr.size = sizeof(attr);
	forge_put(pipe, "88", PERF_FILE_MAGIC, U64(PERF_PIPE_HEADER_SIZE));
	forge_begin(pipe, RECORD_ATTR, 0);
	text_bytes(&pipe->text, &attr, sizeof(attr));
	forge_put(pipe, "8", U64(1));
	forge_end(pipe);
}

static void expect_name(const struct forge *pipe, const char *name)
{
	write_file(scratch("pipe"), pipe->text.bytes, pipe->text.size);
	struct perf_file *file = open_perf_file(scratch("pipe"));
	assert_null(perf_file_damage(file));
	assert_string_equal(perf_file_header(file)->events.items[0]->name, name);
	perf_file_close(file);
}

static const struct {
	struct perf_attr attr;
	const char *name;
} unnamed[] = {
	{ { .exclude_guest = 1 }, "cycles" },
	{ { .config = 4 }, "branches:HG" },
	{ { .config = 1, .exclude_kernel = 1, .exclude_hv = 1 }, "instructions:u" },
	{ { .precise_ip = 3, .exclude_guest = 1 }, "cycles:pppH" },
	{ { .exclude_user = 1, .exclude_host = 1 }, "cycles:khG" },
	{ { .config = 99, .exclude_guest = 1 }, "unknown-hardware" },
	{ { .type = EVENT_SOFTWARE, .config = 9 }, "dummy:HG" },
	{ { .type = EVENT_HW_CACHE, .config = 0x10002, .exclude_guest = 1 }, "LLC-load-misses" },
	{ { .type = EVENT_HW_CACHE, .config = 0x100, .exclude_guest = 1 }, "L1-dcache-stores" },
	{ { .type = EVENT_RAW, .config = 0xc4, .exclude_guest = 1 }, "raw 0xc4" },
	{ { .type = EVENT_BREAKPOINT, .config1 = 16, .bp_type = 3, .exclude_guest = 1 },
	  "mem:0x10:rw" },
	{ { .type = EVENT_TRACEPOINT }, "unknown tracepoint" },
	{ { .type = 8, .exclude_kernel = 1 }, "unknown attr type: 8" },
};

static void a_name_is_derived_from_the_attr(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(unnamed); i++) {
		AUTO_FORGE struct forge pipe = { 0 };
		start_pipe(&pipe, unnamed[i].attr);
		expect_name(&pipe, unnamed[i].name);
	}
}

static void perf_derives_the_same_names(void **state)
{
	(void)state;
	need_perf();
	for (size_t i = 0; i < COUNT_OF(unnamed); i++) {
		if (unnamed[i].attr.type == EVENT_TRACEPOINT)
			continue; /* perf gives up without tracing data */
		AUTO_FORGE struct forge pipe = { 0 };
		start_pipe(&pipe, unnamed[i].attr);
		write_file(scratch("pipe"), pipe.text.bytes, pipe.text.size);
		assert_string_equal(run_ok("cat pipe | perf evlist -i -"),
				    format("%s\n", unnamed[i].name));
	}
}

static void put_block(struct forge *forge, const char *contents)
{
	forge_put(forge, "8", U64(strlen(contents)));
	text_string(&forge->text, contents);
}

static void put_tracing_data(struct forge *pipe)
{
	AUTO_FORGE struct forge data = { 0 };
	text_bytes(&data.text, "\027\010Dtracing0.6", 14);
	forge_put(&data, "114", 0, 8, 4096);
	text_bytes(&data.text, "header_page", 12);
	put_block(&data, "page");
	text_bytes(&data.text, "header_event", 13);
	put_block(&data, "event");
	forge_put(&data, "4", 1);
	put_block(&data, "name: function\nID: 1\n");
	forge_put(&data, "4", 1);
	text_bytes(&data.text, "sched", 6);
	forge_put(&data, "4", 2);
	put_block(&data, "name: sched_wakeup\nID: 31\nformat:\n");
	put_block(&data, "name: sched_switch\nID: 316\nformat:\n");
	text_repeat(&data.text, 0, align_up(data.text.size, 8) - data.text.size);

	forge_record(pipe, RECORD_TRACING_DATA, 0, "4", (unsigned)data.text.size);
	text_bytes(&pipe->text, data.text.bytes, data.text.size);
}

static void later_records_name_a_tracepoint(void **state)
{
	(void)state;
	AUTO_FORGE struct forge pipe = { 0 };
	start_pipe(&pipe, (struct perf_attr){ .type = EVENT_TRACEPOINT, .config = 316 });
	forge_record(&pipe, RECORD_EVENT_TYPE, 0, "8s", U64(316), "old:style");
	expect_name(&pipe, "old:style");
	put_tracing_data(&pipe);
	expect_name(&pipe, "sched:sched_switch");
	forge_record(&pipe, RECORD_EVENT_UPDATE, 0, "88s", U64(2), U64(1), "renamed");
	forge_record(&pipe, RECORD_EVENT_UPDATE, 0, "88s", U64(0), U64(1), "a unit");
	expect_name(&pipe, "renamed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_is_derived_from_the_attr),
		cmocka_unit_test(perf_derives_the_same_names),
		cmocka_unit_test(later_records_name_a_tracepoint),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
