/* The profiles for BOLT and LLVM, and coverage, all the way through the tools that read them. */
#include "support/emulation.h"

#define SOURCE SOURCE_DIR "/tests/programs/profiled.c"
#define LLVM "/usr/lib/llvm-19/bin/"

static void record_program(const char *compiler)
{
	need_emulation();
	run_ok("%s -g -o app '" SOURCE "' && " RECORD " -q -- ./app", compiler);
}

/* Replaces the trace by samples with 32 branches each. */
static void sample_branches(void)
{
	run_ok("hindtrace inject --itrace=i997il32 --strip -i perf.data -o lbr.data && "
	       "mv lbr.data perf.data");
}

static void bolt_accepts_the_profile(void)
{
	run_ok("hindtrace export --format bolt -o profile.txt");
	assert_contains(run_ok(LLVM "perf2bolt app --pa -p profile.txt -o app.fdata 2>&1"),
			"traces mismatching disassembled function contents: 0");
	run_ok(LLVM "llvm-bolt app -o better -data app.fdata -reorder-blocks=ext-tsp "
		    "-reorder-functions=cdsort -split-functions");
	assert_string_equal(run_ok("./better"), run_ok("./app"));
	assert_contains(run_ok("nm better"), "main.cold");
}

static void bolt_optimises_by_exact_counts(void **state)
{
	need_heavy_program(LLVM "llvm-bolt");
	for (int fixed = 0; fixed < 2; fixed++) {
		record_program(
			format("cc -O2 -fno-reorder-blocks-and-partition -Wl,--emit-relocs %s",
			       fixed ? "-no-pie" : "-fPIE -pie"));
		bolt_accepts_the_profile();
		assert_string_equal(
			run_ok("awk '$5 != $2 && $6 == 0 && $5 ~ /^(classify|rare|ascending|never)/ "
			       "{ print $5, $8 }' app.fdata | sort"),
			"ascending 1\nclassify 20000\nrare 200\n");
	}
}

static void bolt_optimises_by_branch_stacks(void **state)
{
	need_heavy_program(LLVM "llvm-bolt");
	record_program("cc -O2 -fno-reorder-blocks-and-partition -Wl,--emit-relocs");
	sample_branches();
	bolt_accepts_the_profile();
}

static const char *clang_gets_weights(void)
{
	run_ok("hindtrace export --format llvm -o profile.txt");
	run_ok(LLVM "llvm-profgen --binary=app --unsymbolized-profile=profile.txt --format=text "
		    "--output=app.prof");
	assert_contains(run_ok(LLVM "clang -O2 -g -fprofile-sample-use=app.prof -S -emit-llvm -o - "
				    "'" SOURCE "'"),
			"branch_weights");
	return read_file(scratch("app.prof"), NULL);
}

static void clang_gets_exact_counts(void **state)
{
	need_heavy_program(LLVM "llvm-profgen");
	need_heavy_program(LLVM "clang");
	for (int fixed = 0; fixed < 2; fixed++) {
		record_program(format(LLVM "clang -O2 %s", fixed ? "-no-pie" : "-fPIE -pie"));
		assert_contains(clang_gets_weights(), " rare:200\n");
		assert_string_equal(
			run_ok("grep -E '^(classify|ascending):' app.prof | cut -d: -f1,3"),
			"classify:20000\nascending:1\n");
	}
}

static void clang_gets_sampled_counts(void **state)
{
	need_heavy_program(LLVM "llvm-profgen");
	need_heavy_program(LLVM "clang");
	record_program(LLVM "clang -O2");
	sample_branches();
	assert_contains(clang_gets_weights(), "classify:");
}

static void coverage_agrees_with_gcov(void **state)
{
	need_program("gcov");
	record_program("gcc -O0");
	run_ok("hindtrace export -o app.info");
	run_ok("gcc -O0 --coverage -c '" SOURCE "' && gcc --coverage profiled.o -o counted && "
	       "./counted && gcov -b -c profiled.o");

	/* The line table also has the braces around each function, which gcov leaves out. */
	assert_same_lines(
		run_ok("awk -F'[:,]' 'NR == FNR { text[FNR] = $0; next } "
		       "$1 == \"DA\" && text[$2] !~ /^[{}]$/ { print $2, $3 }' '" SOURCE
		       "' app.info"),
		run_ok("awk -F: '$1 ~ /^ *[0-9#]+\\*?$/ { print $2 + 0, $1 + 0 }' profiled.c.gcov"));
	assert_same_lines(
		run_ok("awk -F'[:,]' '$1 == \"BRDA\" { print $2, $5 + 0 }' app.info | sort"),
		run_ok("awk '/^branch/ { print line, $4 + 0 } "
		       "{ if (split($0, parts, \":\") > 2) line = parts[2] + 0 }' "
		       "profiled.c.gcov | sort"));
	assert_contains(read_file(scratch("app.info"), NULL),
			"FNDA:0,never_called\nFNDA:200,rare\nFNDA:20000,classify\n"
			"FNDA:1,ascending\nFNDA:1,main\nFNF:5\nFNH:4\nBRDA:7,0,0,-\n");
}

