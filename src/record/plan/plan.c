#include "record/plan/plan.h"

#include <inttypes.h>

#include "record/plan/address_filter.h"
#include "record/plan/steps.h"

enum { DEFAULT_HIGHEST_FREQUENCY = 100000 };

static int add_filter(struct plan *plan, struct event *event, const char *filter,
		      struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	if (event->unit) {
		text_string(&text, event->filter ? event->filter : "");
		TRY(address_filter_append(plan, event, filter, &text, err));
	} else if (!event->tracepoint) {
		return 0;
	} else if (event->filter) {
		text_printf(&text, "(%s) && (%s)", event->filter, filter);
	} else {
		text_string(&text, filter);
	}
	event->filter = arena_text(&plan->events.strings, &text);
	return event->filter ? 1 : fail_memory(err);
}

/* It applies to each event from @first on that can take one. */
static int filter_events(struct plan *plan, size_t first, const char *filter,
			 struct hind_error *err)
{
	bool taken = false;
	for (size_t i = first; i < plan->events.all.count; i++) {
		int status = add_filter(plan, &plan->events.all.items[i], filter, err);
		TRY(status);
		taken |= status;
	}
	if (!taken)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--filter must follow the -e of a tracepoint or of intel_pt");
	return 0;
}

static int read_events(struct plan *plan, struct hind_error *err)
{
	size_t latest = 0;
	for (size_t i = 0; i < plan->request->event_count; i++) {
		const struct event_option *option = &plan->request->events[i];
		if (option->is_filter) {
			TRY(filter_events(plan, latest, option->text, err));
		} else {
			latest = plan->events.all.count;
			TRY(event_list_parse(&plan->events, option->text, err));
		}
	}
	return 0;
}

static uint64_t choose_frequency(const struct plan *plan)
{
	uint64_t asked = plan->request->frequency;
	struct path path = path_of("%s/sys/kernel/perf_event_max_sample_rate", plan->host->proc);
	uint64_t highest = setting_number(setting_read(path), 10, DEFAULT_HIGHEST_FREQUENCY);
	if (asked > highest && asked != UINT64_MAX)
		advise(plan->adviser, ADVICE_WARNING,
		       "sampling at %" PRIu64
		       " Hz, the most that kernel.perf_event_max_sample_rate "
		       "allows",
		       highest);
	return min_u64(asked ? asked : DEFAULT_FREQUENCY, highest);
}

static void set_sampling(const struct plan *plan, struct event *event, uint64_t frequency)
{
	const struct record_request *request = plan->request;
	struct perf_attr *attr = &event->attr;
	if (event->unit)
		return;
	if (!event->chose_period &&
	    (request->period || request->frequency || !attr->sample_period)) {
		attr->freq = !request->period;
		attr->sample_period = request->period ? request->period : frequency;
	}
	if (attr->freq)
		attr->sample_type |= SAMPLE_PERIOD;
	if (request->data_addresses)
		attr->sample_type |= SAMPLE_ADDR | SAMPLE_DATA_SRC;
	if (request->weights)
		attr->sample_type |= SAMPLE_WEIGHT;
}

static void set_scope(const struct plan *plan, struct event *event)
{
	const struct record_request *request = plan->request;
	struct perf_attr *attr = &event->attr;
	attr->sample_type |= SAMPLE_IP | SAMPLE_TID | (plan->timeless ? 0 : SAMPLE_TIME);
	if (plan->events.all.count > 1)
		attr->sample_type |= SAMPLE_IDENTIFIER;
	if (request->sample_cpu || plan->target == TARGET_CPUS ||
	    (plan->per_cpu && plan->aux_mode != AUX_MODE_NONE))
		attr->sample_type |= SAMPLE_CPU;
	attr->read_format = READ_ID;
	attr->sample_id_all = 1;
	attr->use_clockid = request->has_clock;
	attr->clockid = request->clock;

	/* The kernel lets children share a ring only if it is a CPU's. As in perf, -t means those
	 * threads alone. */
	attr->inherit = plan->per_cpu && !request->no_inherit && !event->no_inherit &&
			(!request->tids || request->pids);
	attr->disabled = !event->is_member;
	attr->enable_on_exec =
		attr->disabled && plan->target == TARGET_COMMAND && !event->everywhere;
}

