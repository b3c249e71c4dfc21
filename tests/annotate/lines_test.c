/* annotate and report --sort srcline on traces of real programs. */
#include "support/annotations.h"
#include "support/translation.h"

#define PROGRAMS SOURCE_DIR "/tests/programs"
#define COUNTS "(l[\"line\"], l[\"executions\"]) for l in a[\"lines\"]"

static void record(const char *compiler, const char *name)
{
	need_translation();
	run_ok("cp -p '" PROGRAMS "/%s.c' . && %s -w -o app %s.c && " TRANSLATE " -- ./app", name,
	       compiler, name);
}

/* Writes each line's count to the file "gcov". */
static void count_with_gcov(const char *name)
{
	need_program("gcov");
	run_ok("cp -p '" PROGRAMS "/%s.c' . && gcc -O0 --coverage -c %s.c && "
	       "gcc --coverage %s.o -o counted && rm -f *.gcda && ./counted && gcov %s.o && "
	       "awk -F: '$1 ~ /^ *[0-9#]+\\*?$/ { print $2 + 0, $1 + 0 }' %s.c.gcov >gcov",
	       name, name, name, name, name);
}

/* The lines that gcov has too, and among them those with another count. */
static const char *compare_with_gcov(const char *const *functions)
{
	const char *ours = "";

	for (; *functions; functions++)
		ours = format("%s%s", ours, annotated(*functions, COUNTS));
	write_text("ours", ours);
	return run_ok("awk 'NR == FNR { gcov[$1] = $2; next } $1 in gcov { n++; "
		      "if ($2 != gcov[$1]) print $1, $2, gcov[$1] } END { print n }' gcov ours");
}

static const char *const profiled[] = { "never_called", "rare", "classify",
					"ascending",	"main", NULL };

static void gccs_lines_have_gcovs_counts(void **state)
{
	count_with_gcov("profiled");
	record("gcc -O0 -g", "profiled");
	assert_string_equal(compare_with_gcov(profiled), run_ok("wc -l <gcov"));
	/* Line 23 has lost its mark, and its one instruction runs before the test above it. */
	record("gcc -O2 -g", "profiled");
	assert_string_equal(compare_with_gcov(profiled), "23 20000 19800\n21\n");

	count_with_gcov("moved_code");
	record("gcc -O2 -g", "moved_code");
	assert_string_equal(compare_with_gcov((const char *[]){ "hash", "main", NULL }), "14\n");
}

static void a_line_with_several_loops_or_cases_has_gcovs_count(void **state)
{
	count_with_gcov("crowded_lines");
	record("gcc -O0 -g", "crowded_lines");
	assert_string_equal(compare_with_gcov((const char *[]){ "main", NULL }),
			    run_ok("wc -l <gcov"));
}

static void clangs_lines_have_gcovs_counts(void **state)
{
	need_heavy_program("clang");
	count_with_gcov("profiled");
	record("clang -O0 -g", "profiled");
	assert_string_equal(compare_with_gcov(profiled), run_ok("wc -l <gcov"));

	/* Optimised, it marks no statements. Line 20 shares code, and line 36 lacks a test. */
	record("clang -O2 -g -fno-unroll-loops", "profiled");
	assert_string_equal(compare_with_gcov(profiled), "20 200 0\n36 20000 20001\n21\n");
}

static void instructions_and_branches_have_perfs_counts(void **state)
{
	need_perf();
	record("gcc -O2 -no-pie", "profiled");
	assert_same_lines(
		annotated("classify", "(i[\"executions\"], i[\"address\"][2:]) "
				      "for i in a[\"instructions\"] if i[\"executions\"]"),
		run_ok("perf script --itrace=i1i -F ip,sym | awk '$2 == \"classify\" { n[$1]++ } "
		       "END { for (k in n) print n[k], k }' | sort -k2"));
	assert_string_equal(annotated("classify",
				      "(b[\"kind\"], b[\"taken\"], b[\"not_taken\"]) "
				      "for i in a[\"instructions\"] "
				      "if (b := i.get(\"branch\")) and b[\"not_taken\"]"),
			    "conditional 0 20000\nconditional 200 19800\n");
}

