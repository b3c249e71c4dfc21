/* QEMU lets an exec leave the emulator. To keep tracing, we get in first and exec QEMU. */
#ifndef EMULATE_PLUGIN_EXEC_H
#define EMULATE_PLUGIN_EXEC_H

#include "base/core.h"

/* Called before the program can change its directory. */
void exec_note_program(const char *path);

/* Takes the arguments of execveat. Returns if the exec is left to QEMU, which then either gives
 * the program its error or runs the new one untraced. */
void exec_under_qemu(int directory, uint64_t path, uint64_t arguments, uint64_t environment);

/* Starts this program again, outside QEMU. Returns if that fails. */
void exec_again_untraced(const char *reason);

#endif
