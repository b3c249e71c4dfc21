/* Starts the first program, in two steps, so that nothing runs unless it can be recorded. */
#ifndef TRANSLATE_LAUNCH_H
#define TRANSLATE_LAUNCH_H

#include "record/workload.h"
#include "translate/tasks.h"

/* Has the held @workload make its exec, and holds it at the end of that. A program that must not be
 * held is left before its exec, and *@privilege says why. */
int load_program(struct tasks *tasks, struct workload *workload, struct hind_error *err,
		 const char **privilege);
/* Lets it run, translated if it can be. The recording's file is open by now. */
int start_program(struct tasks *tasks, struct workload *workload, const char *privilege,
		  struct hind_error *err);

#endif