static void an_indirect_call_lists_its_targets(void **state)
{
	need_translation();
	write_text("calls.c", "#include <stdlib.h>\nint often(int i) { return i; }\n"
			      "int main(void) { int (*f[])(int) = { often, abs };\n"
			      "for (int i = 0; i < 100; i++) f[i % 4 == 0](i); }\n");
	run_ok("cc -o calls calls.c && " TRANSLATE " -- ./calls");
	assert_string_equal(annotated("main", "(t[\"function\"], t[\"dso\"], t[\"count\"]) "
					      "for i in a[\"instructions\"] if \"branch\" in i "
					      "and i[\"branch\"][\"kind\"] == \"indirect_call\" "
					      "for t in i[\"branch\"][\"targets\"]"),
			    "often calls 75\nabs libc.so.6 25\n");
	assert_contains(run_ok("hindtrace annotate main"), "75 (75.00%) to 0x");

	/* A pause of the recorder may fall inside the thunk, which is then the target. */
	run_ok("cc -mindirect-branch=thunk -fcf-protection=none -o calls calls.c && " TRANSLATE
	       " -- ./calls");
	assert_string_equal(annotated("main",
				      "(sum(t[\"count\"] for t in b[\"targets\"]), "
				      "*(t[\"function\"] for t in b[\"targets\"][:2])) "
				      "for i in a[\"instructions\"] if (b := i.get(\"branch\")) "
				      "and b[\"kind\"] == \"indirect_call\""),
			    "100 often abs\n");
}

static uint64_t total_of(const char *arguments, const char *column)
{
	return strtoull(
		run_ok("hindtrace report --csv %s | awk -F, 'NR == 1 { for (; $at != \"%s\";) "
		       "at++; next } { sum += $at } END { printf \"%%.0f\", sum }'",
		       arguments, column),
		NULL, 10);
}

/* Of a branch whose flags and functions match @pattern. */
static const char *first_time_of(const char *pattern)
{
	const char *time = run_ok("hindtrace script --itrace=b -F time,flags,ip,addr,sym --ns | "
				  "grep -m1 '%s' | cut -d: -f1 | tr -d ' \\n'",
				  pattern);
	assert_string_not_equal(time, "");
	return time;
}

static void lines_add_up_to_the_table_of_functions(void **state)
{
	record("gcc -O2 -g", "profiled");
	/* Elsewhere, the two may cut a few instructions apart. */
	const char *from_a_pause_on = format("--time %s,", first_time_of("tr strt.* classify$"));
	const char *const filters[] = { "", from_a_pause_on, "-S classify,main" };

	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		const char *by_line = format("--sort srcline %s", filters[i]);
		assert_int_equal(total_of(by_line, "self_instructions"),
				 total_of(filters[i], "self_instructions"));
		assert_int_equal(total_of(by_line, "recorder_ns"),
				 total_of(filters[i], "recorder_ns"));
	}
	uint64_t time = total_of("", "self_ns");
	assert_in_range(total_of("--sort srcline", "self_ns"), time - time / 100,
			time + time / 100);
	assert_contains(run_ok("hindtrace report --sort srcline --limit 1"), "profiled.c:37");
	assert_int_equal(run("hindtrace report --sort srcline --tree").status, 2);
}

static void a_wait_goes_to_its_system_call(void **state)
{
	need_translation();
	write_text("sleeps.c",
		   "int main(void) { long length[] = { 0, 30000000 }, number = 35;\n"
		   "__asm__ volatile(\"syscall\" : \"+a\"(number) : \"D\"(length), \"S\"(0) "
		   ": \"rcx\", \"r11\", \"memory\"); }\n");
	run_ok("cc -o sleeps sleeps.c && " TRANSLATE " -- ./sleeps");
	const char *is_long = "(i[\"self_ns\"] + i[\"off_cpu_ns\"] > 15e6,) "
			      "for i in a[\"instructions\"] if i[\"text\"] == \"syscall\"";
	assert_string_equal(annotated("main", is_long), "True\n");

	/* From the very start of the wait, which leaves out the code that led to it. */
	const char *from_there = format("--time %s,", first_time_of("syscall.* main =>"));
	assert_string_equal(annotated(format("main %s", from_there), is_long), "True\n");
	assert_true(total_of(from_there, "self_ns") + total_of(from_there, "off_cpu_ns") >
		    15000000);
}

static void inlined_code_is_shown_at_its_call(void **state)
{
	record("gcc -O2 -g", "moved_code");
	assert_string_equal(
		annotated("main", "(c[\"function\"], c[\"line\"]) for c in a[\"inlined_calls\"]"),
		"note 32\nnote 34\n");
	const char *text = run_ok("hindtrace annotate main");
	assert_contains(text, "inlined note in ");
	assert_contains(text, "moved_code.c:34  note(i);  + inlined note\n");
	assert_contains(text, "   moved_code.c:13  seen ^= value;");
}

static void code_that_never_ran_is_dimmed(void **state)
{
	record("gcc -O0 -g", "profiled");
	assert_contains(run_ok("hindtrace annotate main | grep -m1 'puts(arguments'"), " never ");
	assert_null(strchr(run_ok("hindtrace annotate main"), '\033'));
	assert_string_equal(run_ok("hindtrace annotate main --color | grep -c '\\[2m.*puts(arg'"),
			    "2\n");
	assert_null(strstr(run_ok("hindtrace annotate main --min-percent 5"), "puts"));
	assert_contains(run_ok("hindtrace annotate never_called"), "It never ran");
}

