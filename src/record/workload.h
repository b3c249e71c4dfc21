/* The program to record. It is held before its exec, so that events can be opened on it. */
#ifndef RECORD_WORKLOAD_H
#define RECORD_WORKLOAD_H

#include <signal.h>

#include "base/error.h"

/* All zero is none. */
struct workload {
	const char *name;
	pid_t pid; /* 0 once it has been waited for */
	int wait_status;
	bool is_held;
	int socket; /* while it is held */
};

/* It will run with the signal @mask. With @spare_stdout, its output goes to standard error.
 * The environment variable @flag, unless that is NULL, is 1 for it. */
int workload_prepare(char *const *command, const sigset_t *mask, bool spare_stdout,
		     const char *flag, struct hind_error *err, struct workload *out);
/* Returns once the exec has happened or failed. */
int workload_release(struct workload *workload, struct hind_error *err);
/* @flags are waitpid()'s. Does nothing if there is no program. */
void workload_wait(struct workload *workload, int flags);
/* One that is held never runs, and one that runs gets SIGTERM. Waits for its end. */
void workload_end(struct workload *workload);

#endif
