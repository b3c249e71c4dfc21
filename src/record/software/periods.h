/* Sets of periods of time. */
#ifndef RECORD_SOFTWARE_PERIODS_H
#define RECORD_SOFTWARE_PERIODS_H

#include "base/vec.h"

#define FOR_EVER UINT64_MAX

/* Both ends belong to it. */
struct period {
	uint64_t from, until;
};

/* In order and apart, except between a vec_push() and periods_join(). */
typedef VEC(struct period) period_list;

/* Joins @period with all that do not end before it starts. False when out of memory. */
MUST_USE bool periods_extend(period_list *list, struct period period);
void periods_join(period_list *list);
void periods_drop_before(period_list *list, uint64_t time);
bool periods_meet(const period_list *list, struct period period);

#endif
