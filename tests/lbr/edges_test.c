/* Edges and blocks from branch stacks that have more than taken branches. */
#include "support/story.h"

/* The kind, the two offsets, the count, the mispredictions and the cycles. */
#define ROWS "hindtrace report --branches --csv -i %s | tail -n +2 | cut -d, -f1,4,7-9,11"

static void add_stack(struct story *story, const struct perf_event *event,
		      const struct perf_branch *branches, size_t count)
{
	story_sample(story, (struct perf_sample){ .event = event,
						  .id = event->ids[0],
						  .ip = branches[0].from,
						  .branches = branches,
						  .branch_count = count });
}

static void a_branch_that_is_not_taken_lies_within_a_block(void **state)
{
	static const struct perf_branch branches[] = {
		{ .from = 0x1050, .to = 0x1054, .not_taken = 1 },
		{ .from = 0x1030, .to = 0x1040 },
		{ .from = 0x1020, .to = 0x1024, .not_taken = 1 },
		{ .from = 0x1000, .to = 0x1010 },
	};
	struct story story;
	struct perf_event event = story_event();

	event.attr.sample_type |= SAMPLE_BRANCH_STACK;
	event.attr.branch_sample_type = BRANCH_SAMPLE_ANY;
	story_begin(&story, &event);
	story_at(&story, 5, 1, 10, 10);
	story_mmap(&story, 0x1000, 0x1000, "/p");
	add_stack(&story, &event, branches, COUNT_OF(branches));
	assert_same_lines(run_ok(ROWS, story_end(&story)),
			  "edge,0x0,0x10,1,,\nedge,0x30,0x40,1,,\nblock,0x10,0x30,1,,\n");
}

static void each_taken_branch_of_spe_counts_once(void **state)
{
	static const struct perf_branch stacks[][2] = {
		{ { .from = 0x1020, .to = 0x1040, .predicted = 1, .cycles = 5 }, { .to = 0x1010 } },
		{ { .from = 0x1020, .to = 0x1024, .not_taken = 1, .cycles = 5 }, { .to = 0x1010 } },
	};
	static const uint64_t ids[] = { 1, 2 };
	struct story story;
	struct perf_event events[2];

	for (size_t i = 0; i < COUNT_OF(events); i++) {
		events[i] = story_event();
		events[i].attr.config = i;
		events[i].attr.sample_type |=
			SAMPLE_IDENTIFIER | SAMPLE_BRANCH_STACK | SAMPLE_DATA_SRC | SAMPLE_WEIGHT;
		events[i].attr.branch_sample_type = BRANCH_SAMPLE_HW_INDEX;
		events[i].ids = &ids[i];
		events[i].id_count = 1;
	}
	story_begin_several(&story, events, COUNT_OF(events));
	story_at(&story, 5, 1, 10, 10);
	story_mmap(&story, 0x1000, 0x1000, "/p");
	for (size_t at = 0; at < COUNT_OF(stacks); at++)
		for (size_t i = 0; i < COUNT_OF(events); i++)
			add_stack(&story, &events[i], stacks[at], 2);
	assert_same_lines(run_ok(ROWS, story_end(&story)),
			  "edge,0x20,0x40,1,0,\nblock,0x10,0x20,1,0,\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_branch_that_is_not_taken_lies_within_a_block),
		cmocka_unit_test(each_taken_branch_of_spe_counts_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
