/* Which event of one recording is which of another. */
#ifndef PROFILE_EVENT_NAMES_H
#define PROFILE_EVENT_NAMES_H

#include <stdbool.h>

/* Whether they differ at most in their modifiers, as cycles:u and cycles:ppp do. */
bool events_are_alike(const char *a, const char *b);
/* The same, and those leave out the same privilege levels, so that their samples add up. NULL is a
 * trace. */
bool events_add_up(const char *a, const char *b);

#endif
