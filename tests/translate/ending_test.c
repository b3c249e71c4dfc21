/* How a recording ends or is refused, and what the user is told. */
#include "support/translation.h"

#define RECORDER "hindtrace record --translate"
#define UNTIL(condition) "until " condition "; do sleep 0.01; done; "
/* The recording gets its name once the recorder has attached. */
#define ATTACH "rm -f perf.data; " RECORDER " -p $target & recorder=$!; " UNTIL("[ -e perf.data ]")
#define IS_STOPPED UNTIL("grep -q '^State:.T' /proc/$target/status")
#define STOP_TARGET "kill -STOP $target; " IS_STOPPED
/* If this test is itself recorded, that recorder can give the target up only while it runs. */
#define STOP_NATIVE_TARGET TRANSLATE " -p $target true; " STOP_TARGET

/* Runs @steps beside a process that calls tick() in a library of its own until SIGTERM. */
static struct outcome beside_target(const char *wrapper, const char *steps)
{
	need_attaching();
	write_text("tick.c", "#include <unistd.h>\nint tick(void) { return usleep(1000) + 1; }\n");
	write_text("ticks.c", "#include <signal.h>\n#include <unistd.h>\nint tick(void);\n"
			      "static void end(int signal) { _exit(0); }\n"
			      "int main(void) { signal(SIGTERM, end); write(1, \"ready\", 5);\n"
			      "	for (;;) tick(); }\n");
	run_ok("test -e ticks || { cc -shared -fPIC -o libtick.so tick.c && "
	       "cc -o ticks ticks.c $PWD/libtick.so; }");
	struct outcome outcome = run(
		": >said; %s ./ticks >said & target=$!; " UNTIL("[ -s said ]") "%s; wait $target",
		wrapper, steps);
	assert_int_equal(outcome.status, 0);
	return outcome;
}

static void a_trigger_ends_it_if_there_is_no_program(void **state)
{
	assert_string_equal(
		beside_target("", TRANSLATE " --trigger tick -p $target && kill $target").err, "");
	assert_decodes();
}

static void it_says_that_the_target_has_ended(void **state)
{
	assert_contains(beside_target("", ATTACH "kill $target; wait $recorder").err,
			"the recording ended because process ");
	assert_null(
		strstr(beside_target("", ATTACH "kill $recorder; wait $recorder; kill $target").err,
		       "ended because"));
}

/* The kernel drops these in an orphaned process group, so the mask is checked too. */
static void a_terminal_cannot_stop_it_while_it_is_attached(void **state)
{
	struct outcome outcome = beside_target(
		"",
		ATTACH "awk '/^SigBlk/ { print $2 }' /proc/$recorder/status; "
		       "for signal in TSTP TTIN TTOU; do kill -$signal $recorder; done; " UNTIL(
			       "grep -q '^ShdPnd:.0*$' /proc/$recorder/status") "kill $target; "
										"wait $recorder");
	assert_int_equal(strtoull(outcome.out, NULL, 16) >> 19 & 7, 7);
	assert_contains(outcome.err, "the recording ended because process ");
}

static void a_process_that_stays_stopped_is_left_as_it_was(void **state)
{
	/* The file "syscall" ends with the stack pointer and the instruction pointer. */
	write_text("look", "cd /proc/$1; cat maps; ls fd; grep '^Sig[BIC]' status; "
			   "awk '{ print $(NF - 1), $NF }' syscall\n");
	struct outcome outcome =
		beside_target("", STOP_NATIVE_TARGET
			      "sh look $target >before; " RECORDER " -p $target true; " IS_STOPPED
			      "sh look $target >after; kill $target; kill -CONT $target");
	assert_contains(outcome.err, "/ticks): it stayed stopped");
	assert_null(strstr(outcome.err, "could not detach"));
	assert_contains(run_ok("cat before"), "libtick.so");
	assert_same_lines(run_ok("cat after"), run_ok("cat before"));
}

/* Both before the translator has started in the process, and after. */
static void a_second_recorder_is_refused(void **state)
{
	const char *second = TRANSLATE " -o second.data -p $target 2>&1 || echo $?; ";
	struct outcome outcome = beside_target(
		"", format(STOP_NATIVE_TARGET ATTACH "%skill -CONT $target; " UNTIL(
				   "grep -q memfd:hindtrace /proc/$target/maps") "%skill $target; "
										 "wait $recorder",
			   second, second));
	const char *refusal = "it is being recorded already\n1\n";
	assert_contains(outcome.out, refusal);
	assert_contains(strstr(outcome.out, refusal) + 1, refusal);
	assert_decodes();
}

/* Its threads wait in system calls of every kind. */
static void a_stopped_server_is_recorded_once_it_goes_on(void **state)
{
	const char *start = ": >said; ./server >said & target=$!; " UNTIL("[ -s said ]"),
		   *attach =
			   "rm perf.data; " TRANSLATE " -S64K --trigger serve_request -p $target & "
			   "recorder=$!; " UNTIL("[ -e perf.data ]");
	need_attaching();
	struct outcome outcome = run_expecting(
		0,
		"%s" STOP_NATIVE_TARGET TRANSLATE " -p $target true 2>/dev/null; %s" IS_STOPPED
		"kill -CONT $target; wait $recorder; kill $target; wait $target; cat said",
		start, attach);
	assert_string_equal(outcome.err, "");
	assert_string_equal(outcome.out, "ready\n0 faults\n");
	assert_decodes();
	assert_contains(run_ok("hindtrace report"), "serve_request");
}

