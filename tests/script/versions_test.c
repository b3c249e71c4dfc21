/* The text of perf 7.2: its main differences from 6.1's, and then the real one if it is there. */
#include "support/beside_perf.h"
#include "support/emulation.h"
#include "support/spe.h"

#define SCRIPT_7 "hindtrace script --perf-version 7 "

/* One raw sample of thread 100, and another after its exit. */
static const char *write_samples(void)
{
	const uint64_t chain[] = { CONTEXT_USER, 0x401010, 0x401020 };
	const struct perf_branch branch = { .from = 0x401030,
					    .to = 0x401040,
					    .mispredicted = 1,
					    .not_taken = 1,
					    .cycles = 3,
					    .type = 1,
					    .speculation = 3 };
	const struct perf_sample sample = { .ip = 0x401010,
					    .callchain = chain,
					    .callchain_count = COUNT_OF(chain),
					    .branches = &branch,
					    .branch_count = 1,
					    .weight = 5,
					    .weight2 = 6,
					    .weight3 = 7,
					    .data_src = 0x268100142,
					    .cgroup = 9 };
	const struct {
		uint64_t id;
		char path[8];
	} cgroup = { 9, "/jobs" };
	struct perf_event event = story_event();
	struct story story;

	event.attr.type = EVENT_RAW;
	event.attr.sample_type |= SAMPLE_CALLCHAIN | SAMPLE_BRANCH_STACK | SAMPLE_WEIGHT_STRUCT |
				  SAMPLE_DATA_SRC | SAMPLE_CGROUP;
	story_begin(&story, &event);
	story_at(&story, 1000, 0, 100, 100);
	story_comm(&story, "app");
	story_mmap(&story, 0x401000, 0x1000, "/app");
	perf_write_sideband(story.writer, &story.origin, RECORD_CGROUP, 0, &cgroup, sizeof(cgroup));
	story_at(&story, 2000, 0, 100, 100);
	story_sample(&story, sample);
	story_at(&story, 3000, 0, 100, 100);
	perf_write_task(story.writer, &story.origin, RECORD_EXIT,
			&(struct perf_task){ .pid = 100, .tid = 100, .time = 3000 });
	story_at(&story, 4000, 0, 100, 100);
	story_sample(&story, sample);
	return story_end(&story);
}

static void samples_have_the_text_of_each_version(void **state)
{
	static const char *const cases[][3] = {
		{ "-F comm,pid,tid",
		  "             app   100/100   \n             app   100/100   \n",
		  "             app     100/100     \n            :100     100/100     \n" },
		{ "-F ip --max-stack 1 --time ,0.000002", "\n\t              10\n\n",
		  "\n\t          401010\n\n" },
		{ "-G -F ip,dso,brstack --time ,0.000002",
		  "           401010 (/app) 0x401030(/app)/0x401040(/app)/M/-/-/3/COND \n",
		  "           401010 (/app) 0x401030 (/app)/0x401040 (/app)/MN/-/-/3/COND/SPEC_CORRECT_PATH \n" },
		{ "-F data_src --time ,0.000002",
		  "       268100142 |OP LOAD|LVL L1 or L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A\n",
		  "       268100142 |OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A\n" },
		{ "-F retire_lat,cgroup --time ,0.000002", "               7 /jobs\n",
		  "               7 /jobs\n" },
	};
	const char *path = write_samples();

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_string_equal(run_ok("hindtrace script -i %s %s", path, cases[i][0]),
				    cases[i][1]);
		assert_string_equal(run_ok(SCRIPT_7 "-i %s %s", path, cases[i][0]), cases[i][2]);
	}
	assert_contains(run_ok("hindtrace script -i %s --json", path), "\"not_taken\":true,");
}

static void the_option_wins_over_the_environment(void **state)
{
	const char *script = format("hindtrace script -i %s", write_samples());
	const char *earlier = run_ok("%s", script),
		   *later = run_ok("%s --perf-version 7.2", script);

	assert_string_not_equal(earlier, later);
	assert_string_equal(run_ok("HINDTRACE_PERF_VERSION=7 %s", script), later);
	assert_string_equal(run_ok("HINDTRACE_PERF_VERSION=7 %s --perf-version 6", script),
			    earlier);
	assert_string_equal(run_ok("HINDTRACE_PERF_VERSION=7 %s --json", script),
			    run_ok("%s --json", script));
	assert_contains(run_expecting(2, "HINDTRACE_PERF_VERSION=5 %s", script).err,
			"HINDTRACE_PERF_VERSION: '5'");
	assert_contains(run_expecting(2, "%s --json --perf-version 7", script).err,
			"only one form");
}

static void a_link_named_perf_answers_as_perf(void **state)
{
	run_ok("mkdir link && ln -s \"$(command -v hindtrace)\" link/perf");
	assert_contains(run_ok("link/perf --version"), "perf version 6.1.0-hindtrace-");
	assert_contains(run_ok("HINDTRACE_PERF_VERSION=7 link/perf --version"),
			"perf version 7.2.0-hindtrace-");
}

