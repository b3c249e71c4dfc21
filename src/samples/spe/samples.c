#include "samples/spe/samples.h"

#include "spe/source.h"

enum kind {
	L1_MISS,
	L1_ACCESS,
	LLC_MISS,
	LLC_ACCESS,
	TLB_MISS,
	TLB_ACCESS,
	BRANCH_MISS,
	REMOTE_ACCESS,
	MEMORY,
	INSTRUCTIONS,
};

/* What sets off a sample: the low bits of the events packet, of which the first two would set off
 * none and so stand for these. */
enum { IS_MEMORY_ACCESS = 1 << 0, ENDS_PERIOD = 1 << 1 };

#define LETTER(member) offsetof(struct itrace, member)

static const struct {
	const char *name;
	size_t letter;
	uint32_t trigger;
} kinds[SPE_MOST_EVENTS] = {
	[L1_MISS] = { "l1d-miss", LETTER(first_level_cache), SPE_L1_REFILL },
	[L1_ACCESS] = { "l1d-access", LETTER(first_level_cache), SPE_L1_ACCESS },
	[LLC_MISS] = { "llc-miss", LETTER(last_level_cache), SPE_LLC_MISS },
	[LLC_ACCESS] = { "llc-access", LETTER(last_level_cache), SPE_LLC_ACCESS },
	[TLB_MISS] = { "tlb-miss", LETTER(tlb), SPE_TLB_WALK },
	[TLB_ACCESS] = { "tlb-access", LETTER(tlb), SPE_TLB_ACCESS },
	[BRANCH_MISS] = { "branch-miss", LETTER(branches), SPE_MISPREDICTED },
	[REMOTE_ACCESS] = { "remote-access", LETTER(remote_access), SPE_REMOTE_ACCESS },
	[MEMORY] = { "memory", LETTER(memory), IS_MEMORY_ACCESS },
	[INSTRUCTIONS] = { "instructions", LETTER(instructions), ENDS_PERIOD },
};

static struct perf_attr attr_for(const struct spe_setup *setup)
{
	struct perf_attr attr =
		synthesized_attr(setup->event, SAMPLE_CPU | SAMPLE_PHYS_ADDR, setup->timeless);

	attr.sample_type |= SAMPLE_ADDR | SAMPLE_RAW | SAMPLE_WEIGHT | SAMPLE_DATA_SRC |
			    (setup->event ? 0 : SAMPLE_PHYS_ADDR);
	return attr;
}

int spe_sampler_init(struct spe_sampler *sampler, const struct recording *recording,
		     const struct itrace *itrace, struct sample_events *events,
		     struct hind_error *err)
{
	enum { HARDWARE_INSTRUCTIONS = 1 };

	/* The hardware has sampled already, so a period of time takes every record. */
	*sampler = (struct spe_sampler){
		.period =
			itrace->period_unit == PERIOD_INSTRUCTIONS ? max_u64(itrace->period, 1) : 1,
		.events = events->list + events->count,
		.kernel_start = system_kernel_start(recording->system),
	};
	for (enum kind kind = 0; kind <= INSTRUCTIONS; kind++) {
		if (!*(const bool *)((const char *)itrace + kinds[kind].letter))
			continue;
		struct perf_attr attr = attr_for(&recording->spe);
		if (kind == INSTRUCTIONS) {
			attr.config = HARDWARE_INSTRUCTIONS;
			attr.sample_period = sampler->period;
		}
		if (!sample_events_add(events, recording->spe.event, &attr, kinds[kind].name))
			return fail_memory(err);
		if (kind == BRANCH_MISS)
			sampler->branch_event = 1U << sampler->event_count;
		for (unsigned set = 0; set < SPE_TRIGGER_SETS; set++)
			if (set & kinds[kind].trigger)
				sampler->events_by_triggers[set] |= 1U << sampler->event_count;
		sampler->kinds[sampler->event_count++] = kind;
	}
	return 0;
}

unsigned spe_sampler_events_of(const struct spe_sampler *sampler,
			       const struct spe_operation *operation)
{
	const struct spe_record *record = &operation->payload.record;
	unsigned triggers = record->events % SPE_TRIGGER_SETS & ~(IS_MEMORY_ACCESS | ENDS_PERIOD);

	triggers |= spe_accesses_memory(record) ? IS_MEMORY_ACCESS : 0;
	if (sampler->period == 1 || operation->count % sampler->period == 0)
		triggers |= ENDS_PERIOD;
	return sampler->events_by_triggers[triggers];
}

unsigned spe_sampler_changes(const struct spe_sampler *sampler, unsigned events)
{
	unsigned branch = events & sampler->branch_event;
	unsigned after_branch = events & -(branch << 1);
	return (events & -events) | branch | (after_branch & -after_branch);
}

void spe_sampler_make(const struct spe_sampler *sampler, const struct spe_operation *operation,
		      size_t index, struct perf_sample *out)
{
	const struct spe_record *record = &operation->payload.record;
	uint64_t ip = spe_address(record, SPE_PC);

	*out = (struct perf_sample){
		.event = &sampler->events[index],
		.misc = ip >= sampler->kernel_start ? MISC_KERNEL : MISC_USER,
		.pid = operation->origin.pid,
		.tid = operation->origin.tid,
		.cpu = operation->origin.cpu,
		.ip = ip,
		.time = operation->time,
		.id = sampler->events[index].ids[0],
		.stream_id = sampler->events[index].ids[0],
		.period = sampler->kinds[index] == INSTRUCTIONS ? sampler->period : 1,
		.weight = record->counters[SPE_TOTAL],
	};
	if (sampler->kinds[index] == BRANCH_MISS) {
		out->addr = spe_address(record, SPE_TARGET);
	} else {
		out->addr = spe_address(record, SPE_VIRTUAL);
		out->phys_addr = spe_address(record, SPE_PHYSICAL);
		out->data_src = spe_data_source(record, operation->payload.midr);
	}
}

struct perf_auxtrace_error spe_damage_error(const struct spe_operation *operation)
{
	return (struct perf_auxtrace_error){
		.type = 1,
		.code = GAP_BAD_PACKET,
		.cpu = operation->origin.cpu,
		.pid = operation->origin.pid,
		.tid = operation->origin.tid,
		.ip = spe_address(&operation->payload.record, SPE_PC),
		.time = operation->time,
		.message = "Bad packet",
	};
}
