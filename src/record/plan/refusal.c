#include "record/plan/refusal.h"

#include <errno.h>
#include <inttypes.h>

#include "record/plan/trace_unit.h"

int refuse_paranoid(const struct host *host, const char *action, int level, const char *alternative,
		    struct hind_error *err)
{
	return fail(err, HIND_ERR_SYSTEM,
		    "no permission to %s, because kernel.perf_event_paranoid is %d; run as root or "
		    "with CAP_PERFMON%s, run 'sysctl kernel.perf_event_paranoid=%d', or %s",
		    action, host->paranoid,
		    host->in_user_namespace ? " outside this user namespace" : "", level,
		    alternative);
}

int refuse_locking(const struct plan *plan, struct hind_error *err)
{
	return fail(err, HIND_ERR_LIMIT,
		    "the buffers need %" PRIu64 " KiB of locked memory, which is over the mlock "
		    "limit; make them smaller with -m%s, or raise 'ulimit -l' or "
		    "kernel.perf_event_mlock_kb, which all of a user's recordings share",
		    plan_locked_bytes(plan) >> 10, plan->snapshot_size ? " or -S" : "");
}

static int refuse_access(const struct plan *plan, const struct event *event, struct hind_error *err)
{
	const struct host *host = plan->host;
	struct path action = path_of("record %s", event->name);
	if (!host_allows(host, PARANOID_OWN))
		return refuse_paranoid(host, action.text, PARANOID_OWN, "use --translate", err);
	if (event->tracepoint && !host_allows(host, PARANOID_ALL))
		return refuse_paranoid(host, action.text, PARANOID_ALL, "choose another event",
				       err);
	if (event->unit && !host_allows(host, PARANOID_KERNEL) &&
	    (event_term(event, "pa_enable") || event_term(event, "pct_enable")))
		return refuse_paranoid(host, action.text, PARANOID_KERNEL,
				       "remove pa_enable and pct_enable", err);
	return fail(err, HIND_ERR_SYSTEM, "no permission to %s; %s", action.text,
		    plan->target == TARGET_TASKS && !host->monitors
			    ? "only root and the task's own user may record it"
			    : "run as root, and in a container allow perf_event_open with "
			      "--cap-add PERFMON");
}

static const char *explain_lack(const struct event *event)
{
	const struct perf_attr *attr = &event->attr;
	if (attr->branch_sample_type & BRANCH_SAMPLE_CALL_STACK)
		return "this machine has no LBR call stacks for it (AMD processors and most VMs "
		       "have none); use -g, --call-graph dwarf or --translate";
	if (attr->branch_sample_type)
		return "this machine has no LBR for it with that filter (most VMs have none); "
		       "remove -b or -j, or use --translate";
	if (attr->aux_sample_size || attr->aux_output || attr->aux_action)
		return "this kernel or processor cannot tie it to the AUX event; remove "
		       "--aux-sample or the aux- term";
	if (attr->type == EVENT_BREAKPOINT)
		return "the processor takes no such breakpoint; align its address to its length, "
		       "and on x86 use w, rw or x";
	if (event->unit)
		return "it is not supported by the kernel, or not with these terms";
	if (attr->precise_ip)
		return "this machine cannot sample it that precisely; remove a p";
	if (event_is_software(event))
		return "this kernel does not support it with these options";
	return "it is not supported here (most VMs have no hardware counters); use -e cpu-clock";
}

static const char *explain(const struct plan *plan, const struct event *event, int error)
{
	switch (error) {
	case EINVAL:
		if (event->attr.defer_callchain || event->attr.defer_output)
			return "this kernel cannot defer call chains, which needs Linux 6.19, or refuses "
			       "another option; use --call-graph fp";
		return explain_lack(event);
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return explain_lack(event);
	case EOVERFLOW:
		return "its call chains would be deeper than kernel.perf_event_max_stack allows; "
		       "raise that, or ask for fewer frames";
	case EBUSY:
		if (!event->unit && event->attr.branch_sample_type && plan_aux_event(plan))
			return PT_EXCLUDES_LBR;
		return "another program is using the tracing hardware; stop it first";
	case ENOSPC:
		return "the processor has no more breakpoints or counters; ask for fewer";
	case EMFILE:
		return "each event needs a descriptor for each thread and CPU; raise 'ulimit -n', "
		       "or use --per-thread or -a";
	case E2BIG:
		return "this kernel is too old for one of its terms";
	case ESRCH:
		return "the task has ended";
	case ENOSYS:
		return "this kernel or sandbox has no perf events; use --translate";
	default:
		return strerror(error);
	}
}

int refuse_event(const struct plan *plan, const struct event *event, int error,
		 struct hind_error *err)
{
	if (error == EACCES || error == EPERM)
		return refuse_access(plan, event, err);
	return fail(err, HIND_ERR_SYSTEM, "cannot record %s: %s", event->name,
		    explain(plan, event, error));
}
