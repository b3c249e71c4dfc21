#include "emulate/deaths.h"

static void follow_signal(struct death_log *log, const struct thread_trace *trace,
			  const struct guest_flow *flow, const struct thread_event *event,
			  const struct thread_event *info)
{
	int32_t number = (int32_t)info->value, code = (int32_t)(info->value >> 32);
	uint64_t ip = event->value;

	/* No block started there, so it is the fetch that failed. */
	if (number == SIGSEGV && code == SI_KERNEL && info->frame == ip &&
	    ip - flow->pending.start >= flow->pending.size)
		code = SEGV_ACCERR;
	struct noted_signal signal =
		signal_of_info(trace->tid, number, code, info->frame, trace->encoder.now);
	if (event->frame)
		deaths_see_handler(log, (struct open_handler){ .pid = trace->pid,
							       .signal = signal,
							       .ip = ip,
							       .frame = event->frame });
	else
		deaths_see_fatal(log, trace->pid, signal);
}

void deaths_follow_event(struct death_log *log, const struct thread_trace *trace,
			 const struct guest_flow *flow, const struct thread_event *event,
			 struct thread_event *info)
{
	switch (event->word & ~WORD_IS_EVENT) {
	case THREAD_SIGNAL_INFO:
		*info = *event;
		break;
	case THREAD_SIGNAL:
	case THREAD_FAULT:
		/* If it runs on, it has only jumped to the start of a handler. */
		if (info->word && !flow->running)
			follow_signal(log, trace, flow, event, info);
		info->word = 0;
		break;
	case THREAD_HANDLER_END:
		deaths_see_handler_end(log, trace->tid, event->value, event->frame);
		break;
	case THREAD_CHILD_ENDED:
		deaths_see_child(log, (int32_t)event->value, (int)event->frame, flow_time(flow));
		break;
	default:
		break;
	}
}
