/* The pieces of a function are one function, and functions of one name are several. */
#include "support/cursors.h"
#include "support/emulation.h"
#include "support/subjects.h"

#define PROGRAMS "'" SOURCE_DIR "/tests/programs/namesakes/'"
#define LLVM "/usr/lib/llvm-19/bin/"
#define OURS "grep -E '^(work|helper|complain|refuse|Base|Middle)'"

static const char calls[] = "Base::get(),1\nBase::get() const,2\n"
			    "Middle::Middle[base],2\nMiddle::Middle[complete],1\n"
			    "complain[a.c],6\ncomplain[b.c],16\nhelper[a.c],1\nhelper[b.c],2\n"
			    "refuse,8\nwork(double),5\nwork(int),3\n";

/* The program must get a symbol that matches @piece. */
static void build(const char *compiler, const char *flags, const char *piece)
{
	need_emulation();
	need_program(compiler);
	run_ok("cp " PROGRAMS "unit.c a.c && cp a.c b.c && C='%s -O2 -g %s' && "
	       "$C -x c -c -DENTRY=first -DPERIOD=7 a.c && $C -x c -c -DENTRY=second -DPERIOD=5 b.c && "
	       "$C " PROGRAMS
	       "main.cc a.o b.o -Wl,-q,-z,now -o program && nm program | grep -q '%s'",
	       compiler, flags, piece);
}

static const char *reported_calls(const char *options)
{
	return run_ok("hindtrace report --csv --sort function %s | " OURS " | cut -d, -f1,3",
		      options);
}

/* A sample of each instruction must come to the same as the trace, which goes by frames. */
static void assert_whole_functions(const char *program)
{
	run_ok(RECORD " -q ./%s", program);
	assert_same_lines(reported_calls(""), calls);
	assert_same_lines(
		run_ok("hindtrace report --csv --sort function --itrace=i1i | cut -d, -f2,4 | " OURS),
		run_ok("hindtrace report --csv --sort function | " OURS " | cut -d, -f1,4"));
}

static void given_gcc_recording(void)
{
	need_emulation();
	if (!access(scratch("gcc.data"), F_OK))
		return;
	build("g++", "", "_Z4worki.cold$");
	run_ok("cp program gcc && " RECORD " -q -o gcc.data ./gcc");
}

static void gccs_cold_parts_belong_to_their_own_files_statics(void **state)
{
	given_gcc_recording();
	run_ok("test $(nm gcc | grep -c ' helper.cold$') = 2");
	assert_whole_functions("gcc");
}

static void what_clang_outlines_opens_no_frame(void **state)
{
	build("clang++",
	      "-DOUTLINED -mllvm -hot-cold-split -mllvm -hotcoldsplit-threshold=-9 "
	      "-mllvm -inline-threshold=-99999",
	      "helper.cold.1$");
	assert_whole_functions("program");
	const char *paths =
		run_ok("hindtrace export --format folded --itrace=i1ig | grep complain");
	assert_contains(paths, ";first;helper[a.c];complain[a.c] ");
	assert_null(strstr(paths, ".c];helper"));
}

static void so_do_sections_of_basic_blocks(void **state)
{
	build("clang++", "-fbasic-block-sections=all -funique-internal-linkage-names",
	      "helper.*__uniq.*__part.1$");
	assert_whole_functions("program");
}

static void bolt_splits_the_compilers_pieces_again(void **state)
{
	need_heavy_program(LLVM "llvm-bolt");
	given_gcc_recording();
	run_ok(LLVM "llvm-bolt gcc -o bolted -force-patch -split-functions -split-strategy=all "
		    "-split-eh && nm bolted >symbols && grep -q 'helper.org.0$' symbols && "
		    "grep -q '_Z4worki.cold.cold.0$' symbols");
	assert_whole_functions("bolted");
}

static void a_stripped_files_pieces_are_found_by_their_jumps(void **state)
{
	given_gcc_recording();
	run_ok("objcopy --strip-all -R .note.gnu.build-id gcc bare && " RECORD " -q ./bare");
	const char *whole = run_ok(
		"hindtrace report -i gcc.data --csv -S helper,work | sed 1d | cut -d, -f3,4");
	const char *names =
		run_ok("nm gcc | sed -nE 's/^0*(.*) . (helper|_Z4work.)$/bare+0x\\1/p' | "
		       "paste -sd, | tr -d '\\n'");
	assert_same_lines(run_ok("hindtrace report --csv -S %s | sed 1d | cut -d, -f3,4", names),
			  whole);
	assert_same_lines(
		run_ok("hindtrace report --csv --itrace=i1i -S %s | sed 1d | cut -d, -f4", names),
		run_ok("printf '%s' | cut -d, -f2", whole));
}

