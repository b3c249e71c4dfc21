/* Call chains and branch stacks. The kernel gives LBR to hardware events only, so the others get
 * their call stacks from an event beside them. */
#include "record/plan/steps.h"

#define LBR_LIMIT "the kernel refuses LBR on tracepoints and software events, such as %s"

enum {
	LBR_CALL_STACK = BRANCH_SAMPLE_USER | BRANCH_SAMPLE_CALL_STACK | BRANCH_SAMPLE_NO_FLAGS |
			 BRANCH_SAMPLE_NO_CYCLES | BRANCH_SAMPLE_HW_INDEX,
};

enum { DEFAULT_STACK_SIZE = 8192 };

/* As perf asks for them: all general registers, but not those of x86's segments for data. */
#if defined(__x86_64__)
#define UNWOUND_REGISTER_MASK UINT64_C(0xff0fff)
#elif defined(__aarch64__)
#define UNWOUND_REGISTER_MASK UINT64_C(0x1ffffffff)
#else
#define UNWOUND_REGISTER_MASK 0
#endif

/* AMD's processors, which IBS gives away, record branches but have no call-stack mode. */
static bool has_lbr_call_stacks(const struct host *host)
{
	struct pmu pmu;
	return !pmu_find(host, "ibs_op", &pmu) &&
	       (pmu_find(host, "cpu", &pmu) || pmu_find(host, "cpu_core", &pmu)) &&
	       pmu_capability(&pmu, "branches", 0);
}

static bool samples_lbr_call_stacks(const struct plan *plan)
{
	vec_for_each(event, &plan->events.all)
		if (event->call_graph == CALL_GRAPH_LBR && !event_is_software(event))
			return true;
	return false;
}

static int add_lbr_sampler(struct plan *plan, struct hind_error *err)
{
	size_t first = plan->events.all.count;
	TRY(event_list_parse(&plan->events, "cycles:u", err));
	for (size_t i = first; i < plan->events.all.count; i++) {
		struct event *event = &plan->events.all.items[i];
		event->call_graph = CALL_GRAPH_LBR;
		/* A period that suits a tracepoint would be far too short for cycles. */
		event->chose_period = plan->request->period;
		event->attr.freq = 1;
		event->attr.sample_period = DEFAULT_FREQUENCY;
	}
	return 0;
}

static int add_stack_source(struct plan *plan, const char *name, struct hind_error *err)
{
	struct pmu pt;
	bool has_pt = pmu_find(plan->host, "intel_pt", &pt);
	if (has_pt &&
	    (plan_aux_event(plan) || !plan_uses_lbr(plan) || !pmu_pt_excludes_lbr(plan->host))) {
		advise(plan->adviser, ADVICE_NOTE,
		       LBR_LIMIT
		       ", so Intel PT is recorded beside it, which gives exact call stacks",
		       name);
		return plan_aux_event(plan) ? 0
					    : event_list_parse(&plan->events, "intel_pt//u", err);
	}
	if (!has_lbr_call_stacks(plan->host))
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			LBR_LIMIT
			", and this machine has neither Intel PT nor LBR call stacks "
			"to record beside it; use --call-graph dwarf, or -g if the program has frame "
			"pointers, or --translate for exact stacks",
			name);
	advise(plan->adviser, ADVICE_NOTE,
	       LBR_LIMIT
	       ", and %s, so cycles are sampled with LBR call "
	       "stacks beside it, from which --estimate-stacks estimates its stacks; --call-graph dwarf gives the true ones",
	       name,
	       has_pt ? "this processor cannot use Intel PT while LBR is on"
		      : "there is no Intel PT here");
	return samples_lbr_call_stacks(plan) ? 0 : add_lbr_sampler(plan, err);
}

static int copy_stacks(struct event *event, uint32_t size, struct hind_error *err)
{
	struct perf_attr *attr = &event->attr;
	attr->sample_type |= SAMPLE_REGS_USER | SAMPLE_STACK_USER;
	attr->sample_regs_user = UNWOUND_REGISTER_MASK;
	attr->sample_stack_user = size ? size : DEFAULT_STACK_SIZE;
	attr->exclude_callchain_user = 1;
	return attr->sample_regs_user
		       ? 0
		       : fail(err, HIND_ERR_UNSUPPORTED,
			      "--call-graph dwarf works on x86-64 and aarch64 only; use -g");
}

static int set_call_graph(struct event *event, struct call_graph_limits asked,
			  struct hind_error *err)
{
	struct perf_attr *attr = &event->attr;
	struct call_graph_limits own = event->call_graph_limits;
	if (own.stack_size && event->call_graph != CALL_GRAPH_DWARF)
		return fail(err, HIND_ERR_ARGUMENT,
			    "the term stack-size of %s needs call-graph=dwarf beside it",
			    event->name);
	if (event->call_graph <= CALL_GRAPH_NONE)
		return 0;

	attr->sample_type |= SAMPLE_CALLCHAIN;
	attr->defer_callchain = event->call_graph == CALL_GRAPH_DEFERRED;
	if (!attr->sample_max_stack)
		attr->sample_max_stack = own.depth ? own.depth : asked.depth;
	if (event->call_graph == CALL_GRAPH_DWARF)
		return copy_stacks(event, own.stack_size ? own.stack_size : asked.stack_size, err);
	if (event->call_graph != CALL_GRAPH_LBR)
		return 0;
	if (event_is_software(event)) {
		attr->exclude_callchain_user = 1;
		return 0;
	}
	if (attr->branch_sample_type)
		return fail(err, HIND_ERR_ARGUMENT,
			    "LBR holds either branches or a call stack; use -g beside -b or -j, "
			    "instead of --call-graph lbr");
	if (attr->exclude_user)
		return fail(err, HIND_ERR_ARGUMENT,
			    "LBR call stacks cover user mode only, which %s leaves out; use -g",
			    event->name);
	attr->branch_sample_type = LBR_CALL_STACK;
	return 0;
}

static int set_branch_filters(struct plan *plan, struct hind_error *err)
{
	uint64_t filter = plan->request->branch_filter;
	bool used = false;
	vec_for_each(event, &plan->events.all) {
		if (event->unit || event_is_software(event))
			continue;
		used = true;
		if (!event->chose_branches)
			event->attr.branch_sample_type = filter;
	}
	if (filter && !used)
		return fail(err, HIND_ERR_ARGUMENT,
			    "-b and -j need a hardware event, because the kernel refuses LBR on "
			    "%s; add -e cycles",
			    plan->events.all.items[0].name);
	return 0;
}

int plan_stacks(struct plan *plan, struct hind_error *err)
{
	TRY(set_branch_filters(plan, err));
	const char *needs_source = NULL;
	vec_for_each(event, &plan->events.all) {
		if (event->call_graph == CALL_GRAPH_UNSET && event_takes_samples(event))
			event->call_graph = plan->request->call_graph;
		if (event->call_graph == CALL_GRAPH_LBR && event_is_software(event) &&
		    !needs_source)
			needs_source = event->name;
	}
	if (needs_source)
		TRY(add_stack_source(plan, needs_source, err));

	vec_for_each(event, &plan->events.all) {
		TRY(set_call_graph(event, plan->request->call_graph_limits, err));
		if (event->attr.branch_sample_type)
			event->attr.sample_type |= SAMPLE_BRANCH_STACK;
	}
	return 0;
}
