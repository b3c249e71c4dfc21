/* Samples whose user-mode chains come in later records. */
#include "support/live_kernel.h"
#include "support/story.h"

#define KERNEL UINT64_C(0xffffffff81000010)
/* Each sample on a line: its thread and its frames. */
#define CHAINS                                                                 \
	"hindtrace script -i story.data -F tid,ip 2>warnings | tr -d '\\t' | " \
	"awk -v RS= '{ $1 = $1; print }'"

static void begin(struct story *story)
{
	struct perf_event event = story_event();
	event.attr.sample_type |= SAMPLE_CALLCHAIN;
	event.attr.defer_callchain = event.attr.defer_output = 1;
	story_begin(story, &event);
}

static void next_by(struct story *story, int32_t tid)
{
	story_at(story, story->origin.id.time + 1, 0, 100, tid);
}

static void add_sample(struct story *story, int32_t tid, uint64_t cookie)
{
	const uint64_t chain[] = { CONTEXT_KERNEL, KERNEL, CONTEXT_USER_DEFERRED, cookie };
	next_by(story, tid);
	story_sample(story, (struct perf_sample){ .ip = KERNEL,
						  .callchain = chain,
						  .callchain_count = cookie ? 4 : 2 });
}

/* Its frames are @first and the one after. */
static void add_chain(struct story *story, int32_t tid, uint64_t cookie, uint64_t first)
{
	const uint64_t body[] = { cookie, 2, first, first + 1 };
	next_by(story, tid);
	perf_write_sideband(story->writer, &story->origin, RECORD_CALLCHAIN_DEFERRED, MISC_USER,
			    body, sizeof(body));
}

static void samples_get_their_chains_and_keep_their_order(void **state)
{
	struct story story;
	begin(&story);
	add_sample(&story, 1, 7);
	add_sample(&story, 2, 7);
	add_sample(&story, 3, 0);
	add_sample(&story, 1, 7);
	add_chain(&story, 2, 7, 0x20);
	add_chain(&story, 1, 7, 0x10);
	add_chain(&story, 1, 7, 0x10);
	/* Between the record and user mode. */
	add_sample(&story, 1, 7);
	add_sample(&story, 1, 8);
	add_chain(&story, 1, 8, 0x30);
	story_end(&story);

	const char *expected = "1 ffffffff81000010 10 11\n2 ffffffff81000010 20 21\n"
			       "3 ffffffff81000010\n1 ffffffff81000010 10 11\n"
			       "1 ffffffff81000010 10 11\n1 ffffffff81000010 30 31\n";
	assert_same_lines(run_ok(CHAINS), expected);
	assert_string_equal(read_file(scratch("warnings"), NULL), "");

	run_ok("hindtrace inject -i story.data -o whole.data; mv whole.data story.data");
	assert_same_lines(run_ok(CHAINS), expected);
	assert_null(strstr(run_ok("hindtrace dump -i story.data"), "DEFERRED"));
}

static void a_chain_that_never_comes_is_marked_and_counted(void **state)
{
	struct story story;
	begin(&story);
	add_sample(&story, 1, 7);
	add_sample(&story, 1, 8);
	add_chain(&story, 1, 8, 0x10);
	add_sample(&story, 2, 9);
	/* It claims more frames than it has. */
	next_by(&story, 2);
	perf_write_sideband(story.writer, &story.origin, RECORD_CALLCHAIN_DEFERRED, MISC_USER,
			    (uint64_t[]){ 9, 2, 0x20 }, 24);
	story_end(&story);

	assert_same_lines(run_ok(CHAINS), "1 ffffffff81000010 ffffffffffffffff\n"
					  "1 ffffffff81000010 10 11\n"
					  "2 ffffffff81000010 ffffffffffffffff\n");
	struct outcome report = run_expecting(0, "hindtrace report -i story.data");
	assert_contains(report.out, "[truncated]");
	assert_contains(report.err, "2 of 3 deferred call chains end in [truncated]");
}

/* Thread 1 sleeps twice, and thread 2 never wakes, while more pass than the queue holds. */
static void write_long_sleeps(struct story *story, uint64_t samples)
{
	begin(story);
	add_sample(story, 2, 1);
	for (uint64_t sleep = 1; sleep <= 2; sleep++) {
		add_sample(story, 1, sleep);
		for (uint64_t i = 1; i <= samples; i++) {
			add_sample(story, 3, sleep * samples + i);
			add_chain(story, 3, sleep * samples + i, 0x30);
		}
		add_chain(story, 1, sleep, sleep << 8);
	}
	story_end(story);
}

static void a_long_sleep_loses_no_chain(void **state)
{
	struct story story;
	write_long_sleeps(&story, 20000);
	assert_same_lines(run_ok(CHAINS " | uniq -c | xargs -L 1"),
			  "1 2 ffffffff81000010 ffffffffffffffff\n"
			  "1 1 ffffffff81000010 100 101\n20000 3 ffffffff81000010 30 31\n"
			  "1 1 ffffffff81000010 200 201\n20000 3 ffffffff81000010 30 31\n");
	assert_contains(read_file(scratch("warnings"), NULL), "1 of 40,003 deferred");
}

/* Queued whole, these would take over 400 MB. */
static void memory_stays_bounded(void **state)
{
	need_plain_build();
	struct story story;
	write_long_sleeps(&story, 150000);
	assert_contains(run_ok("ulimit -v 131072; hindtrace report -j 1 -i story.data"),
			"300,003 samples");
}

static void the_kernel_defers_the_same_chains(void **state)
{
	const char *event = "-e syscalls:sys_enter_getppid,sched:sched_process_fork";
	need_live_kernel(event);
	if (run("hindtrace record -q -e cpu-clock --call-graph fp,defer true").status)
		skip_test("this kernel cannot defer call chains");
	run_ok("cc -O0 -no-pie -pthread '%s/tests/programs/unwind/scenes.c' -o scenes", SOURCE_DIR);
	/* The C library has no frame pointers, so what follows its frames is left out. */
	const char *record =
		"hindtrace record -q %s --call-graph %s sh -c './scenes dd; :'; "
		"hindtrace script -F ip,sym | grep -E ' (kernel_clone|syscall|deep|main)$'";

	const char *at_once = run_ok(record, event, "fp");
	assert_same_lines(run_ok(record, event, "fp,defer"), at_once);
	assert_contains(at_once, " deep\n");
	assert_contains(run_ok("hindtrace dump"), "CALLCHAIN_DEFERRED");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_get_their_chains_and_keep_their_order),
		cmocka_unit_test(a_chain_that_never_comes_is_marked_and_counted),
		cmocka_unit_test(a_long_sleep_loses_no_chain),
		cmocka_unit_test(memory_stays_bounded),
		cmocka_unit_test(the_kernel_defers_the_same_chains),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
