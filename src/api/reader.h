/* What a cursor reads from. Each enum hind_kind has a struct reader_kind, and a seek starts a new
 * reader. */
#ifndef API_READER_H
#define API_READER_H

#include "api/handle.h"
#include "recording/filter.h"
#include "samples/itrace.h"

/* It outlives its reader. */
struct request {
	struct hind_recording *handle;
	const struct recording *recording;
	struct itrace itrace;
	const char *function; /* or NULL */
	uint64_t start;	      /* earlier items are not wanted */
	struct filter filter; /* says the same */
};

struct reader_kind {
	const char *type; /* of its items, for messages */
	size_t item_size, reader_size;
	bool needs_flow;
	bool has_pointers; /* items point into the reader, until the next read */

	/* @reader is `reader_size` zeroed bytes. It is closed even if this fails. */
	int (*open)(void *reader, const struct request *request, struct hind_error *err);
	/* Gives from 1 to @count items, 0 at the end, or a failure. */
	ptrdiff_t (*read)(void *reader, void *items, size_t count, struct hind_error *err);
	void (*close)(void *reader);
};

extern const struct reader_kind branch_reader, instruction_reader, call_reader, sample_reader,
	gap_reader, pause_reader;

#endif
