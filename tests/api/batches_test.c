/* hind_read_table(), against the CSV of the command. */
#include "base/row.h"
#include "support/cursors.h"
#include "support/long_traces.h"
#include "support/spe.h"

/* As the command writes them. The tests' names need no quotes. */
struct table_text {
	struct text header, rows;
	size_t batches, row_count;
	uint64_t hex_columns; /* a bit for each */
};

static void print_value(const struct hind_column *column, size_t row, bool in_hex, struct text *out)
{
	if (column->present && !(column->present[row / 8] >> row % 8 & 1))
		return;
	if (column->type == HIND_COLUMN_TEXT) {
		int32_t index = ((const int32_t *)column->values)[row];
		assert_in_range(index, 0, column->text_count - 1);
		const int32_t *bounds = column->text_offsets + index;
		text_bytes(out, column->texts + bounds[0], bounds[1] - bounds[0]);
		return;
	}
	enum datum_type type = column->type == HIND_COLUMN_SIGNED ? DATUM_SIGNED : DATUM_UNSIGNED;
	text_datum_number(out, in_hex ? DATUM_HEX : type, ((const uint64_t *)column->values)[row]);
}

static int take(void *context, struct hind_batch *batch)
{
	struct table_text *table = context;

	for (size_t i = 0; !table->batches && i < batch->column_count; i++)
		text_printf(&table->header, "%s%s", i ? "," : "", batch->columns[i].name);
	for (size_t row = 0; row < batch->row_count; row++) {
		for (size_t i = 0; i < batch->column_count; i++) {
			print_value(&batch->columns[i], row, table->hex_columns >> i & 1,
				    &table->rows);
			text_char(&table->rows, i + 1 < batch->column_count ? ',' : '\n');
		}
	}
	table->batches++;
	table->row_count += batch->row_count;
	hind_batch_free(batch);
	return 0;
}

static void table_text_free(struct table_text *table)
{
	text_free(&table->header);
	text_free(&table->rows);
}

#define AUTO_TABLE AUTO(table_text_free) struct table_text
#define OPTIONS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void read_table(struct hind_recording *recording, const char *name,
		       const char *const *options, struct table_text *out)
{
	struct hind_error err;
	assert_ok(hind_read_table(recording, name, options, take, out, &err), &err);
}

/* Reads the table that the command wrote as table.csv, in @slices, and compares their rows. */
static void expect_as_csv(const char *path, const char *name, const char *option, unsigned slices)
{
	const char *header = run_ok("head -1 table.csv | tr -d '\\n'");
	AUTO_TABLE table = { 0 };
	const char *hex =
		run_ok("awk -F, 'NR > 1 { for (i = 1; i <= NF; i++) if ($i ~ /^0x[0-9a-f]*$/) "
		       "seen[i] } END { for (i in seen) print i - 1 }' table.csv");
	for (char *end; *hex; hex = end + 1)
		table.hex_columns |= UINT64_C(1) << strtoul(hex, &end, 10);

	size_t fullest = 0;
	for (unsigned i = 1; i <= slices; i++) {
		/* Each as a task on another machine would. */
		struct hind_options opening = { .size = sizeof(opening), .jobs = 1 + i % 3 };
		AUTO_OPENED *recording = open_recording(scratch(path), &opening);
		size_t before = table.row_count;
		read_table(recording, name,
			   OPTIONS(format("columns=%s", header), format("slice=%u/%u", i, slices),
				   "rows=3000", option),
			   &table);
		fullest = max_u64(fullest, table.row_count - before);
	}
	assert_true(table.row_count > 100);
	assert_true(slices == 1 || fullest < table.row_count * 3 / 4);
	assert_string_equal(text_terminated(&table.header), header);
	write_file(scratch("ours"), table.rows.bytes, table.rows.size);
}

static void expect_same_rows(const char *through)
{
	run_ok("export LC_ALL=C; cmp <(<ours %s) <(sed 1d table.csv | %s)", through, through);
}

