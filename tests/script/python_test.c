/* script -s, beside perf. */
#include "support/beside_perf.h"
#include "support/cursors.h"
#include "support/live_kernel.h"
#include "support/machine.h"
#include "support/ptgen.h"
#include "support/spe.h"
#include "support/translation.h"

/* perf embeds the system's Python, which may not be the first on the PATH. */
#define PERF "PATH=/usr/bin:/bin perf script"
#define SCRIPT "HINDTRACE_PYTHON=$(PATH=/usr/bin:$PATH command -v python3) hindtrace script"
#define SHOW "-s '" TOOLS_DIR "/show_handlers.py'"
#define SHIPPED "$(perf --exec-path)/scripts/python/"

static void need_perf_with_python(void)
{
	need_program("python3");
	need_perf();
	if (run("perf version --build-options | grep 'libpython.* on '").status)
		skip_test("perf was built without Python");
}

static void expect_as_perf(const char *arguments, const char *part)
{
	run_ok(PERF " %s >theirs; " SCRIPT " %s >ours", arguments, arguments);
	expect_ours_is_theirs(arguments);
	assert_contains(read_file(scratch("ours"), NULL), part);
}

/* Also as on a machine without perf, with our own Core and Util. Those give no advice. */
static void expect_shipped_as_perf(const char *input, const char *name, const char *arguments,
				   const char *part)
{
	expect_as_perf(format("-i %s -s " SHIPPED "%s %s", input, name, arguments), part);
	if (run("grep -E '^from (Core|Util) ' " SHIPPED "%s", name).status)
		return;
	run_ok("cp " SHIPPED "%s .; sed -i '/^Install the audit/,/^$/d' theirs; "
	       "PERF_EXEC_PATH=/none " SCRIPT " -i %s -s %s %s >ours",
	       name, input, name, arguments);
	expect_ours_is_theirs(name);
}

static void given_tracepoints(void)
{
	static const char events[] =
		"-e raw_syscalls:sys_enter,raw_syscalls:sys_exit,sched:sched_switch,"
		"sched:sched_process_exec,signal:signal_generate";

	need_perf_with_python();
	need_live_kernel(events);
	run_ok("test -e tp.data || perf record -q -o tp.data --switch-events -g --kernel-callchains %s -- "
	       "sh -c 'cat /none || sleep 0.001; trap : USR1; kill -USR1 $$' 2>/dev/null",
	       events);
}

static void tracepoints_have_perfs_arguments(void **state)
{
	given_tracepoints();
	/* Which of its names a kernel's function has is the business of another test. */
	expect_as_perf("-i tp.data " SHOW " sym sym_off symbol symoff dso_map_end", "filename='/");
	const char *ours = read_file(scratch("ours"), NULL);
	assert_contains(ours, "\nsched__sched_switch [");
	assert_contains(ours, "\nswitch (");
	assert_contains(ours, " -2 {ev_name='raw_syscalls:sys_exit'");
}

static void perfs_scripts_count_system_calls(void **state)
{
	given_tracepoints();
	expect_shipped_as_perf("tp.data", "syscall-counts-by-pid.py", "", "\ncat [");
	expect_shipped_as_perf("tp.data", "failed-syscalls-by-pid.py", "cat", "ENOENT");
}

static void given_a_trace(void)
{
	need_perf_with_python();
	need_program("cc");
	if (!access(scratch("pt.data"), F_OK))
		return;
	write_text("app.c", "static volatile int sink;\n"
			    "static void leaf(int i) { sink += i; }\n"
			    "static void twig(int i) { while (i--) leaf(i); }\n"
			    "void _start(void) {\n"
			    "	for (int i = 0; i < 12; i++) twig(i);\n"
			    "	__asm__ volatile(\"syscall\" :: \"a\"(60), \"D\"(0));\n"
			    "}\n");
	run_ok("cc -O0 -gdwarf-4 -nostdlib -static -Wl,--build-id -o app \"$PWD/app.c\"");
	ptgen_log("app.flow", "./app");
	run_ok("'%s' -o pt.data --flow app.flow", need_ptgen());
}

static void samples_of_a_trace_have_perfs_dictionary(void **state)
{
	given_a_trace();
	expect_as_perf("-i pt.data --itrace=i20ibepgl3 " SHOW, "name='twig'");
	assert_contains(read_file(scratch("ours"), NULL), "flags='bc'");

	write_busy_recording(1, true, 6);
	expect_as_perf("--itrace=ci9i -C 0,1 --pid 100 " SHOW, "cyc_cnt=");
	run_ok("rm program");
	expect_as_perf(SHOW, "\nerror (1, 5,");
}

static void perfs_scripts_show_a_trace(void **state)
{
	given_a_trace();
	expect_shipped_as_perf("pt.data", "intel-pt-events.py", "", "jcc");
	expect_shipped_as_perf("pt.data", "intel-pt-events.py", "-- --src-trace", "sink += i");
	expect_shipped_as_perf("pt.data --itrace=i10ig", "stackcollapse.py", "", "twig;leaf ");
}

