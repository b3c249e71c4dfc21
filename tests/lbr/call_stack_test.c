/* LBR call stacks as chains, stitching, and the stacks that are estimated from them. */
#include "support/chains.h"
#include "support/lbr.h"

#define INPUT " -i story.data --symfs root"
#define SCRIPT "hindtrace script -F ip,sym" INPUT
#define FAULTS "hindtrace script -F hw: -F sw:ip,sym" INPUT

enum { MICROSECOND = 1000 };

static void descend(struct lbr_model *lbr, unsigned from, unsigned to)
{
	for (; from < to; from++)
		lbr_call(lbr, from, from + 1);
}

static void calls_join_the_kernel_chain_everywhere(void **state)
{
	struct story story;
	struct lbr_model lbr = { 0 };
	lbr_story_begin(&story);
	descend(&lbr, 0, 2);
	lbr_story_sample(&story, &lbr, FUNCTION(2) + 8, true);
	lbr_story_sample(&story, &lbr, FUNCTION(2) + 8, false);
	lbr_story_sample(&story, &lbr, FUNCTION(9), false); /* after a tail call */
	story_end(&story);

	assert_string_equal(chains_of(SCRIPT), "[unknown] f2 f1 f0\nf2 f1 f0\nf2 f1 f0\n");
	assert_string_equal(run_ok("hindtrace export --format folded" INPUT " | sort"),
			    "f0;f1;f2 1\nf0;f1;f2;[unknown] 1\nf0;f1;f2;f9 1\n");
	assert_string_equal(run_ok("hindtrace report --csv" INPUT " | cut -d, -f2,4- | sed 1d"),
			    "f2,1,10,3,30\n[unknown],1,10,1,10\nf9,1,10,1,10\n"
			    "f0,0,0,3,30\nf1,0,0,3,30\n");
}

static void stitching_goes_past_the_registers(void **state)
{
	struct story story;
	struct lbr_model lbr = { 0 };
	lbr_story_begin(&story);
	descend(&lbr, 0, 6);
	lbr_story_sample(&story, &lbr, FUNCTION(6), false);
	descend(&lbr, 6, 10);
	lbr_story_sample(&story, &lbr, FUNCTION(10), false);

	/* Another thread has the same calls in the same registers, but not the same history. */
	story_at(&story, 2, 0, 100, 101);
	lbr_story_sample(&story, &lbr, FUNCTION(10), false);

	story_at(&story, 3, 0, 100, 100);
	descend(&lbr, 10, 13);
	lbr_story_sample(&story, &lbr, FUNCTION(13), false);
	descend(&lbr, 13, 22);
	lbr_story_sample(&story, &lbr, FUNCTION(22), false);
	story_end(&story);

	const char *stitched = "f6 f5 f4 f3 f2 f1 f0\n"
			       "f10 f9 f8 f7 f6 f5 f4 f3 f2 f1 f0\n"
			       "f10 f9 f8 f7 f6 f5 f4 f3 f2\n"
			       "f13 f12 f11 f10 f9 f8 f7 f6 f5 f4 f3 f2 f1 f0\n"
			       "f22 f21 f20 f19 f18 f17 f16 f15 f14\n";
	assert_contains(chains_of(SCRIPT), "\nf13 f12 f11 f10 f9 f8 f7 f6 f5\n");
	assert_same_lines(chains_of(SCRIPT " --stitch-lbr"), stitched);
	assert_contains(run_ok("hindtrace export --format folded --stitch-lbr" INPUT),
			"f0;f1;f2;f3;f4;f5;f6;f7;f8;f9;f10;f11;f12;f13 1\n");

	need_perf();
	assert_same_lines(run_ok("hindtrace script -F ip --stitch-lbr -i story.data"),
			  run_ok("perf script -F ip --stitch-lbr -i story.data"));
}

/* With a sample after each step, no call is lost for good, whatever the ring's position. */
static void stitching_follows_a_random_walk(void **state)
{
	struct story story;
	struct lbr_model lbr = { 0 };
	AUTO_TEXT struct text truth = { 0 };
	uint64_t seed = 6;
	lbr_story_begin(&story);

	for (unsigned depth = 0, step = 0; depth < 60 && step < 500; step++) {
		if (lbr.valid > 1 && random_below(&seed, 100) < 47) {
			lbr_return(&lbr);
			depth--;
		} else {
			descend(&lbr, depth, depth + 1);
			depth++;
		}
		lbr_story_sample(&story, &lbr, FUNCTION(depth), false);
		for (unsigned number = depth + 1; number--;)
			text_printf(&truth, "f%u%c", number, number ? ' ' : '\n');
	}
	story_end(&story);
	assert_contains(text_terminated(&truth), "f20 ");
	assert_same_lines(chains_of(SCRIPT " --stitch-lbr"), text_terminated(&truth));
}

