/* What the released version wrote opens today, and what was built against it runs today. */
#include "support/emulation.h"
#include "support/spe.h"

#define COMMIT "750191bcebfc1f21208cab13376f0d39658a154c"
#define RELEASE BUILD_DIR "/release-" COMMIT
#define OLD "'" RELEASE "/build/hindtrace' "
#define GIT "git -C '" SOURCE_DIR "' "
#define KEPT "python3 '" SOURCE_DIR "/tests/release/kept.py' "

static void need_release(void)
{
	/* Nothing that was built without sanitizers can load a library that has them. */
	need_plain_build();
	need_program("python3");
	if (!access(RELEASE "/built", F_OK))
		return;
	need_program("git");
	if (run(GIT "cat-file -e " COMMIT).status)
		skip_test("the history lacks the released commit");
	/* Without optimization it builds several times faster. */
	run_ok("rm -rf '" RELEASE "' && mkdir '" RELEASE "' && cd '" RELEASE "' && " GIT
	       "archive " COMMIT " | tar -x && "
	       "cmake -B build -DCMAKE_BUILD_TYPE=None -DHINDTRACE_TESTS=OFF -DHINDTRACE_INSTALL=OFF && "
	       "cmake --build build --parallel $(nproc) --target hindtrace_command hindtrace && "
	       "touch built");
}

/* The released version records two threads as pt.data. spe.data is from the generator. */
static void given_recordings(void)
{
	need_emulation();
	need_release();
	if (!access(scratch("pt.data"), F_OK))
		return;
	run_spegen("spe", "--records 500 --extended");
	run_ok("cc -O1 -g -static -pthread -o subject '" SOURCE_DIR
	       "/tests/programs/api_subject.c' "
	       "&& timeout 300 " OLD "record --emulate -o pt.data ./subject");
}

/* Both versions write the text, which must have @part. */
static void expect_same_text(const char *arguments, const char *part)
{
	const char *old = run_ok(OLD "%s", arguments);
	assert_contains(old, part);
	assert_same_lines(run_ok("hindtrace %s", arguments), old);
}

/* Both versions write data of a @kind that kept.py knows. */
static void expect_kept(const char *kind, const char *arguments)
{
	run_ok(OLD "%s >old && hindtrace %s >new && " KEPT "%s old new", arguments, arguments,
	       kind);
}

/* The released version gave one row to statics of one name, such as the dynamic linker has. */
static void expect_same_functions(const char *input)
{
	run_ok(OLD "report --csv -i %s >old && hindtrace report --csv -i %s >new", input, input);
	run_ok("for f in old new; do awk -F'[[,]' 'NR == FNR { if (/^[^[,]+[[]/) apart[$1]; next } "
	       "!($1 in apart)' new $f >$f.rows; done; grep -q ^main, new.rows; " KEPT
	       "csv old.rows new.rows");
}

static void expect_same_trace(const char *input, const char *function)
{
	expect_same_text(
		format("script -i %s --itrace=be --ns -F comm,tid,time,flags,ip,addr,sym", input),
		function);
	assert_string_equal(run_ok("hindtrace script -i %s --itrace=e", input), "");
	expect_same_functions(input);
}

static void an_emulated_recording_decodes_as_it_did(void **state)
{
	given_recordings();
	expect_same_trace("pt.data", " work");
}

static void so_does_generated_code_from_its_code_files(void **state)
{
	given_recordings();
	run_ok("cc -O1 -o jit '" SOURCE_DIR "/tests/programs/jit_scenes.c' -ldl && mkdir lists && "
	       "timeout 300 " OLD "record --emulate -o jit.data ./jit reuse zero && rm -r lists");
	expect_same_trace("jit.data", " main");

	run_ok("rm jit.data.*.code && rm -rf .debug");
	assert_contains(run_ok("hindtrace script -i jit.data --itrace=e"), "code 5");
}

static void an_archive_opens_without_its_programs(void **state)
{
	given_recordings();
	run_ok("cp subject leaving && timeout 300 " OLD
	       "record --emulate -N -o left.data ./leaving && " OLD
	       "archive -i left.data -o left.tar.zst && rm -rf leaving left.data* .debug");
	expect_same_trace("left.tar.zst", " work");
	expect_same_text("script -i left.tar.zst --itrace=c -F ip,srcline", "api_subject.c:");
}

static void injected_samples_read_as_they_did(void **state)
{
	given_recordings();
	run_ok(OLD "inject -i pt.data --itrace=i1000igl --strip -o injected.data && " OLD
		   "inject -i pt.data --itrace=i1000igl >piped.data");
	expect_same_text("script -i injected.data --ns -F tid,time,period,ip,sym,brstack", " work");
	expect_same_text("script -i - -F tid,period,ip,sym <piped.data", " work");
}