/* A thread that is stopped in the middle of its code cannot get ready. */
static void a_detach_that_is_given_up_is_warned_of(void **state)
{
	need_attaching();
	write_text("spins.c", "#include <unistd.h>\n"
			      "int main(void) { write(1, \"ready\", 5); for (;;); }\n");
	struct outcome outcome =
		run("cc -o spins spins.c; : >said; ./spins >said & target=$!; " UNTIL("[ -s said ]")
			    ATTACH UNTIL("grep -q memfd:hindtrace /proc/$target/maps") STOP_TARGET
		    "kill $recorder; wait $recorder; cat /proc/$target/maps; kill -KILL $target");
	assert_contains(outcome.err, "could not detach from process ");
	assert_contains(outcome.err, "/spins): it is stopped");
}

static void a_killed_recorder_is_the_reason_until_the_process_wakes(void **state)
{
	need_attaching();
	struct outcome outcome =
		run("rm -f line; mkfifo line; : >said; cat <line >said & target=$!; exec 3>line; "
		    "echo one >&3; " UNTIL("grep -q one said")
			    UNTIL("grep -q '^State:.S' /proc/$target/status") ATTACH
		    "kill -KILL $recorder; wait $recorder || :; " RECORDER " -p $target true || :; "
		    "echo two >&3; " UNTIL("grep -q two said") RECORDER
		    " -p $target true && exec 3>&- && wait $target");
	assert_contains(outcome.err, "an earlier recorder ended without detaching");
	assert_int_equal(outcome.status, 0);
}

static void a_library_that_is_gone_is_named(void **state)
{
	const char *wrapper = "";
	if (!geteuid()) {
		wrapper = "setpriv --bounding-set=-all --inh-caps=-all";
		if (run("%s " TRANSLATE " true && ! grep -qs '[1-3]' "
			"/proc/sys/kernel/yama/ptrace_scope",
			wrapper)
			    .status)
			skip_test("root cannot do without its capabilities here");
	}
	struct outcome outcome = beside_target(
		wrapper, format("cp libtick.so new.so; mv new.so libtick.so; %s " TRANSLATE
				" --trigger usleep -p $target; kill $target",
				wrapper));
	assert_contains(outcome.err, "/libtick.so is recorded without its names: it has been "
				     "deleted or replaced");
}

static void a_closed_pipe_is_a_failure(void **state)
{
	need_translation();
	struct outcome outcome =
		run("{ " TRANSLATE " -o - sh -c 'while :; do :; done' || "
		    "echo \"status $?\" >&2; } | command head -c 100000 >/dev/null");
	assert_contains(outcome.err, "cannot write standard output: Broken pipe\nstatus 1\n");
}

static void an_option_that_is_not_obeyed_is_warned_of(void **state)
{
	need_translation();
	static const char *const options[][2] = {
		{ "-i", "-i needs tracing hardware" },
		{ "--per-thread", "--per-thread needs tracing hardware" },
		{ "-m ,16M", "-m needs tracing hardware" },
		{ "-g", "-g has no effect" },
		{ "--call-graph dwarf", "--call-graph has no effect" },
	};
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		struct outcome outcome = run(TRANSLATE " %s true", options[i][0]);
		assert_int_equal(outcome.status, 0);
		assert_contains(outcome.err, format("warning: %s", options[i][1]));
	}
}

static void what_is_left_behind_is_named_and_runs_on(void **state)
{
	need_translation();
	struct outcome outcome = run_expecting(
		0, "mkfifo up go done && " TRANSLATE
		   " sh -c '(echo >up; read word <go; echo $word >done) >/dev/null 2>&1 & "
		   "read word <up; printf %%s $!' >pid && cat /proc/$(cat pid)/maps >maps && "
		   "echo native >go && cat done");
	assert_string_equal(outcome.out, "native\n");
	assert_contains(outcome.err, "left behind run on untraced: /");
	assert_contains(outcome.err, format("sh (%s)\n", read_file(scratch("pid"), NULL)));
	const char *maps = read_file(scratch("maps"), NULL);
	assert_contains(maps, "[stack]");
	assert_null(strstr(maps, "memfd:hindtrace"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_trigger_ends_it_if_there_is_no_program),
		cmocka_unit_test(it_says_that_the_target_has_ended),
		cmocka_unit_test(a_terminal_cannot_stop_it_while_it_is_attached),
		cmocka_unit_test(a_process_that_stays_stopped_is_left_as_it_was),
		cmocka_unit_test(a_second_recorder_is_refused),
		cmocka_unit_test(a_stopped_server_is_recorded_once_it_goes_on),
		cmocka_unit_test(a_detach_that_is_given_up_is_warned_of),
		cmocka_unit_test(a_killed_recorder_is_the_reason_until_the_process_wakes),
		cmocka_unit_test(a_library_that_is_gone_is_named),
		cmocka_unit_test(a_closed_pipe_is_a_failure),
		cmocka_unit_test(an_option_that_is_not_obeyed_is_warned_of),
		cmocka_unit_test(what_is_left_behind_is_named_and_runs_on),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
