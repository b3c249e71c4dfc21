/* The contents of each kind of record. Every test runs in both byte orders. */
#include "support/forge.h"

#include <sys/mman.h>

struct fixture {
	struct forge forge;
	struct perf_file *file;
	struct perf_cursor *cursor;
};

static void close_file(struct fixture *fixture)
{
	perf_cursor_close(fixture->cursor);
	perf_file_close(fixture->file);
}

/* Ends the record being made, and reads it back from a file. */
static const struct perf_record *read_back(struct fixture *fixture, bool with_trailer)
{
	if (with_trailer)
		forge_trailer(&fixture->forge, 55);
	close_file(fixture);
	fixture->file =
		open_perf_file(forge_file("record", &fixture->forge, (struct forge_form){ 0 }));
	fixture->forge.text.size = 0;

	const struct perf_record *record = NULL;
	assert_int_equal(perf_cursor_open(fixture->file, PERF_FILE_ORDER, NULL, &fixture->cursor),
			 0);
	assert_int_equal(perf_cursor_next(fixture->cursor, NULL, &record), 1);
	if (with_trailer) {
		assert_true(record->id.pid == 100 && record->id.tid == 101 && record->id.cpu == 3);
		assert_true(record->id.time == 55 && record->event->index == 1);
	}
	return record;
}

#define given(fixture, type, ...)                            \
	(forge_record(&(fixture)->forge, type, __VA_ARGS__), \
	 read_back(fixture, (type) < RECORD_FIRST_USER_TYPE))

static void mappings(void **state)
{
	struct fixture *f = *state;
	struct perf_mmap map = perf_record_mmap(
		given(f, RECORD_MMAP, 0, "44888s", 1, 2, U64(3), U64(4), U64(5), "/lib"));
	assert_true(map.pid == 1 && map.tid == 2 && map.start == 3 && map.length == 4);
	assert_true(map.offset == 5 && map.executable);
	assert_string_equal(map.path, "/lib");
	map = perf_record_mmap(given(f, RECORD_MMAP, MISC_MMAP_DATA, "44888s", 1, 2, U64(3), U64(4),
				     U64(5), "/lib"));
	assert_false(map.executable);

	map = perf_record_mmap(given(f, RECORD_MMAP2, 0, "44888448844s", 1, 2, U64(3), U64(4),
				     U64(5), 6, 7, U64(8), U64(9), PROT_READ, MAP_PRIVATE, "/two"));
	assert_true(map.major == 6 && map.minor == 7 && map.inode == 8 &&
		    map.inode_generation == 9);
	assert_true(!map.executable && map.flags == MAP_PRIVATE && !map.build_id.size);

	map = perf_record_mmap(given(f, RECORD_MMAP2, MISC_MMAP_BUILD_ID, "44888112s444s", 1, 2,
				     U64(3), U64(4), U64(5), 12, 0, 0, "twelve bytes", 0, PROT_EXEC,
				     0, "/id"));
	assert_true(map.executable && map.build_id.size == 12 && !map.inode);
	assert_memory_equal(map.build_id.bytes, "twelve bytes", 12);
	assert_string_equal(map.path, "/id");
}

static void threads(void **state)
{
	struct fixture *f = *state;
	struct perf_comm comm =
		perf_record_comm(given(f, RECORD_COMM, MISC_COMM_EXEC, "44s", 1, 2, "ls"));
	assert_true(comm.pid == 1 && comm.tid == 2 && comm.exec);
	assert_string_equal(comm.name, "ls");

	struct perf_task task =
		perf_record_task(given(f, RECORD_FORK, 0, "44448", 1, 2, 3, 4, U64(5)));
	assert_true(task.pid == 1 && task.parent_pid == 2 && task.tid == 3 &&
		    task.parent_tid == 4 && task.time == 5);

	struct perf_switch change =
		perf_record_switch(given(f, RECORD_SWITCH, MISC_SWITCH_OUT, ""));
	assert_true(change.out && !change.preempted && change.other_tid == -1);
	change = perf_record_switch(given(f, RECORD_SWITCH_CPU_WIDE, 0, "44", 1, 2));
	assert_true(!change.out && change.other_pid == 1 && change.other_tid == 2);

	struct perf_itrace_start start =
		perf_record_itrace_start(given(f, RECORD_ITRACE_START, 0, "44", 1, 2));
	assert_true(start.pid == 1 && start.tid == 2);

	struct perf_namespaces spaces = perf_record_namespaces(
		given(f, RECORD_NAMESPACES, 0, "44888", 1, 2, U64(1), U64(3), U64(4)));
	assert_true(spaces.tid == 2 && spaces.count == 1 && spaces.links[0].inode == 4);

	struct perf_cgroup cgroup =
		perf_record_cgroup(given(f, RECORD_CGROUP, 0, "8s", U64(1), "/a"));
	assert_int_equal(cgroup.id, 1);
	assert_string_equal(cgroup.path, "/a");
}

