/* Times system calls, and watches those that change threads, programs and code. */
#ifndef EMULATE_PLUGIN_SYSCALLS_H
#define EMULATE_PLUGIN_SYSCALLS_H

#include "base/core.h"

void syscalls_on_entry(int64_t number, const uint64_t arguments[6]);
void syscalls_on_return(int64_t number, int64_t result);

#endif