/* All but call_path_id. */
#define CALL_COLUMNS "cut -d, -f1-10,12-"

static void expect_slices_of_calls(unsigned slices)
{
	run_ok("hindtrace export --table calls -o table.csv");
	expect_as_csv("perf.data", "calls", NULL, slices);
	expect_same_rows(CALL_COLUMNS);
	/* Paths have other numbers, which match one to one. */
	run_ok("paste -d, <(cut -d, -f11 ours) <(sed 1d table.csv | cut -d, -f11) | "
	       "awk -F, '{ a = $1 \"\"; b = $2 \"\" } (a in x && x[a] != b) || (b in y && y[b] != a) { exit 1 } "
	       "{ x[a] = b; y[b] = a }'");
}

static void calls_are_those_of_the_export(void **state)
{
	write_busy_recording(1, true, 100);
	run_ok("hindtrace export --table calls -o table.csv");
	expect_as_csv("perf.data", "calls", NULL, 1);
	expect_same_rows("cat");

	run_ok("hindtrace export --table calls --pid 100 -o table.csv");
	expect_as_csv("perf.data", "calls", "pid=100", 1);
	expect_same_rows("cat");
}

static void slices_of_calls_lose_and_double_none(void **state)
{
	write_long_walk(1, false);
	expect_slices_of_calls(5);
	write_long_walk(2, true);
	expect_slices_of_calls(3);
	run_ok("hindtrace export --table calls --cpu 0,1 -o table.csv");
	expect_as_csv("perf.data", "calls", "cpu=0,1", 2);
	expect_same_rows(CALL_COLUMNS " | sort");
}

/* Makes it perf.data. */
static void given_a_real_program(void)
{
	if (access(scratch("real.data"), F_OK)) {
		write_long_translated();
		run_ok("mv perf.data real.data");
	}
	run_ok("cp real.data perf.data");
}

static void so_do_those_of_a_real_program(void **state)
{
	given_a_real_program();
	expect_slices_of_calls(4);
}

static void slices_of_other_tables_take_turns(void **state)
{
	write_busy_recording(2, false, 100);
	run_ok("hindtrace export --table branches -o table.csv");
	expect_as_csv("perf.data", "branches", NULL, 3);
	expect_same_rows("sort");

	run_ok("hindtrace export --table samples --itrace=i7i -o table.csv");
	expect_as_csv("perf.data", "samples", "itrace=i7i", 3);
	expect_same_rows("sort");

	run_ok("mv '%s' spe.data; hindtrace export -i spe.data -o table.csv",
	       spe_random_recording(1, NEOVERSE_N1, 13000));
	expect_as_csv("spe.data", "spe", NULL, 3);
	expect_same_rows("sort");
}

static void functions_are_those_of_report(void **state)
{
	given_a_real_program();
	const char *pid = format(
		"pid=%s",
		run_ok("hindtrace export --format csv --table samples | tail -1 | cut -d, -f3 | tr -d '\\n'"));
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);

	for (int filters = 0; filters < 2; filters++) {
		run_ok("hindtrace report --csv %s >table.csv", filters ? format("--%s", pid) : "");
		AUTO_TABLE table = { 0 };
		read_table(recording, "functions",
			   OPTIONS(format("columns=%s", run_ok("head -1 table.csv | tr -d '\\n'")),
				   filters ? pid : NULL),
			   &table);
		assert_true(table.row_count > 3);
		write_file(scratch("ours"), table.rows.bytes, table.rows.size);
		expect_same_rows("sort");
	}
}

static void paths_have_the_callers_and_depths_of_calls(void **state)
{
	given_a_real_program();
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);
	AUTO_TABLE paths = { 0 };

	read_table(recording, "paths", OPTIONS("columns=function,caller,depth"), &paths);
	write_file(scratch("ours"), paths.rows.bytes, paths.rows.size);
	run_ok("hindtrace export --format csv --table calls | cut -d, -f7,9,10 >table.csv");
	expect_same_rows("sort -u");
}

