/* Tells the log of deaths what the plugin reports of signals. */
#ifndef EMULATE_DEATHS_H
#define EMULATE_DEATHS_H

#include "emulate/flow.h"
#include "record/software/trace.h"

/* Call it once @flow has followed @event. @info is the thread's, and starts as zeros: it holds a
 * THREAD_SIGNAL_INFO until its signal comes. */
void deaths_follow_event(struct death_log *log, const struct thread_trace *trace,
			 const struct guest_flow *flow, const struct thread_event *event,
			 struct thread_event *info);

#endif
