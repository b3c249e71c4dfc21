/* How a process ended that is not the recorder's child. */
#ifndef TRANSLATE_WAIT_STATUS_H
#define TRANSLATE_WAIT_STATUS_H

#include "base/core.h"

/* 0 if that is unknown: before Linux 6.15, once its parent has waited for it. */
int wait_status_of(int32_t pid, int pidfd);

#endif