static void a_recording_that_cannot_be_stitched_says_so(void **state)
{
	const char *path = shared_file("recordings/lbr/callstack-coffeelake-vector.data");
	struct outcome outcome = run_expecting(0, "hindtrace script --stitch-lbr -i '%s'", path);
	assert_contains(outcome.err, "--stitch-lbr does nothing here");
	assert_string_equal(outcome.out, run_ok("hindtrace script -i '%s'", path));
}

/* The stack is f0, f1, f2, f3 at 100 us and f0, f1, f2, f4 at 400 us. */
static void tell_of_faults_between_samples(void)
{
	struct story story;
	struct lbr_model lbr = { 0 };
	lbr_story_begin(&story);
	descend(&lbr, 0, 3);

	story_at(&story, 50 * MICROSECOND, 0, 100, 100);
	lbr_story_fault(&story, FUNCTION(20)); /* nothing before it */
	story_at(&story, 100 * MICROSECOND, 0, 100, 100);
	lbr_story_sample(&story, &lbr, FUNCTION(3), false);
	story_at(&story, 150 * MICROSECOND, 0, 100, 100);
	lbr_story_fault(&story, FUNCTION(21));
	story_at(&story, 200 * MICROSECOND, 1, 100, 101);
	lbr_story_fault(&story, FUNCTION(22)); /* another thread */
	story_at(&story, 250 * MICROSECOND, 0, 100, 100);
	lbr_story_fault(&story, FUNCTION(23));

	lbr_return(&lbr);
	lbr_call(&lbr, 2, 4);
	story_at(&story, 400 * MICROSECOND, 0, 100, 100);
	lbr_story_sample(&story, &lbr, FUNCTION(4), false);
	lbr_story_fault(&story, FUNCTION(24)); /* an exec follows */
	story_exec(&story, "app");
	lbr_story_sample(&story, &lbr, FUNCTION(4), false);
	story_end(&story);
}

static void estimates_are_shared_frames_within_an_age(void **state)
{
	tell_of_faults_between_samples();
	assert_contains(run_expecting(0, FAULTS).err, "--estimate-stacks");
	assert_string_equal(chains_of(FAULTS), "[unknown] f20\n[unknown] f21\n[unknown] f22\n"
					       "[unknown] f23\n[unknown] f24\n");
	assert_string_equal(chains_of(FAULTS " --estimate-stacks"),
			    "[unknown] f20\n[unknown] f21 [estimated] f2 f1 f0\n[unknown] f22\n"
			    "[unknown] f23 [estimated] f2 f1 f0\n[unknown] f24\n");
	assert_string_equal(run_ok("hindtrace script" INPUT
				   " --estimate-stacks=200us | grep -o '.estimated.+0x..'"),
			    "[estimated]+0x96\n");
}

static void estimates_stay_marked_in_reports_and_files(void **state)
{
	tell_of_faults_between_samples();
	assert_contains(
		run_ok("hindtrace export --format folded -e page-faults --estimate-stacks" INPUT),
		"f0;f1;f2;[estimated];f21;[unknown] 1\n");
	assert_contains(run_ok("hindtrace report --csv --estimate-stacks" INPUT),
			"page-faults,[estimated],[unknown],0,0,2,2\n");

	const char *estimated = chains_of(SCRIPT " --estimate-stacks");
	run_ok("hindtrace inject --estimate-stacks -i story.data -o new.data && mv new.data story.data");
	assert_same_lines(chains_of(SCRIPT), estimated);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_join_the_kernel_chain_everywhere),
		cmocka_unit_test(stitching_goes_past_the_registers),
		cmocka_unit_test(stitching_follows_a_random_walk),
		cmocka_unit_test(a_recording_that_cannot_be_stitched_says_so),
		cmocka_unit_test(estimates_are_shared_frames_within_an_age),
		cmocka_unit_test(estimates_stay_marked_in_reports_and_files),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