static void recorded_samples_have_perfs_dictionary(void **state)
{
	static const char events[] = "-e '{page-faults:u,cpu-clock:u}:S' -c 1 -d -g --intr-regs=sp";

	given_a_trace();
	need_live_kernel(events);
	run_ok("perf record -q -o faults.data %s -- ./app", events);
	expect_as_perf("-i faults.data " SHOW, "iregs='   SP:0x");
}

static void unwound_frames_have_perfs_lines(void **state)
{
	static const char events[] = "-e page-faults:u -c 1 --call-graph dwarf,512";

	need_perf_with_python();
	need_program("cc");
	need_live_kernel(events);
	write_text("touch.c", "static volatile char pages[8192];\n"
			      "static inline __attribute__((always_inline)) void touch(void) {\n"
			      "	pages[5000] = 1;\n"
			      "}\n"
			      "void _start(void) {\n"
			      "	touch();\n"
			      "	__asm__ volatile(\"syscall\" :: \"a\"(60), \"D\"(0));\n"
			      "}\n");
	write_text("frames.py", "def process_event(event):\n"
				"    for frame in event['callchain'][:2]:\n"
				"        line = frame.get('sym_srcline', '')\n"
				"        if line in ('touch.c:3', 'touch.c:6'):\n"
				"            print(frame['sym']['name'], line, *frame)\n");
	run_ok("cc -O0 -gdwarf-4 -nostdlib -static -o touch touch.c && "
	       "perf record -q -o dwarf.data %s -- ./touch",
	       events);
	expect_as_perf("-i dwarf.data -s frames.py", "touch touch.c:3 ");
}

static void spe_has_perfs_dictionary_and_the_whole_record(void **state)
{
	need_perf_with_python();
	run_ok("mv '%s' spe.data", spe_random_recording(2, NEOVERSE_N1, 60));
	expect_as_perf("-i spe.data " SHOW " raw_buf attr code", "l1d-access");

	/* Python cannot load a library that has sanitizers. */
	need_plain_build();
	write_text(
		"spe.py",
		"import hindtrace\n"
		"def process_event(event):\n"
		"    print(*(f'{k}={v}' for k, v in hindtrace.parse_spe(event['raw_buf']).items()))\n"
		"assert hindtrace.parse_spe(b'') is None\n");
	const char *ours = run_ok(SCRIPT " -i spe.data --itrace=i1i -s spe.py");
	assert_contains(ours, " op=load ");
	assert_same_lines(ours,
			  run_ok("hindtrace script -i spe.data --itrace=i1i -F spe | python3 -c '"
				 "import re, sys\n"
				 "for line in sys.stdin: print(re.sub(\"(?<==)0x[0-9a-f]+\", "
				 "lambda m: str(int(m[0], 16)), line.strip()))'"));
}

static struct outcome run_python(int status, const char *options, const char *text)
{
	need_program("python3");
	if (access(scratch("small.data"), F_OK)) {
		write_busy_recording(3, false, 40);
		run_ok("mv perf.data small.data");
	}
	write_text("own.py", text);
	return run_expecting(status, SCRIPT " -i small.data -s own.py %s", options);
}

static void a_script_chooses_the_samples_unless_the_user_has(void **state)
{
	static const char text[] =
		"import sys\n"
		"from perf_trace_context import *\n"
		"print(*(perf_set_itrace_options(perf_script_context, letters) for letters in sys.argv[1:]))\n"
		"def process_event(event): print(event['ev_name']); sys.exit()\n";

	assert_string_equal(run_python(0, "-- -x i5i b", text).out, "-1 0 1\ninstructions:u\n");
	assert_string_equal(run_python(0, "--itrace=b i5i", text).out, "1\nbranches:u\n");

	/* That one has the recording opened again. */
	need_translation();
	given_a_trace();
	run_ok(TRANSLATE " -o thread.data ./app");
	write_text("own.py", "from perf_trace_context import *\n"
			     "perf_set_itrace_options(perf_script_context, 'i100iZ')\n"
			     "def process_event(event): print(event['sample']['time'])\n");
	assert_string_equal(run_ok(SCRIPT " -i thread.data -s own.py | uniq"), "0\n");
}

static void other_lines_keep_their_place(void **state)
{
	static const char options[] = "--itrace=c --header --show-switch-events";
	const char *ours = run_python(0, options, "def process_event(e): print('sample')").out;

	assert_contains(ours, "sample\nsample\n");
	assert_same_lines(
		ours,
		run_ok("hindtrace script -i small.data %s | sed 's/.* branches:u: .*/sample/'",
		       options));
}

