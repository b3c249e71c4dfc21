/* Whether a running process's seccomp filters let the runtime work. A system call that they forbid
 * could kill it, so each is tried on the filters first. */
#ifndef TRANSLATE_SECCOMP_H
#define TRANSLATE_SECCOMP_H

#include "translate/tracee.h"

/* Why the stopped @threads cannot be translated, or NULL. */
const char *obstacle_in_filters(const tracee_list *threads);

#endif
