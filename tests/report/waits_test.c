/* The programs see to it that their threads block, so who wakes whom does not depend on load. */
#include <inttypes.h>

#include "profile/waits/places.h"
#include "support/cursors.h"
#include "support/live_kernel.h"
#include "support/machine.h"
#include "support/perfetto.h"
#include "support/subjects.h"
#include "support/translation.h"

#define COMPILE "cc -O1 -g -pthread -fno-omit-frame-pointer '" SOURCE_DIR "/tests/programs/"
#define PERF "timeout -s KILL 200 perf record -q --no-bpf-event -B -N -m 4M "
#define SCHEDULER "-e sched:sched_switch,sched:sched_waking"

static const struct scene {
	const char *name;
	enum hind_wait_reason reason;
} scenes[] = {
	{ "mutex", HIND_WAIT_FUTEX },	  { "condition", HIND_WAIT_FUTEX },
	{ "semaphore", HIND_WAIT_FUTEX }, { "sleeper", HIND_WAIT_FUTEX },
	{ "pipe", HIND_WAIT_PIPE },	  { "room", HIND_WAIT_PIPE },
	{ "close", HIND_WAIT_PIPE },	  { "socket", HIND_WAIT_SOCKET },
	{ "poll", HIND_WAIT_POLL },	  { "select", HIND_WAIT_POLL },
	{ "epoll", HIND_WAIT_POLL },	  { "signal", HIND_WAIT_SIGNAL },
	{ "accept", HIND_WAIT_SOCKET },	  { "tcp", HIND_WAIT_SOCKET },
};

/* The kernel may leave the wake-ups of the last two to a thread of its own. */
enum { DIRECT_SCENES = COUNT_OF(scenes) - 2 };

static void need_waiters(void)
{
	need_translation();
	run_ok("test -e waiters || " COMPILE "waiters.c' -o waiters");
}

/* Makes the file once. */
static const char *recorded(const char *name, const char *recorder, const char *arguments)
{
	need_waiters();
	run_ok("test -e %s || %s -o %s -- ./waiters %s", name, recorder, name, arguments);
	return name;
}

static const char *translated(void)
{
	need_live_kernel("--switch-events -e dummy:u");
	return recorded("translated.data", TRANSLATE, "");
}

static const char *emulated(void)
{
	need_emulation();
	return recorded("emulated.data", RECORD " -q", "");
}

struct found {
	struct recording *recording;
	struct wait_profile waits;
};

static void found_free(struct found *found)
{
	wait_profile_free(&found->waits);
	recording_close(found->recording);
}

#define AUTO_FOUND AUTO(found_free) struct found

static bool has_frame(const struct found *found, uint32_t stack, const char *name)
{
	const struct call_node *nodes = found->waits.stacks.nodes.items;

	for (; stack != NO_STACK; stack = nodes[stack].parent)
		if (!strcmp(nodes[stack].function->name, name))
			return true;
	return false;
}

static const char *name_of(const struct found *found, const struct thread *thread)
{
	uint64_t until;
	return thread ? system_comm(found->recording->system, thread, END_OF_TIME, &until)
		      : "nobody";
}

/* Only the threads of @comms, which may be NULL, have their waits explained. */
static void find_waits(const char *file, const char *comms, struct found *found)
{
	struct hind_error err;
	struct profile_options options = { .filter = &(struct filter){ .comms = comms } };

	assert_ok(recording_open(&(struct recording_options){ .path = scratch(file) }, &err,
				 &found->recording),
		  &err);
	assert_ok(wait_profile_build(found->recording, &options, &err, &found->waits), &err);
	assert_ok(wait_profile_explain(found->recording, &options, comms ? SIZE_MAX : 0,
				       &found->waits, &err),
		  &err);
}

/* The longest of those of that reason, in a stack with that @frame or else a thread of
 * that name. */
