/* Libraries that few commands need. They are not linked, since loading them would slow the start of
 * every command. */
#ifndef BASE_ON_DEMAND_H
#define BASE_ON_DEMAND_H

#include "base/error.h"

/* Apply one list of functions to each of these, for a structure's members and for their names. */
#define ON_DEMAND_MEMBER(function) __typeof__(function) *(function);
#define ON_DEMAND_NAME(function) #function,

/* Fills the structure at @functions with those of @names, which end with NULL. The library stays
 * loaded. */
int load_on_demand(const char *library, const char *const *names, struct hind_error *err,
		   void *functions);

#endif
