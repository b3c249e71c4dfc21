/* Why the kernel says no, and what to change. Each of these fails. */
#ifndef RECORD_PLAN_REFUSAL_H
#define RECORD_PLAN_REFUSAL_H

#include "record/plan/plan.h"

#define PT_EXCLUDES_LBR                                                                \
	"before Ice Lake, Intel PT and LBR cannot be used together; remove -b, -j or " \
	"--call-graph lbr, and make branch stacks from the trace with --itrace=L"

/* "cannot @action", which needs a perf_event_paranoid of @level; "or @alternative". */
int refuse_paranoid(const struct host *host, const char *action, int level, const char *alternative,
		    struct hind_error *err);
int refuse_locking(const struct plan *plan, struct hind_error *err);
/* @error is the errno of perf_event_open. */
int refuse_event(const struct plan *plan, const struct event *event, int error,
		 struct hind_error *err);

#endif
