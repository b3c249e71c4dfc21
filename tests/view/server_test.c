/* Makes recordings, on which tools/check_routes.py holds `hindtrace view` to the other commands. */
#include "support/long_traces.h"
#include "support/specimens.h"
#include "support/story.h"
#include "support/subjects.h"
#include "support/translation.h"

static void check(const char *name, const char *options)
{
	need_program("python3");
	run_ok("timeout 900 python3 -B '" TOOLS_DIR "/check_routes.py' %s %s", name, options);
}

static void windows_with_overflows_and_coroutines(void **state)
{
	write_long_ptgen("--cpus 2 --slice 200 --ovf 60000 --cyc --psb 2048");
	check("windows", "");
	check("filters", "");
}

static void windows_with_pauses_and_processes(void **state)
{
	write_long_translated();
	check("windows", "");
}

static void windows_where_the_clock_goes_back(void **state)
{
	write_long_walk(3, true);
	check("windows", "");
}

static void windows_of_many_threads_after_a_year_of_uptime(void **state)
{
	enum { CPUS = 8, THREADS = 150, SLICES = 900, PADDING = 8 << 10 };
	uint64_t seed = 5;
	AUTO_MACHINE struct machine machine;

	machine_begin(&machine,
		      (struct machine_options){ .seed = seed, .cpus = CPUS, .psb_period = 256 });
	program_write("program", seed, &machine.program);
	const struct walker *first = machine_spawn(&machine, "busy", &machine.program);
	for (unsigned i = 1; i < THREADS; i++)
		machine_fork(&machine, first, i % 4);
	for (unsigned i = 0; i < SLICES; i++) {
		unsigned cpu = random_below(&seed, CPUS);
		struct walker *walker = &machine.walkers[random_below(&seed, THREADS)];
		walker->now = max_u64(walker->now, 366ULL * 24 * 3600 * 1000000000);
		machine_run(&machine, cpu, walker, 1 + random_below(&seed, 100));
		text_repeat(&machine.cpus[cpu].encoder.out, 0, PADDING);
	}
	machine_save_and_end(&machine);
	assert_contains(run_ok("hindtrace export --format csv --table calls | sed -n 2p"),
			",316224000");
	check("windows", "");
}

static void a_trace_without_times_goes_by_instructions(void **state)
{
	write_long_ptgen("--timeless");
	check("no_times", "");
}

static const char *requests_with_source(void)
{
	need_emulation();
	run_ok("test -e served.data || { cc -g -pthread -o served '" SOURCE_DIR
	       "/tests/programs/requests.c' && " RECORD " -q -o served.data ./served; }");
	return "-i served.data";
}

static void a_call_has_the_instructions_that_script_prints(void **state)
{
	check("instructions", requests_with_source());
}

static void a_range_has_the_profile_that_report_prints(void **state)
{
	check("profiles", requests_with_source());
}

static void several_recordings_are_merged_as_by_report(void **state)
{
	requests_with_source();
	run_ok("cp served.data again.data");
	check("several", "-i served.data -i again.data --time 0%-50%");
}

static void other_commands_do_not_load_the_server(void **state)
{
	const char *loaded = run_ok("LD_DEBUG=files hindtrace --version 2>&1");

	assert_contains(loaded, "libelf");
	assert_null(strstr(loaded, "libmicrohttpd"));
}

static void only_those_who_know_the_address_are_answered(void **state)
{
	check("guards", requests_with_source());
}

static void a_request_has_a_limit_and_can_be_cancelled(void **state)
{
	need_translation();
	run_ok("cc -O1 -o dense '" SOURCE_DIR "/bench/workloads/calls.c' && " TRANSLATE
	       " ./dense 1");
	check("limit_and_cancelling", "");
}

static void ptwrite_values_are_on_the_timeline(void **state)
{
	need_emulation();
	run_ok("cc -o values '" SOURCE_DIR "/tests/programs/ptwrite.c' && " RECORD " -q ./values");
	check("values", "");
}

static void waits_are_on_the_timeline(void **state)
{
	check("waits", subject_waiters());
}

static void tracepoints_are_on_the_timeline(void **state)
{
	const uint32_t raw[] = { 300, 0, 9 };
	struct perf_event event = story_tracepoint();
	struct story story;

	story_begin(&story, &event);
	story_at(&story, 5, 0, 7, 7);
	story_sample(&story,
		     (struct perf_sample){ .raw = (const void *)raw, .raw_size = sizeof(raw) });
	write_sched_switch_format(story.writer);
	check("tracepoint", format("-i '%s'", story_end(&story)));
}

/* perf record --call-graph dwarf asks for data sources too. */
static void samples_that_lack_something(void **state)
{
	enum { NO_OPERATION = 1 };
	struct perf_event event = story_event();
	struct story story;

	event.attr.sample_type |= SAMPLE_DATA_SRC;
	event.attr.context_switch = true;
	story_begin(&story, &event);
	for (uint64_t time = 1000; time <= 3000; time += 2000) {
		story_at(&story, time, 0, 7, 7);
		story_sample(&story, (struct perf_sample){ .data_src = NO_OPERATION });
		story_at(&story, time + 100, 1, 7, 8);
		perf_write_switch(story.writer, &story.origin, RECORD_SWITCH,
				  &(struct perf_switch){ .out = time == 1000 });
	}
	check("sparse_samples", format("-i '%s'", story_end(&story)));
}

static void a_trace_without_branches_shows_its_samples(void **state)
{
	check("samples_come_first",
	      format("-i '%s'", shared_file("recordings/pt/geminilake-aux-sample-ptwrite.data")));
}

static void branch_stacks_and_spe_records_get_their_tables(void **state)
{
	specimen_write(SPECIMEN_SAMPLES, 2);
	check("samples", "branches " SPECIMEN_FILES);
	specimen_write(SPECIMEN_SPE, 2);
	check("samples", "memory " SPECIMEN_FILES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(windows_with_overflows_and_coroutines),
		cmocka_unit_test(windows_with_pauses_and_processes),
		cmocka_unit_test(windows_where_the_clock_goes_back),
		cmocka_unit_test(windows_of_many_threads_after_a_year_of_uptime),
		cmocka_unit_test(a_trace_without_times_goes_by_instructions),
		cmocka_unit_test(a_call_has_the_instructions_that_script_prints),
		cmocka_unit_test(a_range_has_the_profile_that_report_prints),
		cmocka_unit_test(several_recordings_are_merged_as_by_report),
		cmocka_unit_test(other_commands_do_not_load_the_server),
		cmocka_unit_test(only_those_who_know_the_address_are_answered),
		cmocka_unit_test(a_request_has_a_limit_and_can_be_cancelled),
		cmocka_unit_test(ptwrite_values_are_on_the_timeline),
		cmocka_unit_test(waits_are_on_the_timeline),
		cmocka_unit_test(tracepoints_are_on_the_timeline),
		cmocka_unit_test(samples_that_lack_something),
		cmocka_unit_test(a_trace_without_branches_shows_its_samples),
		cmocka_unit_test(branch_stacks_and_spe_records_get_their_tables),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
