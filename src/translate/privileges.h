/* Programs that must not be held with ptrace, since the kernel would then deny them what their file
 * gives them. */
#ifndef TRANSLATE_PRIVILEGES_H
#define TRANSLATE_PRIVILEGES_H

#include "base/core.h"

/* For an execveat() of @folder and @path by thread @tid. Gives what completes "NAME ran untraced:
 * ", or NULL if it gains nothing. */
const char *privilege_gained_by(int32_t tid, int folder, const char *path);

#endif
