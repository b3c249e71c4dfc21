/* --call-graph dwarf on the real kernel. The programs make a system call wherever a stack is
 * wanted, so that no sample depends on time. */
#include "support/beside_perf.h"
#include "support/guest.h"
#include "support/live_kernel.h"
#include "support/translation.h"

#define PROGRAMS "'" SOURCE_DIR "/tests/programs/unwind'/"
#define EVENT "-e syscalls:sys_enter_getppid"
#define RECORD_DWARF "timeout -s KILL 300 hindtrace record -q " EVENT " --call-graph dwarf,32768"
/* Without the C library's functions, whose names differ from system to system. */
#define OWN_PATHS                                                  \
	"hindtrace script --no-inline -F ip,sym,dso 2>warnings | " \
	"awk '/scenes\\)|truncated|perf-/ "                        \
	"{ line = line \" \" $2 } !NF && line { print substr(line, 2); line = \"\" }'"

static void need_tracepoints(void)
{
	if (access(scratch("subject"), F_OK))
		need_live_kernel(EVENT);
}

static void need_scenes_program(void)
{
	need_tracepoints();
	run_ok("test -e scenes || cc -O2 -pthread " PROGRAMS "scenes.c -o scenes");
}

static const char *paths_of(const char *scenes)
{
	need_scenes_program();
	run_ok(RECORD_DWARF " ./scenes %s", scenes);
	return run_ok(OWN_PATHS);
}

static void stacks_pass_through_callbacks_signals_and_threads(void **state)
{
	assert_same_lines(paths_of("pf"),
			  "probe inner outer main _start\n"
			  "probe inner grows aligned main _start\n"
			  "probe compare sorts main _start\n"
			  "probe first_handler signals main _start\n"
			  "probe second_handler first_handler signals main _start\n"
			  "probe inner outer worker\n"
			  "probe fault_handler faults_at_once faults main _start\n");
	assert_string_equal(read_file(scratch("warnings"), NULL), "");
	assert_contains(run_ok("hindtrace export --format folded"), ";faults;faults_at_once;");
}

static void perf_7_has_the_very_address_that_a_handler_returns_to(void **state)
{
	paths_of("f");
	const char *after_handler = "hindtrace script --perf-version %d --no-inline -F ip,sym | "
				    "awk 'was { print $1 } { was = $2 == \"fault_handler\" }'";
	uint64_t offset = strtoull(run_ok(after_handler, 6), NULL, 16),
		 address = strtoull(run_ok(after_handler, 7), NULL, 16);
	assert_int_equal(address % 4096, (offset + 1) % 4096);
}

static void and_through_the_vdso(void **state)
{
	need_scenes_program();
	run_ok("hindtrace record -q -e syscalls:sys_enter_clock_gettime --call-graph dwarf ./scenes p");
	assert_contains(run_ok("hindtrace script -F ip,dso"), "([vdso])");
	assert_same_lines(run_ok(OWN_PATHS), "asks_vdso main _start\n");
	expect_script_as_perf("--no-inline -F ip,dso");
}

static void and_through_generated_code_and_to_the_start_of_a_coroutine(void **state)
{
	assert_same_lines(paths_of("jc"), "probe inner [unknown] [unknown] runs_jit main _start\n"
					  "probe inner coroutine\n");
}

static void inlined_functions_are_shown_unasked_as_in_perf(void **state)
{
	need_tracepoints();
	write_text("inlined.c",
		   "#define CALL(number) __asm__ volatile(\"syscall\" :: \"a\"(number), \"D\"(0))\n"
		   "static inline __attribute__((always_inline)) void ask(void) { CALL(110); }\n"
		   "void source_name(void) __asm__(\"hidden_name\");\n"
		   "__attribute__((weak)) void source_name(void) { ask(); }\n"
		   "void public_name(void) __attribute__((alias(\"hidden_name\")));\n"
		   "void _start(void) { source_name(); CALL(60); }\n");
	run_ok("cc -O0 -gdwarf-4 -nostdlib -static -o inlined inlined.c");
	run_ok(RECORD_DWARF " ./inlined");
	const char *names = "hindtrace script -F ip,sym %s | awk 'NF { $1 = \"\"; print }' | "
			    "sed '/_start/q'";
	assert_same_lines(run_ok(names, ""), " ask (inlined)\n hidden_name (inlined)\n _start\n");
	assert_same_lines(run_ok(names, "--no-inline"), " public_name\n _start\n");
	assert_same_lines(run_ok(names, "--perf-version 7"),
			  " ask (inlined)\n public_name\n _start\n");
	run_ok("hindtrace inject -i perf.data -o small.data");
	assert_same_lines(run_ok(names, "-i small.data"), run_ok(names, ""));
	need_perf();
	assert_same_lines(run_ok("hindtrace script | grep -F '(inlined)'"),
			  run_ok("perf script -f | grep -F '(inlined)'"));
}

