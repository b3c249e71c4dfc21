/* The plugin's end of the channel. If the recorder is gone or the channel is full, everything here
 * does nothing, and the program runs on. */
#ifndef EMULATE_PLUGIN_REPORT_H
#define EMULATE_PLUGIN_REPORT_H

#include "emulate/launch.h"

/* Announces a new program. False if the plugin does not belong to this recorder. */
MUST_USE bool report_connect(int channel_id, unsigned ring_index, const char *program);
bool report_is_wanted(void);
/* Stops tracing this process, which has run out of memory. */
void report_give_up(void);

/* Guards the process's ring and all that the plugin knows about the process. */
void report_lock(void);
void report_unlock(void);

/* Under the lock. @end points just past the last byte of @message that is needed. */
void report_message(struct message *message, const void *end);

/* Under the lock. Waits until the recorder has dealt with the messages so far. */
void report_wait_for_recorder(void);

/* The callback for each block that runs. @number is the block's. */
void report_block(unsigned cpu, void *number);
void report_event(enum thread_event_type type, uint64_t value, uint64_t frame);
/* Tells the recorder to look now. */
void report_urgently(void);

/* Called in the creator around the system call, the second with 0 if that failed. */
void report_thread_coming(void);
void report_thread_result(int32_t tid);

/* Called in the parent when a system call for a new process returns. */
void report_fork_result(bool failed);

/* Replaces the process by QEMU running @launch. Returns only if that fails, with the reason. */
const char *report_exec(struct launch *launch);
/* The coming exec leaves QEMU. The second takes that back. */
void report_untraced_program(const char *name, const char *reason);
void report_exec_failed(void);

/* Says what QEMU did to this program. @text follows the program's name. */
void report_blame(const char *text);

#endif
