/* Each way to die, under both recorders of programs. */
#include "support/guest.h"
#include "support/last.h"
#include "support/translation.h"

#include <signal.h>

#define SIGNAL "*[last['signal'].get(key) for key in ('name', 'code_name', 'address')]"
#define FAULT_SIGNAL "SIGSEGV SEGV_MAPERR 0x18"
#define FAULT_STACK "store fault scene main"

static const char *const recorders[] = { "--translate", "--emulate" };

#define for_each_recorder(recorder)                     \
	for (const char *const *(recorder) = prepare(); \
	     (recorder) < recorders + COUNT_OF(recorders); (recorder)++)

static const char *const *prepare(void)
{
	need_translation();
	need_emulation();
	need_crashes();
	return recorders;
}

/* Gives what record said. */
static const char *crash(const char *options, const char *scene, int status)
{
	return run_expecting(
		       status,
		       "ulimit -c 0 -s 1024; timeout -s KILL 200 hindtrace record -N %s -- ./crashes %s",
		       options, scene)
		.err;
}

static int line_of(const char *word)
{
	return marked_line(CRASHES_SOURCE, word);
}

static void a_fault_has_its_signal_calls_and_lines(void **state)
{
	for_each_recorder(recorder) {
		const char *said = crash(*recorder, "fault", 128 + SIGSEGV);
		assert_contains(
			said,
			"died of SIGSEGV at address 0x18 (nothing is mapped there) in thread");
		assert_contains(said, "hindtrace last -i perf.data");
		assert_contains(run_ok("hindtrace info --header"),
				"died of SIGSEGV at address 0x18");
		assert_contains(run_ok("hindtrace info --json"), "\"address\": \"0x18\"");
		assert_decodes();

		assert_string_equal(
			ask_last("",
				 SIGNAL ", last['stack_complete'], last['stack'][0]['inlined'], "
					"last['stack'][-1]['function'], last['notes']"),
			FAULT_SIGNAL " True True _start []");
		assert_string_equal(
			ask_last("--calls 2",
				 "*own('calls'), *[call['returned'] for call in last['calls']]"),
			format("fault:%d collatz:%d False True", line_of("SCENE"),
			       line_of("BEFORE")));
		assert_string_equal(ask_last("", "own('lines')[-1]"),
				    format("store:%d", line_of("FAULT")));
		assert_string_equal(ask_last("--symbols collatz",
					     "{line['function'] for line in last['lines']}"),
				    "{'collatz'}");
		assert_contains(run_ok("hindtrace last"), "*place = 1; /* FAULT */\n");
		assert_contains(run_ok("hindtrace last --at 999999999"), "  last seen at ");
	}
}

static void calls_that_a_jump_left_add_no_depth(void **state)
{
	prepare();
	crash("--translate", "recovered,longjmp,assert", 128 + SIGABRT);
	/* The handler of SIGUSR1 has returned among them, too. */
	assert_string_equal(
		ask_last(
			"--calls 100000 --symbols scene",
			"len(last['calls']) > 6, {call['depth'] for call in last['calls'] if call['caller'] == 'scene'}"),
		"True {1}");
}

static void an_intact_stack_is_as_gdb_has_it(void **state)
{
	static const char *const scenes[] = { "thread", "call=0", "assert" };
	need_heavy_program("gdb");
	prepare();
	write_text("frames.py", "frame, found = gdb.newest_frame(), []\n"
				"while frame:\n"
				"    place = frame.find_sal()\n"
				"    if place.symtab and 'crashes.c' in place.symtab.filename:\n"
				"        found.append('%s:%d' % (frame.name(), place.line))\n"
				"    frame = frame.older()\n"
				"open('frames', 'w').write(' '.join(found))\n");
	for (size_t i = 0; i < COUNT_OF(scenes); i++) {
		run_ok("gdb -batch -nx -iex 'set debug-file-directory' -iex 'set debuginfod enabled off' "
		       "-ex 'handle SIGUSR1 nostop' -ex run -x frames.py --args ./crashes %s",
		       scenes[i]);
		const char *expected = read_file(scratch("frames"), NULL);
		assert_contains(expected, ":");
		crash("--translate", scenes[i], 128 + (i == 2 ? SIGABRT : SIGSEGV));
		assert_string_equal(ask_last("", "*own('stack')"), expected);
	}
}