static void every_view_has_the_same_names(void **state)
{
	static const char *const views[] = {
		"report",
		"report --tree --min-percent 0",
		"report --json",
		"report --stacks perf",
		"report --branches",
		"export --format folded",
		"export --format html",
		"export --format perfetto",
		"export --format csv --table calls",
		"export --format pprof | gzip -d",
		"export -o out.db && cat out.db",
	};

	given_gcc_recording();
	run_ok("cp gcc.data perf.data");
	for (size_t i = 0; i < COUNT_OF(views); i++)
		assert_string_equal(
			run_ok("{ hindtrace %s; } | grep -aoE 'work\\((int|double)\\)|helper\\[..c]' | "
			       "sort -u",
			       views[i]),
			"helper[a.c]\nhelper[b.c]\nwork(double)\nwork(int)\n");
}

static void a_name_chooses_one_or_all(void **state)
{
	static const struct {
		const char *typed;
		size_t calls;
	} names[] = {
		{ .typed = "work", .calls = 8 },
		{ .typed = "work(int)", .calls = 3 },
		{ .typed = "_Z4workd", .calls = 5 },
		{ .typed = "helper", .calls = 3 },
		{ .typed = "gcc:helper[b.c]", .calls = 2 },
		{ .typed = "Middle::Middle[base]", .calls = 2 },
		{ .typed = "Base::get() const", .calls = 2 },
		{ .typed = "Base::get()", .calls = 3 },
	};

	given_gcc_recording();
	AUTO_OPENED *recording = open_recording(scratch("gcc.data"), NULL);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_CURSOR *cursor =
			open_cursor(recording, HIND_CALLS,
				    (struct hind_cursor_options){ .function = names[i].typed });
		AUTO_TEXT struct text all = read_to_end(cursor, sizeof(struct hind_call), 4);
		assert_int_equal(all.size / sizeof(struct hind_call), names[i].calls);
	}

	struct outcome both = run_expecting(0, "hindtrace report -i gcc.data --function helper");
	assert_contains(both.out, "helper[b.c] in gcc\n  calls  2\n");
	assert_contains(both.err, "there is also --function 'gcc:helper[a.c]'");
	assert_contains(run_ok("hindtrace report -i gcc.data --function 'gcc:Base::get()'"),
			"Base::get() in gcc\n  calls  1\n");
	assert_string_equal(run_ok("hindtrace script -i gcc.data --itrace=r -F ip,sym "
				   "-S 'complain[a.c]' | grep -c ' complain$'"),
			    "6\n");
}

static void inlined_functions_are_told_apart_too(void **state)
{
	given_gcc_recording();
	assert_same_lines(reported_calls("-i gcc.data --inline"), calls);
	assert_string_equal(run_ok("hindtrace report -i gcc.data --inline --csv --sort function "
				   "-S touch,peek | sed 1d | cut -d, -f1"),
			    "peek[a.c]\npeek[b.c]\ntouch(double)\ntouch(int)\n");
}

static void files_of_one_name_are_told_by_folder_or_else_by_address(void **state)
{
	need_emulation();
	run_ok("mkdir -p x y && cp " PROGRAMS "unit.c x && cp x/unit.c y && "
	       "echo 'int sink, first(int), second(int); int main() { first(1); second(1); }' >m.c && "
	       "cc -g -c -DENTRY=first -DPERIOD=7 x/unit.c -o x.o && "
	       "cc -g -c -DENTRY=second -DPERIOD=5 y/unit.c -o y.o && cc m.c x.o y.o -o folders && "
	       "objcopy --strip-debug --keep-file-symbols -R .note.gnu.build-id folders plain");
	run_ok(RECORD " -q ./folders");
	assert_string_equal(reported_calls(""), "helper[x/unit.c],1\nhelper[y/unit.c],1\n");
	run_ok(RECORD " -q ./plain");
	assert_string_equal(reported_calls(""),
			    run_ok("nm plain | sed -nE 's/^0*(.*) t helper$/helper[0x\\1],1/p'"));
}

static void statics_of_different_files_need_no_parameters(void **state)
{
	need_emulation();
	write_text(
		"one.cc",
		"static void helper(int, int) {} void other(); int main() { helper(1, 2); other(); }");
	write_text("two.cc", "static void helper(char) {} void other() { helper(1); }");
	run_ok("g++ one.cc two.cc -o statics && " RECORD " -q ./statics");
	assert_string_equal(reported_calls(""), "helper[one.cc],1\nhelper[two.cc],1\n");
}

