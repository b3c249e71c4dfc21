/* The SQLite export and perf's stacks, as sqlite3, perf's exporter and perf's viewer see them. */
#include "support/machine.h"
#include "support/ptgen.h"

#define PERF_SCRIPTS "\"$(perf --exec-path)\"/scripts/python"
#define SCENES "-O2 -pthread -o scenes '" SOURCE_DIR "/tests/programs/sqlite_scenes.cc'"
#define STATIC "g++ -static -DSTATIC_LIBC"
#define THUNKS "-fno-exceptions -mindirect-branch=thunk -mfunction-return=thunk"

static const char *query(const char *sql)
{
	need_program("sqlite3");
	return run_ok("sqlite3 ours.db \"%s\"", sql);
}

static void expect(const char *sql, const char *answer)
{
	assert_same_lines(query(sql), answer);
}

static void export(const char *arguments)
{
	run_ok("hindtrace export -o ours.db %s", arguments);
	expect("PRAGMA integrity_check", "ok\n");
}

static void need_qt(const char *module)
{
	need_full_run();
	need_perf();
	if (run("/usr/bin/python3 -c 'import PySide2.%s'", module).status)
		skip_test("PySide2 is not installed");
}

static void export_with_both(const char *filter, const char *letters, const char *mode)
{
	need_qt("QtSql");
	run_ok("rm -f theirs.db && PATH=/usr/bin:$PATH perf script %s --itrace=%s -s " PERF_SCRIPTS
	       "/export-to-sqlite.py theirs.db %s",
	       filter, letters, mode);
	export(format("--stacks perf %s", filter));
}

static void expect_as_in_perf(const char *sql)
{
	const char *theirs = run_ok("sqlite3 -header theirs.db \"%s\"", sql);
	assert_contains(theirs, "\n");
	assert_same_lines(run_ok("sqlite3 -header ours.db \"%s\"", sql), theirs);
}

static void expect_perfs_tables(const char *filter)
{
	static const char *const tables[] = {
		"selected_events", "threads",	 "comm_threads", "dsos",
		"samples",	   "call_paths", "calls"
	};

	export_with_both(filter, "bep", "branches calls");
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		expect_as_in_perf(format("SELECT * FROM %s", tables[i]));
	expect_as_in_perf("SELECT id, dso_id, sym_start, binding, name FROM symbols");
	expect_as_in_perf("SELECT id, comm, c_thread_id, exec_flag, has_calls FROM comms");
	expect_as_in_perf("SELECT type, name FROM sqlite_master ORDER BY name");
}

static void encode_scenes(const char *encoding)
{
	run_ok("./ptgen -o perf.data --flow scenes.flow %s", encoding);
}

static void record_scenes(const char *compiler, const char *encoding)
{
	need_program("g++");
	run_ok("%s " SCENES " -x c " STEADY_THREADS, compiler);
	ptgen_log("scenes.flow", "./scenes");
	encode_scenes(encoding);
}

static void calls_equal_perfs_for_each_encoding(void **state)
{
	static const char *const encodings[] = {
		"--cyc --irq 2000 --psb 1024 --per-thread --ovf 9000",
		"--ovf 3000 --cpus 2 --slice 3 --task-switch",
		"--timeless",
		"--cpus 3 --slice 2 --irq 2000 --psb 512",
	};

	need_qt("QtSql");
	record_scenes("gcc " THUNKS, "");
	for (size_t i = 0; i < COUNT_OF(encodings); i++) {
		encode_scenes(encodings[i]);
		expect_perfs_tables("");
	}
	expect_as_in_perf("SELECT * FROM context_switches_view");
	expect_as_in_perf("SELECT * FROM comms");
	expect_perfs_tables("--cpu 1");
}

static void calls_equal_perfs_for_each_kind_of_program(void **state)
{
	need_qt("QtSql");
	record_scenes("gcc -s -fno-exceptions", "");
	expect_perfs_tables("");

	record_scenes(STATIC, "");
	expect_perfs_tables("");

	run_ok("./ptgen -o perf.data -- /usr/bin/env /bin/true");
	expect_perfs_tables("");

	static const char *const views[] = { "machines", "dsos",       "threads", "comm_threads",
					     "samples",	 "call_paths", "calls" };
	for (size_t i = 0; i < COUNT_OF(views); i++)
		expect_as_in_perf(format("SELECT * FROM %s_view", views[i]));
	expect_as_in_perf("SELECT * FROM branch_types");
	expect_as_in_perf("SELECT m.name, c.* FROM sqlite_master m, pragma_table_info(m.name) c "
			  "WHERE m.type = 'table' ORDER BY 1, 2");
}

