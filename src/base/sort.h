/* Sorting by a number. It takes linear time, and is several times as fast as qsort(). */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/core.h"

struct keyed {
	uint64_t key;
	union {
		uint64_t number;
		void *pointer;
	};
};

/* By rising key; items with equal keys keep their order. False when out of memory. */
MUST_USE bool sort_keyed(struct keyed *items, size_t count);

#endif
