/* Where probes must go in x86-64 code to see each call of a function begin and end.
 *
 * A return probe would be simpler, but it replaces the return address with that of a trampoline.
 * That breaks C++ exceptions, backtraces and Go's moving stacks. So the probes go on the
 * instructions that return, which leaves the stack alone. */
#ifndef RECORD_LIVE_PROBE_POINTS_H
#define RECORD_LIVE_PROBE_POINTS_H

#include "image/lone_file.h"
#include "record/functions/functions.h"

/* One instruction can be several of these. */
enum probe_role {
	PROBE_ENTRY = 1 << 0,
	PROBE_RETURN = 1 << 1,	    /* in the function, or in one that it jumps to */
	PROBE_LOOP = 1 << 2,	    /* a jump to an entry, which is then no new call */
	PROBE_LOOP_END = 1 << 3,    /* where that jump leads if it is not taken */
	PROBE_RETURN_SITE = 1 << 4, /* the instruction after a call */
	/* With PROBE_ENTRY: it may leave by a jump that we cannot follow, such as a tail call into
	 * a library. Only a probe on the return site sees such a call end. */
	PROBE_NEEDS_SITE = 1 << 5,
	/* Go code, whose stack moves. Register r14 tells its goroutine. */
	PROBE_IN_GO = 1 << 6,
};

struct probe_point {
	uint64_t offset; /* in the file */
	uint32_t roles;
};

typedef VEC(struct probe_point) probe_point_list;

static inline void probe_point_list_free(probe_point_list *list)
{
	vec_free(list);
}

#define AUTO_PROBE_POINT_LIST AUTO(probe_point_list_free)

/* Fills the empty @out, in order of offset and with one point for each. A function that cannot be
 * probed has no entry there. */
int find_probe_points(const struct lone_file *file, const trigger_list *functions,
		      struct hind_error *err, probe_point_list *out);

/* Whether the kernel takes a probe on the instruction that starts at @offset. */
bool can_probe(const struct lone_file *file, uint64_t offset);

#endif
