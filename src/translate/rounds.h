/* Takes in all that the programs have written: their messages, their logs and their switches. */
#ifndef TRANSLATE_ROUNDS_H
#define TRANSLATE_ROUNDS_H

#include "translate/tasks.h"

struct round_outcome {
	bool had_messages;
	bool is_busy; /* so much was read that more is surely there */
};

/* Reads a share of each log, or with @catches_up all that each holds now. */
int read_round(struct tasks *tasks, bool catches_up, struct hind_error *err,
	       struct round_outcome *out);

enum log_ending {
	LOGS_STOPPED, /* the threads are held, having published all */
	LOGS_KILLED,
	LOGS_REPLACED, /* by an exec, so a trace has to end at a known place */
};

/* Reads the logs of a process to their end. */
int read_last_logs(struct tasks *tasks, struct translated_process *process, enum log_ending ending,
		   struct hind_error *err);

/* Writes the packets that are held, so that little is lost if the recorder is killed. */
void write_traces(struct tasks *tasks);

#endif
