/* A debugger, and the kernel's samples and breakpoints, see the addresses that really run. So a
 * process leaves when one that is being recorded turns any of those on it. */
#ifndef TRANSLATE_OBSERVERS_H
#define TRANSLATE_OBSERVERS_H

#include "translate/tasks.h"

/* Begins to detach what @observer is asking about. True until all of that runs natively. */
bool make_way_for_observer(struct tasks *tasks, const struct translated_thread *observer,
			   const struct process_message *message);

#endif
