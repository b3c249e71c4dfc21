/* What is behind a struct hind_recording, and the rules for sized structures. */
#ifndef API_HANDLE_H
#define API_HANDLE_H

#include "base/arena.h"
#include "base/table.h"
#include "stream/recording.h"

struct hind_recording {
	struct recording *recording;
	struct hind_options options; /* its strings are in `strings` */
	const char *path;
	struct arena strings;
	struct table names; /* by hash and by place among equal hashes */
};

/* The caller's progress function, as the rest of the library takes it. */
struct progress handle_progress(struct hind_recording *handle);
/* The one copy of @name, which lives as long as @handle. NULL when out of memory. */
const char *handle_name(struct hind_recording *handle, const char *name);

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
