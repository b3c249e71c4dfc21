/* Several -i, and folders of recordings. */
#include "support/spe.h"
#include "support/translation.h"

#define SUBJECT "'" SOURCE_DIR "/tests/programs/sum_subject.c'"
#define TRACES "a.data b.data c.data"

static void need_traces(void)
{
	need_translation();
	need_program("python3");
	if (access(scratch("c.data"), R_OK) == 0)
		return;
	run_ok("cc -O1 -g -o app " SUBJECT);
	run_ok(TRANSLATE " -o a.data ./app 20 2");
	run_ok(TRANSLATE " -o b.data ./app 30 5");
	run_ok(TRANSLATE " -o c.data ./app 7 40");
}

static void need_samples(void)
{
	need_traces();
	run_ok("for name in a b; do test -e $name.samples || "
	       "hindtrace inject --itrace=i97igl --strip -i $name.data -o $name.samples; done");
}

static void check(const char *view, const char *paths, const char *options)
{
	run_ok("python3 -B '" TOOLS_DIR "/check_sum.py' %s %s -- %s", view, paths, options);
}

/* The calls of spin, in each of its rows. */
static struct outcome calls_of_spin(int status, const char *inputs)
{
	return run_expecting(status,
			     "hindtrace report %s -S spin --csv | cut -d, -f3 | sed 1d | sort -n",
			     inputs);
}

/* Of each row of a report. */
static const char *own_instructions(const char *arguments)
{
	return run_ok("hindtrace report --csv %s | awk -F, 'NR == 1 { while ($++at != "
		      "\"self_instructions\"); next } { print $at }'",
		      arguments);
}

static void assert_refused(int status, const char *arguments, const char *said)
{
	struct outcome outcome = run_expecting(status, "hindtrace %s", arguments);

	assert_contains(outcome.err, said);
	assert_string_equal(outcome.out, "");
}

static void reports_of_traces_add_up(void **state)
{
	need_traces();
	check("report", TRACES, "");
	check("report", TRACES, "--tree");
	check("report", "a.data b.data", "--stacks perf -d app");
	check("report", "a.data b.data", "--inline -d app");
	check("report", "a.data b.data", "--sort sym,srcline -d app");
	check("report", TRACES, "--branches");
	check("function", TRACES, "--function spin");
	check("percentiles", TRACES, "spin");

	struct outcome outcome = run_expecting(0, "hindtrace report -i a.data -i b.data");
	assert_contains(outcome.out, "the sum of 2 recordings: ");
	assert_contains(outcome.out, "[JIT]");
	assert_string_equal(outcome.err, "");
	assert_contains(run_ok("hindtrace report -i a.data -i b.data --function only_in_odd_cases"),
			"b.data");
}

static void generated_code_is_one_file_under_every_key(void **state)
{
	static const char *const keys[] = { "dso", "comm", "comm,sym", "comm,srcline" };

	need_traces();
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		assert_string_equal(own_instructions(format(
					    "-i a.data -i b.data --rows %s -d '[JIT]'", keys[i])),
				    "6\n");
}

static void annotations_add_up(void **state)
{
	need_traces();
	check("annotate", TRACES, "spin");
	check("annotate", "a.data b.data", "only_in_odd_cases");
	assert_contains(run_ok("hindtrace annotate -i a.data -i c.data -d app"), "spin in app");
	assert_contains(run_ok("hindtrace annotate -i a.data -i c.data only_in_odd_cases"),
			"It never ran");
	assert_refused(1, "annotate -i a.data -i b.data -d '[JIT]'", "generated code");
	assert_refused(2, "annotate -i a.data -i - <b.data", "to a file first");
}

static void exports_add_up(void **state)
{
	need_traces();
	check("export", TRACES, "--format folded");
	check("export", TRACES, "--format bolt --binary app");
	check("export", TRACES, "--format llvm --binary app");
	check("export", TRACES, "--format lcov --binary app");
	run_ok("hindtrace export -i a.data -i b.data -o both.pprof && "
	       "gzip -dc <both.pprof | grep -a only_in_odd_cases");
}

static void folded_paths_keep_the_whole_and_say_so(void **state)
{
	need_traces();
	const char *total = "hindtrace export -i a.data -i b.data --format folded --max-paths %d | "
			    "awk '{ sum += $NF } END { print sum }'";
	struct outcome folded = run_expecting(0, total, 5);

	assert_string_equal(folded.out, run_ok(total, 0));
	assert_contains(folded.err, "a path lacks its share");
}

