/* What a software recorder notes of a process that a signal ended, or that failed while a handler
 * dealt with one. docs/last.md describes the record. */
#ifndef PERFDATA_DEATHS_H
#define PERFDATA_DEATHS_H

#include <signal.h>

#include "base/error.h"
#include "base/span.h"

struct perf_file;
struct perf_writer;

/* The kind of EVENT_UPDATE record that holds one: "ht-death". perf passes over it. */
#define EVENT_UPDATE_DEATH 0x68746165642d7468ULL

enum { SIGNAL_CODE_UNKNOWN = INT32_MIN, MOST_HANDLED_SIGNALS = 8 };

struct noted_signal {
	int32_t tid; /* -1 if only the exit status tells of the signal */
	int32_t number, code;
	int32_t sender; /* a process id, or 0 */
	uint64_t time;	/* at which the thread's trace stopped for it, or 0 */
	uint64_t address;
};

struct death {
	int32_t pid;
	int32_t exit_status; /* if `fatal` has no number */
	bool is_past_trace;  /* the recording of the process had ended by then */
	struct noted_signal fatal;
	/* Signals that dump core and may have led to it, oldest first: their handlers had not let
	 * the thread go on where it was. Only the trace tells whether one left by a longjmp long
	 * ago. */
	uint32_t handled_count;
	struct noted_signal handled[MOST_HANDLED_SIGNALS];
};

/* Whether an instruction can raise it. */
static inline bool signal_can_be_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGTRAP;
}

static inline bool signal_dumps_core(int number)
{
	return signal_can_be_fault(number) || number == SIGABRT || number == SIGQUIT ||
	       number == SIGSYS || number == SIGXCPU || number == SIGXFSZ;
}

static inline bool signal_is_fault(const struct noted_signal *signal)
{
	return signal_can_be_fault(signal->number) && signal->code > 0;
}

static inline bool signal_has_address(const struct noted_signal *signal)
{
	return signal_is_fault(signal) && signal->code != SI_KERNEL;
}

/* In the order in which the recorder learnt of them. @file may be NULL. */
const struct death *perf_file_deaths(const struct perf_file *file, size_t *count);
/* @body follows the record's kind and id. One of a later version, or a damaged one, is left out. */
int perf_file_add_death(struct perf_file *file, struct span body, struct hind_error *err);
/* @event_id is that of any event of the file. */
void perf_write_death(struct perf_writer *writer, uint64_t event_id, const struct death *death);

#endif
