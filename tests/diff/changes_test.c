/* diff by function, call path and line, and --fail-above. */
#include "diff/subject.h"
#include "support/ptgen.h"

#define CHANGED "*(r['function'] for r in j['functions'] if r['self_instructions_change'])"

static void need_recordings(void)
{
	need_builds();
	if (access(scratch("b.data"), R_OK) == 0)
		return;
	record_as("a", "./old work 1000");
	record_as("more", "./old work 1003");
	record_as("b", "./new work 1000");
}

static void every_figure_is_that_of_report(void **state)
{
	need_recordings();
	write_text(
		"check.py",
		"import csv\n"
		"rows = list(csv.DictReader(open('diff.csv')))\n"
		"for side in 'ab':\n"
		"    own = list(csv.DictReader(open(side + '.csv')))\n"
		"    keys = [key for key in own[0] if key + '_a' in rows[0]]\n"
		"    ran = [r for r in rows if r['total_instructions_' + side] != '0']\n"
		"    print(len(keys), sorted([r['function']] + [r[k] for k in keys] for r in own) ==\n"
		"          sorted([r['function']] + [r[k + '_' + side] for k in keys] for r in ran))\n"
		"sizes = [abs(int(r['self_instructions_change'])) for r in rows]\n"
		"print(sizes == sorted(sizes, reverse=True), rows[0]['function'], rows[0]['dso'])\n");
	assert_string_equal(
		run_ok("hindtrace report --csv -i a.data >a.csv && "
		       "hindtrace report --csv -i b.data >b.csv && "
		       "hindtrace diff --csv a.data b.data >diff.csv && python3 check.py"),
		"9 True\n9 True\nTrue checksum new\n");
}

static void a_renamed_build_from_a_renamed_source_is_paired(void **state)
{
	need_recordings();
	struct outcome outcome = run_expecting(0, "hindtrace diff a.data b.data");

	assert_contains(outcome.err, "old in A is taken to be new in B");
	assert_contains(outcome.out, "  checksum\n");
	assert_null(strstr(outcome.out, "steady"));
	assert_string_equal(ask("-d old a.data b.data", CHANGED), "checksum added work\n");
	assert_string_equal(
		ask("-S steady,added --sort calls a.data b.data",
		    "*((r['function'], r['calls_a'], r['calls_b'], r['p50_ns_a'] is None) "
		    "for r in j['functions'])"),
		"('added', 0, 1, True) ('steady', 10, 10, False)\n");
}

static void a_program_rebuilt_in_place_is_read_from_the_cache(void **state)
{
	need_builds();
	run_ok("cp old app && " TRANSLATE " ./app work 5 && rm app && cp new app && " TRANSLATE
	       " ./app work 5");
	assert_string_equal(ask("-d app", CHANGED), "checksum added work\n");
}

static void stripped_code_is_paired_by_its_instructions(void **state)
{
	need_recordings();
	run_ok("mkdir -p 1 2 && cc -O1 -s -pthread -o 1/bare " SUBJECT " && "
	       "grep -v '^.added();' moved.c >longer.c && cc -O1 -s -pthread -DSLOWER -o 2/bare longer.c");
	record_as("bare1", "1/bare work 1000");
	record_as("bare2", "2/bare work 1000");

	/* All after checksum have moved, and only it has changed. */
	assert_string_equal(
		ask("-d bare bare1.data bare2.data",
		    "[(r['calls_a'], r['calls_b'], r['self_instructions_change'] > 5000) "
		    "for r in j['functions'] if r['self_instructions_change']]"),
		"[(10, 10, True)]\n");
	/* With symbols on one side, those are the names. */
	assert_string_equal(ask("-S steady a.data bare2.data",
				"[(r['function'], r['calls_b'], r['self_instructions_change']) "
				"for r in j['functions']]"),
			    "[('steady', 10, 0)]\n");
}

