/* Puts the runtime into a process whose threads are all stopped, and starts them in it. */
#ifndef TRANSLATE_INJECT_H
#define TRANSLATE_INJECT_H

#include "translate/runtime/state.h"
#include "translate/tasks.h"
#include "translate/tracee.h"

struct runtime_header runtime_header(void);

/* The threads stay held. On success they will start in the runtime when they are released, and the
 * process has a new address space, dated @tsc. After a failure they go on as they were, and the
 * message completes "NAME ran untraced: ". The status is HIND_ERR_FORMAT if the program itself
 * cannot be translated. */
int inject_runtime(struct tasks *tasks, struct translated_process *process, tracee_list *threads,
		   bool was_running, uint64_t tsc, struct hind_error *err);

/* Between the order of ptrace and that of the instruction set. */
unsigned long long *register_in(struct user_regs_struct *registers, enum x86_register number);

#endif
