/* The records that `script` shows only on request. */
#ifndef SCRIPT_SIDEBAND_H
#define SCRIPT_SIDEBAND_H

#include "base/text.h"
#include "perfdata/record.h"
#include "system/system.h"

struct script_shown {
	bool mmaps, tasks, switches, losses, namespaces, cgroups, rounds, bpf, text_pokes;
};

bool sideband_is_shown(const struct script_shown *shown, uint32_t type);

/* The thread that a kernel record is about, and its own time or 0. */
struct perf_sample_id sideband_subject(const struct perf_record *record);

/* From "PERF_RECORD_" to the last newline. */
void sideband_text(const struct perf_record *record, const struct space *space, struct text *text);

#endif
