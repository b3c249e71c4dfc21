/* A check of each sample before libtraceevent prints it. That library takes the length of an array
 * or the width of a column from the sample, and reads or writes as much as that says. */
#ifndef SYSTEM_PRINT_SIZES_H
#define SYSTEM_PRINT_SIZES_H

#include <traceevent/event-parse.h>

#include "base/core.h"

enum { LARGEST_PRINT_SIZE = 0xffff };

/* Whether each such size is sure to be within that. @data has room for every field of @format. */
bool print_sizes_are_safe(struct tep_event *format, const uint8_t *data);

#endif