static void a_library_is_named_where_there_is_no_dso(void **state)
{
	need_emulation();
	run_ok("cp " PROGRAMS "unit.c . && "
	       "echo 'int sink, first(int), second(int); int main() { first(1); second(1); }' >m.c && "
	       "cc -shared -fPIC -DENTRY=first -DPERIOD=7 unit.c -o libone.so && "
	       "cc -DENTRY=second -DPERIOD=5 m.c unit.c ./libone.so -o linked && " RECORD
	       " -q ./linked");
	assert_string_equal(reported_calls(""), "helper,1\nhelper,1\n");
	assert_string_equal(run_ok("hindtrace export --format folded | grep -o ';main;.*helper.* '"
				   " | sort"),
			    ";main;first;helper[libone.so] \n;main;second;helper \n");
	assert_string_equal(run_ok("hindtrace report -H --sort comm,sym -S helper | "
				   "grep -o 'helper.*' | sort"),
			    "helper\nhelper in libone.so\n");
}

static void so_is_code_with_no_name(void **state)
{
	need_emulation();
	write_text("bare.c", "int getppid(void); static int inner(void) { return getppid(); }"
			     "int outer(void) { return inner(); }");
	run_ok("cc -shared -fPIC -s -fno-asynchronous-unwind-tables bare.c -o libbare.so && "
	       "echo 'int outer(void); int main() { outer(); }' | cc -o bare -xc - -xnone ./libbare.so && " RECORD
	       " -q ./bare");
	assert_contains(run_ok("hindtrace report -H --sort comm,sym"), "[unknown] in libbare.so\n");
	assert_contains(run_ok("hindtrace last --symbols getppid@plt"), "from [libbare.so]");
}

static void instances_of_a_rust_generic_have_their_hashes(void **state)
{
	need_emulation();
	need_heavy_program("/usr/bin/rustc");
	run_ok("/usr/bin/rustc " PROGRAMS "generics.rs && " RECORD " -q ./generics");
	assert_string_equal(
		run_ok("hindtrace report --csv --sort calls -S generics::work | sed 1d | "
		       "cut -d, -f1,3 | sed -E 's/::h[0-9a-f]{16},/ /'"),
		"generics::work 2\ngenerics::work 1\n");
}

/* The samples are at 0x110 and 0x210, with the periods 70 and 30. */
static void expect_kernel_rows(const char *symbols, const char *rows)
{
	const char *subject = subject_sampled();

	run_ok("printf 'ffffffff81000%%s %%s %%s\\n' 000 T _text %s 900 T _etext >kallsyms",
	       symbols);
	assert_string_equal(run_ok("hindtrace report --csv %s | sed 1d | cut -d, -f2,5", subject),
			    rows);
}

static void the_kernels_statics_are_told_by_address(void **state)
{
	expect_kernel_rows("100 t show 200 t show",
			   "show[0xffffffff81000100],70\nshow[0xffffffff81000200],30\n");
	expect_kernel_rows("100 t alias 100 T shown 200 t alias.cold", "shown,100\n");
	expect_kernel_rows("080 t show 100 t show 180 t show.cold 200 t show.cold.7",
			   "show,70\nshow.cold.7,30\n");
	expect_kernel_rows("080 t show 100 t show 180 t show.cold 200 t show.cold", "show,100\n");
	expect_kernel_rows("100 t show 200 t show.part.0", "show,70\nshow.part.0,30\n");
	expect_kernel_rows("100 T serve 200 T main.cold", "serve,70\nmain.cold,30\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gccs_cold_parts_belong_to_their_own_files_statics),
		cmocka_unit_test(what_clang_outlines_opens_no_frame),
		cmocka_unit_test(so_do_sections_of_basic_blocks),
		cmocka_unit_test(bolt_splits_the_compilers_pieces_again),
		cmocka_unit_test(a_stripped_files_pieces_are_found_by_their_jumps),
		cmocka_unit_test(every_view_has_the_same_names),
		cmocka_unit_test(a_name_chooses_one_or_all),
		cmocka_unit_test(inlined_functions_are_told_apart_too),
		cmocka_unit_test(files_of_one_name_are_told_by_folder_or_else_by_address),
		cmocka_unit_test(statics_of_different_files_need_no_parameters),
		cmocka_unit_test(a_library_is_named_where_there_is_no_dso),
		cmocka_unit_test(so_is_code_with_no_name),
		cmocka_unit_test(instances_of_a_rust_generic_have_their_hashes),
		cmocka_unit_test(the_kernels_statics_are_told_by_address),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
