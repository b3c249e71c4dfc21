/* Runs a scanner on other threads, a block of records ahead of its reader. */
#ifndef DECODE_SPE_AHEAD_H
#define DECODE_SPE_AHEAD_H

#include "base/thread_pool.h"
#include "decode/spe_scanner.h"

struct spe_scanned {
	struct spe_place place;
	struct spe_record record;
};

struct spe_block {
	struct spe_scanned *records;
	size_t count;
	struct text bytes;   /* that those borrow */
	uint64_t bytes_read; /* by the scanner, so far */
	int status;	     /* of what follows the last record */
};

/* The caller sets the first four and leaves the rest zero. */
struct spe_ahead {
	struct spe_scanner *scanner;
	struct thread_pool *pool;
	size_t block_records;
	bool keeps_bytes; /* or else a record's `bytes` are NULL */

	const struct spe_scanned *next, *end;
	uint64_t bytes_read; /* by the scanner, up to `end` */

	struct task task;
	struct spe_block blocks[2];
	unsigned filling; /* which of them the task has */
	struct hind_error err;
};

/* After this, the scanner is the caller's again. */
void spe_ahead_free(struct spe_ahead *ahead);

/* Sets `next` and `end` to a block that is not empty. The one before is no longer valid. */
int spe_ahead_take_block(struct spe_ahead *ahead, struct hind_error *err);

/* As spe_scanner_next(). Not to be called after SPE_SCAN_END. */
static inline int spe_ahead_next(struct spe_ahead *ahead, struct hind_error *err,
				 const struct spe_scanned **out)
{
	if (UNLIKELY(ahead->next == ahead->end))
		TRY(spe_ahead_take_block(ahead, err));
	*out = ahead->next++;
	return 0;
}

#endif
