/* Keeps the code of a BPF program in a recording. The kernel only names such code. For the other
 * code that it makes it also gives the bytes, in TEXT_POKE records, and that is the form in which
 * perf and hindtrace both follow it. */
#ifndef RECORD_BPF_CODE_H
#define RECORD_BPF_CODE_H

#include "perfdata/writer.h"

/* Whether @record is a KSYMBOL that says where a BPF program now is. */
bool announces_bpf_code(const struct perf_record *record);
/* Writes such a record in that form. perf_write_kernel_code() follows, from the origin that this
 * gives. @record's event has the layout of its trailer. */
struct perf_origin write_bpf_symbol(struct perf_writer *writer, const struct perf_record *record);

#endif