static void copies_are_one_function_and_namesakes_are_not(void **state)
{
	need_builds();
	write_text("one.c", "static volatile int v;\n"
			    "__attribute__((noipa)) static void init(void) { v++; }\n"
			    "void ENTRY(void) { init(); v++; }\n");
	write_text("main.c", "void one(void), two(void); volatile int w;\n"
			     "__attribute__((noipa)) static void f(void) __asm__(COPY);\n"
			     "static void f(void) { w++; }\n"
			     "int main(void) { f(); WHICH(); return 0; }\n");
	run_ok("cp one.c two.c && cc -c -O1 -DENTRY=one one.c && cc -c -O1 -DENTRY=two two.c && "
	       "cc -O1 -DWHICH=one '-DCOPY=\"f.isra.0\"' -o first main.c one.o two.o && "
	       "cc -O1 -DWHICH=two '-DCOPY=\"f.constprop.1\"' -o other main.c one.o two.o");
	record_as("first", "./first");
	record_as("other", "./other");
	assert_string_equal(
		ask("-S f,init first.data other.data",
		    "sorted((r['function'], r['calls_a'], r['calls_b']) for r in j['functions'])"),
		"[('f', 1, 1), ('init', 0, 1), ('init', 1, 0)]\n");
}

static void generated_code_is_paired_by_name_across_processes(void **state)
{
	need_builds();
	write_text(
		"jit.c",
		"#include <stdio.h>\n#include <stdlib.h>\n#include <sys/mman.h>\n#include <unistd.h>\n"
		"int main(int count, char **words) {\n"
		"  char path[64], *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
		"  int n = atoi(words[1]);\n"
		"  for (int i = 0; i <= n; i++) code[i] = i < n ? 0x90 : 0xc3;\n"
		"  if (count > 2) { ((void (*)(void))code)(); return 0; }\n"
		"  sprintf(path, \"/tmp/perf-%d.map\", getpid());\n"
		"  FILE *map = fopen(path, \"w\");\n"
		"  fprintf(map, \"%lx %x JS:hot app.js:%d:1\\n\", (long)code, n + 1, n);\n"
		"  fclose(map); puts(path); ((void (*)(void))code)(); }\n");
	run_ok("cc -o jit jit.c && " TRANSLATE " -o jit1.data ./jit 10 >maps && " TRANSLATE
	       " -o jit2.data ./jit 30 >>maps");
	const char *rows =
		ask("-d '[JIT]' jit1.data jit2.data",
		    "[(r['function'], r['self_instructions_a'], r['self_instructions_b']) "
		    "for r in j['functions']]");
	run_ok("xargs rm <maps");
	assert_string_equal(rows, "[('JS:hot app.js:30:1', 11, 31)]\n");

	/* With no names, it is known only by the file that the recorder has saved it to. */
	run_ok("for n in 10 30; do " TRANSLATE " -o nameless$n.data ./jit $n nameless; done");
	assert_string_equal(
		ask("-d '[JIT]' nameless10.data nameless30.data",
		    "[(r['self_instructions_a'], r['self_instructions_b']) for r in j['functions']]"),
		"[(11, 31)]\n");
	assert_string_equal(run_expecting(0, "hindtrace diff nameless10.data nameless30.data").err,
			    "");
}

#define PATHS_ADD_UP                                                                        \
	"all(sum(r['self_instructions_' + s] for r in j['paths']) == j[s]['instructions'] " \
	"for s in 'ab')"

static void the_tree_leads_to_the_change(void **state)
{
	need_recordings();
	const char *table = run_ok("hindtrace diff --tree a.data b.data");

	assert_contains(table, "  checksum\n");
	assert_null(strstr(table, "steady"));
	assert_string_equal(ask("--tree a.data b.data",
				PATHS_ADD_UP ", *(j['paths'][r['parent_id'] - 1]['function'] "
					     "for r in j['paths'] if r['function'] == 'added')"),
			    "True work\n");
}

/* Each side keeps other light paths, since their times differ. */
static void folding_makes_up_no_change(void **state)
{
	need_recordings();
	assert_string_equal(ask("--tree --max-paths 40 a.data more.data",
				PATHS_ADD_UP ", len(j['paths']) <= 50, "
					     "[r['function'] for r in j['paths'] "
					     "if r['calls_change']]"),
			    "True True []\n");
}