static const struct wait *wait_at(const struct found *found, const char *frame,
				  enum hind_wait_reason reason)
{
	const struct wait *longest = NULL;

	vec_for_each(wait, &found->waits.longest.waits)
		if (wait->reason == reason &&
		    (!longest || wait_length(wait) > wait_length(longest)) &&
		    (has_frame(found, wait->stack, frame) ||
		     !strcmp(name_of(found, wait->thread), frame)))
			longest = wait;
	if (!longest)
		fail_test("%s has no wait of %s for %s", found->recording->name, frame,
			  wait_reason_name(reason));
	return longest;
}

/* Of that wait. */
static const wait_chain *chain_at(const struct found *found, const char *frame,
				  enum hind_wait_reason reason)
{
	const struct wait *wait = wait_at(found, frame, reason);

	vec_for_each(place, &found->waits.places)
		if (place->longest.thread == wait->thread && place->longest.start == wait->start)
			return &place->chain;
	fail_test("the wait of %s is not the longest of its place", frame);
}

static bool ran_meanwhile(const wait_chain *chain, const char *name)
{
	vec_for_each(link, chain)
		vec_for_each(path, &link->paths)
			if (!strcmp(path->function->name, name))
				return true;
	return false;
}

static void expect_inferred_wakers(const char *file)
{
	AUTO_FOUND found = { 0 };
	find_waits(file, NULL, &found);

	for (const struct scene *scene = scenes; scene < scenes + COUNT_OF(scenes); scene++) {
		const struct wait *wait =
			wait_at(&found, format("awaits_%s", scene->name), scene->reason);
		assert_string_equal(name_of(&found, wait->thread), scene->name);
		assert_string_equal(name_of(&found, wait->waker.thread),
				    format("%s-waker", scene->name));
		if (!has_frame(&found, wait->waker.stack, format("wakes_%s", scene->name)) ||
		    has_frame(&found, wait->waker.stack, "decoy") ||
		    wait->waker.evidence != HIND_WAKER_INFERRED)
			fail_test("%s was woken from the wrong stack, or by a guess", scene->name);
	}
	assert_string_equal(
		name_of(&found, wait_at(&found, "awaits_join", HIND_WAIT_JOIN)->waker.thread),
		"join-waker");
	assert_true(has_frame(&found, wait_at(&found, "awaits_child", HIND_WAIT_CHILD)->waker.stack,
			      "ends_child"));
	assert_int_not_equal(wait_at(&found, "awaits_flock", HIND_WAIT_FILE_LOCK)->waker.evidence,
			     HIND_WAKER_INFERRED);

	const struct wait *sleep = wait_at(&found, "wakes_sleeper", HIND_WAIT_SLEEP);
	assert_null(sleep->waker.thread);
	assert_int_equal(sleep->flags, HIND_WAIT_TIMED_OUT);
}

static void expect_causes(const char *file)
{
	AUTO_FOUND found = { 0 };
	find_waits(file, "mutex,turn,sleeper", &found);

	const wait_chain *chain = chain_at(&found, "awaits_mutex", HIND_WAIT_FUTEX);
	assert_true(ran_meanwhile(chain, "keep_busy"));
	assert_false(ran_meanwhile(chain, "warm_up"));
	assert_string_equal(
		name_of(&found, wait_at(&found, "awaits_turn", HIND_WAIT_FUTEX)->waker.thread),
		"in-line");

	/* The holder's sleep, and the work at the head of the queue, lie further along their
	 * chains. */
	assert_true(ran_meanwhile(chain_at(&found, "awaits_turn", HIND_WAIT_FUTEX), "keep_busy"));
	chain = chain_at(&found, "awaits_sleeper", HIND_WAIT_FUTEX);
	assert_int_equal(chain->count, 2);
	assert_string_equal(name_of(&found, chain->items[1].wait.thread), "sleeper-waker");
}

static void translated_waits_have_their_wakers(void **state)
{
	expect_inferred_wakers(translated());
}