static void it_needs_no_source_no_dwarf_and_no_symbols(void **state)
{
	record("gcc -O1 -g", "profiled");
	run_ok("mkdir -p moved && sed 's/int pair/\\x1b[2J&/' profiled.c >moved/profiled.c && "
	       "rm profiled.c");
	struct outcome lost = run_expecting(0, "hindtrace annotate main");
	assert_contains(lost.err, "cannot read the source ");
	assert_contains(lost.out, "loop 1 at profiled.c:36: 1 entry, 20,000 trips\n");
	assert_contains(run_ok("hindtrace annotate main --prefix moved --prefix-strip 99"),
			"\\x1b[2Jint pair[]");

	record("gcc -O1 -s", "profiled");
	const char *bare = run_ok("hindtrace annotate");
	assert_contains(bare, ": app+0x");
	assert_contains(bare, "  # taken ");
}

static void functions_are_named_as_in_perf_and_in_report(void **state)
{
	record("gcc -O1 -g", "profiled");
	const char *text = run_ok("hindtrace annotate classify");
	assert_same_lines(run_ok("hindtrace annotate"), text);
	assert_same_lines(run_ok("hindtrace annotate --stdio -l -s classify -d app"), text);
	assert_same_lines(run_ok("hindtrace annotate app:classify -j 3"), text);
	assert_contains(run_expecting(2, "hindtrace annotate clasify").err,
			"did you mean 'classify'");
	assert_contains(run_expecting(2, "hindtrace annotate main perf.data").err,
			"put -i before it");
	assert_contains(run_ok("hindtrace annotate classify --comms other"), "It never ran");
	/* Samples cannot tell that. */
	assert_contains(run_expecting(2, "hindtrace annotate never_called --itrace=i100i").err,
			"no sample fell in");
}

static void a_fault_in_sqlite_is_found(void **state)
{
	need_translation();
	need_program("sqlite3");
	write_text(
		"sort.sql",
		"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) "
		"SELECT max(name) FROM (SELECT printf('%-150s', 'customer-' || (1000 + i * 37 % 200)) "
		"AS name FROM n ORDER BY name COLLATE trimmed LIMIT 200);\n");
	run_ok("cc -O2 -g -shared -fPIC -o trimmed.so '" PROGRAMS "/slow_collation.c' && " TRANSLATE
	       " -- sqlite3 -cmd '.load ./trimmed' :memory: <sort.sql");

	assert_contains(run_ok("hindtrace report --sort srcline --limit 1"),
			" slow_collation.c:8 ");
	assert_contains(annotated("", "[(a[\"function\"], max(a[\"lines\"], key=lambda l: "
				      "l[\"self_instructions\"])[\"text\"])]"),
			"compare_trimmed \twhile (size && text[size - 1] == ' ') /* the fault */");
	/* Each string has 137 blanks. */
	assert_contains(run_ok("hindtrace annotate"), " trips; always 137\n");
}

static void the_manuals_example_shows_its_fault(void **state)
{
	need_translation();
	run_ok("sed '1,/^```c$/d; /^```$/,$d' '" SOURCE_DIR "/docs/annotate.md' >words.c");
	assert_contains(run_ok("sed -n 's/^    \\$ //p' '" SOURCE_DIR "/docs/annotate.md' | "
			       "sed 's/ record / record --translate /' | timeout 300 sh -e"),
			run_ok("grep -m1 -o 'loop 2 at .*' '" SOURCE_DIR "/docs/annotate.md'"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gccs_lines_have_gcovs_counts),
		cmocka_unit_test(a_line_with_several_loops_or_cases_has_gcovs_count),
		cmocka_unit_test(clangs_lines_have_gcovs_counts),
		cmocka_unit_test(instructions_and_branches_have_perfs_counts),
		cmocka_unit_test(an_indirect_call_lists_its_targets),
		cmocka_unit_test(lines_add_up_to_the_table_of_functions),
		cmocka_unit_test(a_wait_goes_to_its_system_call),
		cmocka_unit_test(inlined_code_is_shown_at_its_call),
		cmocka_unit_test(code_that_never_ran_is_dimmed),
		cmocka_unit_test(it_needs_no_source_no_dwarf_and_no_symbols),
		cmocka_unit_test(functions_are_named_as_in_perf_and_in_report),
		cmocka_unit_test(a_fault_in_sqlite_is_found),
		cmocka_unit_test(the_manuals_example_shows_its_fault),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
