/* Structures whose size the caller states, so that either side may be of a later version. */
#ifndef API_SIZED_H
#define API_SIZED_H

#include "base/error.h"

/* Copies the caller's options, which start with their size and may be NULL, to the @size zeroed
 * bytes at @out. */
int sized_options_read(const void *options, const char *type, struct hind_error *err, void *out,
		       size_t size);
/* Checks the caller's room for @count results of @size bytes, where ours have @our_size. */
int sized_room_check(const void *items, size_t count, size_t size, const char *type,
		     size_t our_size, struct hind_error *err);
/* Moves @count results of @our_size bytes apart, so that each has @size. */
void sized_results_spread(void *items, size_t count, size_t our_size, size_t size);

#endif
