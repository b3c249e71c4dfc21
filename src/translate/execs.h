/* Follows a process into the program that it execs. The kernel loads that as it always would, and
 * the runtime is injected before its first instruction. */
#ifndef TRANSLATE_EXECS_H
#define TRANSLATE_EXECS_H

#include "translate/tasks.h"
#include "translate/tracee.h"

/* Thread @tid is about to call execveat() with @folder and @path. Holds it with ptrace, or notes
 * why the new program will run untraced. */
int begin_exec(struct tasks *tasks, struct translated_process *process, int32_t tid, int folder,
	       const char *path, struct hind_error *err);
void cancel_exec(struct tasks *tasks, struct translated_process *process, int32_t tid);
/* Gives whether any of its threads was held. */
bool forget_execs_of(struct tasks *tasks, const struct translated_process *process);
/* Sees to each held thread that has stopped. */
int serve_execs(struct tasks *tasks, struct hind_error *err);

/* The process is held at the end of an exec, and stays so. Starts the runtime in it, and leaves in
 * @thread the state to release it with. If that cannot be done, *@obstacle says why. */
int enter_program(struct tasks *tasks, struct translated_process *process, struct tracee *thread,
		  struct hind_error *obstacle, struct hind_error *err);
/* Warns that the program of a process runs untraced. */
void note_untraced(struct tasks *tasks, int32_t pid, const char *reason);

/* The COMM record of a thread, with the name that it has now. */
void record_name(struct tasks *tasks, int32_t pid, int32_t tid, bool is_exec, uint64_t tsc);

#endif
