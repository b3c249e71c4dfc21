#include "support/lbr.h"

enum { FUNCTIONS = 64, SOFTWARE_FAULTS = 2 };

static struct perf_event faults;

static void write_symbols(void)
{
	AUTO_TEXT struct text map = { 0 };
	for (unsigned number = 0; number < FUNCTIONS; number++)
		text_printf(&map, "%llx 100 f%u\n", (unsigned long long)FUNCTION(number), number);
	run_ok("mkdir -p root/tmp");
	write_file(scratch("root/tmp/perf-100.map"), map.bytes, map.size);
}

void lbr_story_begin(struct story *story)
{
	static const uint64_t fault_id = 2;
	struct perf_event events[2] = { story_event() };
	events[0].attr.sample_type |= SAMPLE_IDENTIFIER | SAMPLE_CALLCHAIN;
	faults = (struct perf_event){
		.attr = events[0].attr, .name = "page-faults", .ids = &fault_id, .id_count = 1
	};
	faults.attr.type = EVENT_SOFTWARE;
	faults.attr.config = SOFTWARE_FAULTS;
	events[1] = faults;
	events[0].attr.sample_type |= SAMPLE_BRANCH_STACK;
	events[0].attr.branch_sample_type =
		BRANCH_SAMPLE_USER | BRANCH_SAMPLE_CALL_STACK | BRANCH_SAMPLE_HW_INDEX;
	story_begin_several(story, events, 2);

	const struct {
		uint32_t count, name_size;
		char name[12];
		uint32_t value_size;
		char value[4];
	} caps = { .count = 1,
		   .name_size = sizeof(caps.name),
		   .name = "branches",
		   .value_size = sizeof(caps.value),
		   .value = { '0' + LBR_REGISTERS } };
	perf_write_feature(story->writer, FEATURE_CPU_PMU_CAPS, &caps, sizeof(caps));

	write_symbols();
	story_at(story, 1, 0, 100, 100);
	story_exec(story, "app");
	story_mmap(story, FUNCTION(0), FUNCTION(FUNCTIONS) - FUNCTION(0), "//anon");
}

void lbr_call(struct lbr_model *lbr, unsigned caller, unsigned callee)
{
	lbr->top = (lbr->top + 1) % LBR_REGISTERS;
	lbr->registers[lbr->top] =
		(struct perf_branch){ .from = FUNCTION(caller) + callee, .to = FUNCTION(callee) };
	lbr->valid += lbr->valid < LBR_REGISTERS;
}

void lbr_return(struct lbr_model *lbr)
{
	lbr->top = (lbr->top + LBR_REGISTERS - 1) % LBR_REGISTERS;
	lbr->valid -= lbr->valid > 0;
}

void lbr_story_sample(struct story *story, const struct lbr_model *lbr, uint64_t ip, bool in_kernel)
{
	const uint64_t chain[] = { CONTEXT_KERNEL, KERNEL_IP, CONTEXT_USER, ip };
	struct perf_branch branches[LBR_REGISTERS];
	for (unsigned at = 0; at < lbr->valid; at++)
		branches[at] = lbr->registers[(lbr->top + LBR_REGISTERS - at) % LBR_REGISTERS];

	story_sample(story, (struct perf_sample){ .ip = in_kernel ? KERNEL_IP : ip,
						  .id = 1,
						  .period = 10,
						  .callchain = in_kernel ? chain : chain + 2,
						  .callchain_count = in_kernel ? 4 : 2,
						  .branches = branches,
						  .branch_count = lbr->valid,
						  .branch_hw_index = lbr->top });
}

void lbr_story_fault(struct story *story, uint64_t ip)
{
	const uint64_t chain[] = { CONTEXT_KERNEL, KERNEL_IP, CONTEXT_USER, ip };
	story_sample(story, (struct perf_sample){ .event = &faults,
						  .ip = KERNEL_IP,
						  .id = faults.ids[0],
						  .period = 1,
						  .callchain = chain,
						  .callchain_count = COUNT_OF(chain) });
}
