/* Gathers what a recorder hears of signals into a struct death for each process that one ended.
 *
 * A parent may report a status before the child's own reports are read, so nothing is written until
 * the recording ends. Times are TSC values until then. */
#ifndef RECORD_SOFTWARE_DEATHS_H
#define RECORD_SOFTWARE_DEATHS_H

#include "base/vec.h"
#include "perfdata/deaths.h"

struct trace_file;

struct open_handler {
	int32_t pid;
	struct noted_signal signal;
	uint64_t ip, frame; /* where the thread was, and the handler's frame; 0 if unknown */
	enum {
		HANDLER_RUNS,
		HANDLER_MADE_CALL, /* it has made the thread call a function, as Go's does */
		HANDLER_RETURNED,  /* from a fault, which it may have raised again */
	} state;
};

struct logged_death {
	struct death death;
	bool is_closed;	    /* its process id has been used again */
	uint64_t reaped_at; /* if its parent has told of it */
};

/* All zero is an empty one. */
struct death_log {
	VEC(struct logged_death) deaths;
	VEC(struct open_handler) handlers; /* oldest first */
	bool failed;
};

/* @detail is the word of a siginfo that has the address or the sender. */
struct noted_signal signal_of_info(int32_t tid, int32_t number, int32_t code, uint64_t detail,
				   uint64_t tsc);

/* Without frames, this must be told of every signal, and else only of those that dump core. Of the
 * faults whose handlers have ended, it keeps a process's latest call and a thread's
 * latest return. */
void deaths_see_handler(struct death_log *log, struct open_handler handler);
/* @top_word is on top of the stack that the thread goes on with. */
void deaths_see_handler_end(struct death_log *log, int32_t tid, uint64_t frame, uint64_t top_word);
void deaths_see_fatal(struct death_log *log, int32_t pid, struct noted_signal signal);
/* The process has outlived that signal. */
void deaths_see_survival(struct death_log *log, int32_t pid);
/* From the process itself. */
void deaths_see_exit(struct death_log *log, int32_t pid, uint8_t status);
/* From the recorder, once the process's own reports have been read. */
void deaths_see_status(struct death_log *log, int32_t pid, int wait_status, bool is_past_trace);
/* From its parent, which may be heard before the process itself is. */
void deaths_see_child(struct death_log *log, int32_t pid, int wait_status, uint64_t tsc);
void deaths_see_new_process(struct death_log *log, int32_t pid, uint64_t tsc);

/* Also lists the crashes in the file's result. */
void deaths_write(struct trace_file *file);
void deaths_free(struct death_log *log);

#endif