static void a_failure_shows_in_the_status(void **state)
{
	static const char summary[] = "def trace_end(): print('summary')\n";

	struct outcome outcome =
		run_python(1, "", format("%sdef process_event(e): 1 / 0", summary));
	assert_contains(outcome.err, "\"own.py\", line 2, in process_event");
	assert_null(strstr(outcome.err, "run_script"));
	assert_string_equal(outcome.out, "");

	run_python(7, "", "import sys\ndef trace_end(): sys.exit(7)");
	assert_contains(run_python(1, "", "import os\nos.kill(os.getpid(), 9)").err, "Killed");
	assert_contains(run_python(1, "-s none.py", "").err, "cannot read the script none.py");
	assert_contains(run_python(1, "", "print(1)\nperf_db_export_mode = True").err, "export -o");
	write_text("own.py", "print(1)");
	assert_string_equal(run_expecting(1, SCRIPT " -i none.data -s own.py").out, "");
	assert_contains(run_python(2, "--json", "").err, "leave out --json");
	assert_contains(run_expecting(2, "hindtrace script own.py").err, "put -s before it");
	assert_contains(run_expecting(1, "HINDTRACE_PYTHON=none hindtrace script -s own.py").err,
			"cannot start none");

	write_text("own.py", summary);
	outcome = run_expecting(3, "head -c -3000 small.data >cut.data; " SCRIPT
				   " -i cut.data -s own.py");
	assert_string_equal(outcome.out, "summary\n");
}

static void it_ends_early_and_in_good_order(void **state)
{
	struct outcome outcome = run_python(0, "--itrace=i1i | command head -1",
					    "def process_event(e): print('x' * 999)");
	assert_string_equal(outcome.err, "");

	/* As at Ctrl-C. The first calls are made before the third batch is. */
	write_text("own.py", "import os, signal\n"
			     "count = 0\n"
			     "def process_event(event):\n"
			     "    global count\n"
			     "    count += 1\n"
			     "    if count == 1:\n"
			     "        os.kill(os.getppid(), signal.SIGINT)\n"
			     "        os.kill(os.getpid(), signal.SIGINT)\n"
			     "def trace_end(): print(count < 5000)\n");
	assert_string_equal(run_ok("python3 -c 'import signal, subprocess, sys\n"
				   "signal.signal(signal.SIGINT, signal.SIG_DFL)\n"
				   "print(subprocess.call(sys.argv[1:]))' "
				   "hindtrace script -i small.data --itrace=i1i -s own.py"),
			    "True\n-2\n");
}

/* On many values, since scripts print what these give. */
static void our_modules_do_as_perfs(void **state)
{
	need_perf_with_python();
	write_text(
		"modules.py",
		"import sys\n"
		"sys.path.insert(0, sys.argv[1])\n"
		"from Core import *\n"
		"from Util import *\n"
		"from EventClass import *\n"
		"for size in 0, 144, 176, 180:\n"
		"    event = create_event('n', 'c', 'd', 's', bytes(range(size)))\n"
		"    print(sorted(vars(event).items()), event.event_num, PebsEvent.pebs_num, event.show())\n"
		"define_flag_field('e', 'f', '|')\n"
		"stats = {}\n"
		"for value, name in (6, 'BC'), (4, 'C'), (0, 'none'), (1, 'A'):\n"
		"    define_flag_value('e', 'f', value, name)\n"
		"    define_flag_value('e', 'g', value, name)\n"
		"    define_symbolic_value('e', 's', value, name)\n"
		"for v in range(70):\n"
		"    add_stats(stats, v % 3, v * 7 % 11)\n"
		"    t = v * 123456789\n"
		"    print(*(flag_str('e', f, v) for f in 'fgh'), symbol_str('e', 's', v), stats,\n"
		"          trace_flag_str(v), taskState(v), strerror(-3 * v), syscall_name(v), avg(v, 4),\n"
		"          nsecs(v, 5), nsecs_secs(t), nsecs_nsecs(t), nsecs_str(t), v & FUTEX_CMD_MASK,\n"
		"          EventHeaders(0, v, t % 10**9, 1, 'c', []).ts_format(), sep=',')\n");
	run_ok("python3 -B modules.py " SHIPPED "Perf-Trace-Util/lib/Perf/Trace | "
	       "sed '/^Install the audit/,/^$/d' >theirs; "
	       "python3 -B modules.py '" SOURCE_DIR "/python/hindtrace/perf_script' >ours");
	expect_ours_is_theirs("modules.py");
	assert_contains(read_file(scratch("ours"), NULL), "A | C,AC,");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tracepoints_have_perfs_arguments),
		cmocka_unit_test(perfs_scripts_count_system_calls),
		cmocka_unit_test(samples_of_a_trace_have_perfs_dictionary),
		cmocka_unit_test(perfs_scripts_show_a_trace),
		cmocka_unit_test(recorded_samples_have_perfs_dictionary),
		cmocka_unit_test(unwound_frames_have_perfs_lines),
		cmocka_unit_test(spe_has_perfs_dictionary_and_the_whole_record),
		cmocka_unit_test(a_script_chooses_the_samples_unless_the_user_has),
		cmocka_unit_test(other_lines_keep_their_place),
		cmocka_unit_test(a_failure_shows_in_the_status),
		cmocka_unit_test(it_ends_early_and_in_good_order),
		cmocka_unit_test(our_modules_do_as_perfs),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