static void a_smashed_stack_is_still_exact(void **state)
{
	/* No address at all, one with no mapping, and the one that ends a trace. */
	static const char *const words[] = { "0x4141414141414141", "0x414141414141", "0" };
	for_each_recorder(recorder) {
		for (size_t i = 0; i < COUNT_OF(words); i++) {
			crash(*recorder, format("aborting,smash=%s", words[i]), 128 + SIGABRT);
			assert_string_equal(
				ask_last(
					"",
					"*own('stack'), last['stack_complete'], last['signal']['name']"),
				format("smash:%d scene:%d main:%d True SIGSEGV", line_of("RETURN"),
				       line_of("OVERWRITE"), line_of("MAIN")));
		}
		assert_contains(run_ok("hindtrace last"),
				"returned to 0x0, where the recording has no code");
	}
}

static void a_return_into_other_code_is_pointed_out(void **state)
{
	crash(*prepare(), "stray", 128 + SIGILL);
	assert_contains(
		run_ok("hindtrace last"),
		"smash returned into trap at an address that follows no call, 3 instructions ago");
}

static void a_branch_to_nowhere_has_its_source(void **state)
{
	for_each_recorder(recorder) {
		crash(*recorder, "jump=0x1000", 128 + SIGSEGV);
		assert_string_equal(
			ask_last("", SIGNAL ", last['stack'][0]['ip'], own('stack')[0]"),
			format("SIGSEGV SEGV_MAPERR 0x1000 0x1000 jump_nowhere:%d",
			       line_of("JUMP")));
		crash(*recorder, "call=0", 128 + SIGSEGV);
		assert_string_equal(own_stack(""), "call_nowhere scene main");
	}
}

static void other_signals_are_told_apart(void **state)
{
	for_each_recorder(recorder) {
		crash(*recorder, "divide", 128 + SIGFPE);
		assert_string_equal(
			ask_last(
				"",
				"last['signal']['code_name'], last['signal']['address'] == last['stack'][0]['ip']"),
			"FPE_INTDIV True");
		/* The fault that it recovered from is not to blame. */
		crash(*recorder, "recovered,assert", 128 + SIGABRT);
		assert_string_equal(
			ask_last("", SIGNAL
				 ", last['signal']['sender'] == last['pid'], own('lines')[-1]"),
			format("SIGABRT SI_TKILL None True scene:%d", line_of("ASSERT")));
		crash(*recorder, "overflow", 128 + SIGSEGV);
		assert_string_equal(
			ask_last(
				"",
				"len(last['stack']) > 3000, last['stack_complete'], 'address' in last['signal']"),
			"True True True");
		assert_contains(run_ok("hindtrace last"), " more of the same\n");
	}
}

static void the_fault_is_found_behind_its_handler(void **state)
{
	static const struct {
		const char *scene, *stack;
		int status;
	} cases[] = {
		{ "reraise,thread", "store fault fault_in_thread", 128 + SIGSEGV },
		{ "pending,fault", FAULT_STACK, 128 + SIGSEGV },
		{ "once,fault", FAULT_STACK, 128 + SIGSEGV },
		{ "twice,fault", FAULT_STACK, 128 + SIGSEGV },
		{ "exiting,fault", FAULT_STACK, 3 },
		{ "aborting,fault", FAULT_STACK, 128 + SIGABRT },
	};
	for_each_recorder(recorder) {
		for (size_t i = 0; i < COUNT_OF(cases); i++) {
			crash(*recorder, cases[i].scene, cases[i].status);
			assert_string_equal(
				ask_last(
					"", SIGNAL
					", last['stack_complete'], "
					"*[frame.split(':')[0] for frame in own('stack')], own('lines')[-2].split(':')[0]"),
				format(FAULT_SIGNAL " True %s store", cases[i].stack));
		}
		assert_string_equal(own_stack("--at end"), "abort_now " FAULT_STACK);
	}
}

