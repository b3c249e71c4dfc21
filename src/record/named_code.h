/* Keeps code that comes and goes in the kernel, such as a BPF program, in a recording. For its own
 * trampolines the kernel writes a KSYMBOL of the type "out of line", and then the bytes in
 * TEXT_POKE records. That is the form in which both perf and hindtrace follow such code. */
#ifndef RECORD_NAMED_CODE_H
#define RECORD_NAMED_CODE_H

#include "perfdata/writer.h"

enum { KSYMBOL_GOES = 1 };

/* Whether @record is a KSYMBOL for a BPF program that comes or goes. */
bool is_about_bpf_code(const struct perf_record *record);
/* Whether it says where one now is, which comes with no bytes. */
bool announces_bpf_code(const struct perf_record *record);
bool names_bpf_trampoline(const char *name);
/* For records that are to take its place. Its event has the layout of its trailer. */
struct perf_origin origin_of_record(const struct perf_record *record);

/* Ignores the type of @symbol. Unless it goes, perf_write_kernel_code() follows. */
void write_code_name(struct perf_writer *writer, const struct perf_origin *origin,
		     const struct perf_ksymbol *symbol);

#endif