static void lines_are_paired_though_they_moved(void **state)
{
	need_recordings();
	const char *rows =
		ask("--lines -S checksum,steady a.data b.data",
		    "'\\n'.join(f\"{r['line_a']} {r['line_b']} {r['self_instructions_a'] > 0} "
		    "{abs(r['self_instructions_change']) > 100}\" for r in j['lines'])");

	assert_ptr_equal(strstr(rows, format("None %d False True\n", line_marked("planted") + 2)),
			 rows);
	for (const char *const *mark = (const char *[]){ "steady", "before", "after", NULL }; *mark;
	     mark++)
		assert_contains(rows, format("\n%d %d True False\n", line_marked(*mark),
					     line_marked(*mark) + 2));

	/* The planted lines are gone from this source, so those after them move by more. */
	run_ok("sed '/^#ifdef SLOWER/,/^#endif/d' " SUBJECT
	       " >short.c && cc -O1 -g -pthread -o cut short.c");
	record_as("cut", "./cut work 1000");
	assert_contains(ask("--lines -S checksum cut.data b.data",
			    "[(r['line_a'], r['line_b']) for r in j['lines']]"),
			format("(%ld, %d)",
			       strtol(run_ok("grep -nF '/* after */' short.c"), NULL, 10),
			       line_marked("after") + 2));
	assert_string_equal(
		ask("--sort srcline a.data more.data",
		    "sorted((r['line_a'], r['line_b']) for r in j['lines'] "
		    "if r['dso'] == 'old' and r['self_instructions_change'])[-1], "
		    "sum(r['self_instructions_b'] for r in j['lines']) == j['b']['instructions']"),
		format("(%d, %d) True\n", line_marked("steady"), line_marked("steady")));
}

static void samples_are_compared_with_samples_only(void **state)
{
	need_recordings();
	run_ok("for n in a b; do hindtrace inject --itrace=i53i --strip -i $n.data -o $n.samples; done");

	assert_string_equal(
		ask("a.samples b.samples",
		    "*(j['functions'][0][k] for k in ('function', 'dso')), "
		    "j['functions'][0]['self_period_change'] == 53 * j['functions'][0]['self_samples_change'] > 5000"),
		"checksum new True\n");
	assert_contains(run_ok("hindtrace diff --tree a.samples b.samples"), "checksum\n");
	assert_contains(run_ok("hindtrace diff --lines --limit 1 a.samples b.samples"),
			format("moved.c:%d (only B)", line_marked("planted") + 2));
	assert_contains(run_expecting(4, "hindtrace diff --fail-above 1 a.samples b.samples").err,
			"an estimate");
	assert_contains(run_expecting(1, "hindtrace diff a.samples b.data").err,
			"cannot be compared");
	run_ok("hindtrace inject --itrace=i53ig --strip -i b.data -o stacks.samples");
	assert_contains(run_expecting(0, "hindtrace diff --tree a.samples stacks.samples").err,
			"only the samples of stacks.samples have call stacks");
	run_ok("hindtrace inject --itrace=b --strip -i b.data -o branches.samples");
	assert_contains(run_expecting(1, "hindtrace diff a.samples branches.samples").err,
			"-e names an event");
}

static void a_tenth_of_a_percent_fails_the_build(void **state)
{
	need_recordings();
	/* 30 more rounds of a loop that has 10,000. The loader's work varies with addresses. */
	assert_contains(
		run_expecting(4, "hindtrace diff --fail-above 0.1 -d old a.data more.data").err,
		"which is above 0.1%");
	run_ok("hindtrace diff --fail-above 0.3%% -d old a.data more.data");
	run_ok("hindtrace diff --fail-above 0 b.data a.data");
	run_ok("hindtrace diff --fail-above 0 -S checksum a.data more.data");
	run_expecting(4, "hindtrace diff --fail-above 150 -S checksum --csv a.data b.data");
	/* Nobody reads the table. */
	run_expecting(
		4,
		"python3 -c 'import os, sys; r, w = os.pipe(); os.close(r); os.dup2(w, 1); "
		"os.execvp(sys.argv[1], sys.argv[1:])' hindtrace diff --fail-above 1 a.data b.data");
}

static void assert_cannot_judge(const char *arguments, const char *reason)
{
	assert_contains(run_expecting(1, "hindtrace diff --fail-above 1000 %s", arguments).err,
			reason);
}

static void a_check_never_passes_on_what_is_missing(void **state)
{
	need_recordings();
	assert_cannot_judge("-S chekcsum a.data b.data", "nothing in a.data passes");
	assert_contains(run_expecting(0, "hindtrace diff -d nwe a.data b.data").err,
			"no file is called 'nwe'");
	assert_cannot_judge("--comms old a.data b.data", "nothing in b.data passes");
	write_text("native.c", "int main(void) { __asm__(\"mov %gs, %eax; mov %eax, %gs\"); }\n");
	run_ok("cc -o native native.c && " TRANSLATE " -o - ./native >piped.data");
	record_as("native", "./native");
	assert_cannot_judge("native.data native.data", "ran untraced");
	assert_cannot_judge("piped.data piped.data", "ran untraced");
	record_as("true", "true");
	assert_cannot_judge("a.data true.data", "different programs");
	run_ok("head -c $(($(stat -c %%s b.data) / 2)) b.data >half.data");
	assert_cannot_judge("a.data half.data", "half.data has gaps");

	ptgen_sample("--ovf 20000");
	assert_cannot_judge("sample.data sample.data", "sample.data has gaps");
	ptgen_sample("--snapshot 8192");
	assert_cannot_judge("sample.data sample.data", "only snapshots");

	/* perf reads past the note that a program ran untraced. */
	need_perf();
	run_ok("perf script -i native.data --itrace=e && perf script -i - --itrace=e <piped.data");
}

