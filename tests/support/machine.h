/* A made-up machine whose threads walk through programs at random. It writes a per-CPU PT
 * recording, and keeps what each thread did. A tick is a nanosecond. */
#ifndef TESTS_SUPPORT_MACHINE_H
#define TESTS_SUPPORT_MACHINE_H

#include "perfdata/writer.h"
#include "pt/encoder.h"
#include "support/program.h"

enum machine_switches { SWITCHES_CPU_WIDE, SWITCHES_PER_TASK, SWITCHES_SAMPLED };

/* All zero is a file of one CPU, with TSC and MTC packets. */
struct machine_options {
	uint64_t seed;
	unsigned cpus;
	enum machine_switches switches;
	bool pipe, snapshots, cyc, no_return_compression, power_events;
	uint32_t psb_period;
};

enum { WALKER_STACK_SIZE = 512, MOST_WALKERS = 256 };

struct walker {
	int32_t pid, tid;
	const struct program *program;
	uint64_t base; /* where the program is mapped */
	uint64_t now;
	uint32_t block;
	uint32_t depth, returns[WALKER_STACK_SIZE];

	uint64_t instructions, branches;
	uint64_t branch_sum; /* of branch_number() */
	struct text path;    /* "FROM TO\n" in hex for each branch */
};

struct machine_cpu {
	struct pt_encoder encoder; /* `out` is all of its trace */
	size_t saved;		   /* where the last machine_save() ended */
};

struct machine {
	struct machine_options options;
	struct perf_event events[2];
	struct output output;
	struct perf_writer *writer;
	struct machine_cpu *cpus;
	struct walker *walkers;
	size_t walker_count;
	struct program program; /* for machine_begin_walk() */
};

/* Starts the scratch file perf.data. */
void machine_begin(struct machine *machine, struct machine_options options);
/* Completes the file, with only the trace that has been saved. */
void machine_end(struct machine *machine);
void machine_free(struct machine *machine);

#define AUTO_MACHINE AUTO(machine_free)

/* A new process. Thread ids count up from 100. */
struct walker *machine_spawn(struct machine *machine, const char *comm,
			     const struct program *program);
struct walker *machine_fork(struct machine *machine, const struct walker *parent, bool as_thread);
void machine_exec(struct machine *machine, struct walker *walker, const char *comm,
		  const struct program *program);
/* Maps @program at the walker's `base`, and sends the walker to its start. */
void machine_map(struct machine *machine, struct walker *walker, const struct program *program);
/* One time slice. */
void machine_run(struct machine *machine, unsigned cpu, struct walker *walker, unsigned blocks);

/* Begins, and runs one thread called "walker" on CPU 0, in the scratch file "program". */
struct walker *machine_begin_walk(struct machine *machine, struct machine_options options,
				  unsigned blocks);

/* Writes bytes [from, to) of a CPU's trace as one record. */
void machine_save(struct machine *machine, unsigned cpu, size_t from, size_t to);
/* Writes what is left of each CPU's trace, and completes the file. */
void machine_save_and_end(struct machine *machine);
/* Who makes a record on @cpu. */
struct perf_origin machine_origin(const struct machine *machine, unsigned cpu,
				  const struct walker *walker);

uint64_t branch_number(uint64_t from, uint64_t to);
/* The branches that `hindtrace script ARGUMENTS` prints, in the form of a walker's `path`. */
const char *script_path(const char *arguments);
const char *script_path_expecting(int status, const char *arguments);
/* Fails unless script and info give exactly what each thread did, with no gap. */
void machine_expect_decoded(struct machine *machine);

#endif
