/* Puts into the recording what the guest has before the trace begins, which no record tells of. */
#ifndef EMULATE_MACHINE_GUEST_SURVEY_H
#define EMULATE_MACHINE_GUEST_SURVEY_H

#include "emulate/machine/vm.h"

/* The kernel with its symbols, the vdso, and the threads. @init is the host's file of the first
 * process. Gives @trace the kernel's triggers, and fills in the arguments of ORDER_START_TRACE. */
int guest_survey(struct vm *vm, struct cpu_trace *trace, const char *init, struct hind_error *err,
		 uint64_t start_order[6]);

#endif
