/* Exact stacks against the backtraces that real runtimes take of themselves, at seeded points. */
#include "pt/pause.h"
#include "support/translation.h"

#define SCENES SOURCE_DIR "/tests/programs/stacks/backtraces/"
#define RECORD_POINTS TRANSLATE " -e syscalls:sys_enter_pwrite64 -- "
#define PROBED RECORD_POINTS "env LD_PRELOAD=$PWD/probe.so "
#define AT_CLOCK PROBED "PROBE_AT=clock PROBE_EVERY=1 "
#define COMPILER_LIBS "-I +compiler-libs ocamlcommon.cmxa ocamlbytecomp.cmxa"

static void need_probe(void)
{
	need_translation();
	need_program("python3");
	run_ok("test -e probe.o || { gcc -O2 -fno-omit-frame-pointer -shared -fPIC -o probe.so " SCENES
	       "probe.c && gcc -O2 -c -DWITHOUT_HOOKS " SCENES "probe.c; }");
}

static void assert_agrees(const char *language, unsigned long fewest_points, unsigned percent)
{
	const char *result =
		run_ok("hindtrace script --itrace=e --json --no-demangle --max-stack 4096 | "
		       "python3 " TOOLS_DIR "/compare_backtraces.py %s",
		       language);
	char *rest;
	unsigned long points = strtoul(result, &rest, 10), agreed = strtoul(rest, NULL, 10);

	print_message("%lu of %lu agree\n", agreed, points);
	if (points < fewest_points || agreed * 100 < points * percent)
		fail_test("points, and those that agree: %.6000s", result);
}

static void check_native(const char *program, unsigned every, const char *arguments)
{
	need_plain_build();
	need_probe();
	need_program(program);
	run_ok(PROBED "PROBE_AT=malloc PROBE_EVERY=%u %s %s", every, program, arguments);
	assert_agrees("native", 1000, 100);
}

/* It dies by longjmp, also out of a sort's comparison. */
static void c_in_perl(void **state)
{
	write_text("dies.pl",
		   "sub down {\n"
		   "	my $depth = shift or die;\n"
		   "	my @sorted = sort { eval { down($depth - 1) }; $a <=> $b } 1 .. 3;\n"
		   "	die 'x' x 999 if $depth % 2;\n"
		   "	my %table = map { $_, 'y' x $_ } 1 .. 40;\n"
		   "}\n"
		   "eval { down(4) } for 1 .. 30;\n");
	check_native("perl", 20, "dies.pl");
}

static void cxx_in_gcc(void **state)
{
	need_program("g++");
	write_text("map.cc", "#include <map>\nint first(std::map<int, int> &m) { return m[1]; }\n");
	run_ok("g++ -E map.cc >map.ii");
	check_native(run_ok("printf %%s $(g++ -print-prog-name=cc1plus)"), 30, "-quiet map.ii");
}

/* It ends by a panic after an error. */
static void rust_in_rustc(void **state)
{
	write_text("wrong.rs", "fn main() { let _: u8 = \"\"; }\n");
	check_native("/usr/bin/rustc", 10, "wrong.rs || test $? = 1");
}

static void go_in_its_library(void **state)
{
	need_probe();
	need_heavy_program("go");
	run_ok("CGO_ENABLED=0 go build -o scenes " SCENES "scenes.go && "
	       "GOMAXPROCS=4 " RECORD_POINTS "./scenes " SCENES "scenes.go %d",
	       (int)rounds_or(8));
	assert_agrees("go", 500, 100);

	/* The scheduler is under no goroutine. */
	run_ok("hindtrace export --format folded -e intel_pt//u | grep ';runtime\\.schedule[; ]' >paths");
	assert_same_lines(run_ok("grep -c 'main\\..*;runtime\\.schedule[; ]' paths || true"),
			  "0\n");
}

