/* __print_dynamic_array(FIELD, 1), with which new kernels print the buffer of a system call. Older
 * versions of libtraceevent do not know it, so it is turned into a call of a function of ours. */
#ifndef SYSTEM_PRINT_BYTES_H
#define SYSTEM_PRINT_BYTES_H

#include <traceevent/event-parse.h>

#include "base/text.h"

/* False when out of memory. */
bool print_bytes_register(struct tep_handle *parser);
/* Appends @format with such calls. False if it already names that function, to which it could give
 * any address. */
bool print_bytes_rewrite(const char *format, struct text *out);

#endif
