/* All that a profile can say about one function: `report --function`. */
#ifndef PROFILE_FUNCTION_PROFILE_H
#define PROFILE_FUNCTION_PROFILE_H

#include "profile/longest.h"
#include "profile/waits/call_waits.h"

/* The calls between the function and one of its callers or callees. */
struct neighbour {
	const struct function *function;
	uint64_t calls;
	struct weight total; /* of the one that is called; recursion is counted once */
};

typedef VEC(struct neighbour) neighbours;

/* The one with the most instructions or samples comes first. */
void neighbours_sort(neighbours *list);

/* Where a call is from, in a sum of recordings. */
struct call_origin {
	const char *path;
	struct thread thread; /* only its ids */
};

typedef VEC(struct call_origin) call_origins;

/* What one function took within the slowest call, and within the typical one. */
struct cost_comparison {
	const struct function *function;
	struct function_cost {
		uint64_t calls, self, total;
		uint64_t off_cpu; /* in its own code; part of `total`, and not of `self` */
	} slowest, typical;
};

/* All zero is an empty one, in which the caller may set the first. Lengths are nanoseconds, or
 * instructions if that is set or the trace has no times. */
struct function_profile {
	bool counts_instructions;
	struct function_total total;
	struct weight whole;	   /* of the profile */
	function_totals namesakes; /* the others that the name means */
	neighbours callers, callees;
	bool times_pauses; /* as in struct profile */

	bool traced; /* the rest is empty for samples */
	struct histogram lengths;
	struct longest_calls slowest;
	call_origins origins; /* of those, in a sum; which has no more than this */
	struct call typical;  /* the one nearest to the median; its id is 0 if none */
	VEC(struct cost_comparison) comparisons; /* where the slowest took longer, most first */
	struct call_waits waits; /* of the slowest calls, and then of the typical one */
};

/* Moves the one of @totals that @name means to the empty @out, and leaves the others that it means.
 * The busier by `total` wins. Fails with HIND_ERR_ARGUMENT, and a suggestion, if there is none. */
int function_totals_choose(const struct recording *recording, const char *name,
			   function_totals *totals, struct hind_error *err,
			   struct function_total *out);

/* @name is NAME or DSO:NAME. It builds the empty @profile on the way, with no paths. */
int function_profile_build(const struct recording *recording, const struct profile_options *options,
			   const char *name, size_t slowest_count, struct profile *profile,
			   struct hind_error *err, struct function_profile *out);
void function_profile_free(struct function_profile *profile);

/* The part of that which looks inside the slowest and the typical call, by decoding them again. */
int function_profile_compare_calls(const struct recording *recording,
				   const struct profile_options *options,
				   const struct profile *profile, struct function_profile *out,
				   struct hind_error *err);

#endif
