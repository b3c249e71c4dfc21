/* The hardware that writes to an AUX ring: what differs between Intel PT and Arm SPE. */
#ifndef RECORD_PLAN_TRACE_UNIT_H
#define RECORD_PLAN_TRACE_UNIT_H

#include "base/prefix.h"
#include "perfdata/writer.h"
#include "record/plan/plan.h"

struct trace_unit {
	const char *pmu_prefix;
	const char *time_term; /* turns its timestamps on */
	/* PT decodes only from a PSB, so its readers join snapshots where they overlap. SPE's would
	 * count the same records twice. */
	bool snapshots_overlap;
	unsigned fewest_pages;	   /* that its driver takes for a ring */
	const char *workload_flag; /* an environment variable to set for the program, or NULL */

	/* Before the event's terms are applied. */
	void (*set_defaults)(struct event *event);
	/* Once the plan has its mode and sizes. */
	int (*configure)(struct plan *plan, struct event *event, struct hind_error *err);
	/* Writes AUXTRACE_INFO. */
	int (*describe)(const struct plan *plan, const struct perf_time_conv *clock,
			struct perf_writer *writer, struct hind_error *err);
};

extern const struct trace_unit pt_unit, spe_unit;

static inline const struct trace_unit *trace_unit_of(const struct pmu *pmu)
{
	const struct trace_unit *const units[] = { &pt_unit, &spe_unit };
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (has_prefix(pmu->name, units[i]->pmu_prefix))
			return units[i];
	return NULL;
}

/* A term that the PMU lacks reads as 0, and setting it does nothing. */
static inline uint64_t event_term(const struct event *event, const char *term)
{
	return pmu_field_get(pmu_field(&event->pmu, term), &event->attr);
}

static inline void event_set_term(struct event *event, const char *term, uint64_t value)
{
	pmu_field_set(pmu_field(&event->pmu, term), &event->attr, value);
}

static inline bool event_chose_term(const struct event *event, const char *term)
{
	return event->chosen_config & pmu_field(&event->pmu, term).mask;
}

#endif
