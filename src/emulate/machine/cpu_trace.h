/* Reads the plugin's reports into the recording: the trace, the kernel's records, and the code that
 * a decoder needs for both. */
#ifndef EMULATE_MACHINE_CPU_TRACE_H
#define EMULATE_MACHINE_CPU_TRACE_H

#include "emulate/machine/cpu_flow.h"
#include "emulate/machine/kernel_changes.h"
#include "emulate/machine/user_code.h"

enum { INIT_PID = 1 };

/* It must not move while it is open. */
struct cpu_trace {
	struct trace_file *file;
	struct kernel_changes kernel;
	struct user_code user;
	bool reached_trigger, has_16_bit_code;
	/* Where a kernel that shuts down ends its events. Threads cannot be told apart
	 * after that. */
	uint64_t last_address;
	uint64_t panic_address;
	bool has_panicked;

	bool has_begun, has_ended;
	struct thread_trace packets;
	struct cpu_flow flow;
	struct block_list blocks;
	VEC(struct block_code) codes; /* by the same numbers */
	struct text code_bytes;
	uint64_t report[LONGEST_REPORT / sizeof(uint64_t)];
};

/* @file has been started. The caller then sets the bounds of the kernel's text, and the pid that
 * runs when the trace begins. Needs cpu_trace_close() after a failure too. */
int cpu_trace_open(struct cpu_trace *trace, struct trace_file *file, struct hind_error *err);
void cpu_trace_close(struct cpu_trace *trace);

/* Takes all that is in the ring. */
int cpu_trace_read(struct cpu_trace *trace, struct machine_channel *channel,
		   struct hind_error *err);
bool cpu_trace_is_in_user_mode(const struct cpu_trace *trace);
/* Does nothing unless the file is in snapshot mode. */
void cpu_trace_snapshot(struct cpu_trace *trace);
/* Writes the rest, with the last snapshot if no trigger took it. */
void cpu_trace_end(struct cpu_trace *trace);

#endif