static void a_person_can_use_the_page(void **state)
{
	need_heavy_program("chromium");
	need_traces();
	check("page", TRACES, "");
}

static void samples_add_up(void **state)
{
	need_samples();
	check("report", "a.samples b.samples", "");
	check("report", "a.samples b.samples", "--tree");
	check("report", "a.samples b.samples", "--branches");
	check("report", "a.samples b.samples", "--sort sym,srcline -d app");
	check("function", "a.samples b.samples", "--function spin");
	check("annotate", "a.samples b.samples", "spin");
	check("report", "a.data b.data", "--itrace=i97ig");

	/* The totals of functions outlast their paths. */
	assert_same_lines(run_ok("hindtrace report -i a.samples -i b.samples --csv --max-paths 2"),
			  run_ok("hindtrace report -i a.samples -i b.samples --csv"));
}

static void memory_accesses_add_up(void **state)
{
	for (unsigned i = 0; i < 2; i++) {
		struct text trace = { 0 };
		for (unsigned load = 1; load <= (i ? 90 : 10); load++)
			put_load(&trace, SPE_STORY_TEXT, 0x1000, i ? load : 1000 + load, 10 + load);
		run_ok("cp '%s' %u.spe", spe_recording_of(&trace), i);
	}
	/* 1 to 90, and 1001 to 1010. */
	assert_contains(run_ok("hindtrace report -i 0.spe -i 1.spe --csv"),
			",first,100,100,0,0,0,0,0,14150,50,90,1009,1010\n");
	assert_refused(2, "report -i 0.spe -i 1.spe --mem=page", "cannot be merged");
}

static void tables_gain_rows_and_say_whose(void **state)
{
	need_traces();
	const char *table = "hindtrace export --format csv --table calls";

	assert_string_equal(run_ok("%s -i a.data -i b.data | tee both.csv | head -1", table),
			    run_ok("%s -i a.data | sed -n '1s/$/,host,recording,path/p'", table));
	run_ok("for name in a b; do %s -i $name.data | sed \"1d; s/\\$/,$name.data/\"; done >each.csv",
	       table);
	run_ok("sed -E '1d; s/,[^,]*,[0-9a-f]{16}(,[^,]*)$/\\1/' both.csv | cmp - each.csv");

	need_heavy_program("duckdb");
	run_ok("hindtrace export --table calls -i a.data -i b.data -o both.parquet && "
	       "hindtrace export --table calls -i b.data -o b.parquet");
	assert_string_equal(
		run_ok("duckdb -csv -noheader -c \"select path, count(*), "
		       "bool_and(recording in (select recording from 'b.parquet')) "
		       "from 'both.parquet' where function = 'spin' group by all order by all\""),
		"a.data,20,false\nb.data,31,true\n");
}

static const char *query(const char *database, const char *sql)
{
	write_text("query.py", "import sqlite3, sys\n"
			       "for row in sqlite3.connect(sys.argv[1]).execute(sys.argv[2]):\n"
			       "    print(*row)\n");
	return run_ok("python3 -S query.py %s \"%s\"", database, sql);
}

static void a_database_has_a_machine_for_each(void **state)
{
	/* Every call of a machine, with all that it refers to. */
	static const char calls[] =
		"select v.tid, v.command, v.symbol, v.call_time, v.return_time, v.insn_count, up.symbol, "
		"up.call_time, s.ip, s.machine_id = t.machine_id, v.parent_call_path_id = 1 "
		"from calls_view v join threads t on t.id = v.thread_id "
		"join calls_view up on up.id = v.parent_id join samples s on s.id = v.call_id "
		"where t.machine_id = %d order by v.id";

	need_samples();
	for (int i = 0; i < 2; i++) {
		const char *rules = i ? "perf" : "exact";
		run_ok("hindtrace export --stacks %s -i a.data -i b.data -o both.db && "
		       "hindtrace export --stacks %s -i b.data -o b.db",
		       rules, rules);
		const char *alone = query("b.db", format(calls, 1));
		assert_contains(alone, " only_in_odd_cases ");
		assert_same_lines(query("both.db", format(calls, 2)), alone);
	}
	assert_string_equal(query("both.db", "select r.id, path, host_or_guest from recordings r "
					     "join machines_view m on m.id = r.id"),
			    "1 a.data host\n2 b.data host\n");
	assert_string_equal(
		query("both.db",
		      "select count(*) from selected_events where name like 'branches%'"),
		"1\n");
	assert_refused(1, "export -i a.data -i b.samples -o mixed.db", "each kind on its own");
}

