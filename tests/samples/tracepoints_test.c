/* Who calls write()? Emulated tracepoints, and their stacks from the trace beside them. */
#include "perfdata/cursor.h"
#include "support/chains.h"
#include "support/emulation.h"
#include "support/forge.h"
#include "support/lbr.h"
#include "support/ptgen.h"

#define SOURCE SOURCE_DIR "/tests/programs/writers.c"
#define BUILD "cc -O0 -fomit-frame-pointer -pthread '" SOURCE "'"

static const char expected_callers[] = "say inner outer main\n"
				       "say outer main\n"
				       "say main\n"
				       "say handler signaller main\n"
				       "say signaller main\n"
				       "say worker\n"
				       "say forker main\n"
				       "say finish ends_in_a_call main\n";

static void record_writers(const char *options)
{
	need_emulation();
	run_ok("test -e writers || " BUILD " -o writers");
	run_ok(RECORD " %s -- ./writers", options);
}

/* Only the program's own functions, since the C library's differ from system to system. */
static const char *callers_by(const char *script)
{
	return chains_of(format(
		"%s -F ip,sym,dso | grep -E '^[^\t]|^$|writers)' | grep -v ' _start '", script));
}

/* In any order, since that between emulated threads is not real. */
static void assert_expected_callers(const char *callers)
{
	write_text("found", callers);
	write_text("expected", expected_callers);
	assert_same_lines(run_ok("sort found"), run_ok("sort expected"));
}

static void script_gives_exact_stacks(void **state)
{
	record_writers("-e syscalls:sys_enter_write");
	assert_expected_callers(callers_by("hindtrace script --itrace=e"));
	assert_contains(run_ok("hindtrace script --itrace=e"), "write+0x");
	assert_null(strstr(run_ok("hindtrace script --itrace=e --no-trace-stacks"), "say"));

	record_writers("-e syscalls:sys_exit_write --call-graph lbr");
	assert_expected_callers(callers_by("hindtrace script --itrace=e"));
}

static void the_stacks_add_no_field_to_the_branches(void **state)
{
	record_writers("-e syscalls:sys_enter_write");
	const char *line = "%s script --itrace=b -F event,ip,addr | grep branches: | sort -u";
	const char *ours = run_ok(line, "hindtrace");
	assert_contains(ours, " => ");
	assert_same_lines(ours, run_ok(line, "perf"));
}

static void report_and_exports_count_callers(void **state)
{
	record_writers("-e syscalls:sys_enter_write");
	const char *report = run_ok("hindtrace report --csv");
	assert_contains(report, "\nsyscalls:sys_enter_write,say,writers,0,0,8,8\n");
	assert_contains(report, "\nsyscalls:sys_enter_write,outer,writers,0,0,2,2\n");
	assert_contains(run_ok("hindtrace export --format folded"), ";main;outer;inner;say;");
	assert_contains(run_ok("hindtrace report --csv -e intel_pt"), "\nsay,writers,8,");
	run_ok("hindtrace export --format sqlite -o calls.db");
}

static void perf_reads_the_injected_stacks(void **state)
{
	record_writers("-e syscalls:sys_enter_write");
	run_ok("hindtrace inject -i perf.data -o stacks.data");
	assert_expected_callers(callers_by("perf script --no-inline -i stacks.data"));
	assert_contains(run_ok("perf script -i stacks.data"), "count: 0x00000008");
}

static void perf_decodes_the_same_fields(void **state)
{
	need_perf();
	record_writers("-e 'syscalls:*,raw_syscalls:*' -e syscalls:sys_enter_write");
	const char *ours = run_ok("hindtrace script --no-itrace");
	assert_same_lines(ours, run_ok("perf script -i perf.data --no-itrace"));
	assert_contains(ours, "raw_syscalls:sys_exit: NR 1 = 5\n");
	assert_contains(ours, "syscalls:sys_exit_write: 0x7\n");
	assert_contains(ours, "syscalls:sys_enter_exit_group: error_code: 0x00000000\n");
	assert_string_equal(
		run_ok("hindtrace script --no-itrace | "
		       "sed -n 's/.*enter_write: fd: 0x0*1, .* count: 0x0*//p' | sort | xargs"),
		"1 2 3 4 5 6 7 8\n");
}

static void exceptions_and_coroutines_keep_the_right_frames(void **state)
{
	need_emulation();
	need_program("c++");
	run_ok("c++ -O0 -o unwinding_writers '%s' && " RECORD
	       " -e syscalls:sys_enter_write -- ./unwinding_writers",
	       SOURCE_DIR "/tests/programs/unwinding_writers.cc");
	assert_same_lines(callers_by("hindtrace script --itrace=e"),
			  "say guard::~guard thrower thrower catcher main\n"
			  "say guard::~guard thrower catcher main\n"
			  "say catcher main\n"
			  "say first\n"
			  "say switcher main\n"
			  "say yield second\n"
			  "say yield first\n"
			  "say switcher main\n");
}

static void samples_before_a_snapshot_get_no_callers(void **state)
{
	record_writers("-e syscalls:sys_enter_write -S1K");
	const char *callers = callers_by("hindtrace script --itrace=e");
	assert_null(strstr(callers, "inner"));
	assert_contains(callers, "say worker\n");
}

