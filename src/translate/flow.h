/* One thread's stamps and events, as packets: when tracing is on, and what each pause went to.
 *
 * A decoder picks the code by the time. So while code has been replaced and the thread has not yet
 * logged the new version, its clock is held just before the replacement; and it takes up the new
 * version only after a pause that ends later than that. */
#ifndef TRANSLATE_FLOW_H
#define TRANSLATE_FLOW_H

#include "base/vec.h"
#include "pt/encoder.h"
#include "record/software/syscalls.h"
#include "translate/log_format.h"
#include "translate/shadow_stack.h"

/* Between a sideband record and the code on either side, so that their order is clear. */
enum { MARGIN = 64 };

struct cpu_change {
	uint64_t tsc;
	bool is_in;
};

struct translated_flow {
	struct pt_encoder *encoder;
	uint64_t ip;	    /* where the packets so far take a decoder, after a stamp or a resume */
	uint64_t last_time; /* in the log, whatever the packets say */
	uint64_t shown_time; /* that perf would give to a direct call now */
	uint64_t not_before;
	uint64_t not_after; /* UINT64_MAX while the thread has the latest version */

	/* The context switches that are not yet accounted for, in order. */
	VEC(struct cpu_change) switches;
	uint64_t off_cpu; /* ticks that are to go into the next pause, or the present one */

	struct shadow_stack stack;
	bool stamps_calls;
	uint64_t held_stamp; /* see flow_release_stamp(); or 0 */

	bool is_exact;		 /* the present pause has exact times at its ends */
	uint64_t recorder_since; /* the present pause is the recorder's from here on */
	uint64_t recorder_ticks; /* of all pauses that have ended */

	/* A system call is logged before it is certain to be made, so it is encoded late. */
	bool is_in_syscall, is_syscall_encoded, is_syscall_noted;
	uint64_t syscall_time;
	struct guest_syscall syscall;
};

MUST_USE bool flow_add_switch(struct translated_flow *flow, struct cpu_change change);

/* As encode_branches(). */
const uint8_t *flow_encode_branches(struct translated_flow *flow, const uint8_t *log,
				    const uint8_t *end);
void flow_stamp(struct translated_flow *flow, uint64_t ip, uint64_t tsc);
/* A decoder gives the stamps before a packet to the direct calls before it, one each. So with
 * stamps at calls, any other is held until the @next entry shows that no such call's follows it. */
void flow_release_stamp(struct translated_flow *flow, uint8_t next);
/* For the LOG_TIME at @log. */
void flow_stamp_call(struct translated_flow *flow, const uint8_t *log);
/* For an event that ends tracing, other than a system call. */
void flow_pause(struct translated_flow *flow, const struct log_event *event);
void flow_switch_stack(struct translated_flow *flow, const struct log_event *event);
/* The version that it names lasts from @version_start to before @version_end. */
void flow_resume(struct translated_flow *flow, const struct log_event *event,
		 uint64_t version_start, uint64_t version_end);

void flow_note_syscall(struct translated_flow *flow, const struct log_event *event);
/* These two give the time for the tracepoint. */
uint64_t flow_enter_syscall(struct translated_flow *flow);
uint64_t flow_leave_syscall(struct translated_flow *flow, const struct log_event *event);
void flow_cancel_syscall(struct translated_flow *flow, const struct log_event *event);

#endif
