#include <inttypes.h>

#include "record/plan/trace_unit.h"
#include "spe/setup.h"

enum {
	DEFAULT_INTERVAL = 4096,
	MOST_DESCRIBED_CPUS = 1024, /* a record holds under 64 KiB */
};

/* Unlike Intel's capabilities, this one is in decimal. */
static uint64_t shortest_interval(const struct pmu *pmu, uint64_t otherwise)
{
	return setting_number(setting_read(pmu_path(pmu, "caps", "min_interval")), 10, otherwise);
}

static void set_defaults(struct event *event)
{
	event->attr.sample_period = shortest_interval(&event->pmu, DEFAULT_INTERVAL);
}

static bool is_alone(const struct plan *plan)
{
	vec_for_each(event, &plan->events.all)
		if (!event->unit)
			return false;
	return true;
}

/* If the records around the trace have times, perf takes a trace without any to come before them
 * all, when nothing is mapped yet. So both have times, or neither. */
static void choose_times(struct plan *plan, struct event *event)
{
	const struct record_request *request = plan->request;
	bool needed = plan->per_cpu || !is_alone(plan) || request->switch_events;
	if (needed && !event_chose_term(event, "ts_enable"))
		event_set_term(event, "ts_enable", 1);
	plan->timeless = !needed && !event_term(event, "ts_enable");
}

static int configure(struct plan *plan, struct event *event, struct hind_error *err)
{
	struct perf_attr *attr = &event->attr;
	if (plan->aux_mode == AUX_MODE_SAMPLE)
		return fail(err, HIND_ERR_ARGUMENT,
			    "Arm SPE cannot be copied into samples; remove --aux-sample");
	if (attr->freq || (plan->request->frequency && is_alone(plan)))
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

	choose_times(plan, event);
	/* The driver ignores these two. They tell a reader what the records hold. */
	attr->sample_type |= SAMPLE_DATA_SRC;
	if (event_term(event, "pa_enable"))
		attr->sample_type |= SAMPLE_PHYS_ADDR;
	return 0;
}

static void describe_cpu(const struct plan *plan, int32_t cpu, uint64_t *words)
{
	words[SPE_CPU_MAGIC] = 0x1010101010101010;
	words[SPE_CPU_NUMBER] = cpu;
	words[SPE_CPU_COUNT] = SPE_CPU_WORDS - SPE_CPU_MIDR;
	words[SPE_CPU_MIDR] = setting_number(host_midr(plan->host, cpu), 16, 0);
	words[SPE_CPU_PMU_TYPE] = UINT64_MAX;
	vec_for_each(event, &plan->events.all) {
		if (!event->unit || id_list_find(&event->cpus, cpu) < 0)
			continue;
		words[SPE_CPU_PMU_TYPE] = event->pmu.type;
		words[SPE_CPU_INTERVAL] = shortest_interval(&event->pmu, 0);
		words[SPE_CPU_EVENT_FILTER] = pmu_capability(&event->pmu, "event_filter", 0);
	}
}

/* The second version of the metadata, but for its first word. perf before 6.13 takes that for the
 * PMU's type, and silently decodes nothing if it is not. Later ones go by the size. */
static int describe(const struct plan *plan, const struct perf_time_conv *clock,
		    struct perf_writer *writer, struct hind_error *err)
{
	(void)clock;
	const id_list *cpus = &plan->host->cpus;
	size_t cpu_count = min_u64(cpus->count, MOST_DESCRIBED_CPUS);
	size_t count = SPE_V2_WORDS + cpu_count * SPE_CPU_WORDS;
	AUTO_FREE uint64_t *words = calloc(count, sizeof(*words));
	if (!words)
		return fail_memory(err);
	words[SPE_V1_PMU_TYPE] = words[SPE_V2_PMU_TYPE] = plan_aux_event(plan)->pmu.type;
	words[SPE_V2_HEADER_WORDS] = SPE_V2_WORDS;
	words[SPE_V2_CPU_COUNT] = cpu_count;
	for (size_t i = 0; i < cpu_count; i++)
		describe_cpu(plan, cpus->items[i], words + SPE_V2_WORDS + i * SPE_CPU_WORDS);
	perf_write_auxtrace_info(writer, AUXTRACE_ARM_SPE, words, count);
	return perf_writer_check(writer, err);
}

const struct trace_unit spe_unit = { .pmu_prefix = "arm_spe",
				     .time_term = "ts_enable",
				     .snapshots_overlap = false,
				     .fewest_pages = 2,
				     .set_defaults = set_defaults,
				     .configure = configure,
				     .describe = describe };
