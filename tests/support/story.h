/* Writes a small recording of one event, a record at a time. Times are in nanoseconds. */
#ifndef TESTS_SUPPORT_STORY_H
#define TESTS_SUPPORT_STORY_H

#include "perfdata/writer.h"
#include "support/test.h"

struct story {
	const char *path;
	struct perf_event event;
	struct output output;
	struct perf_writer *writer;
	struct perf_origin origin; /* of the next record */
};

/* An event "cycles" whose samples have an ip, a thread, a time, a CPU and a period. */
struct perf_event story_event(void);

/* The same as tracepoint 300, with raw data. */
struct perf_event story_tracepoint(void);
void story_begin(struct story *story, const struct perf_event *event);
/* The first is the story's own. */
void story_begin_several(struct story *story, const struct perf_event *events, size_t count);
/* Returns the file's path. */
const char *story_end(struct story *story);

/* Says when, where and by whom the next records are made. */
void story_at(struct story *story, uint64_t time, int32_t cpu, int32_t pid, int32_t tid);

void story_comm(struct story *story, const char *name);
void story_exec(struct story *story, const char *name);
void story_fork(struct story *story, int32_t pid, int32_t tid);
/* Maps code; the kernel's if the pid is -1. */
void story_mmap(struct story *story, uint64_t start, uint64_t length, const char *path);
/* Fills in who, when and where, the mode from the top bit of the ip, and the event if it
 * is NULL. */
void story_sample(struct story *story, struct perf_sample sample);

/* Describes tracepoint 300. @fields is its format from the first field that is not a common one. */
void write_tracepoint_format(struct perf_writer *writer, const char *fields);
/* Describes tracepoint 300 as a sched_switch that has its next_pid at offset 8. */
void write_sched_switch_format(struct perf_writer *writer);

#endif
