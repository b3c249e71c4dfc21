#include "samples/spe/samples.h"

#include "samples/branch_words.h"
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
		.changes = recording->changes,
		.reports_snoops = recording->spe.reports_snoops,
	};
	bool has_all_branches = recording->changes & CHANGE_SPE_EVENTS;
	/* perf 7.2 has a period only from the letter i. */
	sampler->shown_period = !has_all_branches ? 1 : itrace->instructions ? sampler->period : 0;
	sampler->has_branch_stacks = has_all_branches && itrace->branch_stacks;

	for (enum kind kind = 0; kind <= INSTRUCTIONS; kind++) {
		if (!*(const bool *)((const char *)itrace + kinds[kind].letter))
			continue;
		struct perf_attr attr = attr_for(&recording->spe);
		if (kind == INSTRUCTIONS) {
			attr.config = HARDWARE_INSTRUCTIONS;
			attr.sample_period = sampler->period;
		}
		if (sampler->has_branch_stacks)
			attr.sample_type |= SAMPLE_BRANCH_STACK;
		const char *name =
			kind == BRANCH_MISS && has_all_branches ? "branch" : kinds[kind].name;
		if (!sample_events_add(events, recording->spe.event, &attr, name))
			return fail_memory(err);
		if (kind == BRANCH_MISS)
			sampler->branch_event = 1U << sampler->event_count;
		if (kind == INSTRUCTIONS && has_all_branches)
			sampler->instruction_event = 1U << sampler->event_count;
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
	if (sampler->changes & CHANGE_SPE_EVENTS) {
		if (!(triggers & ENDS_PERIOD))
			return 0;
		triggers &= ~SPE_MISPREDICTED;
		triggers |= record->class == SPE_CLASS_BRANCH ? SPE_MISPREDICTED : 0;
		triggers |= spe_computes_vectors(record) ? IS_MEMORY_ACCESS : 0;
	}
	return sampler->events_by_triggers[triggers];
}

unsigned spe_sampler_changes(const struct spe_sampler *sampler, unsigned events)
{
	unsigned branch = events & sampler->branch_event;
	unsigned after_branch = events & -(branch << 1);
	return (events & -events) | branch | (after_branch & -after_branch) |
	       (events & sampler->instruction_event);
}

static uint64_t data_source_of(const struct spe_sampler *sampler, const struct spe_payload *payload)
{
	if (sampler->changes & CHANGE_SPE_LEVELS)
		return spe_detailed_data_source(&payload->record, payload->midr,
						sampler->reports_snoops);
	return spe_data_source(&payload->record, payload->midr);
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
		.period = sampler->kinds[index] == INSTRUCTIONS ? sampler->period
								: sampler->shown_period,
		.weight = record->counters[SPE_TOTAL],
	};
	if (sampler->kinds[index] == BRANCH_MISS) {
		out->addr = spe_address(record, SPE_TARGET);
	} else {
		out->addr = spe_address(
			record, sampler->instruction_event >> index & 1 ? SPE_TARGET : SPE_VIRTUAL);
		out->phys_addr = spe_address(record, SPE_PHYSICAL);
		out->data_src = data_source_of(sampler, &operation->payload);
	}
}

/* Of a branch's subclass. */
enum { IS_CONDITIONAL = 1, IS_INDIRECT = 2, ROLE = 0x18, ROLE_CALL = 0x08, ROLE_RETURN = 0x10 };

/* perf takes any indirect branch that is no call for a return. */
static uint32_t flags_of(const struct spe_record *record)
{
	uint64_t role = record->subclass & ROLE, events = record->events;
	bool returns = role == ROLE_RETURN || (record->subclass & IS_INDIRECT);

	return BRANCH_TAKEN |
	       (role == ROLE_CALL ? BRANCH_CALL
		: returns	  ? BRANCH_RETURN
				  : 0) |
	       (record->subclass & IS_CONDITIONAL ? BRANCH_CONDITIONAL : 0) |
	       (events & SPE_IN_TRANSACTION ? BRANCH_IN_TX : 0) |
	       (events & SPE_MISPREDICTED ? BRANCH_MISSED : 0) |
	       (events & SPE_NOT_TAKEN ? BRANCH_FELL_THROUGH : 0);
}

/* The kernel's number for the kind of branch. */
static unsigned type_of(const struct spe_record *record, uint32_t flags)
{
	enum { UNKNOWN, COND, UNCOND, CALL = 4, RET = 6, COND_CALL = 9, COND_RET };

	if (flags & BRANCH_CONDITIONAL)
		return flags & BRANCH_CALL ? COND_CALL : flags & BRANCH_RETURN ? COND_RET : COND;
	if (flags & (BRANCH_CALL | BRANCH_RETURN))
		return flags & BRANCH_CALL ? CALL : RET;
	return record->subclass & ROLE ? UNCOND : UNKNOWN;
}

uint32_t spe_sampler_add_branch(const struct spe_sampler *sampler,
				const struct spe_operation *operation, size_t index,
				struct perf_branch branches[SPE_MOST_BRANCHES],
				struct perf_sample *sample)
{
	const struct spe_record *record = &operation->payload.record;
	bool shows_flow =
		sampler->kinds[index] == BRANCH_MISS || sampler->kinds[index] == INSTRUCTIONS;
	if (!(sampler->changes & CHANGE_SPE_EVENTS) || !shows_flow)
		return 0;

	uint32_t flags = record->class == SPE_CLASS_BRANCH ? flags_of(record) : 0;
	size_t count = 0;
	if (flags)
		branches[count++] = (struct perf_branch){
			.from = sample->ip,
			.to = spe_address(record, SPE_TARGET),
			.mispredicted = (flags & BRANCH_MISSED) != 0,
			.predicted = !(flags & BRANCH_MISSED),
			.not_taken = (flags & BRANCH_FELL_THROUGH) != 0,
			.in_transaction = (flags & BRANCH_IN_TX) != 0,
			.cycles = record->counters[SPE_TOTAL],
			.type = type_of(record, flags),
		};
	if (spe_has_address(record, SPE_PREVIOUS))
		branches[count++] = (struct perf_branch){ .to = spe_address(record, SPE_PREVIOUS) };
	if (sampler->has_branch_stacks && count) {
		sample->branches = branches;
		sample->branch_count = count;
	}
	return flags;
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