static void optimised_lines_have_gcovs_counts(void **state)
{
	need_program("gcov");
	need_emulation();
	run_ok("cp '" SOURCE_DIR
	       "/tests/programs/moved_code.c' . && gcc -O0 --coverage -c moved_code.c && "
	       "gcc --coverage moved_code.o -o counted && ./counted && gcov moved_code.o");
	run_ok("awk -F: '$2 > 1 && /[*][/]$/ { print $2 + 0, $1 + 0 }' moved_code.c.gcov >expected");

	for (int level = 0; level < 4; level++) {
		run_ok("gcc -O%d -g -o app moved_code.c && " RECORD " -q -- ./app", level);
		/* A line that left no code is not listed. */
		const char *counts = run_ok(
			"hindtrace export --format lcov | awk -F'[ :,]' 'NR == FNR { gcov[$1] = $2; next } "
			"$1 == \"DA\" && $2 in gcov { print $2, $3 == gcov[$2] ? \"same\" : \"differs\" }' expected -");
		assert_contains(counts, "13 same\n22 same\n24 same\n");
		assert_null(strstr(counts, "differs"));
	}
}

/* The marks of the first test and of the body are at one address. */
static void a_loops_first_test_counts_once(void **state)
{
	need_emulation();
	write_text("loop.c",
		   "volatile int v; __attribute__((noinline)) int f(int i) { return v + i; }\n"
		   "int main(int count, char **words) { v = f(count);\n"
		   "for (int i = 1; i < 30; i++)\n"
		   "v = f(i); }\n");
	run_ok("gcc -Os -g -o app loop.c && " RECORD " -q -- ./app");
	assert_contains(run_ok("hindtrace export --format lcov"), "DA:3,30\nDA:4,29\n");
}

static const char *lines_built_with(const char *flags)
{
	run_ok("clang %s -w -g -o app '" SOURCE_DIR "/tests/programs/moved_code.c' && " RECORD
	       " -q -- ./app",
	       flags);
	return run_ok("hindtrace export --format lcov | grep -E '^(FN)?DA:'");
}

static void a_line_in_several_pieces_counts_once(void **state)
{
	need_program("clang");
	need_emulation();
	const char *whole = lines_built_with("-O0");
	assert_contains(whole, "DA:19,5050\n");
	assert_same_lines(lines_built_with("-O0 -fbasic-block-sections=all"), whole);
}

static void clangs_inlined_copies_of_a_line_add_up(void **state)
{
	need_program("clang");
	need_emulation();
	assert_contains(lines_built_with("-O2"), "DA:13,100\n");
}

/* Clang's first row for it is in the header, and its own file has the number 0. */
static void a_function_that_starts_with_inlined_code_is_in_its_own_file(void **state)
{
	need_program("clang");
	need_emulation();
	write_text("scale.h", "static inline int scale(int n) { return 7 * n + 3; }\n");
	write_text("own.c", "#include \"scale.h\"\n"
			    "__attribute__((noinline)) int outer(int n) { return scale(n); }\n"
			    "int main(int count, char **words) { return !outer(count); }\n");
	run_ok("clang -O2 -gdwarf-5 -o app own.c && " RECORD " -q -- ./app");
	assert_contains(run_ok("hindtrace export --format lcov | grep -E '^(SF|FN):'"),
			"/own.c\nFN:2,outer\n");
}

static void genhtml_reads_the_coverage_of_optimised_code(void **state)
{
	need_heavy_program("genhtml");
	record_program("cc -O2");
	run_ok("hindtrace export --format lcov -o app.info");
	const char *summary = run_ok("genhtml --branch-coverage -o html app.info");
	assert_contains(summary, "(4 of 5 functions)");
	assert_contains(summary, " branches)");
}