/* A load that misses L1 and hits L2, and a mispredicted conditional branch. */
static const char *write_spe_records(void)
{
	struct text trace = { 0 };

	put_packet(&trace, 0xb0, AT_EL0 | SPE_STORY_TEXT);
	append_hex(&trace, "49 00  62 0e 00 08 00");
	put_packet(&trace, 0x71, 1000);
	put_packet(&trace, 0xb0, AT_EL0 | (SPE_STORY_TEXT + 4));
	append_hex(&trace, "4a 01  42 82  98 09 00");
	put_packet(&trace, 0xb1, AT_EL0 | (SPE_STORY_TEXT + 64));
	put_packet(&trace, 0xb4, AT_EL0 | SPE_STORY_TEXT);
	put_packet(&trace, 0x71, 2000);
	return spe_recording_of(&trace);
}

static void spe_has_more_events_and_words(void **state)
{
	const char *path = write_spe_records();

	assert_string_equal(run_ok("hindtrace script -i %s -F event | xargs", path),
			    "l1d-miss: l1d-access: memory: branch-miss:\n");
	assert_string_equal(run_ok(SCRIPT_7 "-i %s -F event | xargs", path),
			    "l1d-miss: l1d-access: memory: instructions: branch: instructions:\n");
	assert_string_equal(run_ok(SCRIPT_7 "-i %s --itrace=bl -F flags,brstack | xargs", path),
			    "jcc/miss/ 0x400004/0x400040/M/-/-/9/COND/- 0x0/0x400000/-/-/-/0//-\n");
	assert_contains(run_ok(SCRIPT_7 "-i %s --itrace=M -F data_src", path), "|LVL L2 hit|");

	const char *packets = run_ok("hindtrace dump --perf-version 7 -i %s", path);
	assert_contains(packets, " EV RETIRED L1D-ACCESS L1D-REFILL L2D-ACCESS\n");
	assert_contains(packets, " PBT 0x400000 el0 ns=1\n");
	assert_contains(packets, "(ARM SPE)\n  PMU Type           :8\n  Per CPU mmaps      :1\n");
}

static void trace_a_program(void)
{
	need_emulation();
	need_program("g++");
	run_ok("test -e app || { cp '%s' app.cc && g++ -g -O1 -fno-builtin -Wl,-z,lazy -o app app.cc && " RECORD
	       " -q -- ./app; }",
	       SOURCE_DIR "/tests/programs/inlined_calls.cc");
}

static void traces_have_other_names_and_flags(void **state)
{
	trace_a_program();
	const char *branches = run_ok(SCRIPT_7 "--itrace=b --dsos app -F ip,sym");
	assert_contains(branches, " shapes::area(int)\n");
	assert_contains(branches, " strlen@plt\n");
	assert_contains(branches, " .plt\n");
	assert_contains(run_ok(SCRIPT_7 "--itrace=b -F ip,flags | head -1"), "  tr strt jmp ");

	const char *chains = SCRIPT_7 "--itrace=i1ig2 -S shapes::area -F ip,sym";
	assert_contains(run_ok("%s", chains), " shapes::square(long) (inlined)\n");
	assert_null(strstr(run_ok("%s --no-inline", chains), "(inlined)"));

	assert_contains(run_ok("hindtrace dump | head -40"), "\n  TSC bit             0x400\n");
}

static void a_function_that_is_inlined_in_itself_is_not_marked(void **state)
{
	need_emulation();
	write_text("fib.c",
		   "volatile int sink = 12;\n"
		   "long fib(int n) { sink++; return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
		   "int main(void) { return !fib(sink); }\n");
	run_ok("cc -g -O3 -o fib fib.c && " RECORD " -q -o fib.data -- ./fib");
	const char *script =
		SCRIPT_7 "-i fib.data --itrace=i20ig -S fib -F ip,sym,dso %s | grep -c ' fib (/'";
	assert_true(strtol(run_ok(script, ""), NULL, 10) >
		    strtol(run_ok(script, "--no-inline"), NULL, 10));
}

static void the_header_in_report_has_each_version(void **state)
{
	const char *path = write_samples();
	const char *header = run_ok("hindtrace report --header-only --perf-version 7 -i %s", path);
	assert_contains(header, "(PERF_TYPE_RAW)");
	assert_same_lines(
		run_ok("HINDTRACE_PERF_VERSION=7 hindtrace report --header-only -i %s", path),
		header);
	assert_null(strstr(run_ok("hindtrace report --header-only -i %s", path), "PERF_TYPE"));
	assert_contains(run_expecting(2, "hindtrace report --perf-version 7 -i %s", path).err,
			"only one form");
	assert_contains(run_ok("hindtrace report --stats --perf-version 7 -i %s", path),
			"\n               TOTAL events:");
	assert_contains(run_ok("hindtrace report --stats -i %s", path),
			"\n           TOTAL events:");
}