static void a_stack_that_is_too_deep_is_marked(void **state)
{
	need_emulation();
	write_text("deep.c",
		   "#include <unistd.h>\n"
		   "long deep(int left) { return left ? deep(left - 1) : write(1, \"\", 0); }\n"
		   "int main(void) { return deep(1000) + deep(1100); }\n");
	run_ok("cc -O0 -o deep deep.c; " RECORD " -e syscalls:sys_enter_write -- ./deep");
	struct outcome folded =
		run_expecting(0, "hindtrace export --format folded | "
				 "grep -oE '(main|\\[truncated]);deep' | LC_ALL=C sort");
	assert_same_lines(folded.out, "[truncated];deep\nmain;deep\n");
	const char *warning = "1 of 2 rebuilt stacks ends in [truncated], because only the "
			      "innermost 1,024 frames are kept";
	assert_contains(folded.err, warning);
	assert_contains(run_expecting(0, "hindtrace script --itrace=e").err, warning);
}

static void other_tracepoints_are_refused(void **state)
{
	need_emulation();
	struct outcome outcome = run(RECORD " -o none.data -e syscalls:sys_enter_wrte true");
	assert_int_equal(outcome.status, 2);
	assert_contains(outcome.err, "as in syscalls:sys_enter_write");
	assert_contains(run_expecting(2, RECORD " -o none.data -e sched:sched_switch true").err,
			"except for syscalls:*");
	run_ok("test ! -e none.data");
}

/* Copies ptgen's recording, with a kernel-mode sample at each of @times. */
static void add_samples(const struct perf_file *file, char *times)
{
	static const uint64_t id = 9999, chain[] = { CONTEXT_KERNEL, KERNEL_IP, KERNEL_IP + 16 };
	const struct perf_header *header = perf_file_header(file);
	struct perf_event events[8] = { 0 };
	size_t count = 0;
	vec_for_each(event, &header->events)
		events[count++] = **event;
	events[count] = (struct perf_event){
		.attr = events[0].attr, .name = "probe:write", .ids = &id, .id_count = 1
	};
	events[count].attr.type = EVENT_TRACEPOINT;
	events[count].attr.sample_type |= SAMPLE_CALLCHAIN;

	struct story story;
	struct hind_error err;
	story_begin_several(&story, events, count + 1);
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	assert_ok(perf_cursor_open(file, PERF_FILE_ORDER, &err, &cursor), &err);
	const char *bytes = read_file(perf_file_name(file), NULL);
	for (const struct perf_record *record; perf_cursor_next(cursor, &err, &record) > 0;) {
		if (record->type == RECORD_AUXTRACE) {
			struct perf_auxtrace trace = perf_record_auxtrace(record);
			perf_write_auxtrace(story.writer, &trace,
					    bytes + record->offset + record->size);
		} else if (record->type != RECORD_FINISHED_ROUND) {
			perf_write_records(story.writer, record->bytes, record->size);
		}
	}

	for (int32_t pid; (pid = (int32_t)strtol(times, &times, 10));) {
		int32_t tid = (int32_t)strtol(times, &times, 10);
		story_at(&story, strtoull(times, &times, 10) + 1, 0, pid, tid);
		story_sample(&story, (struct perf_sample){ .event = &events[count],
							   .id = id,
							   .ip = KERNEL_IP,
							   .callchain = chain,
							   .callchain_count = COUNT_OF(chain) });
	}
	story_end(&story);
}

static void stacks_follow_threads_across_cpus_and_join_the_kernels(void **state)
{
	need_emulation();
	/* Optimized, its start routine leaves no frame. */
	run_ok("cc -O2 -c " STEADY_THREADS " && " BUILD " steady_threads.o -o steady_writers");
	ptgen_log("writers.flow", "./steady_writers");
	run_ok("./ptgen -o traced.data --flow writers.flow --cpus 3 --slice 5 --irq 700 --cyc "
	       "--psb 512");
	const char *times = run_ok("hindtrace script -i traced.data --itrace=b --ns "
				   "-F pid,tid,time,flags,ip,sym | grep 'syscall .*write' | "
				   "tr / ' ' | tr -d .: | awk '{ print $1, $2, $3 }'");
	struct perf_file *file = open_perf_file(scratch("traced.data"));
	add_samples(file, (char *)times);
	perf_file_close(file);

	/* ptgen does not follow the fork. */
	const char *script = "hindtrace script -i story.data --itrace=e";
	const char *forked = strstr(expected_callers, "say forker");
	assert_same_lines(callers_by(script), format("%.*s%s", (int)(forked - expected_callers),
						     expected_callers, strchr(forked, '\n') + 1));
	assert_contains(run_ok("%s -F ip", script), "\tffffffff81000010\n\tffffffff81000020\n\t  ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(script_gives_exact_stacks),
		cmocka_unit_test(the_stacks_add_no_field_to_the_branches),
		cmocka_unit_test(report_and_exports_count_callers),
		cmocka_unit_test(perf_reads_the_injected_stacks),
		cmocka_unit_test(perf_decodes_the_same_fields),
		cmocka_unit_test(exceptions_and_coroutines_keep_the_right_frames),
		cmocka_unit_test(samples_before_a_snapshot_get_no_callers),
		cmocka_unit_test(a_stack_that_is_too_deep_is_marked),
		cmocka_unit_test(other_tracepoints_are_refused),
		cmocka_unit_test(stacks_follow_threads_across_cpus_and_join_the_kernels),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
