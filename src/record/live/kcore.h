/* --kcore: the kernel's code as it is in memory, patches and all. */
#ifndef RECORD_LIVE_KCORE_H
#define RECORD_LIVE_KCORE_H

#include "record/host.h"

/* Writes kcore, kallsyms and modules to @folder, in the form that perf reads. */
int kcore_save(const struct host *host, const char *folder, struct hind_error *err);

#endif