static void files_are_one_by_their_build(void **state)
{
	need_traces();
	run_ok("cp app renamed && " TRANSLATE " -o renamed.data ./renamed 4 2");
	assert_string_equal(calls_of_spin(0, "-i a.data -i renamed.data").out, "24\n");
	const char *by_command = "-i a.data -i renamed.data --rows comm,sym -S spin";
	assert_string_equal(own_instructions(format("%s -d app", by_command)),
			    own_instructions(by_command));

	run_ok("mkdir new && cc -O1 -g -DREBUILT -o new/app " SUBJECT " && " TRANSLATE
	       " -o new.data new/app 4 2");
	struct outcome outcome = calls_of_spin(0, "-i a.data -i new.data -i c.data");
	assert_string_equal(outcome.out, "4\n27\n");
	assert_contains(outcome.err, "app ran in several builds");
	outcome = run_expecting(
		0, "hindtrace export -i a.data -i new.data --format bolt --binary new/app");
	assert_contains(outcome.err, "only build ");
	assert_same_lines(outcome.out,
			  run_ok("hindtrace export -i new.data --format bolt --binary new/app"));

	for (int i = 0; i < 3; i++)
		run_ok("rm -f bare && cc -O1 -Wl,--build-id=none %s -o bare " SUBJECT
		       " && " TRANSLATE " -o bare%d.data ./bare %d 2",
		       i == 1 ? "-DREBUILT" : "", i, 1 << i);
	assert_string_equal(calls_of_spin(0, "-i bare0.data -i bare1.data -i bare2.data").out,
			    "2\n5\n");
}

static void a_folder_gives_its_recordings_and_nothing_else(void **state)
{
	need_traces();
	run_ok("mkdir -p fleet/dir fleet/empty && cp a.data* app fleet && cp c.data fleet/dir/data && "
	       "cp c.data.*.code fleet && hindtrace archive -i b.data -o fleet/b.tar.zst && "
	       "echo notes >fleet/data && : >fleet/empty.txt && cp a.data fleet/.hidden && "
	       "mkfifo fleet/pipe && hindtrace export -i a.data -o fleet/old.pb.gz");
	struct outcome outcome = calls_of_spin(0, "-i fleet");
	assert_string_equal(outcome.out, "58\n");
	assert_string_equal(outcome.err, "");
	assert_string_equal(calls_of_spin(0, "-i fleet/ -i c.data").out, "65\n");
	assert_string_equal(calls_of_spin(0, "-i a.data -i - <c.data").out, "27\n");
	assert_contains(run_ok("hindtrace info --header -i fleet/dir"), "fleet/dir");
	assert_contains(calls_of_spin(0, "-i b.data -i fleet").err, "the same recording as b.data");
	assert_refused(2, "export -i fleet --format folded -o fleet/a.data", "is the input");
	assert_refused(2, "script -i fleet", "fleet is a folder of recordings");

	run_ok("echo log | gzip >fleet/log.gz && cp a.data fleet/empty");
	outcome = calls_of_spin(0, "-i fleet");
	assert_string_equal(outcome.out, "58\n");
	assert_contains(outcome.err, "left out fleet/log.gz");
	assert_contains(outcome.err, "fleet/empty is a folder within a folder");
}

static void archives_need_nothing_of_this_machine(void **state)
{
	need_traces();
	run_ok("mkdir packed && cc -O1 -g -DREBUILT -no-pie -o gone " SUBJECT " && "
	       "for n in 2 3; do " TRANSLATE " -o $n.data ./gone 5 $n && "
	       "hindtrace archive -i $n.data -o packed/$n.tar.zst; done");
	const char *views =
		"{ hindtrace annotate %s spin --json; hindtrace report %s -d gone "
		"--sort srcline --csv; hindtrace export %s --format lcov --binary gone; }";
	const char *plain = "-i 2.data -i 3.data", *packed = "-i packed --buildid-dir nowhere";
	const char *expected = run_ok(views, plain, plain, plain);

	run_ok("rm gone");
	assert_same_lines(run_ok(views, packed, packed, packed), expected);
}

