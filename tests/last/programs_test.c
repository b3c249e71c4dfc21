/* Faults in real programs, and how little of a long trace explains them. */
#include "record/software/deaths.h"
#include "stacks/stop.h"
#include "support/last.h"
#include "support/ptgen.h"
#include "support/translation.h"

#include <signal.h>

#define PLUGIN_SOURCE SOURCE_DIR "/tests/programs/planted_plugin.c"
#define GO_SOURCE SOURCE_DIR "/tests/programs/nil_pointer.go"
#define CRASH "ulimit -c 0; " TRANSLATE " -N "
/* Some megabytes of trace come before the last row. */
#define SQLITE(last_row)                                                                         \
	"sqlite3 :memory: '.load ./plugin' \"with recursive n(i) as (select 1 union all select " \
	"i + 1 from n) select count(*) from n where i = 30000 and " last_row "\""

static void need_plugin(void)
{
	need_translation();
	need_program("python3");
	need_program("sqlite3");
	run_ok("test -e plugin.so || cc -O1 -g -shared -fPIC -fno-stack-protector -o plugin.so " PLUGIN_SOURCE);
}

static void an_overrun_in_sqlite_is_traced_to_its_line(void **state)
{
	need_plugin();
	run_expecting(
		128 + SIGSEGV, CRASH
		"-- " SQLITE("initial(i || ' Featherstonehaugh-Cholmondeley the Third, Esquire')"));
	assert_string_equal(
		ask_last(
			"",
			"*[frame['function'] for frame in last['stack'][:3]], last['stack_complete'], "
			"4 * last['trace_bytes_read'] < last['trace_bytes']"),
		"initial sqlite3VdbeExec sqlite3_step True True");
	assert_string_equal(
		ask_last("",
			 format("'copy_name:%d' in own('lines'), 'copy_name:%d' in own('calls')",
				marked_line(PLUGIN_SOURCE, "COPY"),
				marked_line(PLUGIN_SOURCE, "OVERRUN"))),
		"True True");
}

static void a_noted_stack_is_as_gdb_has_it(void **state)
{
	need_heavy_program("gdb");
	need_plugin();
	write_text("frames.py", "frame, found = gdb.newest_frame(), []\n"
				"while frame:\n"
				"    found.append('%03x' % (frame.pc() % 4096))\n"
				"    frame = frame.older()\n"
				"open('frames', 'w').write(' '.join(found))\n");
	run_ok("gdb -batch -nx -iex 'set debug-file-directory' -iex 'set debuginfod enabled off' "
	       "-ex 'set backtrace past-main' -ex run -x frames.py --args " SQLITE("setting(i)"));
	run_expecting(128 + SIGSEGV, CRASH "-S256K -- " SQLITE("setting(i)"));
	assert_string_equal(
		ask_last("",
			 "*[frame['ip'][-3:] for frame in last['stack'] if not frame['inlined']]"),
		read_file(scratch("frames"), NULL));
}

static void redis_is_stopped_before_its_crash_report(void **state)
{
	need_heavy_program("redis-server");
	need_plugin();
	run_expecting(128 + SIGSEGV, CRASH "-- redis-server --port 0 --unixsocket socket --save '' "
					   "--crash-memcheck-enabled no --loadmodule ./plugin.so");
	assert_string_equal(
		ask_last("-n 1",
			 "last['signal']['address'], *own('stack'), last['stack'][1]['function'], "
			 "last['stack_complete'], last['death']['signal']['name']"),
		format("0x8 RedisModule_OnLoad:%d moduleLoad True SIGSEGV",
		       marked_line(PLUGIN_SOURCE, "SETTING")));
}

static void a_panic_in_go_leads_to_its_fault(void **state)
{
	need_heavy_program("go");
	need_translation();
	need_program("python3");
	run_ok("go build -o nil_pointer " GO_SOURCE);
	run_expecting(128 + SIGABRT, "export GOTRACEBACK=crash; " CRASH "-- ./nil_pointer");
	assert_string_equal(
		ask_last("",
			 "last['signal']['name'], own('stack')[0], last['stack'][1]['function'], "
			 "last['death']['signal']['name']"),
		format("SIGSEGV main.lookup:%d main.main.func1 SIGABRT",
		       marked_line(GO_SOURCE, "FAULT")));
}

static void the_latest_fault_is_kept_whichever_thread_is_heard_first(void **state)
{
	enum { IP = 0x1000, FRAME = 0x7000 };

	for (int first = 1; first <= 2; first++) {
		AUTO(deaths_free) struct death_log log = { 0 };
		const int32_t tids[] = { first, 3 - first };
		for (size_t i = 0; i < COUNT_OF(tids); i++) {
			struct noted_signal signal =
				signal_of_info(tids[i], SIGSEGV, SEGV_MAPERR, 0, 100ULL * tids[i]);
			deaths_see_handler(&log, (struct open_handler){ .pid = 1,
									.signal = signal,
									.ip = IP,
									.frame = FRAME });
			deaths_see_handler_end(&log, tids[i], FRAME, IP);
		}
		assert_int_equal(log.handlers.count, 1);
		assert_int_equal(log.handlers.items->signal.tid, 2);
	}
}

