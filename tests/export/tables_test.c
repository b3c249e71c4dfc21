#include "export/tables/parquet.h"
#include "support/ptgen.h"
#include "support/spe.h"

/* The rows as CSV, without a header. */
static const char *query(const char *sql)
{
	need_heavy_program("duckdb");
	return run_ok("duckdb -c \"copy (%s) to 'answer.csv' (header false)\" && cat answer.csv",
		      sql);
}

static void spe_rows_are_the_generators_truth(void **state)
{
	static const char *const options[] = { "--cpus 1", "--extended --cpus 7", "--v2 --seed 9" };

	for (size_t i = 0; i < COUNT_OF(options); i++) {
		run_spegen("spe", options[i]);
		assert_same_lines(
			run_ok("hindtrace export -i spe.data --format csv --table spe | cut -d, -f1-13"),
			read_file(scratch("spe.csv"), NULL));
	}
}

static void parquet_has_the_rows_of_csv(void **state)
{
	static const char *const tables[] = { "spe", "samples", "branches" };
	const char *path = spe_random_recording(7, NEOVERSE_N1, 700);

	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		run_ok("hindtrace export -i %s --table %s -o t.parquet", path, tables[i]);
		assert_same_lines(
			query("select * exclude (host, recording) from 't.parquet'"),
			run_ok("hindtrace export -i %s --table %s --format csv | tail -n +2", path,
			       tables[i]));
	}
}

static void write_numbers(uint64_t rows)
{
	static const struct column columns[] = {
		{ .name = "row", .type = DATUM_SIGNED },
		{ .name = "huge", .type = DATUM_UNSIGNED },
		{ .name = "few", .type = DATUM_HEX },
		{ .name = "name", .type = DATUM_TEXT },
		{ .name = "none", .type = DATUM_SIGNED },
	};
	struct hind_error err;
	AUTO(output_close) struct output output = { .fd = -1 };
	struct parquet *parquet;

	assert_ok(output_create(scratch("t.parquet"), &err, &output), &err);
	assert_ok(parquet_open(columns, COUNT_OF(columns), &output, &err, &parquet), &err);
	for (uint64_t row = 0; row < rows; row++) {
		AUTO_TEXT struct text name = { 0 };
		text_printf(&name, "n%u", (unsigned)row);
		struct datum values[COUNT_OF(columns)] = {
			datum_number(row - 5),
			datum_number(-row),
			datum_if(row % 3, row % 1000),
			datum_text(text_terminated(&name)),
		};
		assert_ok(parquet_add_row(parquet, values, &err), &err);
	}
	assert_ok(parquet_finish(parquet,
				 &(struct parquet_property){ .key = "key", .value = "value" }, 1,
				 &err),
		  &err);
	parquet_close(parquet);
	assert_ok(output_commit(&output, &err), &err);
}

static void row_groups_have_statistics(void **state)
{
	write_numbers(122880 + 3);
	assert_same_lines(
		query("select count(*), count(few), count(none) from 't.parquet' where name = 'n' || (row + 5) "
		      "and (few is null or few::ubigint = (row + 5) % 1000) and (huge::hugeint + row + 5) % 18446744073709551616 = 0"),
		"122883,81922,0\n");
	assert_same_lines(
		query("select row_group_id, compression, stats_min_value, stats_max_value, stats_null_count "
		      "from parquet_metadata('t.parquet')"),
		"0,ZSTD,-5,122874,0\n0,ZSTD,0,18446744073709551615,0\n0,ZSTD,0x0,0xff,40960\n"
		"0,ZSTD,n0,n99999,0\n0,ZSTD,,,122880\n"
		"1,ZSTD,122875,122877,0\n1,ZSTD,18446744073709428734,18446744073709428736,0\n"
		"1,ZSTD,0x371,0x372,1\n1,ZSTD,n122880,n122882,0\n1,ZSTD,,,3\n");

	write_numbers(0);
	assert_same_lines(query("select count(*), max(name) from 't.parquet'"), "0,\n");
}

static const char *record_on(const char *host, const char *comm, uint64_t ip)
{
	struct story story;
	struct perf_event event = story_event();

	event.attr.sample_type |= SAMPLE_CALLCHAIN;
	story_begin(&story, &event);
	perf_write_string_feature(story.writer, FEATURE_HOSTNAME, host);
	story_at(&story, 5, 1, 10, 11);
	story_comm(&story, comm);
	story_mmap(&story, 0x1000, 0x1000, "/opt/program");
	story_sample(&story, (struct perf_sample){
				     .ip = ip,
				     .period = 3,
				     .callchain = (const uint64_t[]){ CONTEXT_USER, ip, 0x1800 },
				     .callchain_count = 3 });
	return story_end(&story);
}

