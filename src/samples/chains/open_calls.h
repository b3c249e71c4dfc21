/* The calls that a thread has open in user mode, followed branch by branch. */
#ifndef SAMPLES_CHAINS_OPEN_CALLS_H
#define SAMPLES_CHAINS_OPEN_CALLS_H

#include "base/table.h"
#include "flow/slice.h"

struct open_call {
	uint64_t resume_ip;
	const struct mapping *mapping;
	uint32_t stack; /* the caller's own; starts as 0 */
	bool is_exit;	/* the kernel or untraced code comes back there, and not a return */
};

typedef VEC(struct open_call) open_calls;

/* What all threads share. All zero is a new one. */
struct call_tracker {
	struct table starts; /* by mapping and address: one more than the function's start */
	bool failed;	     /* for good, once an allocation has failed */
};

/* The address of the function that has @ip, or 0 if that is unknown. */
uint64_t tracker_function_start(struct call_tracker *tracker, const struct mapping *mapping,
				uint64_t ip);
void tracker_push(struct call_tracker *tracker, open_calls *calls, struct open_call call);
/* For the taken branch that ends block @index of @visit. */
void tracker_follow(struct call_tracker *tracker, open_calls *calls,
		    const struct trail_slice *slice, const struct run_visit *visit, unsigned index);

/* Closes the innermost call that goes on at @ip, with those inside it. False if there is none. */
bool calls_resume_at(open_calls *calls, uint64_t ip);

#endif
