/* Puts into the recording what the guest has before the trace begins, which no record tells of. */
#ifndef EMULATE_MACHINE_GUEST_SURVEY_H
#define EMULATE_MACHINE_GUEST_SURVEY_H

#include "emulate/machine/vm.h"

/* The kernel with its symbols, the vdso, and the threads. @init is the host's file of the first
 * process. Gives @trace the kernel's bounds and triggers, and @modules the list of those loaded. */
int guest_survey(struct vm *vm, struct cpu_trace *trace, const char *init, struct text *modules,
		 struct hind_error *err);
/* Saves the symbols again, in the recording's final place, if a module has been loaded since. */
int guest_survey_again(struct vm *vm, const struct trace_file *file, const struct text *modules,
		       struct hind_error *err);

#endif