static void a_damaged_one_is_named_and_skipped(void **state)
{
	need_traces();
	run_ok("mkdir mixed && cp b.data* c.data* mixed && : >mixed/a_empty.data && "
	       "head -c $(($(stat -c %%s a.data) / 2)) a.data >mixed/cut.data && "
	       "hindtrace archive -i a.data -o whole.tar.zst && "
	       "head -c 3000 whole.tar.zst >mixed/cut.packed");
	struct outcome outcome = calls_of_spin(3, "-i mixed");
	assert_string_equal(outcome.out, "38\n");
	assert_contains(outcome.err, "skipped mixed/a_empty.data: ");
	assert_contains(outcome.err, "skipped mixed/cut.data: ");
	assert_contains(outcome.err, "skipped mixed/cut.packed: ");
	assert_contains(outcome.err, "3 of 5 recordings could not be read whole");

	assert_contains(run_expecting(3, "hindtrace annotate -i mixed spin").out,
			"sum of 2 recordings");
	run_expecting(3, "hindtrace export -i mixed -o mixed.folded");
	run_ok("hindtrace export -i b.data -i c.data --format folded | cmp - mixed.folded");
	assert_refused(1, "report -i mixed/cut.data -i mixed/a_empty.data",
		       "no recording could be");
	assert_refused(1, "report -i a.data -i misspelt.data", "cannot open misspelt.data");
}

static void what_cannot_merge_refuses(void **state)
{
	static const char *const commands[] = {
		"info",
		"script",
		"dump",
		"buildid-list",
		"inject --itrace -o out",
		"archive",
		"report -D",
		"last",
		"report --itrace=id",
		"report --waits",
		"export --format perfetto -o out",
	};

	need_samples();
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		assert_refused(2, format("%s -i a.data -i b.data", commands[i]), " one");
	assert_refused(2, "diff -i a.data -i b.data", "give only A and B");
	run_ok("test ! -e out");

	assert_refused(1, "report -i a.data -i b.samples",
		       "b.samples has samples and a.data has a trace of instructions");
	assert_refused(1, "export --format bolt -i a.samples -i b.data", "cannot be added up");
	assert_refused(1, "report -g callee -i a.data -i b.samples", "cannot be added up");
	assert_contains(run_expecting(2, "hindtrace export -o out.csv -i a.data -i b.samples").err,
			"choose one with --table");
	run_ok("hindtrace inject --itrace=c --strip -i b.data -o calls.samples");
	assert_refused(1, "report -i a.samples -i calls.samples", "has the event ");
	assert_refused(1, "report --tree -e instructions -i calls.samples -i a.samples",
		       "and calls.samples does not");
}

static long peak_kib(const char *folder)
{
	write_text("peak.py",
		   "import resource, subprocess, sys\n"
		   "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
		   "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)\n");
	return strtol(
		run_ok("ulimit -n 32 && python3 -S peak.py hindtrace report -j1 -i %s", folder),
		NULL, 10);
}

static void memory_does_not_follow_their_number(void **state)
{
	need_plain_build();
	need_traces();
	run_ok("mkdir few many && for n in $(seq 60); do ln a.data many/$n.data; done && "
	       "ln many/?.data few");
	assert_in_range(peak_kib("many"), 1, peak_kib("few") + 4096);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reports_of_traces_add_up),
		cmocka_unit_test(generated_code_is_one_file_under_every_key),
		cmocka_unit_test(annotations_add_up),
		cmocka_unit_test(exports_add_up),
		cmocka_unit_test(folded_paths_keep_the_whole_and_say_so),
		cmocka_unit_test(a_person_can_use_the_page),
		cmocka_unit_test(samples_add_up),
		cmocka_unit_test(memory_accesses_add_up),
		cmocka_unit_test(tables_gain_rows_and_say_whose),
		cmocka_unit_test(a_database_has_a_machine_for_each),
		cmocka_unit_test(files_are_one_by_their_build),
		cmocka_unit_test(a_folder_gives_its_recordings_and_nothing_else),
		cmocka_unit_test(archives_need_nothing_of_this_machine),
		cmocka_unit_test(a_damaged_one_is_named_and_skipped),
		cmocka_unit_test(what_cannot_merge_refuses),
		cmocka_unit_test(memory_does_not_follow_their_number),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