static void emulated_waits_have_their_wakers(void **state)
{
	expect_inferred_wakers(emulated());
}

static void a_wait_leads_to_what_its_waker_ran_and_not_to_what_came_before(void **state)
{
	expect_causes(translated());
	expect_causes(emulated());
}

static void without_context_switches_waits_are_estimates(void **state)
{
	AUTO_FOUND found = { 0 };
	const char *file = recorded("unswitched.data", TRANSLATE " --no-switch-events", "");

	find_waits(file, NULL, &found);
	const struct wait *wait = wait_at(&found, "awaits_mutex", HIND_WAIT_FUTEX);
	assert_int_equal(wait->flags, HIND_WAIT_ESTIMATED);
	assert_true(has_frame(&found, wait->waker.stack, "wakes_mutex"));
	assert_contains(run_expecting(0, "hindtrace report --waits -i %s --limit 1", file).err,
			"without context switches");
}

static void a_wait_that_never_ends_is_shown(void **state)
{
	need_emulation();
	const char *files[] = { recorded("stuck.data", TRANSLATE, "deadlock"),
				recorded("stuck-emulated.data", RECORD " -q", "deadlock") };

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO_FOUND found = { 0 };
		find_waits(files[i], NULL, &found);
		const struct wait *wait = wait_at(&found, "awaits_mutex", HIND_WAIT_FUTEX);
		assert_true((wait->flags & HIND_WAIT_UNFINISHED) && wait_length(wait) >= 49000000);
		assert_null(wait->waker.thread);
	}
}

/* On one processor, the woken thread mostly ends the process before the waker's call returns. */
static void a_wake_that_never_returns_is_a_waker(void **state)
{
	translated();
	run_ok(COMPILE "last_wake.c' -o last_wake && " TRANSLATE " -o last_wake.data ./last_wake");
	assert_string_equal(
		run_ok("hindtrace report -i last_wake.data --waits -S await_wake --json | python3 -S -c '"
		       "import json, sys; print([ending for place in json.load(sys.stdin)[\"places\"] "
		       "for ending in place[\"endings\"] if place[\"reason\"] == \"futex\" and not ending[\"waker\"]])'"),
		"[]\n");
}

/* perf watches the very run that is translated. */
static void the_kernel_agrees_with_the_inferred_wakers(void **state)
{
	AUTO_FOUND found = { 0 };
	need_live_kernel("-m 4M " SCHEDULER);
	find_waits(recorded("watched.data",
			    PERF "-o kernel.data -e sched:sched_waking -- " TRANSLATE, ""),
		   NULL, &found);
	const char *truth = run_ok("perf script -i kernel.data -F comm,trace");

	for (const struct scene *scene = scenes; scene < scenes + DIRECT_SCENES; scene++) {
		const struct wait *wait =
			wait_at(&found, format("awaits_%s", scene->name), scene->reason);
		assert_contains(truth, format("%s comm=%s pid=",
					      name_of(&found, wait->waker.thread), scene->name));
	}
	assert_contains(
		truth,
		format("%s comm=turn pid=",
		       name_of(&found,
			       wait_at(&found, "awaits_turn", HIND_WAIT_FUTEX)->waker.thread)));
}

