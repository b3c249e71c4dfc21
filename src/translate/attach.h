/* Starts translating a process that is already running. */
#ifndef TRANSLATE_ATTACH_H
#define TRANSLATE_ATTACH_H

#include "translate/tasks.h"

/* Refuses a process that translation could harm. It touches nothing. */
int check_attachable(struct tasks *tasks, int32_t pid, struct hind_error *err);
/* After a failure the process goes on as it was. */
int attach_process(struct tasks *tasks, int32_t pid, struct hind_error *err);

#endif
