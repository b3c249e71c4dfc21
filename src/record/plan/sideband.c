/* The records that say who ran what, and the events that report them. */
#include "record/plan/steps.h"
#include "record/plan/trace_unit.h"

static int add_dummy(struct plan *plan, struct hind_error *err, struct event **out)
{
	TRY(event_list_parse(&plan->events, "dummy:u", err));
	*out = vec_last(&plan->events.all);
	(*out)->attr.sample_period = 1;
	(*out)->chose_period = true;
	return 0;
}

/* A CPU's trace mixes threads, and only the times of context switches tell them apart. */
static void choose_switches(struct plan *plan)
{
	const struct event *aux = plan_aux_event(plan);
	if (!aux || !plan->per_cpu)
		return;
	bool has_time = event_term(aux, aux->unit->time_term);
	if (has_time && !plan->request->no_switch_events) {
		bool wide = plan->target == TARGET_CPUS ||
			    (aux->unit == &pt_unit && host_allows(plan->host, PARANOID_CPUS));
		plan->switches = wide ? SWITCHES_OF_CPUS : SWITCHES_OF_TASKS;
	} else if (!aux->attr.exclude_user && plan->aux_mode != AUX_MODE_SAMPLE) {
		advise(plan->adviser, ADVICE_WARNING,
		       "without %s, the threads in a CPU's trace cannot be told apart, so decoding "
		       "user code will not be possible%s; remove %s%s, or record with --per-thread",
		       has_time ? "context switches" : "timestamps",
		       plan->target == TARGET_COMMAND ? " if there are several" : "",
		       has_time ? "--no-switch-events" : aux->unit->time_term,
		       has_time ? "" : "=0");
	}
}

/* The first event can do the tracking only if it is always on, wherever the target runs. */
static int choose_tracker(struct plan *plan, struct hind_error *err, struct event **out)
{
	*out = plan->events.all.items;
	if (plan->aux_mode == AUX_MODE_NONE && plan->target != TARGET_CPUS && !(*out)->pmu.host &&
	    !(*out)->no_inherit && !(*out)->reads_counts)
		return 0;
	TRY(add_dummy(plan, err, out));
	/* A task may map its code on one CPU and run it on another. */
	(*out)->everywhere = plan->target == TARGET_CPUS;
	return 0;
}

static void track(const struct plan *plan, struct event *event)
{
	const struct record_request *request = plan->request;
	struct perf_attr *attr = &event->attr;
	event->tracks = true;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = attr->ksymbol = 1;
	attr->mmap_data = request->data_addresses;
	vec_for_each(other, &plan->events.all) {
		/* perf finds a file's unwind information through the mapping of its data. */
		attr->mmap_data |= other->call_graph == CALL_GRAPH_DWARF;
		attr->defer_output |= other->attr.defer_callchain;
	}
	attr->context_switch = plan->switches == SWITCHES_NONE
				       ? request->switch_events && !request->no_switch_events
				       : plan->switches == SWITCHES_OF_TASKS || event->everywhere;
}

int plan_sideband(struct plan *plan, struct hind_error *err)
{
	choose_switches(plan);
	const struct event *aux = plan_aux_event(plan);
	bool patches = aux && aux->unit == &pt_unit && !aux->attr.exclude_kernel && plan->per_cpu &&
		       host_allows(plan->host, PARANOID_CPUS);

	struct event *event;
	TRY(choose_tracker(plan, err, &event));
	track(plan, event);
	/* Whoever patches the kernel or is switched to may be outside the target. */
	if (!event->everywhere && (patches || plan->switches == SWITCHES_OF_CPUS)) {
		event->attr.ksymbol = !patches;
		TRY(add_dummy(plan, err, &event));
		event->everywhere = true;
		event->attr.context_switch = plan->switches == SWITCHES_OF_CPUS;
		event->attr.ksymbol = patches;
	}
	event->attr.text_poke = patches;
	return 0;
}