static void samples_of_the_scheduler_give_waits_and_wakers(void **state)
{
	need_live_kernel("-m 4M " SCHEDULER);
	const char *files[] = {
		recorded("perf.samples",
			 PERF "-g --switch-events -e cpu-clock/period=1000000/ " SCHEDULER, ""),
		recorded("own.samples",
			 "timeout -s KILL 200 hindtrace record -q -B -N -m 4M -g " SCHEDULER, ""),
	};

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO_FOUND found = { 0 };
		find_waits(files[i], "mutex", &found);
		const wait_chain *chain = chain_at(&found, "mutex", HIND_WAIT_FUTEX);
		assert_string_equal(name_of(&found, chain->items->wait.waker.thread),
				    "mutex-waker");
		assert_int_equal(chain->items->wait.waker.evidence, HIND_WAKER_RECORDED);
		assert_int_equal(ran_meanwhile(chain, "keep_busy"), !i);
	}

	AUTO_FOUND found = { 0 };
	find_waits(files[0], NULL, &found);
	for (const struct scene *scene = scenes; scene < scenes + DIRECT_SCENES; scene++)
		assert_string_equal(
			name_of(&found, wait_at(&found, scene->name, scene->reason)->waker.thread),
			format("%s-waker", scene->name));
	assert_null(wait_at(&found, "sleeper-waker", HIND_WAIT_SLEEP)->waker.thread);
	assert_string_equal(
		format("%" PRIu64 "\n", found.waits.blocked.count + found.waits.preempted.count +
						found.waits.sources.open_preemptions),
		run_ok("perf script -i perf.samples --show-switch-events -F tid -G | grep -c 'SWITCH OUT'"));
	assert_string_equal(
		format("%" PRIu64 "\n",
		       found.waits.preempted.count + found.waits.sources.open_preemptions),
		run_ok("perf script -i perf.samples -F trace -G | awk '/prev_state=R/ { n++ } END { print n + 0 }'"));
	run_ok("hindtrace export -i perf.samples -o samples.pftrace && grep -q 'blocked: futex' samples.pftrace");
}

/* Under another name, a translated recording is a plain trace with real context switches. */
static void with_only_a_trace_and_switches_a_waker_is_a_guess(void **state)
{
	AUTO_FOUND found = { 0 };
	run_ok("sed 's/hindtrace translator/some other processor/' %s >plain.data", translated());
	find_waits("plain.data", NULL, &found);

	size_t guesses = 0;
	vec_for_each(place, &found.waits.places) {
		const struct wake_up *waker = &place->longest.waker;
		assert_int_equal(waker->evidence,
				 waker->thread ? HIND_WAKER_GUESSED : HIND_WAKER_NONE);
		guesses += waker->thread != NULL;
	}
	assert_true(guesses > 0);
	assert_true(has_frame(&found, wait_at(&found, "mutex", HIND_WAIT_FUTEX)->stack,
			      "awaits_mutex"));
	assert_true(wait_length(wait_at(&found, "wakes_sleeper", HIND_WAIT_SLEEP)) > 0);
	assert_contains(run_ok("hindtrace report --waits -i plain.data --limit 0"), " (a guess)");
}

static void every_kind_of_context_switch_gives_the_same_waits(void **state)
{
	const char *first = NULL;

	for (enum machine_switches kind = SWITCHES_CPU_WIDE; kind <= SWITCHES_PER_TASK; kind++) {
		AUTO_MACHINE struct machine machine;
		struct walker *one = machine_begin_walk(
			&machine,
			(struct machine_options){ .seed = 3, .cpus = 2, .switches = kind }, 100);
		struct walker *other = machine_fork(&machine, one, true);
		for (unsigned turn = 0; turn < 10; turn++)
			machine_run(&machine, turn / 2 % 2, turn % 2 ? one : other, 200);
		machine_save_and_end(&machine);

		const char *threads = run_ok(
			"hindtrace report --waits --json -j1 | grep '\"blocked_waits\".*comm'");
		assert_contains(threads, "\"blocked_waits\": 6, \"tid\": 100");
		assert_contains(threads, "\"blocked_waits\": 5, \"tid\": 101");
		assert_string_equal(threads, first = first ? first : threads);
		run_ok("hindtrace report --waits -j1 >one && hindtrace report --waits -j3 | cmp - one");
	}
}