static void the_page_has_the_paths_of_the_tree(void **state)
{
	need_recordings();
	run_expecting(4, "hindtrace diff -o page.html --fail-above 1 a.data b.data");
	assert_string_equal(
		ask("--tree a.data b.data",
		    "(lambda page: sorted((page['names'][r[0]][0], r[3], r[4]) for r in page['paths']))"
		    "(json.loads(open('page.html').read().split('application/json\">')[1].split('</script>')[0])) == "
		    "sorted((r['function'], r['total_instructions_a'], r['total_instructions_b']) for r in j['paths'])"),
		"True\n");
	assert_contains(
		run_expecting(2, "cp a.data a.html; hindtrace diff -o a.html a.html b.data").err,
		"is the input");
}

static void a_person_can_use_the_page(void **state)
{
	need_heavy_program("chromium");
	need_recordings();
	run_ok("cp b.data '<b>.data' && hindtrace diff -o page.html a.data '<b>.data' && "
	       "timeout 900 python3 -B '" TOOLS_DIR "/check_diff_page.py'");
}

static void no_option_is_ignored(void **state)
{
	static const char *const wrong[] = {
		"--csv --json",
		"-o diff.csv",
		"-o diff.html --lines",
		"--tree --lines",
		"--tree -S f",
		"--libraries",
		"--first --csv",
		"--first --time 1,2",
		"--max-paths 5",
		"--function f a b",
		"a b c",
		"- -",
		"--fail-above -1",
		"--first --fail-above 1",
	};

	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		run_expecting(2, "hindtrace diff %s", wrong[i]);
	need_recordings();
	assert_contains(run_expecting(2, "hindtrace diff --tree --sort p99_ns a.data b.data").err,
			"there are calls, ");
}

static void a_query_that_sqlite_compiles_each_time_is_found(void **state)
{
	need_builds();
	run_ok("cc -O1 -g -o good " SQLITE_SUBJECT " -l:libsqlite3.a -lm && "
	       "cc -O1 -g -DREPREPARES -o slow " SQLITE_SUBJECT " -l:libsqlite3.a -lm");
	record_as("good", "./good");
	record_as("slow", "./slow");

	assert_string_equal(ask("--sort total_instructions good.data slow.data",
				"*(r['calls_change'] for r in j['functions'][:12] "
				"if r['function'] == 'sqlite3RunParser')"),
			    "199\n");
	assert_string_equal(ask("--tree good.data slow.data",
				"next((r['calls_a'], r['calls_b']) for r in j['paths'] "
				"if j['paths'][r['parent_id'] - 1]['function'] == 'look_up')"),
			    "(1, 200)\n");
	run_expecting(4, "hindtrace diff --fail-above 10 good.data slow.data");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_figure_is_that_of_report),
		cmocka_unit_test(a_renamed_build_from_a_renamed_source_is_paired),
		cmocka_unit_test(a_program_rebuilt_in_place_is_read_from_the_cache),
		cmocka_unit_test(stripped_code_is_paired_by_its_instructions),
		cmocka_unit_test(copies_are_one_function_and_namesakes_are_not),
		cmocka_unit_test(generated_code_is_paired_by_name_across_processes),
		cmocka_unit_test(the_tree_leads_to_the_change),
		cmocka_unit_test(folding_makes_up_no_change),
		cmocka_unit_test(lines_are_paired_though_they_moved),
		cmocka_unit_test(samples_are_compared_with_samples_only),
		cmocka_unit_test(a_tenth_of_a_percent_fails_the_build),
		cmocka_unit_test(a_check_never_passes_on_what_is_missing),
		cmocka_unit_test(the_page_has_the_paths_of_the_tree),
		cmocka_unit_test(a_person_can_use_the_page),
		cmocka_unit_test(no_option_is_ignored),
		cmocka_unit_test(a_query_that_sqlite_compiles_each_time_is_found),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
