/* The recorder's end of the channel: follows each process and thread that the plugin announces. */
#ifndef EMULATE_TASKS_H
#define EMULATE_TASKS_H

#include "emulate/channel.h"
#include "emulate/triggers.h"

extern const struct software_processor emulated_processor;

struct emulated_tasks {
	struct channel *channel;
	struct trace_file *trace;
	struct recorded_code *code;
	struct software_result *result; /* its counts and `trigger` are kept up to date */
	struct trigger_search trigger;
	VEC(struct guest_process *) processes;
	VEC(struct guest_thread *) ring_owners; /* by ring; NULL unless it is a living thread's */
	size_t thread_count;			/* that are being followed */
	uint64_t words_read;
	bool has_started; /* the plugin has been heard from */
};

/* Expects the first program, and gives the ring that it is to report through. */
int tasks_expect_program(struct emulated_tasks *tasks, struct hind_error *err, struct ring **out);
/* Takes in what has been reported so far. */
int tasks_read(struct emulated_tasks *tasks, struct hind_error *err);
/* Writes the packets held for every thread, which in snapshot mode is a snapshot. */
void tasks_write(struct emulated_tasks *tasks);
/* Ends every thread's flow where it is, and lists the processes but @program that still run. */
void tasks_stop(struct emulated_tasks *tasks, int32_t program);
/* Says that every thread has exited, and frees everything. */
void tasks_end(struct emulated_tasks *tasks);

#endif
