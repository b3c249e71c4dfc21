/* Times the calls of functions in the target, from uprobes. A call whose length is in any doubt is
 * left untimed. */
#ifndef RECORD_LIVE_CALL_TIMER_H
#define RECORD_LIVE_CALL_TIMER_H

#include "base/table.h"
#include "record/live/running_calls.h"
#include "record/live/uprobes.h"
#include "record/slow_calls.h"

/* All zero is closed. */
struct call_timer {
	struct uprobes uprobes;
	struct running_calls *open;
	struct table watched; /* by file and function */
	struct table probed;  /* roles, by file and offset */
	uint64_t lost_until;

	struct table known_sites; /* by process and address */
	VEC(struct call_key) new_sites;
	unsigned learned_sites;

	VEC(struct slow_call) returned; /* what call_timer_read() gives, with no snapshots */
	uint64_t begun, losses;
	bool watches_part; /* some function could not be probed */
};

/* See uprobes_open(). Call call_timer_close() after a failure too. */
int call_timer_open(const struct kernel *kernel, const struct plan *plan, int32_t program,
		    struct hind_error *err, struct call_timer *out);
void call_timer_close(struct call_timer *timer);

/* Times @functions of the file at @path, in all of the target's processes from now on. */
int call_timer_watch(struct call_timer *timer, const char *path, const trigger_list *functions,
		     struct hind_error *err);

/* Replaces `returned` with the calls that have returned since. */
int call_timer_read(struct call_timer *timer, struct hind_error *err);
/* Probes the return sites that those calls have shown to be needed. It is slow, so any snapshot
 * should come first. */
int call_timer_learn(struct call_timer *timer, struct hind_error *err);

#endif
