/* Branches, instructions and gaps, against what script prints. */
#include <inttypes.h>

#include "support/cursors.h"
#include "support/machine.h"
#include "support/ptgen.h"

/* Leaves the numbers of script's lines, with a space between them. */
#define NUMBERS "| tr -cs '0-9a-f\\n-' ' ' | sed 's/^ //; s/ $//'"

static void put_head(struct text *lines, int32_t pid, int32_t tid, int32_t cpu, uint64_t time)
{
	text_printf(lines, "%d %d %03d %" PRIu64 " %09" PRIu64, pid, tid, cpu, time / 1000000000,
		    time % 1000000000);
}

static void expect_branches(const char *name)
{
	AUTO_OPENED *recording = open_recording(scratch(name), NULL);
	AUTO_TEXT struct text items =
		read_all(recording, HIND_BRANCHES, sizeof(struct hind_branch));
	AUTO_TEXT struct text lines = { 0 };
	uint64_t time = 0;

	for_each_item(struct hind_branch, branch, items) {
		assert_true(branch->time >= time);
		time = branch->time;
		put_head(&lines, branch->pid, branch->tid, branch->cpu, time);
		text_printf(&lines, " %" PRIx64 " %" PRIx64 "\n", branch->from_ip, branch->to_ip);
	}
	assert_true(lines.size > 0);
	assert_same_lines(
		text_terminated(&lines),
		run_ok("hindtrace script -i %s --itrace=b --ns -F pid,tid,cpu,time,ip,addr " NUMBERS,
		       name));

	/* Samples are made by other code, which also has the flags. */
	AUTO_CURSOR *cursor =
		open_cursor(recording, HIND_SAMPLES, (struct hind_cursor_options){ .itrace = "b" });
	for_each_item(struct hind_branch, branch, items) {
		struct hind_sample sample;
		assert_int_equal(hind_cursor_read(cursor, &sample, 1, sizeof(sample), NULL), 1);
		assert_int_equal(sample.addr, branch->to_ip);
		assert_int_equal(sample.flags, branch->flags);
	}
}

static void expect_instructions(const char *name)
{
	AUTO_OPENED *recording = open_recording(scratch(name), NULL);
	AUTO_TEXT struct text items =
		read_all(recording, HIND_INSTRUCTIONS, sizeof(struct hind_instruction));
	AUTO_TEXT struct text lines = { 0 };

	for_each_item(struct hind_instruction, item, items) {
		put_head(&lines, item->pid, item->tid, item->cpu, item->time);
		text_printf(&lines, " %" PRIx64 " e %u\n", item->ip, item->length); /* of "ilen:" */
	}
	assert_true(lines.size > 0);
	assert_same_lines(
		text_terminated(&lines),
		run_ok("hindtrace script -i %s --itrace=i1i --ns -F pid,tid,cpu,time,ip,insnlen " NUMBERS,
		       name));
}

static void branches_and_instructions_are_those_of_script(void **state)
{
	for (uint64_t seed = 1; seed <= 4; seed++) {
		write_busy_recording(seed, seed % 2, 60);
		expect_branches("perf.data");
		expect_instructions("perf.data");
	}
}

/* The tuned path keeps only the lower half of most addresses. */
static void the_same_holds_for_code_across_a_multiple_of_4_gib(void **state)
{
	AUTO_MACHINE struct machine machine;
	struct walker *walker = machine_begin_walk(&machine, (struct machine_options){ 0 }, 10);

	walker->base = (UINT64_C(7) << 32) - 4096;
	walker->depth = 0;
	machine_map(&machine, walker, &machine.program);
	machine_run(&machine, 0, walker, 20000);
	machine_save_and_end(&machine);
	assert_contains(text_terminated(&walker->path), "\n6ffff");
	assert_contains(text_terminated(&walker->path), "\n70000");
	expect_branches("perf.data");
}

static void the_same_holds_for_a_real_program(void **state)
{
	record_subject();
	expect_branches("subject.data");
	expect_instructions("subject.data");
}

static const struct {
	enum hind_kind kind;
	size_t size;
} flows[] = {
	{ HIND_BRANCHES, sizeof(struct hind_branch) },
	{ HIND_INSTRUCTIONS, sizeof(struct hind_instruction) },
};

static void batches_and_jobs_change_nothing(void **state)
{
	write_busy_recording(5, true, 100);
	AUTO_OPENED *usual = open_recording(scratch("perf.data"), NULL);

	for (size_t i = 0; i < COUNT_OF(flows); i++) {
		AUTO_TEXT struct text expected = read_all(usual, flows[i].kind, flows[i].size);
		for (size_t batch = 1; batch < 5000; batch = 3 * batch + 2) {
			struct hind_options options = { .size = sizeof(options),
							.jobs = 1 + batch % 4 };
			AUTO_OPENED *recording = open_recording(scratch("perf.data"), &options);
			AUTO_CURSOR *cursor = open_cursor(recording, flows[i].kind,
							  (struct hind_cursor_options){ 0 });
			AUTO_TEXT struct text items = read_to_end(cursor, flows[i].size, batch);
			assert_int_equal(items.size, expected.size);
			assert_true(memcmp(items.bytes, expected.bytes, items.size) == 0);
		}
	}
}

