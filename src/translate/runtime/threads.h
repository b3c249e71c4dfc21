/* How threads and processes start and end under translation. */
#ifndef TRANSLATE_RUNTIME_THREADS_H
#define TRANSLATE_RUNTIME_THREADS_H

#include "translate/runtime/gates.h"

/* Makes the program's clone(), fork() or vfork(), which has these CLONE_ @flags. */
struct syscall_result clone_task(struct runtime_thread *thread, uint64_t flags);
/* Makes its exit(). */
struct syscall_result end_thread(struct runtime_thread *thread);

#endif
