/* ASan, TSan, MSan and LSan start by mapping terabytes at fixed addresses. QEMU 7.2 keeps a record
 * for every page of that, and so takes memory without end. Watching for the mapping finds them
 * however they were linked or stripped. */
#ifndef EMULATE_PLUGIN_SHADOW_H
#define EMULATE_PLUGIN_SHADOW_H

#include "base/core.h"

/* Called before each system call. At such a mapping the program starts again outside QEMU, if it
 * has done nothing yet that would then be done twice. Otherwise it goes on, but under QEMU 7.2 it
 * ends. */
void shadow_watch(int64_t number, const uint64_t arguments[6]);

#endif