static void children_and_kills_are_noted(void **state)
{
	for_each_recorder(recorder) {
		crash(*recorder, "child=0", 0);
		assert_string_equal(ask_last("", SIGNAL ", last['stack_complete'], last['notes']"),
				    FAULT_SIGNAL " True []");
		assert_string_equal(own_stack(""), "store fault run_child scene main");
		crash(*recorder, "child=9", 0);
		assert_string_equal(ask_last("", SIGNAL), "SIGKILL None None");
		crash(*recorder, "child=3", 0);
		assert_string_equal(
			ask_last("", SIGNAL ", last['signal']['sender'] != last['pid']"),
			"SIGQUIT SI_USER None True");
		crash(*recorder, "kill", 128 + SIGKILL);
		assert_contains(run_ok("hindtrace last"), "died of SIGKILL\n");
		crash(*recorder, "recovered", 0);
		assert_string_equal(ask_last("", "last['signal'], last['death']"), "None None");
	}
}

static void snapshots_and_pipes_keep_the_signal(void **state)
{
	for_each_recorder(recorder) {
		crash(format("%s -S16K", *recorder), "fault 300000", 128 + SIGSEGV);
		/* Only the translator notes the stack. */
		assert_string_equal(ask_last("", SIGNAL ", last['stack_complete']"),
				    recorder == recorders ? FAULT_SIGNAL " True"
							  : FAULT_SIGNAL " False");
		assert_string_equal(own_stack(""),
				    recorder == recorders ? FAULT_STACK : "store fault scene");
		assert_decodes();
	}
	assert_contains(run_ok("hindtrace last"), "callers unknown");

	crash("--translate --trigger work", "fault", 128 + SIGSEGV);
	assert_contains(run_ok("hindtrace last"), "ends before the signal came");
	run_expecting(128 + SIGSEGV,
		      "ulimit -c 0; " TRANSLATE " -N -o - -- ./crashes fault >perf.data");
	assert_string_equal(ask_last("", SIGNAL), FAULT_SIGNAL);
	run_ok("perf report -i - --stdio --itrace=i1000i <perf.data");
}

static void a_guest_kernel_tells_of_signals(void **state)
{
	need_guest_kernel();
	need_crashes();
	run_ok(RECORD_GUEST
	       " -N -o guest -- sh -c './crashes aborting,fault; ./crashes kill; "
	       "./crashes call=0; ./crashes smash=0; ./crashes aborting,call=0; true'");
	assert_contains(run_ok("hindtrace info --header -i guest"), "died of SIGKILL");
	assert_string_equal(
		ask_last("-i guest", SIGNAL
			 ", last['death']['signal']['name'], last['stack_complete'], "
			 "*[frame.split(':')[0] for frame in own('stack')], own('lines')[-1]"),
		format(FAULT_SIGNAL " SIGABRT True " FAULT_STACK " store:%d", line_of("FAULT")));

	/* The fault of a branch to address 0 is at an address that elsewhere means none. */
	static const char *const stacks[] = { "call_nowhere", "smash", "call_nowhere" };
	for (size_t i = 0; i < COUNT_OF(stacks); i++) {
		const char *pid = run_ok(
			"hindtrace info --header --json -i guest | python3 -S -c 'import json, sys; "
			"print(json.load(sys.stdin)[\"deaths\"][%zu][\"pid\"], end=\"\")'",
			i + 2);
		assert_string_equal(
			ask_last(
				format("-i guest --pid %s", pid), SIGNAL
				", last['state'], last['stack'][0]['ip'], last['stack'][-1]['function'], "
				"*[frame.split(':')[0] for frame in own('stack')]"),
			format("SIGSEGV SEGV_MAPERR 0x0 nowhere 0x0 _start %s scene main",
			       stacks[i]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fault_has_its_signal_calls_and_lines),
		cmocka_unit_test(calls_that_a_jump_left_add_no_depth),
		cmocka_unit_test(an_intact_stack_is_as_gdb_has_it),
		cmocka_unit_test(a_smashed_stack_is_still_exact),
		cmocka_unit_test(a_return_into_other_code_is_pointed_out),
		cmocka_unit_test(a_branch_to_nowhere_has_its_source),
		cmocka_unit_test(other_signals_are_told_apart),
		cmocka_unit_test(the_fault_is_found_behind_its_handler),
		cmocka_unit_test(children_and_kills_are_noted),
		cmocka_unit_test(snapshots_and_pipes_keep_the_signal),
		cmocka_unit_test(a_guest_kernel_tells_of_signals),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