static void a_seek_gives_what_a_whole_read_has_from_then_on(void **state)
{
	uint64_t seed = 6;
	write_busy_recording(seed, true, 1000);
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);

	for (size_t i = 0; i < COUNT_OF(flows); i++) {
		size_t size = flows[i].size;
		AUTO_TEXT struct text all = read_all(recording, flows[i].kind, size);
		AUTO_CURSOR *cursor =
			open_cursor(recording, flows[i].kind, (struct hind_cursor_options){ 0 });

		for (int round = 0; round < 8; round++) {
			size_t at = round ? random_below(&seed, all.size / size) * size : 0;
			uint64_t time = load_u64(all.bytes + at);
			while (at && load_u64(all.bytes + at - size) == time)
				at -= size;

			assert_int_equal(hind_cursor_seek(cursor, time, NULL), 0);
			AUTO_TEXT struct text rest = read_to_end(cursor, size, 300);
			assert_int_equal(rest.size, all.size - at);
			assert_true(memcmp(rest.bytes, all.bytes + at, rest.size) == 0);
		}
		assert_int_equal(hind_cursor_seek(cursor, UINT64_MAX, NULL), 0);
		assert_int_equal(read_to_end(cursor, size, 300).size, 0);
	}
}

static int note_total(void *context, uint64_t done, uint64_t total)
{
	*(uint64_t *)context = total;
	return 0;
}

static void a_seek_leaves_earlier_trace_undecoded(void **state)
{
	uint64_t total = 0;
	write_busy_recording(7, true, 2000);
	struct hind_options options = { .size = sizeof(options),
					.progress = note_total,
					.context = &total };
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), &options);
	AUTO_TEXT struct text all = read_all(recording, HIND_BRANCHES, sizeof(struct hind_branch));
	uint64_t whole = total, last = load_u64(all.bytes + all.size - sizeof(struct hind_branch));

	for (enum hind_kind kind = HIND_BRANCHES; kind <= HIND_GAPS; kind++) {
		struct hind_cursor_options asked = { .itrace = kind == HIND_SAMPLES ? "b" : NULL };
		AUTO_CURSOR *cursor = open_cursor(recording, kind, asked);
		total = 0;
		assert_int_equal(hind_cursor_seek(cursor, last, NULL), 0);
		AUTO_TEXT struct text rest = read_to_end(cursor, sizeof(struct hind_sample), 10);
		assert_true(rest.size > 0 || kind == HIND_GAPS);
		assert_in_range(total, 1, whole / 2);
	}
}

/* Fails unless the gaps are in order, and as many as info counts. */
static size_t count_gaps(const char *name, enum hind_gap_cause cause)
{
	AUTO_OPENED *recording = open_recording(scratch(name), NULL);
	AUTO_TEXT struct text gaps = read_all(recording, HIND_GAPS, sizeof(struct hind_gap));
	uint64_t time = 0;
	size_t count = 0;

	for_each_item(struct hind_gap, gap, gaps) {
		assert_true(gap->time >= time);
		time = gap->time;
		count += gap->cause == cause;
	}
	assert_contains(run_ok("hindtrace info -i %s --json", name),
			format("\"gaps\": %zu,", gaps.size / sizeof(struct hind_gap)));
	return count;
}

static void missing_code_and_lost_trace_are_gaps(void **state)
{
	write_busy_recording(8, false, 100);
	assert_int_equal(count_gaps("perf.data", HIND_GAP_NO_CODE), 0);
	run_ok("rm program");
	assert_true(count_gaps("perf.data", HIND_GAP_NO_CODE) >= 10);

	AUTO_MACHINE struct machine machine;
	machine_begin_walk(&machine, (struct machine_options){ .psb_period = 512 }, 30000);
	machine_save(&machine, 0, 0, 2048);
	machine_save(&machine, 0, 4096, 6144);
	machine_end(&machine);
	assert_int_equal(count_gaps("perf.data", HIND_GAP_LOST_DATA), 1);
}

static void overflows_and_interrupts_on_several_cpus_stay_in_order(void **state)
{
	ptgen_sample("--ovf 20000 --irq 5000 --cpus 3 --slice 20 --cyc");
	assert_true(count_gaps("sample.data", HIND_GAP_OVERFLOW) > 3);
	expect_branches("sample.data");
}

static void a_trace_without_times_can_only_be_rewound(void **state)
{
	struct hind_error err;
	ptgen_sample("--timeless");
	AUTO_OPENED *recording = open_recording(scratch("sample.data"), NULL);
	AUTO_CURSOR *cursor =
		open_cursor(recording, HIND_BRANCHES, (struct hind_cursor_options){ 0 });
	AUTO_TEXT struct text first = read_to_end(cursor, sizeof(struct hind_branch), 300);

	assert_int_equal(hind_cursor_seek(cursor, 1, &err), HIND_ERR_UNSUPPORTED);
	assert_contains(err.message, "sample.data has no times");
	assert_ok(hind_cursor_seek(cursor, 0, &err), &err);
	AUTO_TEXT struct text again = read_to_end(cursor, sizeof(struct hind_branch), 300);
	assert_true(first.size && again.size == first.size);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(branches_and_instructions_are_those_of_script),
		cmocka_unit_test(the_same_holds_for_code_across_a_multiple_of_4_gib),
		cmocka_unit_test(the_same_holds_for_a_real_program),
		cmocka_unit_test(batches_and_jobs_change_nothing),
		cmocka_unit_test(a_seek_gives_what_a_whole_read_has_from_then_on),
		cmocka_unit_test(a_seek_leaves_earlier_trace_undecoded),
		cmocka_unit_test(missing_code_and_lost_trace_are_gaps),
		cmocka_unit_test(overflows_and_interrupts_on_several_cpus_stay_in_order),
		cmocka_unit_test(a_trace_without_times_can_only_be_rewound),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
