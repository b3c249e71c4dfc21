/* What the readers of branches and of instructions share: a walk over the merged trace that can
 * stop wherever the caller's room ends. */
#ifndef API_FLOW_H
#define API_FLOW_H

#include "api/reader.h"
#include "decode/merge.h"

struct flow_reader;

/* Each writes items at @out, and gives their end. */
struct flow_kind {
	size_t item_size;
	size_t most_in_visit; /* that it may write */
	bool every_instruction;
	/* Moves the reader's `visit` on, while `most_in_visit` items fit before @end. */
	void *(*expand)(struct flow_reader *reader, void *out, const void *end);
	/* At most one item, for a TRAIL_BRANCH. */
	void *(*add_event)(struct flow_reader *reader, const struct trail_event *event, void *out);
};

struct flow_reader {
	const struct flow_kind *kind;
	const struct trace_traits *traits;
	struct feed *feed;
	struct merge *merge;
	uint64_t start;

	struct merged merged;
	const struct run_visit *visit, *stop; /* what is left of its slice */
	uint64_t tsc, time;		      /* the same moment */
	int32_t pid, tid, cpu;
	uint32_t flags; /* for every branch */

	/* For a visit that may not fit in the caller's room. */
	uint8_t *spare, *spare_at, *spare_end;
};

int flow_reader_open(struct flow_reader *reader, const struct flow_kind *kind,
		     const struct request *request, struct hind_error *err);
/* These two are for a struct reader_kind. */
ptrdiff_t flow_reader_read(void *flow_reader, void *items, size_t count, struct hind_error *err);
void flow_reader_close(void *flow_reader);

static inline void flow_reader_set_time(struct flow_reader *reader, uint64_t tsc)
{
	reader->tsc = tsc;
	reader->time = trace_sample_time(reader->traits, tsc);
}

/* Opens a feed for @request, and a merge over it. Close both even if this fails. */
int merge_open_for(const struct request *request, struct merge_options options,
		   bool packed_branches, struct hind_error *err, struct feed **feed,
		   struct merge **merge);

#endif
