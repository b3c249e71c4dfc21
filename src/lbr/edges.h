/* How often each branch was taken, and how often each range of code between two taken branches
 * was run. Counts are by file, so they add up over the processes that share one. */
#ifndef LBR_EDGES_H
#define LBR_EDGES_H

#include "base/table.h"
#include "perfdata/sample.h"
#include "system/system.h"

struct image_offset {
	struct image *image; /* NULL where nothing was mapped */
	uint64_t offset;     /* in the image, or else the address */
};

/* @mapping holds @address, or is NULL. */
static inline struct image_offset image_offset_of(const struct mapping *mapping, uint64_t address)
{
	if (!mapping)
		return (struct image_offset){ .image = NULL, .offset = address };
	return (struct image_offset){ .image = mapping->image,
				      .offset = mapping_offset(mapping, address) };
}

/* A branch and its target, or the first and last instructions of a range. */
struct link {
	struct image_offset from, to;
	uint64_t count;
	uint64_t predicted, mispredicted; /* both 0 if the hardware does not say */
	uint64_t cycles, timed; /* since the previous taken branch, summed over `timed` passes */
	bool loops;		/* a branch stack had it twice in a row, below the newest entry */
};

struct links {
	VEC(struct link) list;
	struct table sites, positions;
};

/* All zero is empty. */
struct edge_counts {
	struct links edges, ranges;
	/* Of newest entries that equal the one before. They count if that branch `loops`. */
	struct links repeated_edges, repeated_ranges;
	uint64_t stacks; /* how many branch stacks were added */
	/* Several events can have a sample of one SPE record, so only this one counts. */
	const struct perf_event *spe_event;
};

/* Adds the counts of @link to those between the same two sites. False when out of memory. */
MUST_USE bool links_add(struct links *links, const struct link *link);

/* Whether the branch stacks of this event are the latest branches, and not a call stack. */
bool has_branch_history(const struct perf_attr *attr);
/* Whether the processor that recorded is known to store its newest entry twice at times. */
bool repeats_newest_branch(const struct perf_header *header);
/* @sample is of such an event, and @may_repeat says whether it is from such a processor. */
int edge_counts_add_stack(struct edge_counts *counts, const struct perf_sample *sample,
			  const struct space *space, bool may_repeat, struct hind_error *err);
/* Call it after the last stack. */
int edge_counts_finish_stacks(struct edge_counts *counts, struct hind_error *err);

/* Orders both lists by image and offset. Nothing can be added after it. */
void edge_counts_sort(struct edge_counts *counts);
void edge_counts_free(struct edge_counts *counts);

#endif
