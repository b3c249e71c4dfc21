/* Times system calls, and watches those that change threads, programs and code. */
#ifndef RECORD_EMULATOR_PLUGIN_SYSCALLS_H
#define RECORD_EMULATOR_PLUGIN_SYSCALLS_H

#include "base/core.h"

void syscalls_install(uint64_t plugin);

#endif
