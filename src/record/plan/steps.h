/* The steps of plan_make(), in its order. */
#ifndef RECORD_PLAN_STEPS_H
#define RECORD_PLAN_STEPS_H

#include "record/plan/plan.h"

enum { DEFAULT_FREQUENCY = 4000 };

static inline bool event_takes_samples(const struct event *event)
{
	return !event->unit && !event_is_dummy(event);
}

int plan_target(struct plan *plan, struct hind_error *err);
/* Gives events their call chains and branch stacks, and may add an event to supply them. */
int plan_stacks(struct plan *plan, struct hind_error *err);
/* Refuses what perf_event_paranoid forbids, and leaves out a kernel that was not asked for. */
int plan_permissions(struct plan *plan, struct hind_error *err);
/* Chooses the mode and the sizes of the rings, and checks the AUX event. */
int plan_aux(struct plan *plan, struct hind_error *err);
/* Chooses who reports threads, mappings and context switches. */
int plan_sideband(struct plan *plan, struct hind_error *err);
/* Gives each event the CPUs of its PMU, and warns of those that a trace will leave out. */
int plan_event_cpus(struct plan *plan, struct hind_error *err);
int plan_check_locked_memory(const struct plan *plan, struct hind_error *err);

#endif