static const char *addresses_of(const struct thread_stop *stop, size_t depth)
{
	const char *text = "";
	for (size_t i = 0; i < min_u64(stop->frames.count, depth ? depth : SIZE_MAX); i++)
		text = format("%s %lx", text, (unsigned long)stop->frames.items[i].ip);
	return text;
}

/* At random times, the shortest reading gives the frames that all of the trace does. Gives how
 * often it was shorter. */
static int compare_with_whole_trace(const char *name, size_t depth)
{
	struct hind_error err;
	AUTO_RECORDING struct recording *recording = NULL;
	assert_ok(recording_open(&(struct recording_options){ .path = scratch(name) }, &err,
				 &recording),
		  &err);
	const chunk_list *chunks = &recording->chunks;
	uint64_t seed = 16, until;
	int shorter = 0;

	for (uint64_t round = rounds_or(8); round--;) {
		const struct chunk *chunk = &chunks->items[random_below(&seed, chunks->count)];
		uint64_t time = trace_time(&recording->trace, chunk->time) + 1000 +
				random_below(&seed, 50000);
		struct stop_request request = {
			.thread = chunk->part.cpu < 0
					  ? system_thread(recording->system, chunk->part.tid, time)
					  : system_thread_on_cpu(recording->system, chunk->part.cpu,
								 time, &until),
			.time = time,
			.history_bytes = UINT64_MAX,
		};
		AUTO(stop_free) struct thread_stop whole = { 0 }, part = { 0 };
		assert_ok(stop_find(recording, &request, &err, &whole), &err);
		request.history_bytes = 1;
		request.depth = depth;
		assert_ok(stop_find(recording, &request, &err, &part), &err);
		assert_true(whole.is_complete || !whole.frames.count);
		assert_string_equal(addresses_of(&part, depth), addresses_of(&whole, depth));
		shorter += part.bytes_read < whole.bytes_read;
	}
	return shorter;
}

static void notes_agree_with_the_whole_trace(void **state)
{
	need_plugin();
	run_expecting(128 + SIGSEGV, CRASH "-- " SQLITE("setting(i)"));
	assert_true(compare_with_whole_trace("perf.data", 0) > 0);
	run_expecting(128 + SIGSEGV, CRASH "--timing calls -- " SQLITE("setting(i)"));
	assert_true(compare_with_whole_trace("perf.data", 0) > 0);
}

static void a_time_and_a_longjmp_leave_the_stack_exact(void **state)
{
	need_translation();
	need_crashes();
	run_expecting(128 + SIGSEGV, CRASH "-- ./crashes fault 6000000");
	/* The middle by time would depend on the machine's load. */
	const char *middle =
		run_ok("hindtrace script --itrace=i1000000i -F time --ns | sed -n '40s/[ :]//gp'");
	assert_string_equal(ask_last(format("--at %.*s", (int)strcspn(middle, "\n"), middle),
				     "*own('stack')[-2:], last['signal'], last['stack_complete']"),
			    format("scene:%d main:%d None True",
				   marked_line(CRASHES_SOURCE, "WORK"),
				   marked_line(CRASHES_SOURCE, "MAIN")));
	assert_contains(run_expecting(2, "hindtrace last --at noon").err, "--at noon: give a time");
	assert_contains(run_expecting(1, "hindtrace last --tid 1").err,
			"hindtrace info lists its threads");

	/* The frames that a longjmp dropped must be in no note, and notes must go on afterwards. */
	run_expecting(128 + SIGSEGV, CRASH "-- ./crashes longjmp,inside 3000000");
	assert_string_equal(own_stack(""), "store fault jump_and_work scene main");
	run_expecting(128 + SIGSEGV, CRASH "-S64K -- ./crashes longjmp,fault 1000000");
	assert_string_equal(own_stack(""), "store fault scene main");
	assert_string_equal(ask_last("", "last['stack_complete'], last['notes']"), "True []");
}

static void a_trace_of_processors_says_what_it_lacks(void **state)
{
	const char *ptgen = need_ptgen();
	need_program("python3");
	need_program("sqlite3");
	run_ok("%s -o perf.data --cpus 2 -- sqlite3 :memory: 'with recursive n(i) as (select 1 union all "
	       "select i + 1 from n limit 20000) select count(*) from n'",
	       ptgen);
	assert_string_equal(ask_last("",
				     "last['signal'], last['stack_complete'], last['state'], "
				     "any('exit' == frame['function'] for frame in last['stack'])"),
			    "None True syscall True");
	assert_contains(run_ok("hindtrace last"), "does not say whether a signal");
	assert_true(compare_with_whole_trace("perf.data", 1) > 0);
	compare_with_whole_trace("perf.data", 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_overrun_in_sqlite_is_traced_to_its_line),
		cmocka_unit_test(a_noted_stack_is_as_gdb_has_it),
		cmocka_unit_test(redis_is_stopped_before_its_crash_report),
		cmocka_unit_test(a_panic_in_go_leads_to_its_fault),
		cmocka_unit_test(the_latest_fault_is_kept_whichever_thread_is_heard_first),
		cmocka_unit_test(notes_agree_with_the_whole_trace),
		cmocka_unit_test(a_time_and_a_longjmp_leave_the_stack_exact),
		cmocka_unit_test(a_trace_of_processors_says_what_it_lacks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