/* Without the recorder's notes, the trace is as a processor would write it. */
static void go_without_stack_pointers(void **state)
{
	need_translation();
	need_heavy_program("go");
	run_ok("CGO_ENABLED=0 go build -o turns " SCENES "../goroutines.go && "
	       "GOMAXPROCS=1 GODEBUG=asyncpreemptoff=1 " TRANSLATE " ./turns");
	const char *with_notes = run_ok("hindtrace export --format folded | grep mark_");

	size_t size;
	char *bytes = (char *)read_file(scratch("perf.data"), &size), *note = bytes;
	enum { NOTE_SIZE = 11 };
	size_t erased = 0;
	for (; (note = memmem(note, bytes + size - note, "\x02\xc3\x88", 3)); note++) {
		if (note + NOTE_SIZE <= bytes + size && note[NOTE_SIZE - 1] >= SWITCH_SOURCE &&
		    note[NOTE_SIZE - 1] <= SWITCH_AFTER && !note[NOTE_SIZE - 2]) {
			memset(note, 0, NOTE_SIZE);
			erased++;
		}
	}
	write_file(scratch("perf.data"), bytes, size);
	assert_true(erased > 400);
	assert_same_lines(run_ok("hindtrace export --format folded | grep mark_"), with_notes);
}

/* @prefix sets up the environment of one version. */
static void check_ocaml_compiler(const char *prefix)
{
	run_ok("%s cp " SCENES "*.ml . && ocamlopt -g " COMPILER_LIBS
	       " probe.o compiler.ml -o compiler && "
	       "cp $(ocamlopt -where)/list.ml copy.ml && "
	       "PROBE_RATE=5e-4 " RECORD_POINTS "./compiler -c -w -a copy.ml",
	       prefix);
	assert_agrees("ocaml", 2000, 100);
	assert_contains(run_ok("hindtrace report --csv"), "Compiler.point_");
}

static void ocaml_4_in_its_compiler(void **state)
{
	need_plain_build();
	need_probe();
	need_heavy_program("/usr/bin/ocamlopt");
	check_ocaml_compiler("PATH=/usr/bin:$PATH;");
}

static const char *need_ocaml_5(void)
{
	const char *folder = getenv("HINDTRACE_OCAML");
	need_probe();
	need_full_run();
	if (!folder)
		skip_test("HINDTRACE_OCAML names no folder with OCaml 5");
	return format("export PATH=%s/bin:$PATH OCAMLLIB=%s/lib/ocaml;", folder, folder);
}

static void ocaml_5_in_its_compiler(void **state)
{
	need_plain_build();
	check_ocaml_compiler(need_ocaml_5());
}

static void ocaml_5_with_effects(void **state)
{
	run_ok("%s cp " SCENES
	       "effects.ml . && ocamlopt -g probe.o effects.ml -o effects && " RECORD_POINTS
	       "./effects 60",
	       need_ocaml_5());
	assert_agrees("ocaml", 2000, 100);
}

/* A runtime writes its map of names to /tmp, whatever the environment says. */
static void remove_perf_map(void)
{
	run_ok("rm /tmp/perf-$(hindtrace script --itrace=e -G -F pid | sort -u | tr -d ' ').map");
}

#define JAVA AT_CLOCK "java -Xbatch -XX:+UseSerialGC -XX:-UsePerfData -XX:+PreserveFramePointer "

static void the_jvm_with_and_without_names(void **state)
{
	need_plain_build();
	need_probe();
	need_heavy_program("javac");
	run_ok("javac -d . " SCENES "Scenes.java && " JAVA "Scenes 3000");
	assert_agrees("jit", 1000, 99);

	run_ok(JAVA "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Scenes 3000");
	assert_agrees("jit", 1000, 99);
	assert_contains(run_ok("hindtrace script --itrace=e -F ip,sym"), "Scenes.throwAt");
	remove_perf_map();
}

static void v8_with_and_without_names(void **state)
{
	need_probe();
	need_heavy_program("node");
	run_ok(AT_CLOCK "node --single-threaded " SCENES "scenes.js 2000");
	assert_agrees("jit", 500, 99);

	need_plain_build();
	run_ok(AT_CLOCK "node --single-threaded --perf-basic-prof --always-sparkplug " SCENES
			"scenes.js 2000");
	assert_agrees("jit", 500, 99);
	assert_contains(run_ok("hindtrace script --itrace=e -F ip,sym"), "throwAt");
	remove_perf_map();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(c_in_perl),
		cmocka_unit_test(cxx_in_gcc),
		cmocka_unit_test(rust_in_rustc),
		cmocka_unit_test(go_in_its_library),
		cmocka_unit_test(go_without_stack_pointers),
		cmocka_unit_test(ocaml_4_in_its_compiler),
		cmocka_unit_test(ocaml_5_in_its_compiler),
		cmocka_unit_test(ocaml_5_with_effects),
		cmocka_unit_test(the_jvm_with_and_without_names),
		cmocka_unit_test(v8_with_and_without_names),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
