/* What a cursor reads from. Each enum hind_kind has a struct reader_kind, and a seek starts a new
 * reader. */
#ifndef API_READER_H
#define API_READER_H

#include "api/handle.h"
#include "decode/tally.h"
#include "recording/filter.h"
#include "samples/itrace.h"

/* It outlives its reader. */
struct request {
	struct hind_recording *handle;
	const struct recording *recording;
	struct itrace itrace;
	const char *function; /* or NULL */
	uint64_t max_paths, resolution;
	bool takes_any_clock; /* without times, instructions do */
	uint64_t start, end;  /* of the times that are wanted */
	struct filter filter; /* says the same, and more */
};

struct reader_kind {
	const char *type; /* of its items, for messages */
	size_t item_size, reader_size;
	size_t first_item_size; /* in the first release, if it has grown since */
	bool needs_flow;
	/* Whether an item passes the request's filter. NULL if the reader sees to that. */
	bool (*passes)(const struct request *request, const void *item);
	bool has_pointers; /* items point into the reader, until the next read */

	/* @reader is `reader_size` zeroed bytes. It is closed even if this fails. */
	int (*open)(void *reader, const struct request *request, struct hind_error *err);
	/* Gives from 1 to @count items, 0 at the end, or a failure. */
	ptrdiff_t (*read)(void *reader, void *items, size_t count, struct hind_error *err);
	void (*close)(void *reader);
};

extern const struct reader_kind branch_reader, instruction_reader, call_reader, sample_reader,
	gap_reader, pause_reader, thread_reader, function_reader, path_reader, timeline_reader,
	wait_reader;

/* For an open reader of functions or paths: moves the tally of its own pass, if any, to *@out. */
void table_reader_take_tally(void *reader, struct tally *out);

/* Fills in an empty @request, whose filter the caller then frees. */
int request_init(struct request *request, struct hind_recording *handle, enum hind_kind kind,
		 const struct hind_cursor_options *given, struct hind_error *err);
int request_start_at(struct request *request, uint64_t time, struct hind_error *err);

static inline bool request_has_filter(const struct request *request)
{
	return !filter_is_empty(&request->filter);
}

/* What lies before the start, each reader leaves out itself. */
static inline bool request_accepts(const struct request *request, uint64_t time, int32_t tid,
				   int32_t cpu)
{
	return time <= request->end && filter_accepts_cpu(&request->filter, cpu) &&
	       filter_accepts_thread(&request->filter, -1, tid, "");
}

#endif
