/* perf's words for the coded fields of a sample. Each appends with perf's spacing. */
#ifndef SCRIPT_VALUES_H
#define SCRIPT_VALUES_H

#include "base/text.h"
#include "perfdata/sample.h"
#include "flow/trail.h"

/* These say what state the processor was in, and not what kind of branch it took. */
#define SCRIPT_STATE_FLAGS (BRANCH_IN_TX | BRANCH_INTERRUPTS_OFF | BRANCH_INTERRUPTS_TOGGLED)

void script_flags(uint32_t flags, struct text *text);
/* These two have no spacing: "call", or letters if there is no name; and "COND", or "". */
void script_flags_name(uint32_t flags, struct text *text);
const char *script_branch_type(const struct perf_branch *branch);
/* @arch is the header's. */
void script_register_name(const char *arch, unsigned bit, struct text *text);
void script_registers(const struct perf_registers *registers, const char *arch, struct text *text);
/* Pads to *@width, or raises that. */
void script_data_source(uint64_t source, size_t *width, struct text *text);
void script_page_size(uint64_t size, struct text *text);

#endif