static void the_binary_can_be_chosen(void **state)
{
	record_program("cc -O2 -Wl,--build-id");
	struct outcome usual = run("hindtrace export --format bolt");
	assert_contains(usual.err, "/app; --binary chooses");
	assert_string_equal(run_ok("hindtrace export --format bolt --binary app"), usual.out);
	assert_string_equal(run_ok("cp app copy && hindtrace export --format bolt --binary copy"),
			    usual.out);
	assert_string_not_equal(run_ok("hindtrace export --format bolt --binary libc.so.6"),
				usual.out);

	struct outcome other = run("mkdir new && cc -O1 -Wl,--build-id -o new/app '" SOURCE "' && "
				   "hindtrace export --format bolt --binary new/app");
	assert_int_equal(other.status, 1);
	assert_contains(other.err, "new/app is another build");
	assert_contains(run_expecting(1, "hindtrace export --format llvm --binary absent").err,
			"no branches in absent");
}

static void a_moved_binary_serves_for_branch_stacks(void **state)
{
	record_program("cc -O2");
	sample_branches();
	const char *profile =
		run_ok("hindtrace export --format llvm && mv app moved && rm -r .debug");
	assert_contains(run_expecting(1, "hindtrace export --format llvm").err,
			"name a copy with --binary");
	assert_string_equal(run_ok("hindtrace export --format llvm --binary moved"), profile);
}

static void coverage_needs_a_trace_and_lines(void **state)
{
	need_emulation();
	run_ok("cc -o bare '" SOURCE "' && " RECORD " -q -- ./bare");
	struct outcome outcome = run("hindtrace export -o refused.info");
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "bare has no source lines; build it with -g");

	sample_branches();
	assert_contains(run_expecting(1, "hindtrace export -o refused.info").err,
			"has no Intel PT trace");
	run_ok("test ! -e refused.info");
}

static void generated_code_is_not_the_program(void **state)
{
	static const char *const formats[] = { "lcov", "bolt", "llvm" };

	need_emulation();
	write_text("jit.c", "#include <string.h>\n#include <sys/mman.h>\nint main(void) {\n"
			    "void *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
			    "memcpy(code, \"\\xb9\\0\\x09\\0\\0\\xff\\xc9\\x75\\xfc\\xc3\", 10);\n"
			    "((void (*)(void))code)(); }\n");
	run_ok("cc -g -o jit jit.c && " RECORD " -q -o jit.data -- ./jit");
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		assert_contains(
			run_expecting(0, "hindtrace export -i jit.data --format %s", formats[i])
				.err,
			"/jit; --binary");
	assert_contains(
		run_expecting(1,
			      "hindtrace export -i jit.data --format bolt --binary jit.data.*.code")
			.err,
		"is not an ELF file");
}

static void an_archive_has_the_binary(void **state)
{
	static const char profiles[] = "for format in bolt llvm 'csv --table edges'; do "
				       "hindtrace export -i %s --format $format; done";

	record_program("cc -O1 -no-pie");
	const char *expected = run_ok(profiles, "perf.data");
	run_ok("hindtrace archive; rm -r .debug app");
	assert_same_lines(run_ok(profiles, "perf.data.tar.zst"), expected);
	assert_contains(expected, ",range,0x40");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bolt_optimises_by_exact_counts),
		cmocka_unit_test(bolt_optimises_by_branch_stacks),
		cmocka_unit_test(clang_gets_exact_counts),
		cmocka_unit_test(clang_gets_sampled_counts),
		cmocka_unit_test(coverage_agrees_with_gcov),
		cmocka_unit_test(optimised_lines_have_gcovs_counts),
		cmocka_unit_test(a_loops_first_test_counts_once),
		cmocka_unit_test(a_line_in_several_pieces_counts_once),
		cmocka_unit_test(clangs_inlined_copies_of_a_line_add_up),
		cmocka_unit_test(a_function_that_starts_with_inlined_code_is_in_its_own_file),
		cmocka_unit_test(genhtml_reads_the_coverage_of_optimised_code),
		cmocka_unit_test(generated_code_is_not_the_program),
		cmocka_unit_test(the_binary_can_be_chosen),
		cmocka_unit_test(a_moved_binary_serves_for_branch_stacks),
		cmocka_unit_test(an_archive_has_the_binary),
		cmocka_unit_test(coverage_needs_a_trace_and_lines),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