static void exact_calls_point_at_their_samples(void **state)
{
	record_scenes("gcc " THUNKS, "--cpus 3 --slice 2 --irq 2000");
	export("");

	expect("SELECT symbol, count(*), max(flags) FROM calls_view "
	       "WHERE symbol IN ('leaf', 'jumper', 'handler', 'tail_caller') GROUP BY 1",
	       "handler|1|\njumper|4|no return\nleaf|200|4\ntail_caller|200|\n");
	expect("SELECT DISTINCT c.symbol, e.to_symbol, e.to_sym_offset, x.to_symbol "
	       "FROM calls_view c JOIN samples_view e ON e.id = call_id "
	       "JOIN samples_view x ON x.id = return_id "
	       "WHERE c.symbol IN ('leaf', 'tail_caller') ORDER BY 1",
	       "leaf|leaf|0|worker\ntail_caller|tail_caller|0|leaf\n");
	expect("SELECT s.branch_type_name, s.to_symbol FROM calls_view c "
	       "JOIN samples_view s ON s.id = call_id WHERE c.symbol = 'handler'",
	       "trace begin|handler\n");
	expect("SELECT count(*) FROM calls c JOIN samples e ON e.id = call_id "
	       "JOIN samples x ON x.id = return_id WHERE c.id AND (NOT e.id OR "
	       "(e.time, x.time, e.thread_id, x.thread_id) != "
	       "(call_time, return_time, c.thread_id, c.thread_id))",
	       "0\n");
	expect("SELECT count(*) FROM calls c LEFT JOIN calls p ON p.id = c.parent_id "
	       "WHERE c.parent_id AND (p.call_path_id IS NOT c.parent_call_path_id OR "
	       "p.call_id > c.call_id OR p.return_id < c.return_id)",
	       "0\n");
}

static void the_calls_table_and_report_follow_the_chosen_rules(void **state)
{
	const char *sum = "awk -F, 'NR > 1 { sum += $(NF - 6) } END { print sum }'";
	const char *leaves = "awk -F, '$7 == \"leaf\" { print $9, $18 }' | uniq -c | xargs";

	record_scenes(STATIC, "--irq 0");
	assert_string_equal(run_ok("hindtrace export --format csv --table calls | %s", leaves),
			    "200 worker 4\n");
	assert_string_equal(
		run_ok("hindtrace export --format csv --table calls --stacks perf | %s", leaves),
		"200 tail_caller 6\n");
	assert_contains(run_ok("hindtrace export --format folded --stacks perf"),
			";worker;tail_caller;leaf 800\n");
	assert_string_equal(run_ok("hindtrace report --csv --stacks perf | %s", sum),
			    run_ok("hindtrace report --csv | %s", sum));
}

static void the_viewer_shows_the_calls(void **state)
{
	const char *viewer = TOOLS_DIR "/sql_viewer.py";

	need_qt("QtWidgets");
	record_scenes("gcc -fno-exceptions", "");
	export("");
	assert_string_equal(
		run_ok("QT_QPA_PLATFORM=offscreen /usr/bin/python3 '%s' ours.db", viewer),
		"Context-Sensitive Call Graph 1\nCall Tree 1\n");
}

static void write_two_threads(const char *comm, unsigned blocks)
{
	struct program program;
	program_write("program", 1, &program);
	AUTO_MACHINE struct machine machine;
	machine_begin(&machine, (struct machine_options){ .cpus = 2 });
	struct walker *first = machine_spawn(&machine, comm, &program);
	struct walker *second = machine_spawn(&machine, "second", &program);

	for (unsigned slice = 0; slice < 4; slice++) {
		machine_run(&machine, slice % 2, first, blocks);
		machine_run(&machine, !(slice % 2), second, blocks);
	}
	machine_save_and_end(&machine);
}

static void samples_are_scripts_under_each_filter(void **state)
{
	write_two_threads("first", 1000);
	export("");
	const char *filters[] = {
		"",
		"--tid 101",
		"--cpu 1",
		format("--time %s", query("SELECT printf('%.9f,%.9f', avg(time) / 1e9, "
					  "max(time) / 1e9) FROM samples WHERE id")),
	};

	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		const char *lines = run_ok(
			"hindtrace script --itrace=b --ns -F tid,time,ip,addr %s", filters[i]);
		write_text("lines", lines);
		export(filters[i]);
		expect("SELECT printf('%d %d.%09d: %s %s', tid, time / 1000000000, "
		       "time % 1000000000, ip_hex, to_ip_hex) FROM samples_view "
		       "WHERE event LIKE 'branches%'",
		       run_ok("awk '{ print $1, $2, $3, $5 }' lines"));
		expect("SELECT count(*) > 1, sum(thread_id NOT IN (SELECT thread_id FROM samples)) "
		       "FROM calls",
		       "1|0\n");
	}
}

