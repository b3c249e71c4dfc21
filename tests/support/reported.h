/* Reads figures from `hindtrace report`. */
#ifndef TESTS_SUPPORT_REPORTED_H
#define TESTS_SUPPORT_REPORTED_H

#include "support/test.h"

/* The sum of @column, such as "calls", over the rows of report that have this function. */
uint64_t reported_sum(const char *options, const char *function, const char *column);

#endif
