/* What a process tells the recorder, and asks it. */
#ifndef TRANSLATE_RUNTIME_MESSAGES_H
#define TRANSLATE_RUNTIME_MESSAGES_H

#include "translate/runtime/system.h"

/* How long a wait for the recorder lasts before it looks whether that is still alive. */
enum { RECORDER_WAIT_US = 50000 };

/* Dead, or no longer reading from this process. */
bool recorder_is_gone(const struct runtime_process *process);
void wake_recorder(struct channel_header *channel);

/* These need the lock. They send @message up to the end of @last, a member or a byte of it. */
#define tell_recorder(thread, message, last) send_message(thread, message, &(last) + 1, false)
/* Returns once it is answered. False if the recorder is gone. */
#define ask_recorder(thread, message, last) send_message(thread, message, &(last) + 1, true)
bool send_message(struct runtime_thread *thread, struct process_message *message, const void *end,
		  bool waits);

#endif