static void a_slow_request_to_sqlite_leads_to_the_query_that_held_the_lock(void **state)
{
	translated();
	run_ok(COMPILE "waiters_sqlite.c' -o shop -lsqlite3 && " TRANSLATE " -o shop.data ./shop");

	const char *text =
		run_ok("hindtrace report -i shop.data --waits -S handle_request --limit 1");
	const char *waker = strstr(text, "woken by shop ");
	assert_contains(text, "futex: client ");
	assert_contains(
		run_expecting(0, "hindtrace report -i shop.data --waits -S sqlite3_libversion").err,
		"no function 'sqlite3_libversion' is in the stack of a wait");
	assert_non_null(waker);
	assert_contains(waker, "find_duplicate_orders");
	assert_non_null(strstr(waker, "Its calls meanwhile"));
	assert_contains(strstr(waker, "Its calls meanwhile"), " sqlite3VdbeExec\n");

	write_text(
		"check.py",
		"import json, sys\n"
		"report = json.load(sys.stdin)\n"
		"for call in report['slowest'] + report['typical']:\n"
		"    assert call['running_ns'] + call['blocked_ns'] + call['preempted_ns'] == call['duration_ns']\n"
		"assert max(call['blocked_ns'] for call in report['slowest']) > 2e7\n"
		"print(*[frame['function'] for chain in report['slowest_waits'] for frame in chain[0]['waker']['stack']])\n");
	assert_contains(
		run_ok("hindtrace report -i shop.data --function run_client --json | python3 check.py"),
		"find_duplicate_orders");

	const char *counts = run_ok(
		"hindtrace report -i shop.data --function sqlite3_step --sort instructions --json | "
		"python3 -c 'import json, sys; print(*[c[\"instructions\"] for c in json.load(sys.stdin)[\"slowest\"]], sep=\"\\n\")' | tee counts");
	assert_string_equal(counts, run_ok("sort -rn counts"));
	assert_true(strtoull(counts, NULL, 10) > 100000);
}

static void the_text_the_json_and_the_library_tell_the_same(void **state)
{
	const char *file = translated();
	AUTO_OPENED *recording = open_recording(scratch(file), NULL);
	AUTO_TEXT struct text waits = read_all(recording, HIND_WAITS, sizeof(struct hind_wait));
	uint64_t blocked = 0, preempted = 0;
	const struct hind_wait *chosen = NULL;

	for_each_item(struct hind_wait, wait, waits) {
		*(wait->reason == HIND_WAIT_PREEMPTED ? &preempted : &blocked) +=
			wait->end_time - wait->time;
		assert_int_equal(wait->waker_tid == -1, wait->evidence == HIND_WAKER_NONE);
		if (wait->wake_time)
			assert_in_range(wait->wake_time, wait->time, wait->end_time);
		if (wait->reason == HIND_WAIT_FUTEX &&
		    !strcmp(hind_thread_name(recording, wait->tid, 0), "sleeper") &&
		    wait->end_time - wait->time > 90000000)
			chosen = wait;
	}
	if (!chosen)
		fail_test("the sleeper's long wait is missing");
	assert_string_equal(chosen->system_call, "futex");

	const char *totals =
		"--waits --json | python3 -c 'import json, sys; r = json.load(sys.stdin); "
		"print(r[\"version\"], r[\"blocked_ns\"], sum(p[\"total_ns\"] for p in r[\"places\"]), r[\"preempted_ns\"])'";
	assert_string_equal(
		run_ok("hindtrace report -i %s %s", file, totals),
		format("1 %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", blocked, blocked, preempted));
	uint64_t from = chosen->time + 1000, to = from + 5000;
	const char *filters = format(
		"--tid %d --time %" PRIu64 ".%09" PRIu64 ",%" PRIu64 ".%09" PRIu64, chosen->tid,
		from / 1000000000, from % 1000000000, to / 1000000000, to % 1000000000);
	assert_string_equal(run_ok("hindtrace report -i %s %s %s", file, filters, totals),
			    "1 5000 5000 0\n");
	assert_contains(run_ok("hindtrace report -i %s --waits %s", file, filters),
			format("woken by sleeper-waker %d", chosen->waker_tid));
}

