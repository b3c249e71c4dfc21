#include <inttypes.h>

#include "record/plan/trace_unit.h"

enum { DEFAULT_INTERVAL = 4096 };

/* Unlike Intel's capabilities, this one is in decimal. */
static uint64_t shortest_interval(const struct pmu *pmu, uint64_t otherwise)
{
	return setting_number(setting_read(pmu_path(pmu, "caps", "min_interval")), 10, otherwise);
}

static void set_defaults(struct event *event)
{
	event->attr.sample_period = shortest_interval(&event->pmu, DEFAULT_INTERVAL);
}

static int configure(struct plan *plan, struct event *event, struct hind_error *err)
{
	struct perf_attr *attr = &event->attr;
	if (plan->aux_mode == AUX_MODE_SAMPLE)
		return fail(err, HIND_ERR_ARGUMENT,
			    "Arm SPE cannot be copied into samples; remove --aux-sample");
	if (attr->freq || (plan->request->frequency && plan->events.all.count == 1))
		return fail(err, HIND_ERR_ARGUMENT,
			    "Arm SPE samples every so many operations, not at a frequency; use -c "
			    "instead of -F");
	if (plan->request->period && !event->chose_period)
		attr->sample_period = plan->request->period;
	uint64_t shortest = shortest_interval(&event->pmu, 0);
	if (attr->sample_period < shortest)
		advise(plan->adviser, ADVICE_WARNING,
		       "a period of %" PRIu64
		       " is below this processor's minimum interval for SPE, "
		       "%" PRIu64 "; raise -c",
		       attr->sample_period, shortest);

	if (plan->per_cpu && !event_chose_term(event, "ts_enable"))
		event_set_term(event, "ts_enable", 1);
	/* The driver ignores these two. They tell a reader what the records hold. */
	attr->sample_type |= SAMPLE_DATA_SRC;
	if (event_term(event, "pa_enable"))
		attr->sample_type |= SAMPLE_PHYS_ADDR;
	return 0;
}

/* The first version of the metadata, which every perf reads. */
static int describe(const struct plan *plan, const struct perf_time_conv *clock,
		    struct perf_writer *writer, struct hind_error *err)
{
	(void)clock;
	uint64_t words[] = { plan_aux_event(plan)->pmu.type, plan->per_cpu };
	perf_write_auxtrace_info(writer, AUXTRACE_ARM_SPE, words, COUNT_OF(words));
	return perf_writer_check(writer, err);
}

const struct trace_unit spe_unit = { .pmu_prefix = "arm_spe",
				     .time_term = "ts_enable",
				     .snapshots_overlap = false,
				     .set_defaults = set_defaults,
				     .configure = configure,
				     .describe = describe };
