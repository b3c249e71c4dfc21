#include "base/quantity.h"
#include "samples/synth/state.h"

enum { HARDWARE_CYCLES = 0, HARDWARE_INSTRUCTIONS = 1, HARDWARE_BRANCHES = 4 };
enum { BUS_HZ = 100000000 };

static uint64_t ticks_in(const struct trace_traits *traits, uint64_t nanoseconds)
{
	const struct perf_time_conv *conversion = &traits->conversion;
	if (!conversion->mult || conversion->shift > 32)
		return nanoseconds;
	__uint128_t ticks = ((__uint128_t)nanoseconds << conversion->shift) / conversion->mult;
	return ticks > UINT64_MAX ? UINT64_MAX : (uint64_t)ticks;
}

uint64_t synth_period(const struct synth *synth)
{
	const struct itrace *itrace = &synth->options.itrace;
	return itrace->period_unit == PERIOD_NANOSECONDS
		       ? ticks_in(&synth->recording->trace, itrace->period)
		       : itrace->period;
}

static void find_frequencies(struct synth *synth)
{
	const struct trace_traits *traits = &synth->recording->trace;
	uint64_t hertz = traits->conversion.mult ? ticks_in(traits, NS_PER_SECOND) : 0;

	synth->nominal_ratio =
		traits->nominal_ratio ? traits->nominal_ratio : (hertz + BUS_HZ / 2) / BUS_HZ;
	synth->khz_per_ratio =
		hertz && synth->nominal_ratio ? hertz / synth->nominal_ratio / 1000 : BUS_HZ / 1000;
}

struct event_plan {
	enum synth_kind kind;
	bool wanted;
	uint64_t config;
	const char *name; /* NULL for one that its attr names */
};

static struct perf_attr attr_for(const struct synth *synth, const struct event_plan *plan)
{
	const struct itrace *itrace = &synth->options.itrace;
	const struct trace_traits *traits = &synth->recording->trace;
	struct perf_attr attr = synthesized_attr(
		traits->event, SAMPLE_ADDR | (traits->per_cpu ? SAMPLE_CPU : 0), traits->timeless);

	attr.sample_period = 1;
	attr.config = plan->config;
	if (plan->kind == SYNTH_BRANCH) {
		attr.sample_type |= SAMPLE_ADDR;
		return attr;
	}
	if (itrace->call_chains)
		attr.sample_type |= SAMPLE_CALLCHAIN;
	if (itrace->branch_stacks) {
		attr.sample_type |= SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = BRANCH_SAMPLE_HW_INDEX;
	}
	if (KIND_BIT(plan->kind) & PERIODIC_KINDS) {
		attr.sample_period = synth_period(synth);
		return attr;
	}
	attr.sample_type &= ~(uint64_t)SAMPLE_PERIOD;
	if (plan->kind != SYNTH_TRANSACTION) {
		attr.type = EVENT_SYNTHESIZED;
		attr.sample_type |= SAMPLE_RAW;
	}
	return attr;
}

static void amend_recorded_events(struct synth *synth)
{
	const struct itrace *itrace = &synth->options.itrace;

	for (size_t i = 0; i < synth->events->recorded_count; i++) {
		struct perf_event *event = &synth->events->list[i];
		if (itrace->adds_call_chains)
			event->attr.sample_type |= SAMPLE_CALLCHAIN;
		if (itrace->adds_branch_stacks)
			event->attr.sample_type |= SAMPLE_BRANCH_STACK;
		if (itrace->pebs && event->attr.aux_output && !synth->by_kind[SYNTH_PEBS])
			synth->by_kind[SYNTH_PEBS] = event;
	}
}

int synth_add_events(struct synth *synth, struct hind_error *err)
{
	const struct itrace *itrace = &synth->options.itrace;
	const struct trace_traits *traits = &synth->recording->trace;
	bool sleeps = itrace->power && traits->has_power_events;
	bool interrupts = itrace->event_trace && traits->has_event_trace;
	const struct event_plan plans[] = {
		{ .kind = SYNTH_BRANCH, .wanted = itrace->branches, .config = HARDWARE_BRANCHES },
		{ .kind = SYNTH_INSTRUCTION,
		  .wanted = itrace->instructions,
		  .config = HARDWARE_INSTRUCTIONS },
		{ .kind = SYNTH_CYCLES, .wanted = itrace->cycles, .config = HARDWARE_CYCLES },
		{ SYNTH_TRANSACTION, itrace->transactions, HARDWARE_INSTRUCTIONS, "transactions" },
		{ SYNTH_PTWRITE, itrace->ptwrites, PAYLOAD_PTWRITE, "ptwrite" },
		{ SYNTH_CBR, itrace->power, PAYLOAD_CBR, "cbr" },
		{ SYNTH_PSB, itrace->power, PAYLOAD_PSB, "psb" },
		{ SYNTH_MWAIT, sleeps, PAYLOAD_MWAIT, "mwait" },
		{ SYNTH_PWRE, sleeps, PAYLOAD_PWRE, "pwre" },
		{ SYNTH_EXSTOP, sleeps, PAYLOAD_EXSTOP, "exstop" },
		{ SYNTH_PWRX, sleeps, PAYLOAD_PWRX, "pwrx" },
		{ SYNTH_EVENT_TRACE, interrupts, PAYLOAD_EVENT_TRACE, "evt" },
		{ SYNTH_IFLAG, interrupts && traits->reports_interrupt_flag, PAYLOAD_IFLAG,
		  "iflag" },
	};

	find_frequencies(synth);
	amend_recorded_events(synth);
	for (const struct event_plan *plan = plans; plan < plans + COUNT_OF(plans); plan++) {
		if (!plan->wanted)
			continue;
		struct perf_attr attr = attr_for(synth, plan);
		synth->by_kind[plan->kind] =
			sample_events_add(synth->events, traits->event, &attr, plan->name);
		if (!synth->by_kind[plan->kind])
			return fail_memory(err);
	}
	for (unsigned kind = 0; kind < SYNTH_KINDS; kind++)
		synth->made |= synth->by_kind[kind] ? KIND_BIT(kind) : 0;
	return 0;
}