static void a_fleets_files_are_one_table(void **state)
{
	run_ok("mkdir fleet; hindtrace export -i %s -o fleet/1.parquet",
	       record_on("web", "a", 0x1000));
	run_ok("hindtrace export -i %s -o fleet/2.parquet", record_on("web", "a", 0x1001));
	run_ok("hindtrace export -i %s -o fleet/3.parquet", record_on("db", "a", 0x1000));
	run_ok("hindtrace export -i - -o fleet/4.parquet <story.data");

	assert_same_lines(
		query("select host, count(*), count(distinct recording) from 'fleet/*.parquet' group by 1 order by 1"),
		"db,2,1\nweb,2,2\n");
	assert_same_lines(query("select decode(value) from parquet_kv_metadata('fleet/3.parquet') "
				"where decode(key) in ('hindtrace.host', 'hindtrace.table')"),
			  "samples\ndb\n");
}

static void names_stay_text(void **state)
{
	const char *path = record_on("h\xff", "=a,\"b\"\n\xff", 0x1004);

	assert_same_lines(
		run_ok("hindtrace export -i %s --format csv", path),
		"time,cpu,pid,tid,comm,event,period,ip,symbol,sym_offset,dso,addr,phys_addr,weight,data_src,callchain\n"
		"5,1,10,11,\"'=a,\"\"b\"\"\\x0a\\xff\",cycles,3,0x1004,,,/opt/program,,,,,0x1004;0x1800\n");
	run_ok("hindtrace export -i %s -o t.parquet", path);
	assert_same_lines(query("select comm, host from 't.parquet'"),
			  "\"=a,\"\"b\"\"\\x0a\\xff\",h\\xff\n");
}

static void a_branch_stack_gives_its_oldest_branch_first(void **state)
{
	static const struct perf_branch branches[] = {
		{ .from = 0x1010, .to = 0x1020, .mispredicted = 1, .cycles = 9, .type = 1 },
		{ .from = 0x1000, .to = 0x2000, .not_taken = 1 },
		{ 0 },
	};
	struct story story;
	struct perf_event event = story_event();

	event.attr.sample_type |= SAMPLE_BRANCH_STACK;
	story_begin(&story, &event);
	story_at(&story, 5, 1, 10, 10);
	story_mmap(&story, 0x1000, 0x1000, "/p");
	story_sample(&story, (struct perf_sample){ .branches = branches,
						   .branch_count = COUNT_OF(branches) });
	assert_same_lines(
		run_ok("hindtrace export -i %s --format csv --table branches | tail -n +2",
		       story_end(&story)),
		"5,1,10,10,:10,0x1000,,,/p,0x2000,,,,,0,,,0,1\n"
		"5,1,10,10,:10,0x1010,,,/p,0x1020,,,/p,COND,1,1,9,0,0\n");
}

static void a_traces_branches_are_those_of_script(void **state)
{
	const char *path = "sample.data";

	ptgen_sample("");
	const char *rows = run_ok(
		"hindtrace export -i %s --format csv | tail -n +2 | sed 's/\"[^\"]*\"//g' | cut -d, -f4,6,10 | sed 's/0x//g'",
		path);

	assert_true(strlen(rows) > 1000);
	assert_same_lines(
		rows,
		run_ok("hindtrace script -i %s --itrace=b -F tid,ip,addr | awk '{ print $1 \",\" $2 \",\" $4 }'",
		       path));
}

static void a_wrong_table_leaves_no_file(void **state)
{
	const char *path = record_on("web", "a", 0x1000);
	struct outcome outcome = run("hindtrace export -i %s --table spa -o wrong.csv", path);

	assert_int_equal(outcome.status, 2);
	assert_contains(outcome.err, "use spe, samples");
	outcome = run("hindtrace export -i %s --table spe -o wrong.parquet", path);
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "has no Arm SPE records");
	assert_int_not_equal(run("ls -a | grep wrong").status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spe_rows_are_the_generators_truth),
		cmocka_unit_test(parquet_has_the_rows_of_csv),
		cmocka_unit_test(row_groups_have_statistics),
		cmocka_unit_test(a_fleets_files_are_one_table),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(a_branch_stack_gives_its_oldest_branch_first),
		cmocka_unit_test(a_traces_branches_are_those_of_script),
		cmocka_unit_test(a_wrong_table_leaves_no_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
