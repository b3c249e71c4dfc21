#include "support/forge.h"

/* @script has a word for each record: IP@TIME for a sample, or | for the end of a round. */
static void put_script(struct forge *records, const char *script)
{
	for (char *at = (char *)script; *at; at += *at == ' ') {
		if (*at == '|') {
			forge_record(records, RECORD_FINISHED_ROUND, 0, "");
			at++;
			continue;
		}
		uint64_t ip = strtoull(at, &at, 16);
		forge_sample(records, ip, strtoull(at + 1, &at, 10));
	}
}

static void expect_order(const char *script, struct forge_form form, const char *expected)
{
	AUTO_FORGE struct forge records = { 0 };
	put_script(&records, script);
	struct perf_file *file = open_perf_file(forge_file("order", &records, form));
	for (int pass = 0; pass < 2; pass++)
		assert_string_equal(list_records(file, PERF_TIME_ORDER), expected);
	perf_file_close(file);
}

#define ROUND "FINISHED_ROUND "

static void a_round_releases_what_the_one_before_had_seen(void **state)
{
	(void)state;
	expect_order("a@4 b@2 | c@5 d@3 e@4 | f@6 |", (struct forge_form){ 0 },
		     ROUND "b d a e " ROUND "c " ROUND "f ");
}

static void a_late_record_comes_at_the_next_round(void **state)
{
	(void)state;
	expect_order("a@5 | | | b@1 c@9 | d@2", (struct forge_form){ 0 },
		     ROUND "a " ROUND ROUND "b " ROUND "d c ");
}

static void ties_keep_their_order_and_untimed_records_do_not_wait(void **state)
{
	(void)state;
	expect_order("a@7 b@7 c@1 d@0 e@7 f@18446744073709551615", (struct forge_form){ 0 },
		     "d f c a b e ");
}

static void nothing_is_sorted_without_sample_id_all(void **state)
{
	(void)state;
	expect_order("a@3 b@2 c@1", (struct forge_form){ .untimed = true }, "a b c ");
}

static void write_thread_file(const char *name, const char *script)
{
	AUTO_FORGE struct forge records = { 0 };
	put_script(&records, script);
	write_file(scratch(name), records.text.bytes, records.text.size);
}

static void expect_directory(const char *name, const char *expected, const char *damage)
{
	struct perf_file *file = open_perf_file(scratch(name));
	assert_string_equal(list_records(file, PERF_TIME_ORDER), expected);
	assert_true(!damage == !perf_file_damage(file));
	if (damage)
		assert_contains(perf_file_damage(file)->message, damage);
	perf_file_close(file);
}

static void the_files_of_a_directory_are_merged(void **state)
{
	(void)state;
	AUTO_FORGE struct forge records = { 0 };
	put_script(&records, "a@0");
	run_ok("mkdir threads && cd threads && for n in $(seq 0 10); do : >data.$n; done");
	forge_file("threads/data", &records, (struct forge_form){ .directory = true });
	write_thread_file("threads/data.2", "b@1 d@3");
	write_thread_file("threads/data.10", "c@2 e@3");
	write_thread_file("threads/data.old", "f@1");
	expect_directory("threads", "a b c d e ", NULL);
	expect_directory("threads/data", "a b c d e ", NULL);

	run_ok("rm threads/data.2; cp threads/data alone");
	expect_directory("threads", "a c e ", "data.2 is missing");
	expect_directory("alone", "a ", "part of a directory");
}

/* The samples' addresses rise in the order stored. */
static void expect_sorted(const char *path, uint64_t total)
{
	struct perf_file *file = open_perf_file(path);
	struct hind_error err;
	struct perf_cursor *cursor = NULL;
	assert_ok(perf_cursor_open(file, PERF_TIME_ORDER, &err, &cursor), &err);

	struct perf_sample last = { 0 }, sample;
	for (const struct perf_record *record; perf_cursor_next(cursor, &err, &record) > 0;) {
		if (record->type != RECORD_SAMPLE)
			continue;
		perf_record_sample(record, &sample);
		assert_true(sample.time > last.time ||
			    (sample.time == last.time && sample.ip > last.ip));
		last = sample;
		total--;
	}
	assert_int_equal(total, 0);
	perf_cursor_close(cursor);
	perf_file_close(file);
}

/* As perf record makes them: no record is two rounds late. */
static void many_rounds_come_out_sorted(void **state)
{
	(void)state;
	uint64_t seed = 1, total = 0;
	AUTO_FORGE struct forge records = { 0 };
	for (uint64_t round = 1; round <= 300; round++) {
		for (uint64_t count = random_below(&seed, 400); count; count--, total++)
			forge_sample(&records, total, round * 100 + random_below(&seed, 200));
		forge_record(&records, RECORD_FINISHED_ROUND, 0, "");
	}
	expect_sorted(forge_file("rounds", &records, (struct forge_form){ 0 }), total);
}

static void a_round_too_large_to_copy_comes_out_sorted(void **state)
{
	(void)state;
	enum { SAMPLES = 400000 };
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		uint64_t seed = 2;
		AUTO_FORGE struct forge records = { .big_endian = big_endian };
		for (uint64_t ip = 0; ip < SAMPLES; ip++)
			forge_sample(&records, ip, 1 + ip % 100000 + random_below(&seed, 9));
		expect_sorted(forge_file("large", &records, (struct forge_form){ 0 }), SAMPLES);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_round_releases_what_the_one_before_had_seen),
		cmocka_unit_test(a_late_record_comes_at_the_next_round),
		cmocka_unit_test(ties_keep_their_order_and_untimed_records_do_not_wait),
		cmocka_unit_test(nothing_is_sorted_without_sample_id_all),
		cmocka_unit_test(the_files_of_a_directory_are_merged),
		cmocka_unit_test(many_rounds_come_out_sorted),
		cmocka_unit_test(a_round_too_large_to_copy_comes_out_sorted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
