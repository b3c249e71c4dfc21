/* --trigger: hardware breakpoints on a function, which change no code and send the recorder a
 * signal. With --slower-than, a timer watches the function instead. */
#ifndef RECORD_LIVE_TRIGGER_H
#define RECORD_LIVE_TRIGGER_H

#include "base/table.h"
#include "record/existing.h"
#include "record/functions/functions.h"
#include "record/kernel.h"
#include "record/live/call_timer.h"
#include "record/workload.h"

enum { TRIGGER_SIGNAL = SIGIO };

struct breakpoint {
	int fd;
	int32_t tid;
};

/* Set the first four members. With no function, it does nothing. */
struct trigger {
	const struct kernel *kernel;
	const struct host *host;
	const char *function;
	struct call_timer *timer; /* or NULL */

	struct table files; /* by path and inode */
	struct table
		programs; /* by process: how many it has run, from the first with the function */
	struct table armed, resolvers; /* by process, program and address */
	pid_t held; /* whose first exec was followed as it happened, until its record has come */
	VEC(struct open_choice) choices;
	VEC(struct breakpoint) breakpoints;
	size_t tidy_at; /* so many breakpoints */
	bool found;
	bool watches_part; /* some of the function's copies or routines could not be watched */
};

/* Sets breakpoints in all threads of its process if @map holds the function. */
int trigger_see_map(struct trigger *trigger, const struct perf_mmap *map, struct hind_error *err);

/* For each record of an exec, which has removed that process's breakpoints. */
int trigger_see_exec(struct trigger *trigger, int32_t pid, struct hind_error *err);

/* Sets them on the routines that IFUNCs have chosen since. Call it every few milliseconds. */
int trigger_follow_ifuncs(struct trigger *trigger, struct hind_error *err);

/* Releases the program, and holds it at each system call of its dynamic linker until its
 * libraries are mapped, so that no call of the function is missed. */
int trigger_release(struct trigger *trigger, struct workload *workload, struct hind_error *err);

/* Removes the breakpoints for good. */
void trigger_close(struct trigger *trigger);

#endif
