/* The code and the address of a signal that dumps core. QEMU keeps them to itself, but a signal
 * that was sent, or that a bad access raised, reaches it as a signal of the host's. */
#ifndef EMULATE_PLUGIN_SIGINFO_H
#define EMULATE_PLUGIN_SIGINFO_H

#include "base/core.h"

/* Call it whenever QEMU may have installed its handler for signal @number. */
void siginfo_watch(uint64_t number);
void siginfo_watch_all(void);
/* Reports a THREAD_SIGNAL_INFO if signal @number, which has stopped the thread at @ip,
 * dumps core. */
void siginfo_report(uint64_t number, uint64_t ip);

#endif
