#include "profile/code/cost.h"

void code_cost_add(struct code_cost *sum, const struct code_cost *part)
{
	weight_add(&sum->self, part->self);
	pause_times_add(&sum->paused, part->paused);
	sum->passes += part->passes;
	sum->not_taken += part->not_taken;
	sum->taken += part->taken;
	sum->mispredicted += part->mispredicted;
	sum->cycles += part->cycles;
	sum->timed += part->timed;
	sum->latency += part->latency;
	for (size_t i = 0; i < ACCESS_TRAITS; i++)
		sum->traits[i] += part->traits[i];
}

#define OF(member) offsetof(struct code_cost, member)

/* They are named as in the tables of functions and of --mem. */
static const struct cost_figure {
	unsigned measure;
	enum datum_type type;
	size_t offset;
	const char *name, *title;
} figures[] = {
	{ MEASURES_TRACE, DATUM_UNSIGNED, OF(self.count), "self_instructions", "instructions" },
	{ MEASURES_TIME, DATUM_DURATION, OF(self.amount), "self_ns", "time" },
	{ MEASURES_PAUSES, DATUM_DURATION, OF(paused.recorder), "recorder_ns", "recorder" },
	{ MEASURES_PAUSES, DATUM_DURATION, OF(paused.off_cpu), "off_cpu_ns", "off CPU" },
	{ MEASURES_SAMPLES, DATUM_UNSIGNED, OF(self.count), "self_samples", "samples" },
	{ MEASURES_PERIODS, DATUM_UNSIGNED, OF(self.amount), "self_period", "period" },
	{ MEASURES_BRANCH_STACKS, DATUM_UNSIGNED, OF(passes), "lbr_instructions", "in LBR" },
	{ MEASURES_BRANCH_STACKS, DATUM_UNSIGNED, OF(taken), "taken", "taken" },
	{ MEASURES_PREDICTIONS, DATUM_UNSIGNED, OF(mispredicted), "mispredicted", "mispredicted" },
	{ MEASURES_ACCESSES, DATUM_UNSIGNED, OF(latency), "latency", "cycles" },
	{ MEASURES_ACCESSES, DATUM_UNSIGNED, OF(traits[ACCESS_LOAD]), "loads", "loads" },
	{ MEASURES_ACCESSES, DATUM_UNSIGNED, OF(traits[ACCESS_STORE]), "stores", "stores" },
	{ MEASURES_ACCESSES, DATUM_UNSIGNED, OF(traits[ACCESS_L1_MISS]), "l1_misses", "L1 miss" },
	{ MEASURES_ACCESSES, DATUM_UNSIGNED, OF(traits[ACCESS_LLC_MISS]), "llc_misses",
	  "LLC miss" },
	{ MEASURES_ACCESSES, DATUM_UNSIGNED, OF(traits[ACCESS_TLB_MISS]), "tlb_misses",
	  "TLB miss" },
};
_Static_assert(COUNT_OF(figures) <= MOST_COST_COLUMNS, "callers have room for all");

static size_t offset_of_weight(unsigned measures)
{
	return measures & MEASURES_TRACE     ? OF(self.count)
	       : measures & MEASURES_PERIODS ? OF(self.amount)
					     : OF(latency);
}

size_t code_cost_columns(unsigned measures, struct column out[MOST_COST_COLUMNS])
{
	size_t count = 0;

	for (const struct cost_figure *at = figures; at < figures + COUNT_OF(figures); at++)
		if (measures & at->measure)
			out[count++] = (struct column){ .name = at->name,
							.title = at->title,
							.type = at->type,
							.shows_share = at->offset ==
								       offset_of_weight(measures) };
	return count;
}

size_t code_cost_values(const struct code_cost *cost, unsigned measures,
			struct datum out[MOST_COST_COLUMNS])
{
	size_t count = 0;

	for (const struct cost_figure *at = figures; at < figures + COUNT_OF(figures); at++)
		if (measures & at->measure)
			out[count++] = datum_number(load_u64((const char *)cost + at->offset));
	return count;
}
