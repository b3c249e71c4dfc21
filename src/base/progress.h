/* How long work tells its caller where it is, and learns that it should stop. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include "base/error.h"

/* All zero reports to nobody. */
struct progress {
	/* If @total is 0 it is unknown, and @done is in bytes. False cancels the work. */
	bool (*update)(void *context, uint64_t done, uint64_t total);
	void *context;
};

static inline int progress_report(struct progress progress, uint64_t done, uint64_t total,
				  struct hind_error *err)
{
	if (progress.update && !progress.update(progress.context, done, total))
		return fail(err, HIND_ERR_CANCELLED, "cancelled");
	return 0;
}

#endif
