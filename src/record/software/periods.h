/* Sets of periods of time. */
#ifndef RECORD_SOFTWARE_PERIODS_H
#define RECORD_SOFTWARE_PERIODS_H

#include "base/vec.h"

#define FOR_EVER UINT64_MAX

/* Both ends belong to it. */
struct period {
	uint64_t from, until;
	uint64_t last_serial; /* of the held records that can have been in use in it */
};

/* In order and apart, except between a vec_push() and periods_join(). */
typedef VEC(struct period) period_list;

/* Joins @period with all that do not end before it starts. False when out of memory. */
MUST_USE bool periods_extend(period_list *list, struct period period);
void periods_join(period_list *list);
void periods_drop_before(period_list *list, uint64_t time);
bool periods_meet(const period_list *list, struct period period);
/* The `last_serial` of the last in a joined @list that starts by @time, or 0. No earlier one has a
 * higher. */
uint64_t periods_last_serial(const period_list *list, uint64_t time);

#endif
