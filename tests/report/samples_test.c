/* The reports on samples and on branch stacks, against perf report and on made-up recordings. */
#include "support/emulation.h"
#include "support/lbr.h"

static void sample_a_program(void)
{
	need_emulation();
	need_perf();
	run_ok("cc -O0 -o app '%s' && " RECORD " -q -- ./app && "
	       "perf inject --itrace=i97ig -i perf.data -o samples.data",
	       SOURCE_DIR "/tests/programs/profiled.c");
}

/* perf takes the head of the PLT for a part of _init. */
static void functions_have_perfs_counts(void **state)
{
	sample_a_program();
	const char *ours = run_ok(
		"hindtrace report --csv -i samples.data | "
		"awk -F, '$3 == \"app\" && $4 && $2 !~ /^_init|^app.0x|@plt/ { print $2, $4, $5 }' | sort");
	assert_contains(ours, "classify ");
	assert_same_lines(
		ours,
		run_ok("perf report --stdio -q --no-children -g none -i samples.data "
		       "-F sample,period,dso,sym | "
		       "awk '$3 == \"app\" && $5 !~ /^_init|^0x|@plt/ { print $5, $1, $2 }' | sort"));

	const char *share = "awk '$NF == \"main\" { print $%d }'";
	assert_string_equal(run_ok("hindtrace report -i samples.data | %s", format(share, 6)),
			    run_ok("perf report --stdio -q --children -g none -i samples.data | %s",
				   format(share, 1)));
}

static void samples_made_from_a_trace_give_the_same(void **state)
{
	sample_a_program();
	assert_same_lines(run_ok("hindtrace report --csv --itrace=i97ig"),
			  run_ok("hindtrace report --csv -i samples.data"));
}

static void callers_are_those_of_the_trace(void **state)
{
	const char *paths =
		"hindtrace export --format folded --inline %s | grep -o ';main;.*tick ' | sort -u";
	need_emulation();
	run_ok("cc -O1 -g -o app '%s' && " RECORD " -q -- ./app",
	       SOURCE_DIR "/tests/programs/last_calls.c");
	assert_string_equal(run_ok("%s", format(paths, "")),
			    ";main;launch;serve;tick \n;main;tick \n");
	assert_string_equal(run_ok("%s", format(paths, "--itrace=i1000ig")),
			    run_ok("%s", format(paths, "")));
	assert_contains(run_ok("hindtrace script --json --itrace=i1000ig -F ip,sym,srcline"),
			"last_calls.c\",\"line\":30}");
}

static void real_recordings_have_perfs_counts(void **state)
{
	const char *path = shared_file("recordings/lbr/sandybridge16-callchain-perf3.8.data");
	need_perf();
	assert_same_lines(
		run_ok("hindtrace report --csv -i '%s' | awk -F, 'NR > 1 && $4 { print $3, $4, $5 }' | "
		       "grep -v '^\\[' | sort",
		       path),
		run_ok("perf report -f --stdio -q --no-branch-stack --no-children -g none --symfs none "
		       "-F sample,period,dso -i '%s' | awk 'NF { print $3, $1, $2 }' | "
		       "grep -v '^\\[' | sort",
		       path));
}

static void events_and_filters_choose_samples(void **state)
{
	struct story story;
	lbr_story_begin(&story);
	for (int tid = 100; tid < 103; tid++) {
		story_at(&story, 1000000000ULL * tid, tid % 2, 100, tid);
		lbr_story_sample(&story, &(struct lbr_model){ 0 }, FUNCTION(tid - 100), false);
	}
	lbr_story_fault(&story, FUNCTION(7));
	story_end(&story);

	const char *report = "hindtrace report -i story.data --symfs root";
	const char *names = "--csv | cut -d, -f2 | sed 1d | xargs";
	assert_string_equal(run_ok("%s %s", report, names), "f0 f1 f2 [unknown] f7\n");
	assert_string_equal(run_ok("%s --limit 1 %s", report, names), "f0 [unknown]\n");
	assert_string_equal(run_ok("%s -e cycles --cpu 0 %s", report, names), "f0 f2\n");
	assert_string_equal(run_ok("%s --tid 101 %s", report, names), "f1\n");
	assert_string_equal(run_ok("%s --time ,100.5 %s", report, names), "f0\n");
	assert_contains(run_ok("%s", report),
			"story.data: 3 samples of cycles, standing for 30 events");
	assert_string_equal(run_ok("%s --comms absent", report), "story.data: no samples\n");
	assert_contains(run_ok("%s --json", report),
			"{\"event\": \"page-faults\", \"function\": \"f7\", \"dso\": ");

	struct outcome outcome = run("%s -e faults", report);
	assert_int_equal(outcome.status, 2);
	assert_contains(outcome.err, "the events with samples are: cycles, page-faults");
	assert_contains(run_expecting(1, "%s --branches", report).err,
			"has LBR call stacks, which do not say");
}

static void tell_of_branches(uint64_t filter)
{
	const struct perf_branch branches[] = {
		{ .from = 0x1040, .to = 0x1010, .mispredicted = 1, .cycles = 25 },
		{ .from = 0x1040, .to = 0x1010, .predicted = 1, .cycles = 4 },
		{ .from = 0x1040, .to = 0x1010, .predicted = 1, .cycles = 3 },
		{ .from = 0x9000, .to = 0x1000 },
		{ 0 },
	};
	struct story story;
	struct perf_event event = story_event();
	event.attr.sample_type |= SAMPLE_BRANCH_STACK;
	event.attr.branch_sample_type = filter;
	story_begin(&story, &event);
	story_at(&story, 1, 0, 100, 100);
	story_mmap(&story, 0x1000, 0x1000, "/absent/app");
	story_sample(&story, (struct perf_sample){ .ip = 0x1010,
						   .branches = branches,
						   .branch_count = COUNT_OF(branches) });
	story_end(&story);
}

