/* Makes sure that a decoder will find the very bytes that ran: in a file if they are there, and
 * otherwise in a copy of their page. Call these under report_lock(). */
#ifndef EMULATE_PLUGIN_CODE_H
#define EMULATE_PLUGIN_CODE_H

#include "base/core.h"

/* Each of these gives false when out of memory. */

/* The code from @start to @end is about to run. */
MUST_USE bool code_report(uint64_t start, uint64_t end);
/* Reports the file that is mapped at @address, if there is one. */
MUST_USE bool code_report_file(uint64_t address);

/* The pages from @start to @end are about to be unmapped. Afterwards would be too late, since
 * another thread may have new code there by then. */
MUST_USE bool code_report_unmapping(uint64_t start, uint64_t end);

/* The pages from @start to @end now hold anonymous memory, a file, or it is not known what. */
MUST_USE bool code_note_memory(uint64_t start, uint64_t end);
MUST_USE bool code_note_file(uint64_t start, uint64_t end, int fd, uint64_t offset);
MUST_USE bool code_forget(uint64_t start, uint64_t end);

#endif
