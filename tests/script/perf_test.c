/* Compares `script` with perf script, line for line. */
#include "support/live_kernel.h"
#include "support/story.h"

/* The empty symfs keeps perf from naming another machine's addresses with this one's symbols. */
#define FOREIGN "--symfs empty "

static void expect_perf_text(const char *path, const char *options)
{
	struct outcome perf = run("mkdir -p empty && perf script -f -i '%s' %s", path, options);
	if (perf.status != 0)
		fail_test("perf script -i %s %s: %s", path, options, perf.err);
	assert_true(strlen(perf.out) > 0);
	assert_same_lines(run_expecting(0, "hindtrace script -i '%s' %s", path, options).out,
			  perf.out);
}

static const char *recording(const char *name)
{
	return shared_file(format("recordings/%s.data", name));
}

static void real_recordings_print_as_in_perf(void **state)
{
	(void)state;
	static const char *const names[] = {
		"container/armv7-32bit-perf3.4",
		"container/callchain-systemwide-perf3.8",
		"container/ctx-switch-namespaces-perf4.14",
		"container/group-desc-perf4.14",
		"container/hybrid-raptorlake-perf5.15",
		"container/i686-32bit-perf3.4",
		"container/lost-samples-perf4.4",
		"container/pebs-mem-weight-struct-perf5.17",
		"container/pipe-features-aligned-perf6.12",
		"container/pipe-features-perf4.16",
		"container/pipe-no-attr-ids-perf4.14",
		"container/pipe-perf3.4",
		"container/raw-perf3.4",
		"container/remmap-perf3.4",
		"container/zstd-pipe",
		"lbr/amd-zen4-lbrv2-spec",
		"lbr/arm64-etm-injected-hw-index",
		"lbr/sandybridge16-callchain-perf3.8",
		"lbr/skylake32-perf4.14",
		"lbr/skylake32-propeller-sample",
	};
	need_perf();
	for (size_t at = 0; at < COUNT_OF(names); at++) {
		expect_perf_text(recording(names[at]),
				 FOREIGN "--show-mmap-events --show-task-events "
					 "--show-switch-events --show-lost-events");
	}
}

static void options_work_as_in_perf(void **state)
{
	(void)state;
	static const char *const options[] = {
		"-G --ns",
		"--max-stack 2 -F +pid,+misc,-period",
		"-F comm -F +tid,+flags",
		"-F hw:event,addr,cpu",
		"-F ip,brstack,dso -C 0,2-3",
		"-F brstacksym --comms perf,swapper",
		"-F brstackoff,tid --tid 0",
		"-F time --time '346854.4,346854.5 346855,'",
	};
	need_perf();
	for (size_t at = 0; at < COUNT_OF(options); at++) {
		expect_perf_text(recording("lbr/sandybridge16-callchain-perf3.8"),
				 format(FOREIGN "%s", options[at]));
	}
	expect_perf_text(recording("lbr/amd-zen4-lbrv2-spec"), FOREIGN "--time 10%/1,25%/4");
}

static void recordings_made_here_print_as_in_perf(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "-e cpu-clock -c 50000 -g", "-F -sym,-symoff --no-inline" },
		{ "-e cpu-clock -c 50000 --per-thread --no-timestamp", "-F comm,tid,ip,dso" },
		{ "-e '{cpu-clock,page-faults}:S' -c 50000", "-F comm,period,event" },
		{ "-e page-faults -c 1 -d --switch-events",
		  "-F comm,time,addr,ip,dso --show-switch-events" },
		{ "-e sched:sched_switch,sched:sched_process_exec", "" },
	};
	need_perf();
	need_live_kernel("-e cpu-clock,sched:sched_switch");
	for (size_t at = 0; at < COUNT_OF(cases); at++) {
		run_ok("perf record --no-bpf-event -N -o here.data %s -- sh -c 'ls /; sleep 0.01'",
		       cases[at][0]);
		expect_perf_text("here.data", cases[at][1]);
	}
}

static void write_random_sample(struct story *story, uint64_t *seed)
{
	uint64_t registers[24];
	for (size_t at = 0; at < COUNT_OF(registers); at++)
		registers[at] = random_next(seed) >> random_below(seed, 64);
	struct perf_branch branch = {
		.from = random_below(seed, 0x3000),
		.to = random_below(seed, 0x3000),
		.mispredicted = random_below(seed, 2),
		.predicted = random_below(seed, 2),
		.in_transaction = random_below(seed, 2),
		.aborted = random_below(seed, 2),
		.cycles = random_below(seed, 1 << 16),
		.type = random_below(seed, 16),
		.new_type = random_below(seed, 8),
	};
	/* Few bits, so that the words fit; and one of the five distances that have a name. */
	uint64_t source = random_next(seed) >> 21;
	source &= random_next(seed);
	source &= random_next(seed);
	source |= (random_below(seed, 2) ? random_below(seed, 5) : 0) << 43;

	story_sample(story, (struct perf_sample){
				    .ip = branch.to,
				    .addr = registers[0],
				    .branches = &branch,
				    .branch_count = 1,
				    .user_registers = { .abi = 2,
							.mask = story->event.attr.sample_regs_user,
							.values = registers },
				    .weight = (uint32_t)registers[1],
				    .weight2 = registers[2],
				    .data_src = source,
				    .phys_addr = registers[3],
				    .data_page_size = registers[4] >> 32,
				    .code_page_size = (uint64_t)1 << random_below(seed, 40),
			    });
}

static void coded_fields_have_perfs_words(void **state)
{
	(void)state;
	need_perf();
	struct perf_event event = story_event();
	event.attr.type = EVENT_RAW;
	event.attr.sample_regs_user = 0xffffff;
	event.attr.sample_type |= SAMPLE_ADDR | SAMPLE_BRANCH_STACK | SAMPLE_REGS_USER |
				  SAMPLE_WEIGHT_STRUCT | SAMPLE_DATA_SRC | SAMPLE_PHYS_ADDR |
				  SAMPLE_DATA_PAGE_SIZE | SAMPLE_CODE_PAGE_SIZE;
	struct story story;
	story_begin(&story, &event);
	story_at(&story, 1, 0, 1, 1);
	story_mmap(&story, 0x1000, 0x1000, "/program");
	uint64_t seed = 1;
	for (int left = 500; left; left--)
		write_random_sample(&story, &seed);
	expect_perf_text(story_end(&story), FOREIGN "-F +uregs,+brstackoff");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(real_recordings_print_as_in_perf),
		cmocka_unit_test(options_work_as_in_perf),
		cmocka_unit_test(recordings_made_here_print_as_in_perf),
		cmocka_unit_test(coded_fields_have_perfs_words),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
