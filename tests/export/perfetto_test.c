#include <inttypes.h>

#include "export/perfetto/order.h"
#include "export/perfetto/packets.h"
#include "export/protobuf.h"
#include "support/cursors.h"
#include "support/perfetto.h"
#include "support/reported.h"
#include "support/subjects.h"

static void a_long_field_gets_a_longer_size(void **state)
{
	AUTO_TEXT struct text out = { 0 };
	size_t outer = protobuf_begin(&out, 1), inner = protobuf_begin(&out, 60);

	text_repeat(&out, 'x', 300);
	protobuf_end(&out, inner);
	protobuf_number(&out, 2, 150);
	protobuf_end(&out, outer);
	assert_int_equal(out.size, 310);
	assert_memory_equal(out.bytes, "\x0a\xb3\x02\xe2\x03\xac\x02x", 8);
	assert_memory_equal(out.bytes + 306, "x\x10\x96\x01", 4);
}

enum { FIRST_TIME = 1, LAST_TIME = 127 };

struct random_calls {
	uint64_t seed, now, ids;
	struct slice_order order;
	struct text given, expected;
};

/* The clock mostly stands still, so that many edges share a time. */
/* NOLINTNEXTLINE(misc-no-recursion): at most five deep */
static void make_call(struct random_calls *calls, uint64_t parent_id, int depth)
{
	calls->now += !random_below(&calls->seed, 4) && calls->now < LAST_TIME;
	struct slice slice = { .id = ++calls->ids, .parent_id = parent_id, .start = calls->now };
	slice.name_id = slice.id;
	perfetto_add_edge(&calls->expected, 1, slice.start, slice.name_id);

	for (uint64_t left = depth < 5 ? random_below(&calls->seed, 4) : 0; left; left--)
		make_call(calls, slice.id, depth + 1);
	calls->now += !random_below(&calls->seed, 4) && calls->now < LAST_TIME;
	slice.end = calls->now;
	perfetto_add_edge(&calls->expected, 1, slice.end, 0);
	slice_order_add(&calls->order, &slice, &calls->given);
}

/* As Perfetto does. Each packet has its size in its second byte, and its time in its sixth. */
static void sort_by_time(const struct text *packets, struct text *out)
{
	for (int time = FIRST_TIME; time <= LAST_TIME; time++)
		for (const char *at = packets->bytes; at < packets->bytes + packets->size;
		     at += 2 + at[1])
			if (at[5] == time)
				text_bytes(out, at, 2 + at[1]);
}

static void edges_with_equal_times_keep_their_nesting(void **state)
{
	for (uint64_t seed = 1; seed <= 300; seed++) {
		struct random_calls calls = { .seed = seed,
					      .now = FIRST_TIME,
					      .order.track_id = 1 };
		AUTO_TEXT struct text sorted = { 0 };

		for (int i = 0; i < 3; i++)
			make_call(&calls, 0, 1);
		slice_order_finish(&calls.order, &calls.given);
		sort_by_time(&calls.given, &sorted);
		assert_int_equal(sorted.size, calls.expected.size);
		assert_memory_equal(sorted.bytes, calls.expected.bytes, sorted.size);
		slice_order_free(&calls.order);
		text_free(&calls.given);
		text_free(&calls.expected);
	}
}

/* Not an emulated program, in which a long system call gives all its callers nearly one length. */
static void the_file_fills_its_limit_and_never_passes_it(void **state)
{
	const char *subject = "-i perf.data";
	size_t size;

	write_busy_recording(1, true, 100);
	for (size_t limit = 1024; limit < 30000; limit = limit * 3 / 2) {
		struct outcome outcome =
			run("hindtrace export %s -o t.pftrace --max-size %zu", subject, limit);
		assert_int_equal(outcome.status, 0);
		assert_contains(outcome.err, "dropped");
		read_file(scratch("t.pftrace"), &size);
		assert_in_range(size, limit * 3 / 4, limit);
	}
	assert_string_equal(run_ok("hindtrace export %s -o t.pftrace -j1 2>&1", subject), "");
	run_ok("hindtrace export %s --format perfetto -j3 | cmp - t.pftrace", subject);
}

static void what_cannot_be_written_is_refused(void **state)
{
	struct outcome outcome = run("hindtrace export %s -o no.pftrace", subject_sampled());
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "no Intel PT trace");
	assert_int_equal(
		run("hindtrace export %s -o no.pftrace --max-size 10", subject_with_gap()).status,
		2);
	run_ok("test ! -e no.pftrace");
}

static void perfetto_sees_each_threads_calls(void **state)
{
	const char *subject = subject_requests();

	assert_same_lines(
		ask_perfetto(
			subject, "",
			"select t.name, p.name, s.name, count(*) from slice s "
			"join slice p on p.id = s.parent_id join thread_track k on k.id = s.track_id "
			"join thread t using (utid) where p.name in ('serve', 'descend') "
			"group by t.is_main_thread, p.name, s.name "
			"order by t.is_main_thread desc, 2, 3"),
		"requests\tdescend\tdescend\t150\nrequests\tserve\t" ODD_NAME "\t50\n"
		"requests\tserve\tdescend\t50\nrequests\tserve\trebuild\t1\n"
		"requests\tdescend\tdescend\t150\nrequests\tserve\t" ODD_NAME "\t50\n"
		"requests\tserve\tdescend\t50\n");
	assert_string_equal(
		ask_perfetto(subject, "",
			     "select sum(dur), (select count(*) from slice where dur < 0), "
			     "(select sum(value) from stats where severity != 'info') "
			     "from slice where name = 'serve'"),
		format("%" PRIu64 "\t0\t0\n", reported_sum(subject, "serve", "total_ns")));
}

#define CALLS "slice where track_id not in (select id from track where name = 'waits')"

static void perfetto_sees_the_longest_calls(void **state)
{
	const char *subject = subject_requests();
	const char *kept =
		ask_perfetto(subject, "--max-size 4K", "select min(dur), count(*) from " CALLS);
	char *rest;
	uint64_t shortest = strtoull(kept, &rest, 10), count = strtoull(rest, NULL, 10);

	assert_string_equal(ask_perfetto(subject, "",
					 format("select min(dur) from (select dur from " CALLS " "
						"order by dur desc limit %" PRIu64 ")",
						count)),
			    format("%" PRIu64 "\n", shortest));
	assert_string_equal(
		ask_perfetto(subject,
			     format("--min-duration %" PRIu64 "ns",
				    reported_sum(subject, "rebuild", "max_ns")),
			     "select name from slice where name in ('rebuild', 'descend')"),
		"rebuild\n");
}

static void perfetto_sees_gaps_and_a_clock_of_instructions(void **state)
{
	assert_same_lines(ask_perfetto(subject_with_gap(), "",
				       "select ts, dur, depth, name from slice order by ts, depth"),
			  "0\t6\t0\touter\n1\t4\t1\tmiddle\n2\t2\t2\tinner\n"
			  "5\t0\t0\tgap: processor overflow\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_field_gets_a_longer_size),
		cmocka_unit_test(edges_with_equal_times_keep_their_nesting),
		cmocka_unit_test(the_file_fills_its_limit_and_never_passes_it),
		cmocka_unit_test(what_cannot_be_written_is_refused),
		cmocka_unit_test(perfetto_sees_each_threads_calls),
		cmocka_unit_test(perfetto_sees_the_longest_calls),
		cmocka_unit_test(perfetto_sees_gaps_and_a_clock_of_instructions),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
