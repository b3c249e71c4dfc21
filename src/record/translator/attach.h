/* Starts translating a process that is already running. */
#ifndef RECORD_TRANSLATOR_ATTACH_H
#define RECORD_TRANSLATOR_ATTACH_H

#include "record/translator/tasks.h"

/* Refuses a process that translation could harm. It touches nothing. */
int check_attachable(struct tasks *tasks, int32_t pid, struct hind_error *err);
/* After a failure the process goes on as it was. */
int attach_process(struct tasks *tasks, int32_t pid, struct hind_error *err);

#endif
