/* Finds the SPE records of one CPU or thread, through a window on its streams. */
#ifndef DECODE_SPE_SCANNER_H
#define DECODE_SPE_SCANNER_H

#include "recording/streams.h"
#include "spe/record.h"

enum { SPE_SMALLEST_WINDOW = 2 * SPE_LONGEST_RECORD };

/* A trace without timestamps comes after all the records that say what was mapped. */
#define SPE_AFTER_ALL_RECORDS (UINT64_MAX - 1)

enum spe_scan { SPE_SCAN_END, SPE_SCAN_RECORD, SPE_SCAN_DAMAGE };

/* What a scanner found last, and where. */
struct spe_place {
	enum spe_scan found;
	bool is_timed;	/* whether the queue has shown timestamps */
	uint64_t ticks; /* its place in the order; never goes back once it is timed */
	const struct stream *stream;
	uint64_t skipped; /* by the last SPE_SCAN_DAMAGE */
};

/* The caller sets the first four and leaves the rest zero. */
struct spe_scanner {
	const struct streams *streams;
	const struct stream *stream, *end; /* the one being read, and the first of another queue */
	size_t window_size;		   /* SPE_SMALLEST_WINDOW, or all of any stream, at least */

	uint8_t *window;
	size_t at, filled;
	uint64_t offset;     /* in the stream, of the first byte after the window */
	uint64_t bytes_read; /* from all streams */
	uint64_t skipped;    /* these three as in struct spe_place */
	uint64_t ticks;
	bool is_timed;
};

void spe_scanner_free(struct spe_scanner *scanner);

/* Finds the next thing. A record borrows from the window until the next call. Damage is all from
 * the start of a broken record up to the next good one; @out has what came before the bad packet,
 * without its bytes. */
int spe_scanner_next(struct spe_scanner *scanner, struct hind_error *err, struct spe_place *place,
		     struct spe_record *out);

#endif