static void a_frame_has_the_same_keys_in_every_command(void **state)
{
	need_program("python3");
	const char *file = emulated(), *served = subject_requests();
	const char *stacks[][2] = {
		{ format("report --waits -i %s -S awaits_mutex", file), "['places'][0]['stack']" },
		{ format("last -i %s", file), "['stack']" },
		{ format("diff --function serve --sort instructions %s", served), "['stack']" },
	};

	for (size_t i = 0; i < COUNT_OF(stacks); i++)
		assert_string_equal(
			run_ok("hindtrace %s --json | python3 -c \"import json, sys; "
			       "print(*{' '.join(frame) for frame in json.load(sys.stdin)%s})\"",
			       stacks[i][0], stacks[i][1]),
			"function dso file line offset ip inlined inferred signal\n");
}

static void perfetto_sees_each_wake_up_as_an_arrow(void **state)
{
	need_perfetto();
	const char *files[] = { translated(), emulated() };

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO_OPENED *recording = open_recording(scratch(files[i]), NULL);
		AUTO_TEXT struct text waits =
			read_all(recording, HIND_WAITS, sizeof(struct hind_wait));
		uint64_t arrows = 0, sum = 0, time = 0;
		for_each_item(struct hind_wait, wait, waits) {
			arrows += wait->waker_tid != -1;
			sum += wait->waker_tid != -1 ? 3ULL * wait->waker_tid + wait->tid : 0;
			time += wait->end_time - wait->time;
		}
		assert_string_equal(
			ask_perfetto(
				format("-i %s", files[i]), "",
				"with placed as (select s.id, tid from slice s join thread_track t on t.id = track_id join thread using (utid)) "
				"select count(*), sum(3 * a.tid + b.tid), (select sum(dur) from slice where "
				"name like 'blocked: %' or name = 'pre-empted'), (select sum(value) from stats where severity != 'info') "
				"from flow join placed a on a.id = slice_out join placed b on b.id = slice_in"),
			format("%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t0\n", arrows, sum, time));
	}
}

static void what_cannot_be_answered_is_refused(void **state)
{
	assert_contains(run_expecting(1, "hindtrace report --waits %s", subject_sampled()).err,
			"sched:sched_switch");
	assert_contains(run_expecting(2, "hindtrace report --waits --csv").err, "--json");
	assert_contains(run_expecting(2, "hindtrace report --waits --tree").err, "only one of");
	assert_contains(run_expecting(2, "hindtrace report --waits --inline").err, "do not apply");
	assert_contains(run_expecting(2, "hindtrace report --waits --sort calls").err, "max_ns");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(translated_waits_have_their_wakers),
		cmocka_unit_test(emulated_waits_have_their_wakers),
		cmocka_unit_test(a_wait_leads_to_what_its_waker_ran_and_not_to_what_came_before),
		cmocka_unit_test(without_context_switches_waits_are_estimates),
		cmocka_unit_test(a_wait_that_never_ends_is_shown),
		cmocka_unit_test(a_wake_that_never_returns_is_a_waker),
		cmocka_unit_test(the_kernel_agrees_with_the_inferred_wakers),
		cmocka_unit_test(samples_of_the_scheduler_give_waits_and_wakers),
		cmocka_unit_test(with_only_a_trace_and_switches_a_waker_is_a_guess),
		cmocka_unit_test(every_kind_of_context_switch_gives_the_same_waits),
		cmocka_unit_test(a_slow_request_to_sqlite_leads_to_the_query_that_held_the_lock),
		cmocka_unit_test(the_text_the_json_and_the_library_tell_the_same),
		cmocka_unit_test(a_frame_has_the_same_keys_in_every_command),
		cmocka_unit_test(perfetto_sees_each_wake_up_as_an_arrow),
		cmocka_unit_test(what_cannot_be_answered_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
