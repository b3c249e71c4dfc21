/* --kcore: the kernel's code as it is in memory, patches and all. */
#ifndef RECORD_LIVE_KCORE_H
#define RECORD_LIVE_KCORE_H

#include "base/text.h"
#include "record/host.h"

/* Writes kcore, kallsyms and modules to @folder, in the form that perf reads. */
int kcore_save(const struct host *host, const char *folder, struct hind_error *err);
/* Fills the empty @out with the kernel's memory as it is now, or leaves it empty if there is none
 * at @address. */
int kcore_read(const struct host *host, uint64_t address, size_t size, struct text *out,
	       struct hind_error *err);

#endif
