/* Makes sure that a decoder will find the very bytes that ran: in a file if they are there, and
 * otherwise in a copy of their page. Call these under report_lock(). */
#ifndef RECORD_EMULATOR_PLUGIN_CODE_H
#define RECORD_EMULATOR_PLUGIN_CODE_H

#include "base/core.h"

/* The code from @start to @end is about to run. False when out of memory. */
MUST_USE bool code_report(uint64_t start, uint64_t end);

/* Reports the file that is mapped at @address, if there is one. False when out of memory. */
MUST_USE bool code_report_file(uint64_t address);

/* Something else has been mapped from @start to @end. */
void code_forget(uint64_t start, uint64_t end);

#endif