static void a_long_trace_gives_a_sound_file(void **state)
{
	write_two_threads("first", 80000);
	export("--stacks perf");
	expect("SELECT count(*) = max(id) + 1, count(*) > 400000 FROM samples", "1|1\n");
	expect("SELECT id FROM samples WHERE id = 345678", "345678\n");
	expect("PRAGMA user_version", "1\n");
}

static void names_stay_text(void **state)
{
	write_two_threads("');--\"\xff\n", 100);
	export("");
	expect("SELECT DISTINCT typeof(command), command FROM calls_view WHERE tid = 100",
	       "text|');--\"\\xff\\x0a\n");
}

static void power_events_and_ptwrite_have_their_tables(void **state)
{
	static const char packets[] = "\x02\x32\x2a\0\0\0\0\0\0\x01"   /* PTW */
				      "\x02\xc2\x21\0\0\0\x01\0\0\0"   /* MWAIT */
				      "\x02\x22\x80\x52"	       /* PWRE */
				      "\x02\xe2\xdd\0\x10\0\0\0\0\0\0" /* EXSTOP and FUP */
				      "\x02\xa2\x35\x01\0\0\0";	       /* PWRX */
	AUTO_MACHINE struct machine machine;
	struct walker *walker =
		machine_begin_walk(&machine, (struct machine_options){ .power_events = true }, 50);
	text_bytes(&machine.cpus[0].encoder.out, packets, sizeof(packets) - 1);
	machine_run(&machine, 0, walker, 50);
	machine_save_and_end(&machine);

	export("");
	expect("SELECT payload_hex, exact_ip FROM ptwrite_view", "10000000000002a|False\n");
	expect("SELECT event, hints_hex, extensions_hex, cstate, subcstate, hw, exact_ip, "
	       "deepest_cstate, last_cstate, wake_reason FROM power_events_view "
	       "WHERE event != 'cbr'",
	       "mwait|21|1|||||||\npwre|||5|2|1||||\nexstop||||||1|||\npwrx|||||||5|3|Interrupt\n");

	export_with_both("", "bepw", "branches calls");
	static const char *const tables[] = { "ptwrite", "mwait", "pwre", "exstop", "pwrx" };
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		expect_as_in_perf(format("SELECT * FROM %s_view", tables[i]));
}

static void recorded_samples_have_their_call_chains(void **state)
{
	const char *input = shared_file("recordings/container/callchain-systemwide-perf3.8.data");

	export(format("-i '%s'", input));
	expect("SELECT printf('%d %d %s', tid, period, ip_hex) FROM samples "
	       "JOIN samples_view USING (id) WHERE id",
	       run_ok("hindtrace script -i '%s' -G -F tid,period,ip | xargs -L1", input));
	expect("SELECT count(*) FROM samples s JOIN call_paths p ON p.id = call_path_id "
	       "WHERE s.id AND (NOT p.id OR p.symbol_id != s.symbol_id)",
	       "0\n");
	expect("SELECT count(*) FROM sqlite_master WHERE name = 'calls'", "0\n");
}

static void a_failure_leaves_the_old_file(void **state)
{
	write_two_threads("first", 20000);
	run_ok("mkdir out && echo old >out/ours.db");

	struct outcome full = run("trap '' XFSZ; ulimit -f 500; hindtrace export -o out/ours.db");
	assert_int_equal(full.status, 1);
	assert_contains(full.err, "cannot write out/ours.db");
	assert_string_equal(run_ok("ls out && cat out/ours.db"), "ours.db\nold\n");

	assert_contains(run_expecting(2, "hindtrace export --format sqlite").err,
			"name a regular file");
	assert_contains(run_expecting(2, "hindtrace export -o x.db --itrace=cr").err,
			"--stacks perf");
	assert_int_equal(run("hindtrace report --stacks best").status, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exact_calls_point_at_their_samples),
		cmocka_unit_test(the_calls_table_and_report_follow_the_chosen_rules),
		cmocka_unit_test(samples_are_scripts_under_each_filter),
		cmocka_unit_test(a_long_trace_gives_a_sound_file),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(power_events_and_ptwrite_have_their_tables),
		cmocka_unit_test(recorded_samples_have_their_call_chains),
		cmocka_unit_test(a_failure_leaves_the_old_file),
		cmocka_unit_test(the_viewer_shows_the_calls),
		cmocka_unit_test(calls_equal_perfs_for_each_encoding),
		cmocka_unit_test(calls_equal_perfs_for_each_kind_of_program),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
