/* Tells the user when a signal is QEMU's doing, and not the program's. */
#ifndef EMULATE_PLUGIN_BLAME_H
#define EMULATE_PLUGIN_BLAME_H

#include "base/core.h"

/* The program got SIGILL at @ip, and dies of it or goes to its handler. */
void blame_illegal_instruction(uint64_t ip, bool is_fatal);

#endif