static void losses(void **state)
{
	struct fixture *f = *state;
	struct perf_lost lost = perf_record_lost(given(f, RECORD_LOST, 0, "88", U64(1), U64(2)));
	assert_true(lost.id == 1 && lost.count == 2);
	lost = perf_record_lost(given(f, RECORD_LOST_SAMPLES, 0, "8", U64(3)));
	assert_true(lost.id == FORGE_TRACE_ID && lost.count == 3);

	struct perf_throttle throttle =
		perf_record_throttle(given(f, RECORD_THROTTLE, 0, "888", U64(1), U64(2), U64(3)));
	assert_true(throttle.time == 1 && throttle.id == 2 && throttle.stream_id == 3);

	struct perf_auxtrace_error error = perf_record_auxtrace_error(given(
		f, RECORD_AUXTRACE_ERROR, 0, "44444488s", 1, 2, 3, 4, 5, 1, U64(6), U64(7), "new"));
	assert_true(error.code == 2 && error.cpu == 3 && error.tid == 5 && error.ip == 6 &&
		    error.time == 7);
	assert_string_equal(error.message, "new");
	error = perf_record_auxtrace_error(
		given(f, RECORD_AUXTRACE_ERROR, 0, "4444448s", 1, 2, 3, 4, 5, 0, U64(6), "old"));
	assert_string_equal(error.message, "old");
}

static void kernel_code_and_time(void **state)
{
	struct fixture *f = *state;
	struct perf_ksymbol symbol =
		perf_record_ksymbol(given(f, RECORD_KSYMBOL, 0, "8422s", U64(1), 2, 3, 4, "bpf"));
	assert_true(symbol.address == 1 && symbol.length == 2 && symbol.type == 3 &&
		    symbol.flags == 4);
	assert_string_equal(symbol.name, "bpf");

	struct perf_text_poke poke = perf_record_text_poke(
		given(f, RECORD_TEXT_POKE, 0, "8221111", U64(1), 1, 3, 0x90, 0xcc, 0, 0));
	assert_true(poke.address == 1 && poke.old_length == 1 && poke.new_length == 3);
	assert_true(poke.old_bytes[0] == 0x90 && poke.new_bytes[0] == 0xcc);
	poke = perf_record_text_poke(given(f, RECORD_TEXT_POKE, 0, "8224", U64(1), 1, 999, 0));
	assert_true(!poke.old_length && !poke.new_length);

	struct perf_time_conv conv =
		perf_record_time_conv(given(f, RECORD_TIME_CONV, 0, "888881124", U64(1), U64(2),
					    U64(3), U64(4), U64(5), 0, 1, 0, 0));
	assert_true(conv.shift == 1 && conv.mult == 2 && conv.cycles == 4 && conv.mask == 5);
	assert_true(!conv.cap_user_time_zero && conv.cap_user_time_short);
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	close_file(fixture);
	forge_free(&fixture->forge);
	*fixture = (struct fixture){ .forge.big_endian = fixture->forge.big_endian };
	return 0;
}

#define IN_BOTH_ORDERS(test)                                                      \
	cmocka_unit_test_prestate_setup_teardown(test, NULL, tear_down, &little), \
		cmocka_unit_test_prestate_setup_teardown(test, NULL, tear_down, &big)

int main(void)
{
	struct fixture little = { 0 }, big = { .forge.big_endian = true };
	const struct CMUnitTest tests[] = {
		IN_BOTH_ORDERS(mappings),
		IN_BOTH_ORDERS(threads),
		IN_BOTH_ORDERS(losses),
		IN_BOTH_ORDERS(kernel_code_and_time),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