static void one_function_has_only_its_calls(void **state)
{
	given_a_real_program();
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);
	const char *name = run_ok(
		"hindtrace report --csv --sort calls | sed -n 2p | cut -d, -f1 | tr -d '\\n'");
	AUTO_TABLE calls = { 0 };

	read_table(recording, "calls",
		   OPTIONS("columns=id,function,caller,depth", format("function=%s", name)),
		   &calls);
	assert_true(calls.row_count > 10);
	assert_same_lines(
		text_terminated(&calls.rows),
		run_ok("hindtrace export --format csv --table calls | cut -d, -f1,7,9,10 | "
		       "awk -F, '$2 == \"%s\"'",
		       name));
}

static int refuse(void *context, struct hind_batch *batch)
{
	++*(int *)context;
	hind_batch_free(batch);
	return 1;
}

static void the_taker_can_stop_it(void **state)
{
	write_busy_recording(6, true, 20);
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);
	int taken = 0;

	assert_int_equal(
		hind_read_table(recording, "calls", OPTIONS("rows=10"), refuse, &taken, NULL),
		HIND_ERR_CANCELLED);
	assert_int_equal(taken, 1);
}

static void columns_are_known_without_a_recording(void **state)
{
	static const char *const wrong[][3] = {
		{ "nothing", NULL, "no table 'nothing'" },
		{ "calls", "columns=id,tim", "no column 'tim'" },
		{ "calls", "columns=id,id", "twice" },
		{ "calls", "slice=3/2", "K/N" },
		{ "calls", "slice=0/2", "K/N" },
		{ "calls", "itrace=i", "does not take" },
		{ "samples", "function=main", "does not take" },
		{ "functions", "slice=1/2", "does not take" },
		{ "calls", "weight=time", "weight" },
	};
	AUTO_TABLE table = { 0 };
	struct hind_error err;

	read_table(NULL, "calls", NULL, &table);
	assert_contains(text_terminated(&table.header), ",function,dso,caller,depth,");
	assert_int_equal(table.row_count, 0);
	for (size_t i = 0; i < COUNT_OF(wrong); i++) {
		assert_int_equal(hind_read_table(NULL, wrong[i][0], OPTIONS(wrong[i][1]), take,
						 &table, &err),
				 HIND_ERR_ARGUMENT);
		assert_contains(err.message, wrong[i][2]);
	}
}

static void a_bare_spe_buffer_has_no_edges(void **state)
{
	AUTO_TEXT struct text trace = { 0 };
	put_load(&trace, SPE_STORY_TEXT, 0x7000, 123, 50);
	write_file(scratch("bare.spe"), trace.bytes, trace.size);
	struct hind_options raw = { .size = sizeof(raw), .flags = HIND_OPEN_RAW };
	AUTO_OPENED *recording = open_recording(scratch("bare.spe"), &raw);
	AUTO_TABLE table = { 0 };

	assert_int_equal(hind_read_table(recording, "edges", NULL, take, &table, NULL),
			 HIND_ERR_UNSUPPORTED);
	assert_contains(run_expecting(1, "hindtrace export --format bolt --raw bare.spe").err,
			"bare.spe has no branch stacks");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_are_those_of_the_export),
		cmocka_unit_test(slices_of_calls_lose_and_double_none),
		cmocka_unit_test(so_do_those_of_a_real_program),
		cmocka_unit_test(slices_of_other_tables_take_turns),
		cmocka_unit_test(functions_are_those_of_report),
		cmocka_unit_test(paths_have_the_callers_and_depths_of_calls),
		cmocka_unit_test(one_function_has_only_its_calls),
		cmocka_unit_test(the_taker_can_stop_it),
		cmocka_unit_test(columns_are_known_without_a_recording),
		cmocka_unit_test(a_bare_spe_buffer_has_no_edges),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