static void spe_raw_data_is_read_and_written_as_it_was(void **state)
{
	given_recordings();
	run_ok(OLD "inject -i spe.data --itrace=i1i -o raw-old.data && "
		   "hindtrace inject -i spe.data --itrace=i1i -o raw-new.data");
	expect_kept("csv", "export -i raw-old.data --format csv --table spe");

	const char *old = run_ok(OLD "script --json -i raw-old.data | grep -o '\"raw\":\"[^\"]*'");
	assert_same_lines(run_ok(OLD "script --json -i raw-new.data | grep -o '\"raw\":\"[^\"]*'"),
			  old);
}

static void json_keeps_its_keys(void **state)
{
	given_recordings();
	expect_kept("json", "info --json -i pt.data");
	expect_kept("json", "info --json -i spe.data");
	expect_kept("json", "report --json -i pt.data");
	expect_kept("json-lines",
		    "script --json -i pt.data --itrace=cri1000igle --show-mmap-events "
		    "--show-task-events --show-switch-events");
	expect_kept("json-lines", "script --json -i spe.data --itrace=iM");
}

static void sqlite_keeps_its_tables(void **state)
{
	static const char *const inputs[] = { "pt.data", "spe.data" };

	given_recordings();
	for (size_t i = 0; i < COUNT_OF(inputs); i++)
		run_ok(OLD "export -i %s -o old.db && hindtrace export -i %s -o new.db && " KEPT
			   "sqlite old.db new.db",
		       inputs[i], inputs[i]);
}

static void parquet_keeps_its_columns(void **state)
{
	static const char *const tables[] = {
		"-i pt.data --table branches",
		"-i pt.data --table calls",
		"-i pt.data --table samples --itrace=i1000i",
		"-i spe.data --table spe",
	};

	need_heavy_program("duckdb");
	given_recordings();
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		run_ok(OLD "export %s -o old.parquet && hindtrace export %s -o new.parquet",
		       tables[i], tables[i]);
		run_ok("for f in old new; do duckdb -csv -c \"from '$f.parquet'\" >$f.rows; "
		       "duckdb -csv -c \"select typeof(columns(*)) as '\\0' from '$f.parquet' limit 1\" "
		       ">$f.types; done; " KEPT "csv old.rows new.rows; " KEPT
		       "csv old.types new.types");
	}
}

/* Or the cases above would prove nothing. */
static void the_comparison_allows_only_additions(void **state)
{
	static const char *const broken[] = {
		"{\"a\": [{\"c\": 1}]}",
		"{\"a\": [{\"b\": 2}]}",
		"{\"a\": [{\"b\": \"1\"}]}",
		"{\"a\": []}",
	};

	need_program("python3");
	write_text("old", "{\"a\": [{\"b\": 1}]}");
	write_text("new", "{\"z\": 0, \"a\": [{\"b\": 1, \"c\": 2}]}");
	run_ok(KEPT "json old new");
	for (size_t i = 0; i < COUNT_OF(broken); i++) {
		write_text("new", broken[i]);
		assert_contains(run_expecting(1, KEPT "json old new").err, "new.a");
	}
}

static void its_examples_run_on_todays_library(void **state)
{
	static const struct {
		const char *name, *arguments, *part;
	} examples[] = {
		{ .name = "slowest_calls", .arguments = "pt.data work", .part = "10 calls" },
		{ .name = "edge_counts", .arguments = "pt.data", .part = "work" },
		{ .name = "spe_loads", .arguments = "spe.data", .part = "slowest" },
	};

	given_recordings();
	for (size_t i = 0; i < COUNT_OF(examples); i++) {
		run_ok("cc -o example '" RELEASE "/examples/%s.c' -I'" RELEASE "/include' "
		       "-L'" RELEASE "/build' -lhindtrace",
		       examples[i].name);
		assert_contains(run_ok("LD_LIBRARY_PATH='" BUILD_DIR "' ldd ./example"),
				BUILD_DIR "/libhindtrace.so.0 ");
		const char *old = run_ok("LD_LIBRARY_PATH='" RELEASE "/build' ./example %s",
					 examples[i].arguments);
		assert_contains(old, examples[i].part);
		assert_same_lines(run_ok("LD_LIBRARY_PATH='" BUILD_DIR "' ./example %s",
					 examples[i].arguments),
				  old);
	}
}

static void its_python_module_passes_its_own_tests_on_todays_library(void **state)
{
	need_release();
	const char *said = run_ok("'" BUILD_DIR "/tests/api.python' '" RELEASE "/python' 2>&1");
	assert_contains(said, "OK ] traces");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_emulated_recording_decodes_as_it_did),
		cmocka_unit_test(so_does_generated_code_from_its_code_files),
		cmocka_unit_test(an_archive_opens_without_its_programs),
		cmocka_unit_test(injected_samples_read_as_they_did),
		cmocka_unit_test(spe_raw_data_is_read_and_written_as_it_was),
		cmocka_unit_test(json_keeps_its_keys),
		cmocka_unit_test(sqlite_keeps_its_tables),
		cmocka_unit_test(parquet_keeps_its_columns),
		cmocka_unit_test(the_comparison_allows_only_additions),
		cmocka_unit_test(its_examples_run_on_todays_library),
		cmocka_unit_test(its_python_module_passes_its_own_tests_on_todays_library),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