static void anothers_frame_pointer_is_not_followed(void **state)
{
	assert_same_lines(paths_of("a"), "probe inner with_frame calls_assembly main _start\n"
					 "probe inner without_frame [truncated]\n");
	assert_contains(read_file(scratch("warnings"), NULL),
			"1 of 2 unwound stacks ends in [truncated], because a frame has neither");
}

static void a_stack_that_leaves_the_copy_is_marked(void **state)
{
	assert_same_lines(paths_of("d"), "probe deep deep deep deep deep main _start\n");
	assert_same_lines(paths_of("e"), "probe second_handler [truncated]\n");
	assert_null(strstr(read_file(scratch("warnings"), NULL), "too little"));

	run_ok("hindtrace record -q " EVENT " --call-graph dwarf ./scenes d");
	assert_same_lines(run_ok(OWN_PATHS), "probe deep deep [truncated]\n");
	assert_contains(read_file(scratch("warnings"), NULL), "too little of the stack was copied");
}

static void so_is_one_whose_file_is_gone(void **state)
{
	need_scenes_program();
	run_ok("cp scenes gone; rm -rf .debug; " RECORD_DWARF " -N ./gone f; rm gone");
	struct outcome outcome = run_expecting(0, "hindtrace export --format folded");
	assert_contains(outcome.out, "[truncated];[gone];");
	assert_contains(outcome.err, "no file has build id");
}

/* A trace has return addresses where perf has the byte before, so those are compared by name. */
static void expect_as_perf_and_as_traced(const char *command, const char *function,
					 const char *edit)
{
	run_ok(RECORD_DWARF " %s", command);
	expect_script_as_perf("--no-inline -F tid,time,ip,dso");

	const char *unwound = run_ok("hindtrace export --format folded | sed '%s' | sort", edit);
	assert_contains(unwound, function);
	run_ok(TRANSLATE " " EVENT " %s", command);
	assert_same_lines(unwound, run_ok("hindtrace export --format folded | sort"));
}

static void c_has_the_chains_of_perf_and_of_a_trace(void **state)
{
	need_scenes_program();
	need_translation();
	/* Nothing calls the code that a handler returns to, so a trace has no frame for it. */
	run_ok(RECORD_DWARF " ./scenes f");
	const char *edit = run_ok("hindtrace export --format folded | "
				  "sed 's|.*;\\([^;]*\\);fault_handler.*|s/;\\1;/;/g|'");
	expect_as_perf_and_as_traced("./scenes pd", ";outer;inner;probe;", edit);
	run_ok("cc -O3 -s -pthread " PROGRAMS "scenes.c -o stripped");
	expect_as_perf_and_as_traced("./stripped pd", ";stripped+0x", edit);
}

/* With --itrace, one thread unwinds the stacks, between the samples that it makes of the trace. */
static void so_has_a_run_that_is_traced_meanwhile(void **state)
{
	need_guest_kernel();
	need_scenes_program();
	run_ok(RECORD_GUEST " -q " EVENT " --call-graph dwarf,32768 ./scenes d");
	const char *paths = "hindtrace export --format folded " EVENT " %s";
	const char *traced = run_ok(paths, "");

	assert_contains(traced, ";main;deep;deep;deep;deep;deep;probe;");
	assert_same_lines(run_ok(paths, "--no-trace-stacks"), traced);
	assert_same_lines(run_ok(paths, "--no-trace-stacks --itrace=i1ms"), traced);
}

static void so_has_cpp(void **state)
{
	need_tracepoints();
	need_translation();
	need_program("c++");
	run_ok("c++ -O2 -pthread " PROGRAMS "objects.cc -o objects");
	expect_as_perf_and_as_traced("./objects", ";catcher;thrower;", "");
}

static void so_has_rust(void **state)
{
	need_tracepoints();
	need_translation();
	need_heavy_program("/usr/bin/rustc");
	run_ok("/usr/bin/rustc -O " PROGRAMS "closures.rs -o closures");
	expect_as_perf_and_as_traced("./closures", ";closures::descend;", "");
}

static void perfs_own_recordings_are_unwound(void **state)
{
	need_scenes_program();
	run_ok("perf record --no-bpf-event -B -N -e page-faults:u -c 1 --call-graph dwarf -m 1024 ./scenes j");
	assert_contains(run_ok("hindtrace export --format folded"), ";main;runs_jit");
}

