/* perf's address filters, which may name symbols, in the kernel's form, which may not:
 *
 *   filter|tracestop FROM [/ SIZE | / LAST] [@ FILE]
 *
 * FROM is a number, a symbol, or * for the whole file. A symbol may be followed by #N to choose
 * among several. Without a file, a symbol is the program's or else the kernel's. */
#ifndef RECORD_PLAN_ADDRESS_FILTER_H
#define RECORD_PLAN_ADDRESS_FILTER_H

#include "record/plan/plan.h"

/* Appends to the filters that @out already holds for @event. */
int address_filter_append(const struct plan *plan, const struct event *event, const char *filters,
			  struct text *out, struct hind_error *err);

#endif
