/* The samples that perf's --itrace letters make of SPE records: one for each event that a record
 * is an instance of. */
#ifndef SAMPLES_SPE_SAMPLES_H
#define SAMPLES_SPE_SAMPLES_H

#include "decode/spe_reader.h"
#include "samples/source.h"

enum { SPE_MOST_EVENTS = 10, SPE_TRIGGER_SETS = 2 * SPE_REMOTE_ACCESS };

/* Immutable once it is made. */
struct spe_sampler {
	size_t event_count;
	const struct perf_event *events;
	uint8_t kinds[SPE_MOST_EVENTS];
	uint16_t events_by_triggers[SPE_TRIGGER_SETS];
	unsigned branch_event;	    /* its bit, or 0 */
	unsigned instruction_event; /* the same, if its samples have a branch's target */
	uint64_t period;	    /* of `instructions` */
	uint64_t shown_period;	    /* of the other events */
	perf_changes changes;
	bool reports_snoops, has_branch_stacks;
	uint64_t kernel_start;
};

/* Adds its events to @events, which must outlive it. */
int spe_sampler_init(struct spe_sampler *sampler, const struct recording *recording,
		     const struct itrace *itrace, struct sample_events *events,
		     struct hind_error *err);

/* A bit for each of `events` of which @operation gives a sample. The lowest comes first. */
unsigned spe_sampler_events_of(const struct spe_sampler *sampler,
			       const struct spe_operation *operation);
/* Of those @events, the first, and each whose sample differs from the one before it in more than
 * its event and period. */
unsigned spe_sampler_changes(const struct spe_sampler *sampler, unsigned events);
/* The sample of event @index, without its raw data: see spe_payload_encode(). */
void spe_sampler_make(const struct spe_sampler *sampler, const struct spe_operation *operation,
		      size_t index, struct perf_sample *out);

enum { SPE_MOST_BRANCHES = 2 };

/* Gives that @sample its branch stack, in @branches, if it has one. Returns its flags. */
uint32_t spe_sampler_add_branch(const struct spe_sampler *sampler,
				const struct spe_operation *operation, size_t index,
				struct perf_branch branches[SPE_MOST_BRANCHES],
				struct perf_sample *sample);

/* The line that stands for an item of damage. */
struct perf_auxtrace_error spe_damage_error(const struct spe_operation *operation);

#endif
