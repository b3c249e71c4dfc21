/* Which tasks and CPUs are recorded, and whether this user may. */
#include "record/plan/refusal.h"
#include "record/plan/steps.h"

static int list_cpus(struct plan *plan, struct hind_error *err)
{
	const id_list *online = &plan->host->cpus;
	if (!plan->request->cpus) {
		vec_for_each(cpu, online)
			if (!vec_push(&plan->cpus, *cpu))
				return fail_memory(err);
		return 0;
	}
	TRY(id_list_parse(&plan->cpus, plan->request->cpus, err));
	vec_for_each(cpu, &plan->cpus)
		if (id_list_find(online, *cpu) < 0)
			return fail(err, HIND_ERR_ARGUMENT,
				    "CPU %d is not online; the last that is has the number %d",
				    *cpu, *vec_last(online));
	return 0;
}

static int add_process_of(struct plan *plan, int32_t tid, struct hind_error *err)
{
	struct setting pid = setting_find(path_of("%s/%d/status", plan->host->proc, tid), "Tgid");
	if (!pid.text[0])
		return fail(err, HIND_ERR_SYSTEM, "there is no such process or thread as %d", tid);
	return id_list_parse(&plan->processes, pid.text, err);
}

static int list_tasks(struct plan *plan, struct hind_error *err)
{
	const struct record_request *request = plan->request;
	AUTO_ID_LIST id_list pids = { 0 };
	if (request->pids)
		TRY(id_list_parse(&pids, request->pids, err));
	if (request->tids)
		TRY(id_list_parse(&plan->threads, request->tids, err));
	vec_for_each(tid, &plan->threads)
		TRY(add_process_of(plan, *tid, err));
	vec_for_each(pid, &pids) {
		TRY(add_process_of(plan, *pid, err));
		TRY(id_list_read_folder(&plan->threads,
					path_of("%s/%d/task", plan->host->proc, *pid).text, err));
	}
	return 0;
}

int plan_target(struct plan *plan, struct hind_error *err)
{
	const struct record_request *request = plan->request;
	bool tasks = request->pids || request->tids, cpus = request->all_cpus || request->cpus;
	if (cpus && (tasks || request->per_thread))
		return fail(err, HIND_ERR_ARGUMENT,
			    "-a and -C record whole CPUs, so they do not go with %s; drop one",
			    tasks ? "-p or -t" : "--per-thread");
	plan->target = cpus ? TARGET_CPUS : tasks ? TARGET_TASKS : TARGET_COMMAND;
	plan->per_cpu = !request->per_thread;
	if (plan->per_cpu)
		TRY(list_cpus(plan, err));
	return tasks ? list_tasks(plan, err) : 0;
}

static int leave_out_kernel(struct plan *plan, struct event *event, struct hind_error *err)
{
	if (event->chose_levels)
		return refuse_paranoid(plan->host, "trace the kernel", PARANOID_KERNEL,
				       "record user mode only, with the modifier u", err);
	advise(plan->adviser, ADVICE_WARNING,
	       "%s records user mode only, because kernel.perf_event_paranoid is %d", event->name,
	       plan->host->paranoid);
	event->attr.exclude_kernel = event->attr.exclude_hv = 1;
	bool has_modifiers =
		strchr(event->name, '/') || (strchr(event->name, ':') && !event->tracepoint);
	event->name = arena_string(&plan->events.strings,
				   path_of("%s%su", event->name, has_modifiers ? "" : ":").text);
	return event->name ? 0 : fail_memory(err);
}

int plan_permissions(struct plan *plan, struct hind_error *err)
{
	const struct host *host = plan->host;
	if (plan->target == TARGET_CPUS && !host_allows(host, PARANOID_CPUS))
		return refuse_paranoid(host, "record whole CPUs (-a or -C)", PARANOID_CPUS,
				       "record a command or -p instead", err);
	if (host_allows(host, PARANOID_KERNEL))
		return 0;
	vec_for_each(event, &plan->events.all) {
		if (!event->attr.exclude_kernel)
			TRY(leave_out_kernel(plan, event, err));
		/* Newer kernels refuse a call chain that could hold their addresses. */
		event->attr.exclude_callchain_kernel =
			!!(event->attr.sample_type & SAMPLE_CALLCHAIN);
	}
	return 0;
}

static bool is_traced(const struct plan *plan, int32_t cpu)
{
	vec_for_each(event, &plan->events.all)
		if (event->unit && id_list_find(&event->cpus, cpu) >= 0)
			return true;
	return false;
}

static void warn_of_untraced_cpus(const struct plan *plan, const struct event *aux)
{
	AUTO_TEXT struct text list = { 0 };
	vec_for_each(cpu, plan->per_cpu ? &plan->cpus : &plan->host->cpus)
		if (!is_traced(plan, *cpu))
			text_printf(&list, "%s%d", list.size ? "," : "", *cpu);
	if (list.size)
		advise(plan->adviser, ADVICE_WARNING,
		       "%s will miss what runs on some CPUs; keep the program off them with taskset, "
		       "or if they have another PMU, use -e arm_spe// outside a group and without "
		       "--per-thread; they are %s",
		       aux->name, text_terminated(&list));
}

int plan_event_cpus(struct plan *plan, struct hind_error *err)
{
	vec_for_each(event, &plan->events.all) {
		TRY(pmu_cpus(plan->host, &event->pmu, err, &event->cpus));
		if (!event->cpus.count)
			return fail(
				err, HIND_ERR_UNSUPPORTED,
				"cannot record %s: no CPU of %s is online; bring one online, or "
				"remove the event",
				event->name, event->pmu.name);
	}
	const struct event *aux = plan_aux_event(plan);
	if (aux)
		warn_of_untraced_cpus(plan, aux);
	return 0;
}

uint64_t plan_locked_bytes(const struct plan *plan)
{
	uint64_t rings = plan->per_cpu ? plan->cpus.count : max_u64(plan->threads.count, 1);
	/* With -C, the other CPUs report their mappings too. */
	uint64_t data_rings = plan->target == TARGET_CPUS ? plan->host->cpus.count : rings;
	return data_rings * (plan->host->page_size + plan->data_ring_size) +
	       rings * plan->aux_ring_size;
}

int plan_check_locked_memory(const struct plan *plan, struct hind_error *err)
{
	return plan_locked_bytes(plan) > plan->host->lockable_bytes ? refuse_locking(plan, err) : 0;
}
