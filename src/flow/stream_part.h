/* A part of a stream of trace that can be decoded on its own. It starts at a point of
 * synchronisation, which in PT is a PSB. */
#ifndef FLOW_STREAM_PART_H
#define FLOW_STREAM_PART_H

#include "base/core.h"

/* What the trace around a chunk says of its times. A TSC packet after `latest` is damaged, and
 * time stands still for it, at `earliest` or later. All zero is no bound. */
struct time_bounds {
	uint64_t earliest, latest;
};

/* Offsets count from the start of the stream. */
struct stream_part {
	int32_t cpu, tid; /* of its buffer, or -1 */
	bool is_sampled;  /* it came with a sample of thread `tid` */
	bool follows_on;  /* the chunk before it ends where it starts */
	uint64_t reference_tsc;
	struct time_bounds bounds;
	uint64_t warm_up; /* an earlier PSB from which to run the clock, or `start` */
	uint64_t start;
	uint64_t end;	      /* the next chunk's PSB, or the end of the stream */
	uint32_t queue_count; /* in the whole recording */
};

#endif