static void srccode_gives_each_new_line_of_source(void **state)
{
	trace_a_program();
	const char *script = "hindtrace script --itrace=i1i -S shapes::area -F ip,srccode";
	assert_contains(run_ok("%s", script), "\n|9        \treturn side * side;\n");
	assert_string_equal(run_ok("%s | grep '^|' | uniq -d", script), "");

	run_ok("cp app.cc kept.cc && sed -i '9s/$/\\x1b[m\\r/' app.cc");
	assert_contains(run_ok("%s", script), "side * side;\\x1b[m\n");
	run_ok("head -3 kept.cc >app.cc");
	assert_null(strchr(run_ok("%s", script), '|'));
	run_ok("mv kept.cc app.cc");

	expect_script_as_perf("--itrace=b --dsos app -F ip,srccode");
}

static void expect_text_of_perf_7(const char *command, const char *arguments)
{
	run_ok("mkdir -p empty && '%s' %s -f %s >theirs && test -s theirs", need_new_perf(),
	       command, arguments);
	run_ok("hindtrace %s --perf-version 7 %s >ours", command, arguments);
	expect_ours_is_theirs(arguments);
}

static void made_up_recordings_print_as_in_perf_7(void **state)
{
	expect_text_of_perf_7("script", format("-i %s --show-task-events -F +pid,+brstack,+cgroup",
					       write_samples()));
	run_spegen("spe", "--v2");
	expect_text_of_perf_7("script", "-i spe.data");
	expect_text_of_perf_7(
		"script", "-i spe.data --itrace=i3ibtal -F +flags,+brstack,+data_src,+phys_addr");

	const char *listing =
		"grep -aE '^\\.  0{5}...: .* [A-Z]{2,}[ 0-9a-zA-Z:,=-]*$' | grep -vF ..";
	const char *path = spe_random_recording(1, NEOVERSE_N1, 300);
	run_ok("hindtrace dump --perf-version 7 -i %s | %s >ours", path, listing);
	run_ok("'%s' report -D -i %s | %s >theirs && test -s theirs", need_new_perf(), path,
	       listing);
	expect_ours_is_theirs("the packets");
}

static void a_trace_prints_as_in_perf_7(void **state)
{
	static const char *const options[] = {
		"--itrace=bep -F +flags",
		"--call-ret-trace",
		"--itrace=i500ig --no-inline",
		"--itrace=i500il4 -F ip,brstacksym,dso",
		"--itrace=i50il4 --dsos app -F ip,brstackinsn,srccode",
	};

	need_new_perf();
	trace_a_program();
	for (size_t i = 0; i < COUNT_OF(options); i++)
		expect_text_of_perf_7("script", options[i]);
}

static void real_recordings_print_as_in_perf_7(void **state)
{
	static const char *const names[] = {
		"container/armv7-32bit-perf3.4",
		"container/callchain-systemwide-perf3.8",
		"container/ctx-switch-namespaces-perf4.14",
		"container/group-desc-perf4.14",
		"container/i686-32bit-perf3.4",
		"container/pebs-mem-weight-struct-perf5.17",
		"container/pipe-no-attr-ids-perf4.14",
		"container/pipe-perf3.4",
		"container/plain-perf6.16",
		"container/remmap-perf3.4",
		"container/zstd2-perf6.16",
		"lbr/haswell16-discriminator",
		"lbr/skylake32-perf4.14",
	};

	need_new_perf();
	for (size_t i = 0; i < COUNT_OF(names); i++)
		expect_text_of_perf_7(
			"script",
			format("-i %s --symfs empty --header --show-mmap-events --show-task-events -F +brstack",
			       shared_file(format("recordings/%s.data", names[i]))));
	expect_text_of_perf_7("script",
			      format("-i %s --symfs empty -F +brstack",
				     shared_file("recordings/lbr/amd-zen4-lbrv2-spec.data")));
	expect_text_of_perf_7(
		"evlist",
		format("-v -i %s", shared_file("recordings/container/group-desc-perf4.14.data")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_have_the_text_of_each_version),
		cmocka_unit_test(the_option_wins_over_the_environment),
		cmocka_unit_test(a_link_named_perf_answers_as_perf),
		cmocka_unit_test(spe_has_more_events_and_words),
		cmocka_unit_test(traces_have_other_names_and_flags),
		cmocka_unit_test(a_function_that_is_inlined_in_itself_is_not_marked),
		cmocka_unit_test(the_header_in_report_has_each_version),
		cmocka_unit_test(srccode_gives_each_new_line_of_source),
		cmocka_unit_test(made_up_recordings_print_as_in_perf_7),
		cmocka_unit_test(a_trace_prints_as_in_perf_7),
		cmocka_unit_test(real_recordings_print_as_in_perf_7),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
