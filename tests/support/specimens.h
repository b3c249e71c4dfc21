/* One small recording of each kind, and the commands that read them, for tests that try them all.
 * They name their files as under `--symfs .` in the scratch folder. */
#ifndef TESTS_SUPPORT_SPECIMENS_H
#define TESTS_SUPPORT_SPECIMENS_H

#include "support/machine.h"

enum specimen {
	SPECIMEN_PT,
	SPECIMEN_PT_SNAPSHOTS, /* in pipe form, with cycle counts and sched_switch samples */
	SPECIMEN_SPE,
	SPECIMEN_SAMPLES, /* with call chains and branch stacks, also in JIT code and the kernel */
	SPECIMEN_COMPRESSED,
	SPECIMEN_COUNT,
};

/* Writes the scratch file "perf.data", and the files that it names. @scale is 1 for a few KiB. */
void specimen_write(enum specimen specimen, unsigned scale);

/* Begins a machine with two CPUs, on which two threads of "program" take turns. */
void specimen_run_machine(struct machine *machine, struct machine_options options, unsigned scale);

/* The arguments of the @index-th way to read a specimen, or NULL after the last. Those that write
 * a file call it "out". */
const char *specimen_command(enum specimen specimen, size_t index);
size_t specimen_command_count(enum specimen specimen);

#define SPECIMEN_FILES "-i perf.data --symfs . --kallsyms kallsyms"
#define SPECIMEN_KERNEL_TEXT UINT64_C(0xffffffff81000000)

#endif
