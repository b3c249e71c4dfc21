/* The system calls by which a program observes running code; see translate/observers.h. */
#ifndef TRANSLATE_RUNTIME_OBSERVERS_H
#define TRANSLATE_RUNTIME_OBSERVERS_H

#include "translate/runtime/gates.h"

/* These make the thread's call, which is ptrace() and perf_event_open(), with @arguments. */
struct syscall_result call_ptrace(struct runtime_thread *thread, const uint64_t *arguments);
struct syscall_result open_perf_event(struct runtime_thread *thread, const uint64_t *arguments);

#endif
