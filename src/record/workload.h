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

/* Where the program is to start otherwise than the recorder now runs. */
struct workload_setup {
	sigset_t mask; /* of blocked signals */
	bool ignores_sigchld;
	bool spare_stdout; /* its output goes to standard error */
	const char *flag;  /* an environment variable that is to be 1, or NULL */
};

int workload_prepare(char *const *command, const struct workload_setup *setup,
		     struct hind_error *err, struct workload *out);
/* Returns once the exec has happened or failed. */
int workload_release(struct workload *workload, struct hind_error *err);
/* @flags are waitpid()'s. Does nothing if there is no program. */
void workload_wait(struct workload *workload, int flags);
/* One that is held never runs, and one that runs gets SIGTERM. Waits for its end. */
void workload_end(struct workload *workload);

#endif
