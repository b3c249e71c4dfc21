/* Reads what the processes tell the recorder, and answers what they ask. */
#ifndef TRANSLATE_MESSAGES_H
#define TRANSLATE_MESSAGES_H

#include "translate/tasks.h"

/* Sets *@any if there were any. It may add spaces, processes and threads, and removes none. */
int read_messages(struct tasks *tasks, struct address_space *space, struct hind_error *err,
		  bool *any);

#endif
