/* Adds uprobes to a simulated kernel: a made-up tracefs, and rings that the test writes hits to. */
#ifndef TESTS_SUPPORT_SIMULATED_UPROBES_H
#define TESTS_SUPPORT_SIMULATED_UPROBES_H

#include "record/kernel.h"

/* FAKE_TASK maps a file that has it. */
#define PROBED_FUNCTION "probed_function"

/* Calls @each_round, with a count from 1, whenever the recorder has waited. */
const struct kernel *simulate_uprobes(const struct kernel *kernel,
				      void (*each_round)(unsigned round));
/* A thread that has the probe from several @events writes the hit once for each. */
void simulate_hit(int32_t cpu, uint64_t time, uint32_t roles, unsigned events);

#endif