/* With the modifier S, one event of a group samples, and each sample has the counts of all. */
static void set_count_reading(struct plan *plan)
{
	const struct event *sampler = NULL;
	vec_for_each(event, &plan->events.all) {
		if (!event->is_member)
			sampler = NULL;
		if (!sampler && !event->unit)
			sampler = event;
		if (!event->reads_counts)
			continue;
		event->attr.inherit = 0;
		event->attr.sample_type |= SAMPLE_READ;
		event->attr.read_format |= READ_GROUP;
		if (sampler && sampler != event && sampler->reads_counts) {
			event->attr.sample_period = event->attr.freq = 0;
			event->attr.sample_type = sampler->attr.sample_type;
		}
	}
}

/* For a trace with no other event. SPE takes a period, and has addresses and latencies anyway. */
static void warn_of_unused_options(const struct plan *plan)
{
	const struct record_request *request = plan->request;
	const struct event *trace = plan_aux_event(plan);
	if (!trace)
		return;
	vec_for_each(event, &plan->events.all)
		if (event_takes_samples(event))
			return;

	bool has_accesses = trace->attr.sample_type & SAMPLE_DATA_SRC;
	const char *unused[] = {
		request->call_graph > CALL_GRAPH_NONE ? "-g or --call-graph" : NULL,
		request->period && request->period != trace->attr.sample_period ? "-c" : NULL,
		request->frequency ? "-F" : NULL,
		request->data_addresses && !has_accesses ? "-d" : NULL,
		request->weights && !has_accesses ? "-W" : NULL,
	};
	for (size_t i = 0; i < COUNT_OF(unused); i++)
		if (unused[i])
			advise(plan->adviser, ADVICE_WARNING,
			       "%s has no effect on %s; add an event to sample, such as -e cycles",
			       unused[i], trace->name);
}

static int check_options(const struct record_request *request, struct hind_error *err)
{
	if (request->period && request->frequency)
		return fail(err, HIND_ERR_ARGUMENT,
			    "-c sets a period and -F a frequency; give only one of them");
	if (request->slower_than_ns && (request->all_cpus || request->cpus))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--slower-than would put probes into every process with -a or -C; record "
			"a program or -p instead");
#ifndef __x86_64__
	if (request->slower_than_ns)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "--slower-than can time only x86-64 code; leave it out");
#endif
	if (request->trigger && (request->all_cpus || request->cpus) && !request->command[0])
		return fail(err, HIND_ERR_ARGUMENT,
			    "--trigger needs a program to watch; name one, or use -p instead of -a "
			    "or -C");
	return 0;
}

int plan_make(const struct record_request *request, const struct host *host, adviser *listener,
	      struct hind_error *err, struct plan *out)
{
	*out = (struct plan){
		.request = request, .host = host, .adviser = listener, .events.host = host
	};
	TRY(check_options(request, err));
	TRY(plan_target(out, err));
	out->events.cpus = out->per_cpu ? &out->cpus : NULL;
	TRY(read_events(out, err));
	TRY(plan_stacks(out, err));
	TRY(plan_permissions(out, err));
	TRY(plan_aux(out, err));
	TRY(plan_sideband(out, err));
	TRY(plan_event_cpus(out, err));

	uint64_t frequency = choose_frequency(out);
	vec_for_each(event, &out->events.all) {
		set_sampling(out, event, frequency);
		set_scope(out, event);
	}
	set_count_reading(out);
	warn_of_unused_options(out);
	return plan_check_locked_memory(out, err);
}

void plan_free(struct plan *plan)
{
	vec_free(&plan->cpus);
	vec_free(&plan->processes);
	vec_free(&plan->threads);
	event_list_free(&plan->events);
}

bool plan_uses_lbr(const struct plan *plan)
{
	vec_for_each(event, &plan->events.all)
		if (event->attr.branch_sample_type ||
		    (event->call_graph == CALL_GRAPH_LBR && !event_is_software(event)))
			return true;
	return false;
}

bool plan_sees_kernel(const struct plan *plan)
{
	vec_for_each(event, &plan->events.all)
		if (!event->attr.exclude_kernel || event->tracepoint)
			return true;
	return false;
}