static void go_has_whole_stacks_or_marked_ones(void **state)
{
	need_tracepoints();
	need_heavy_program("go");
	run_ok("CGO_ENABLED=0 go build -o goroutine " PROGRAMS "goroutine.go");
	run_ok(RECORD_DWARF " ./goroutine");
	const char *paths = run_ok("hindtrace export --format folded");
	assert_contains(paths, ";main.outer;main.probe;");
	assert_null(strstr(paths, "[truncated]"));

	/* A new thread is made on the runtime's own stack. */
	run_ok("hindtrace record -q -e syscalls:sys_enter_clone --call-graph dwarf ./goroutine");
	assert_contains(run_ok("hindtrace export --format folded"),
			"[truncated];runtime.systemstack");
}

static void debug_frame_serves_without_eh_frame(void **state)
{
	const char *expected = paths_of("p");
	run_ok("mkdir -p apart; cd apart; cc -O2 -g -fno-asynchronous-unwind-tables -pthread " PROGRAMS
	       "scenes.c -o scenes; objcopy --only-keep-debug scenes scenes.debug; "
	       "objcopy -g --add-gnu-debuglink=scenes.debug scenes");
	run_ok(RECORD_DWARF " apart/scenes p");
	assert_same_lines(run_ok(OWN_PATHS), expected);
}

static void every_output_has_the_stacks_and_the_mark(void **state)
{
	need_scenes_program();
	need_program("sqlite3");
	run_ok("hindtrace record -q " EVENT " --call-graph dwarf ./scenes fd");
	static const char *const commands[] = {
		"script",
		"script --json",
		"report",
		"report --tree",
		"export --format folded",
		"export --format csv --table samples",
		"export --format pprof | gzip -d | strings",
		"export -o calls.db; sqlite3 calls.db 'select symbol from call_paths_view'; rm calls.db",
	};
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const char *output = run_ok("hindtrace %s", commands[i]);
		assert_contains(output, "faults_at_once");
		assert_contains(output, "[truncated]");
	}
	assert_null(strstr(run_ok("hindtrace script -G"), "main"));
}

static void inject_replaces_the_copies_by_chains(void **state)
{
	const char *expected = paths_of("ppppfj");
	const char *text = run_ok("hindtrace script -F +uregs"),
		   *folded = run_ok("hindtrace export --format folded");
	run_ok("mv perf.data large.data; hindtrace inject -i large.data -o perf.data");

	assert_same_lines(run_ok("hindtrace script -F +uregs"), text);
	assert_same_lines(run_ok("hindtrace export --format folded"), folded);
	assert_same_lines(run_ok(OWN_PATHS), expected);
	expect_script_as_perf("--no-inline -F ip,dso");
	run_ok("test $(stat -c %%s large.data) -gt $((20 * $(stat -c %%s perf.data)))");

	assert_contains(
		run_expecting(2, "hindtrace inject --convert-callchain -i perf.data -o x").err,
		"has no stacks to convert");
	run_ok("hindtrace inject --itrace=i -i large.data -o kept.data; "
	       "test $(stat -c %%s kept.data) -gt $((20 * $(stat -c %%s perf.data)))");
}

static void max_stack_counts_each_mode_as_in_perf(void **state)
{
	need_scenes_program();
	run_ok("hindtrace record -q -e sched:sched_process_fork --call-graph dwarf sh -c '/bin/true; :'");
	expect_script_as_perf("--no-inline -F ip --max-stack 2");
	assert_string_equal(run_ok("grep -c '^\t' ours"), "4\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_pass_through_callbacks_signals_and_threads),
		cmocka_unit_test(perf_7_has_the_very_address_that_a_handler_returns_to),
		cmocka_unit_test(and_through_the_vdso),
		cmocka_unit_test(and_through_generated_code_and_to_the_start_of_a_coroutine),
		cmocka_unit_test(inlined_functions_are_shown_unasked_as_in_perf),
		cmocka_unit_test(anothers_frame_pointer_is_not_followed),
		cmocka_unit_test(a_stack_that_leaves_the_copy_is_marked),
		cmocka_unit_test(so_is_one_whose_file_is_gone),
		cmocka_unit_test(c_has_the_chains_of_perf_and_of_a_trace),
		cmocka_unit_test(so_has_a_run_that_is_traced_meanwhile),
		cmocka_unit_test(so_has_cpp),
		cmocka_unit_test(so_has_rust),
		cmocka_unit_test(perfs_own_recordings_are_unwound),
		cmocka_unit_test(go_has_whole_stacks_or_marked_ones),
		cmocka_unit_test(debug_frame_serves_without_eh_frame),
		cmocka_unit_test(every_output_has_the_stacks_and_the_mark),
		cmocka_unit_test(inject_replaces_the_copies_by_chains),
		cmocka_unit_test(max_stack_counts_each_mode_as_in_perf),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
