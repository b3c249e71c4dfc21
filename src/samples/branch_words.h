/* perf's words for the kinds of branch. */
#ifndef SAMPLES_BRANCH_WORDS_H
#define SAMPLES_BRANCH_WORDS_H

#include "base/text.h"
#include "flow/block.h"
#include "perfdata/sample.h"

/* These say what state the processor was in, and not what kind of branch it took. */
#define BRANCH_STATE_FLAGS (BRANCH_IN_TX | BRANCH_INTERRUPTS_OFF | BRANCH_INTERRUPTS_TOGGLED)

/* More flags, which only the samples of Arm SPE have. */
enum { BRANCH_MISSED = 1 << 15, BRANCH_FELL_THROUGH = 1 << 16 };

/* As in a line of perf script, with its spacing. */
void branch_flags_column(uint32_t flags, perf_changes changes, struct text *text);
/* One for each flag, as in "bc". */
void branch_flags_letters(uint32_t flags, struct text *text);
/* These have no spacing: "call", or letters if there is no name; "COND", or ""; and
 * "SPEC_WRONG_PATH", or "-". */
void branch_flags_name(uint32_t flags, struct text *text);
const char *branch_type_name(const struct perf_branch *branch);
const char *branch_speculation_name(const struct perf_branch *branch);

#endif
