/* perf's words for the coded fields of a sample. Each appends with perf's spacing. */
#ifndef SCRIPT_VALUES_H
#define SCRIPT_VALUES_H

#include "base/text.h"
#include "perfdata/sample.h"

/* @arch is the header's. */
void script_register_name(const char *arch, unsigned bit, struct text *text);
void script_registers(const struct perf_registers *registers, const char *arch, struct text *text);
/* Pads to *@width, or raises that. */
void script_data_source(uint64_t source, perf_changes changes, size_t *width, struct text *text);
/* These two are the ends of those, without the ABI and without the number. */
void script_register_values(const struct perf_registers *registers, const char *arch,
			    struct text *text);
void script_data_source_words(uint64_t source, struct text *text);
void script_page_size(uint64_t size, struct text *text);

#endif