#define EDGES                                                                    \
	"kind,from,from_dso,from_offset,to,to_dso,to_offset,count,mispredicted," \
	"mispredicted_percent,cycles,mean_cycles\n"                              \
	"edge,0x40,app,0x40,0x10,app,0x10,3,1,33.33,32,10.67\n"                  \
	"edge,0x9000,[unknown],0x9000,0x0,app,0x0,1,,,,\n"

static void branches_have_rates_and_cycles(void **state)
{
	tell_of_branches(BRANCH_SAMPLE_ANY);
	assert_same_lines(run_ok("hindtrace report --branches --csv -i story.data"),
			  EDGES "block,0x10,app,0x10,0x40,app,0x40,2,1,50.00,29,14.50\n"
				"block,0x0,app,0x0,0x40,app,0x40,1,0,0.00,3,3.00\n");
	assert_contains(run_ok("hindtrace report -b --json -i story.data"), "\"cycles\": null");
	assert_contains(run_ok("hindtrace report -b -i story.data"),
			"4 taken branches in 1 sample\n");
}

static void filtered_branches_give_no_blocks(void **state)
{
	enum { CONDITIONAL_ONLY = 1 << 10 };
	tell_of_branches(CONDITIONAL_ONLY);
	assert_same_lines(run_ok("hindtrace report --branches --csv -i story.data"), EDGES);
}

/* Each letter is an entry, newest first, and a space ends a sample. */
static const char *counts_of_stacks(const char *cpuid, const char *letters)
{
	const struct perf_branch known[] = {
		{ .from = 0x1040, .to = 0x1010 },
		{ .from = 0x1020, .to = 0x1030 },
	};
	struct story story;
	struct perf_event event = story_event();
	event.attr.sample_type |= SAMPLE_BRANCH_STACK;
	event.attr.branch_sample_type = BRANCH_SAMPLE_ANY;
	story_begin(&story, &event);
	perf_write_string_feature(story.writer, FEATURE_CPUID, cpuid);
	story_at(&story, 1, 0, 100, 100);
	story_mmap(&story, 0x1000, 0x1000, "/absent/app");
	while (*letters) {
		struct perf_branch branches[8];
		size_t count = strcspn(letters, " ");
		for (size_t i = 0; i < count; i++)
			branches[i] = known[letters[i] - 'a'];
		story_sample(&story, (struct perf_sample){ .ip = 0x1010,
							   .branches = branches,
							   .branch_count = count });
		letters += count + (letters[count] == ' ');
	}
	return run_ok(
		"hindtrace report -b --csv -i '%s' | awk -F, 'NR > 1 { print $1, $2, $5, $8 }' | sort",
		story_end(&story));
}

static void a_repeated_newest_entry_is_no_branch(void **state)
{
	const char *skylake = "GenuineIntel,6,85,4", *haswell = "GenuineIntel,6,63,2";

	assert_string_equal(counts_of_stacks(haswell, "bba"),
			    "block 0x10 0x20 1\nedge 0x20 0x30 1\nedge 0x40 0x10 1\n");
	assert_string_equal(counts_of_stacks(skylake, "aab"),
			    "block 0x30 0x40 1\nedge 0x20 0x30 1\nedge 0x40 0x10 1\n");
	assert_string_equal(counts_of_stacks(haswell, "aa"),
			    "block 0x10 0x40 1\nedge 0x40 0x10 2\n");
	/* A later sample shows that it is a loop. */
	assert_string_equal(counts_of_stacks(skylake, "aa aaa"),
			    "block 0x10 0x40 3\nedge 0x40 0x10 5\n");
}

/* No branch of this program can follow itself, so each entry that does is a repeat. */
static void real_edges_are_perfs(void **state)
{
	const char *path = shared_file("recordings/lbr/skylake32-propeller-sample.data");
	need_perf();
	assert_same_lines(
		run_ok("hindtrace report -b --csv -i '%s' | awk -F, '$1 == \"edge\" && "
		       "$3 $6 ~ /bin.*bin/ { print $4, $7, $8, $9, $11 + 0 }' | sort",
		       path),
		run_ok("perf script -f -F brstackoff,dso -i '%s' | awk '{ "
		       "for (i = 1; i < NF && $i !~ /^0x/; i++); split($i, a, \"/[PM-]/\"); "
		       "split($(i + 1), b, \"/[PM-]/\"); if (a[1] == b[1]) $i = \"\"; print }' | "
		       "tr ' ' '\\n' | grep 'bin).*bin)' | "
		       "sed 's/([^)]*)//g' | awk -F/ '{ edge = $1 \" \" $2; count[edge]++; "
		       "missed[edge] += $3 == \"M\"; cycles[edge] += $6 } END { for (edge in count) "
		       "print edge, count[edge], missed[edge], cycles[edge] }' | sort",
		       path));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_have_perfs_counts),
		cmocka_unit_test(samples_made_from_a_trace_give_the_same),
		cmocka_unit_test(callers_are_those_of_the_trace),
		cmocka_unit_test(real_recordings_have_perfs_counts),
		cmocka_unit_test(events_and_filters_choose_samples),
		cmocka_unit_test(branches_have_rates_and_cycles),
		cmocka_unit_test(filtered_branches_give_no_blocks),
		cmocka_unit_test(a_repeated_newest_entry_is_no_branch),
		cmocka_unit_test(real_edges_are_perfs),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
